"""Verdicts for a scenario and its runs, and each layer's own outcome."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import LayerOutcome, RunVerdict
from evtui.formats.identifiers import Identifier
from evtui.model import Scenario
from evtui.model.sessions.hops import first_break
from evtui.rules.rule import RULES, Verdict

_HOOK_HOPS = ("native payload", "normalized event", "handler env", "tool shell")


def lineage(finding: Finding, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The finding, its cause, and so on to the root."""
    yield finding
    if finding.caused_by:
        yield from lineage(findings[finding.caused_by - 1], findings)


def _declared(finding: Finding) -> Verdict | None:
    if finding.severity == "warning":
        return RULES[finding.rule].verdict
    return "fail" if finding.severity == "error" else None


def deciding(findings: Sequence[Finding]) -> list[Finding]:
    """Those that keep a scenario from passing. What follows from a gate that skipped the test does not."""
    skipped: set[int | None] = set()
    for finding in findings:
        if _declared(finding) == "skip" or finding.caused_by in skipped:
            skipped.add(finding.id)
    found = [finding for finding in findings if _declared(finding) and finding.id not in skipped]
    return [finding for finding in found if finding.severity == "error" or not skipped]


def verdict(findings: Sequence[Finding]) -> Verdict:
    if found := deciding(findings):
        return "fail" if any(finding.severity == "error" for finding in found) else "incomplete"
    return "skip" if any(_declared(finding) == "skip" for finding in findings) else "pass"


def runs(scenario: Scenario, findings: Sequence[Finding]) -> Iterator[RunVerdict]:
    about: dict[Identifier, list[Finding]] = defaultdict(list)
    for finding in findings:
        for subject in finding.subjects if finding.severity != "info" else ():
            about[subject].append(finding)

    def judged(kind: str, id: str, state: str, name: str, is_bare: bool = False) -> RunVerdict:
        own = about.get(Identifier(kind, id), [])
        result = verdict(own)
        if result == "pass" and state != "completed" and not is_bare:
            result = "incomplete"
        cause = list(lineage(own[0], findings))[-1] if own and result != "pass" else None
        return RunVerdict(id, kind, result, state, name, cause.id if cause else None, is_bare)

    yield from (judged("sdk_run", run.id, run.state, run.process, run.is_bare) for run in scenario.sdk_runs)
    yield from (
        judged("agent_run", run.id, run.exit_reason or "unfinished", run.adapter)
        for run in scenario.agent_runs
    )
    yield from (judged("replay_run", bundle.id, bundle.state, bundle.goal_id) for bundle in scenario.bundles)


def layers(scenario: Scenario, findings: Sequence[Finding]) -> Iterator[LayerOutcome]:
    if tests := scenario.live_tests:
        yield _tally("test", [test.status for test in tests], "passed", ("skipped",))
    stubbed = {format.layer for format in scenario.by_format if format.scraped}
    if scenario.agent_runs:
        yield _tally(
            "gateway", [run.exit_reason or "open" for run in scenario.agent_runs], "completed", ("open",)
        )
    elif "agent-mux" in stubbed:
        yield LayerOutcome("gateway", "stub", "stub")
    if any(not hook.stub or hook.log for hook in scenario.hooks):
        yield _hooks(scenario, findings)
    elif scenario.hooks:
        yield LayerOutcome("hooks", "stub", "stub")
    if states := [run.state.replace("created", "unfinished") for run in scenario.sdk_runs if not run.is_bare]:
        yield _tally("SDK", states, "completed", ("waiting", "unfinished", "unknown"))
    elif "sdk" in stubbed:
        yield LayerOutcome("SDK", "stub", "stub")
    if outcomes := [request.outcome for trace in scenario.traces for request in trace.requests]:
        yield _tally(
            "transport", ["ok" if outcome == "cancelled" else outcome for outcome in outcomes], "ok", ()
        )
    elif "transport" in stubbed:
        yield LayerOutcome("transport", "stub", "stub")
    if scenario.bundles:
        yield _tally("replay", [bundle.state for bundle in scenario.bundles], "completed", ("unfinished",))


def _tally(layer: str, states: list[str], good: str, unfinished: tuple[str, ...]) -> LayerOutcome:
    others = Counter(state for state in states if state != good)
    if not others:
        return LayerOutcome(layer, "ok", good)
    worst = min(others, key=lambda state: (state in unfinished, -others[state], state))
    word = worst if len(states) == 1 else f"{others[worst]} of {len(states)} {worst}"
    return LayerOutcome(layer, "open" if worst in unfinished else "failed", word)


def _hooks(scenario: Scenario, findings: Sequence[Finding]) -> LayerOutcome:
    errors = [finding for finding in findings if finding.severity == "error"]
    if any(finding.failure_class == "session_correlation" for finding in errors):
        breaks = (first_break(scenario.hops(chain)) for chain in scenario.chains if chain.hooks)
        if hop := next((hop for hop in breaks if hop and hop.name in _HOOK_HOPS), None):
            return LayerOutcome("hooks", "failed", f"ID {hop.state}")
    if any(finding.failure_class.startswith("hook_") and finding.role == "cause" for finding in errors):
        return LayerOutcome("hooks", "failed", "failed")
    return LayerOutcome("hooks", "ok", "ok")
