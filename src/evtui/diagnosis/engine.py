"""Runs every rule over a scenario."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import evtui.rules
from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.source_excerpts import excerpts
from evtui.analysis.unknown_shapes import unknown_shapes_in
from evtui.audit import audit
from evtui.audit.items import Audit
from evtui.audit.required import requiring_permutation
from evtui.diagnosis import verdicts
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.ranking import rank
from evtui.diagnosis.remedies import adapt_advice
from evtui.diagnosis.results import Diagnosis, Facts, SessionChain, session_chains
from evtui.errors import Cancelled, EvidenceChanged
from evtui.rules.rule import RULES, Observation, Rule, rule

_T = TypeVar("_T")

RULE_ERROR = "evtui.rule-error"


@rule(
    RULE_ERROR,
    "coverage",
    "warning",
    "The other rules still ran. Please report this, with an exported zip if you can share one.",
    verdict="incomplete",
)
def _rule_error(scenario: Scenario) -> Iterable[Observation]:
    """One of evtui's own rules raised an exception on a record that it did not expect."""
    return ()


@cache
def all_rules() -> list[Rule]:
    """Imports every module under `rules/`, and returns the rules that they declare."""
    for module in pkgutil.walk_packages(evtui.rules.__path__, "evtui.rules."):
        importlib.import_module(module.name)
    return sorted(RULES.values(), key=lambda rule: rule.id)


def _note_if_required(scenario: Scenario, rule: Rule, seen: Observation) -> tuple[Rule, Observation]:
    """Turns the observation into a note if the declared permutation requires this failure."""
    if permutation := requiring_permutation(scenario, rule.id, seen.signature):
        message = f"{seen.message} The declared {permutation} requires this."
        return rule, replace(
            seen, message=message, advice="No action is needed.", fix=(), choices=(), severity="info"
        )
    return rule, seen


def _note_if_of_a_bare_run(scenario: Scenario, rule: Rule, seen: Observation) -> tuple[Rule, Observation]:
    """Turns the ending of an empty bare run into a note if there is a real run, since no work was lost with it."""
    bare = scenario.remember(_bare_runs_beside_real_ones)
    runs = {each.value for each in seen.identifiers if each.kind == "sdk_run"}
    if rule.failure_class == "sdk_run" and runs and runs <= bare:
        message = f"{seen.message} It is an empty bare run, which never had a process."
        return rule, replace(
            seen, message=message, advice="No action is needed.", fix=(), choices=(), severity="info"
        )
    return rule, seen


def _bare_runs_beside_real_ones(scenario: Scenario) -> set[str]:
    bare = {run.id for run in scenario.sdk_runs if run.is_bare}
    return bare if len(bare) < len(scenario.sdk_runs) else set()


def _discount_unknown_shapes(
    scenario: Scenario, observed: list[tuple[Rule, Observation]]
) -> list[tuple[Rule, Observation]]:
    """Drops the observations that cite a stream with a record of unknown shape, and makes the others uncertain.

    Audit rules, and rules that read no fields, are exempt.
    """
    unknown_streams = {
        found.record.artifact.stream or found.record.path for found in unknown_shapes_in(scenario)
    }
    if not unknown_streams:
        return observed
    kept = []
    for each, seen in observed:
        cited = {cite.record.artifact.stream or cite.record.path for cite in seen.evidence if cite}
        if not each.reads_fields or each.is_audit:
            kept.append((each, seen))
        elif not cited & unknown_streams:
            kept.append((each, replace(seen, certain=False)))
    return kept


def ranked(
    scenario: Scenario, observed: Sequence[tuple[Rule, Observation]], chains: Sequence[Chain]
) -> tuple[Finding, ...]:
    """Ranks the findings. The first one that cites an error with a stack gets the source lines that the stack names."""
    findings = rank(observed, chains)
    if any(finding.failure_class == "sdk_run" for finding in findings):
        unused = dict(scenario.remember(excerpts))
        for finding in findings:
            if cited := next((cite.record.id for cite in finding.evidence if cite.record.id in unused), None):
                finding.excerpt = unused.pop(cited)
    return findings


def diagnose(scenario: Scenario, *, audit_asked: bool = False) -> Diagnosis:
    is_audited = audit_asked or scenario.claims_to_be_test
    observed: list[tuple[Rule, Observation]] = []
    crashes: dict[str, list[str]] = {}

    def guarded(name: str, work: Callable[[], _T], otherwise: _T) -> _T:
        try:
            return work()
        except (Cancelled, EvidenceChanged):
            raise
        except Exception as error:
            crashes.setdefault(f"{type(error).__name__}: {error}", []).append(name)
            return otherwise

    for each in all_rules():
        if each.is_audit and not is_audited:
            continue
        guarded(each.id, lambda: observed.extend((each, seen) for seen in each.check(scenario)), None)  # noqa: B023
    observed = guarded(
        "advice", lambda: [(each, adapt_advice(scenario, each, seen)) for each, seen in observed], observed
    )
    observed = guarded(
        "permutations", lambda: [_note_if_required(scenario, *pair) for pair in observed], observed
    )
    observed = guarded(
        "bare runs", lambda: [_note_if_of_a_bare_run(scenario, *pair) for pair in observed], observed
    )
    observed = guarded("shapes", lambda: _discount_unknown_shapes(scenario, observed), observed)
    audited = guarded("the audit", lambda: audit(scenario), Audit())
    chains: list[Chain] = guarded("joining sessions", lambda: scenario.chains, [])
    with_hops: list[SessionChain] = guarded("joining sessions", lambda: session_chains(scenario), [])
    facts = guarded(
        "reading versions", lambda: Facts(scenario.adapter, scenario.model, scenario.versions), Facts()
    )
    for error, names in crashes.items():
        message = f"{names[0]} could not finish on this evidence ({error})."
        observed.append((RULES[RULE_ERROR], Observation(message, (), signature=names[0], count=len(names))))
    others = [(each, seen) for each, seen in observed if not each.only_if_passing]
    findings = ranked(scenario, others, chains)
    if verdicts.verdict(findings) != "pass":
        observed = others
    elif len(others) < len(observed):
        findings = ranked(scenario, observed, chains)
    return Diagnosis(
        scenario,
        verdict=verdicts.verdict(findings),
        findings=findings,
        runs=guarded("runs", lambda: tuple(verdicts.runs(scenario, findings)), ()),
        layers=guarded("layers", lambda: tuple(verdicts.layers(scenario, findings)), ()),
        audit=audited,
        facts=facts,
        session_chains=with_hops,
        is_audited=is_audited,
        observed=tuple(observed),
    )
