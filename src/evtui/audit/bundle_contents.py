"""The lesser minimum contents of a replay bundle, without which it can still be replayed."""

from collections.abc import Iterable, Mapping

from evtui.formats import acm
from evtui.model.bundles import Bundle, Part

_RULESET_NAMES = "ruleset|policyId|policyBundle|bundleDigest|policyVersion"


def gaps(bundle: Bundle) -> dict[str, list[str]]:
    """What each part lacks. A checkpoint is not meant to hold any of it."""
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


def _context(context: Part) -> Mapping[str, object]:
    sources = context.each("sources")
    return {
        "source digests": sources and all(source.string("digest") for source in sources),
        "context provenance": context.at("provenance"),
    }


def _ledger(bundle: Bundle) -> Mapping[str, object]:
    steps = {entry.step for entry in bundle.ledger}
    # The spec's dialect logs no task and no verification, and a run that stops early never reaches one.
    is_exempt = bundle.layout == "spec" or bundle.state != "completed"
    return {
        "planner entries": steps & {"plan", "inference"},
        "runtime entries": is_exempt or steps & {"start", "tool", "end"},
        "policy entries": "policy" in steps,
        "verification entries": is_exempt or "check" in steps,
    }


def _any(parts: Iterable[Part], paths: str) -> bool:
    return any(part.at(paths) for part in parts)


def _nucleus(bundle: Bundle) -> Mapping[str, object]:
    if not (files := bundle.parts(acm.NUCLEUS)):
        return {"the files of its model calls": False}
    calls = [*files, *(entry.details for entry in bundle.ledger if entry.step == "inference")]
    return {
        "model prompts": _any(calls, "promptDigest|prompt|content"),
        "model responses": _any(calls, "response|reasoning|completion|toolCalls|decision"),
        "model seeds": _any(calls, "seed|llmCall.seed"),
    }


def _rulesets(bundle: Bundle) -> Mapping[str, object]:
    policy, checks = bundle.parts(acm.POLICY), bundle.parts(acm.VERIFICATION)
    decisions = [*policy, *(entry.details for entry in bundle.ledger if entry.step == "policy")]
    has_rules = any(not part.at("decision|action|allow|allowed") for part in policy)
    is_named = (
        _any(decisions, _RULESET_NAMES) or not bundle.goal or bundle.goal.at("policy_context.policy_sheet")
    )
    is_unreached = bundle.state != "completed" and not any(entry.step == "check" for entry in bundle.ledger)
    has_assertions = bundle.sheets or _any(checks, "expressions|expression|assertion")
    return {
        "policy records": policy,
        "a policy ruleset": has_rules or is_named,
        "verification results": checks or is_unreached,
        "the verified assertions": not checks or has_assertions,
    }
