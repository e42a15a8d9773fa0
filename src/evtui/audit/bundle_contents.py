"""Checks the required contents of a replay bundle that a replay can do without."""

from collections.abc import Mapping

from evtui.model.bundles import Bundle
from evtui.model.bundles.parts import ContextPacket


def gaps(bundle: Bundle) -> dict[str, list[str]]:
    """Returns what each part of the bundle lacks. A checkpoint is not required to hold any of these."""
    if bundle.checkpoint:
        return {}
    wanted = {
        "context": _context(bundle.context) if bundle.context else {},
        "ledger": _ledger(bundle) if bundle.ledger else {},
        "nucleus": _nucleus(bundle),
        "rulesets": _rulesets(bundle),
    }
    lacking = {part: [name for name, found in wants.items() if not found] for part, wants in wanted.items()}
    return {part: names for part, names in lacking.items() if names}


def _context(context: ContextPacket) -> Mapping[str, object]:
    return {"source digests": context.has_source_digests, "context provenance": context.provenance}


def _ledger(bundle: Bundle) -> Mapping[str, object]:
    steps = {entry.step for entry in bundle.ledger}
    # The spec layout logs no tasks and no verification, and a run that stops early never reaches them.
    is_exempt = bundle.layout == "spec" or bundle.state != "completed"
    return {
        "planner entries": steps & {"plan", "inference"},
        "runtime entries": is_exempt or steps & {"start", "tool", "end"},
        "policy entries": "policy" in steps,
        "verification entries": is_exempt or "check" in steps,
    }


def _nucleus(bundle: Bundle) -> Mapping[str, object]:
    if not bundle.nucleus_records:
        return {"the files of its model calls": False}
    calls = bundle.model_calls
    return {
        "model prompts": any(call.prompt for call in calls),
        "model responses": any(call.response for call in calls),
        "model seeds": any(call.seed for call in calls),
    }


def _rulesets(bundle: Bundle) -> Mapping[str, object]:
    policy, checks = bundle.policy_records, bundle.verification_records
    decisions = [*policy, *(entry.policy for entry in bundle.ledger if entry.policy)]
    has_rules = any(record.is_ruleset for record in policy)
    is_named = any(each.ruleset_name for each in decisions) or not bundle.goal or bundle.goal.policy_sheet
    is_unreached = bundle.state != "completed" and not bundle.logged("check")
    has_assertions = bundle.sheets or any(check.assertions for check in checks)
    return {
        "policy records": policy,
        "a policy ruleset": has_rules or is_named,
        "verification results": checks or is_unreached,
        "the verified assertions": not checks or has_assertions,
    }
