"""Verdicts for a scenario and its runs, and each layer's own outcome."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.analysis.agent.session_context import session_contexts
from evtui.analysis.links.hops import STOP_LOG, first_break
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.outcomes import was_passed_on
from evtui.analysis.spans.sdk_runs import run_status
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import LayerOutcome, RunVerdict
from evtui.formats.identifiers import Identifier
from evtui.model.agent.endings import UNSETTLED
from evtui.record import Record
from evtui.rules.rule import Verdict
from evtui.text import count

_LAYER_OF_CLASS = {
    "sdk_run": "SDK",
    "replay": "replay",
    "hook_normalization": "hooks",
    "hook_handling": "hooks",
}
_LAYER_OF_CLASS |= {"transport": "transport", "provider": "transport"}
_LAYER_OF_FORMAT = {"agent-mux": "gateway", "sdk": "SDK", "scenario": "test"}
_LAYER_OF_FORMAT |= {name: name for name in ("agent", "hooks", "transport", "replay")}


def deciding_findings(findings: Sequence[Finding]) -> list[Finding]:
    """The findings that keep a scenario from passing.

    Where a gate skipped the test, neither the consequences of that nor the missing coverage count.
    """
    skipped = {
        each for finding in findings if finding.verdict == "skip" for each in finding.with_consequences()
    }
    found = [finding for finding in findings if finding.verdict and finding not in skipped]
    return [finding for finding in found if not (skipped and finding.rule.startswith("coverage."))]


def verdict(findings: Sequence[Finding]) -> Verdict:
    if found := deciding_findings(findings):
        return "fail" if any(finding.severity == "error" for finding in found) else "incomplete"
    return "skip" if any(finding.verdict == "skip" for finding in findings) else "pass"


def runs(scenario: Scenario, findings: Sequence[Finding]) -> Iterator[RunVerdict]:
    about: dict[Identifier, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.severity != "info":
            for subject in finding.subjects:
                about[subject].append(finding)

    def judged(kind: str, id: str, state: str, name: str, *, is_bare: bool = False) -> RunVerdict:
        own = about.get(Identifier(kind, id), [])
        result = verdict(own)
        if result == "pass" and state != "completed" and not is_bare:
            result = "incomplete"
        cause = own[0].root.id if own and result != "pass" else None
        return RunVerdict(id, kind, result, state=state, name=name, cause=cause, is_bare=is_bare)

    for run in scenario.sdk_runs:
        verdict_of_run = judged("sdk_run", run.id, run.display_state, run.process, is_bare=run.is_bare)
        if was_passed_on(run) and verdict_of_run.cause is None:
            verdict_of_run = replace(verdict_of_run, verdict="pass")  # Its parent caught the failure.
        yield replace(
            verdict_of_run,
            last_task=run.last_done.name if run.last_done else "",
            is_child=run.parent is not None,
            created=run.created,
            harness=run.harness,
            version=run.version,
            record=run.cite.record.id,
        )
    for agent in scenario.agent_runs:
        yield judged("agent_run", agent.id, agent.ending.state, agent.adapter)
    for bundle in scenario.bundles:
        yield judged("replay_run", bundle.id, bundle.state, bundle.goal_id)


def layers(scenario: Scenario, findings: Sequence[Finding]) -> Iterator[LayerOutcome]:
    """Yields each layer's outcome. A layer that reports success is `ok` only if no warning or error is about it."""
    faults = [finding for finding in findings if finding.severity != "info"]
    about: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in faults:
        first = finding.evidence[0].record if finding.evidence else None
        about[_layer_of(finding, first)][finding.severity] += 1
    for outcome in _own_outcomes(scenario, findings):
        if outcome.status != "ok" or not (found := about[outcome.layer]):
            yield outcome
            continue
        severity = "error" if found["error"] else "warning"
        word = f"{outcome.word}, {count(found[severity], severity)}".removeprefix("ok, ")
        yield replace(outcome, status="failed" if found["error"] else "warning", word=word)


def _layer_of(finding: Finding, first_cited: Record | None) -> str:
    if finding.failure_class in ("agent_session", "integrity") and first_cited:
        return _LAYER_OF_FORMAT.get(first_cited.format.layer, "")
    if finding.failure_class == "session_correlation" and first_cited and first_cited.format.layer == "hooks":
        return "hooks"
    return _LAYER_OF_CLASS.get(finding.failure_class, "")


def _own_outcomes(scenario: Scenario, findings: Sequence[Finding]) -> Iterator[LayerOutcome]:
    stubbed = {artifact.format.layer for artifact in scenario.artifacts if artifact.format.scraped}
    if tests := scenario.live_tests:
        extent = _extent(check=sum(len(test.checks) for test in tests))
        yield _tally(
            "test", "test", [test.status for test in tests], extent, good="passed", unfinished=["skipped"]
        )
    if agents := scenario.agent_runs:
        endings = [run.exit_reason or "open" for run in agents]
        yield _tally("gateway", "run", endings, _extent(run=len(agents)), unfinished=["open"])
    elif "agent-mux" in stubbed:
        yield LayerOutcome("gateway", "stub", "stub")
    if scenario.transcripts:
        yield _sessions(scenario)
    if scenario.transcript_hooks or any(not hook.stub or hook.log for hook in scenario.hooks):
        yield _hooks(scenario, findings)
    elif scenario.hooks:
        yield LayerOutcome("hooks", "stub", "stub")
    if sdk_runs := [run for run in scenario.sdk_runs if not run.is_bare and not was_passed_on(run)]:
        states = [run.state if run.has_ended else run_status(run) for run in sdk_runs]
        states = ["unfinished" if state == "created" else state for state in states]
        extent = _extent(run=len(sdk_runs), effect=sum(len(run.effects) for run in sdk_runs))
        yield _tally("SDK", "run", states, extent, unfinished=["waiting", "stalled", "unfinished", "unknown"])
    elif "sdk" in stubbed:
        yield LayerOutcome("SDK", "stub", "stub")
    if requests := [request for trace in scenario.traces for request in trace.requests]:
        outcomes = ["ok" if request.outcome == "cancelled" else request.outcome for request in requests]
        yield _tally("transport", "request", outcomes, _extent(request=len(requests)), good="ok")
    elif "transport" in stubbed:
        yield LayerOutcome("transport", "stub", "stub")
    if bundles := scenario.bundles:
        extent = _extent(task=sum(len(bundle.tasks) for bundle in bundles))
        yield _tally(
            "replay", "bundle", [bundle.state for bundle in bundles], extent, unfinished=["unfinished"]
        )


def _extent(**amounts: int) -> str:
    return ", ".join(count(number, noun) for noun, number in amounts.items() if number)


def _tally(
    layer: str,
    noun: str,
    states: Sequence[str],
    extent: str,
    *,
    good: str = "completed",
    unfinished: Sequence[str] = (),
) -> LayerOutcome:
    others = Counter(state for state in states if state != good)
    if not others:
        return LayerOutcome(layer, "ok", good, extent)
    worst = min(others, key=lambda state: (state in unfinished, -others[state], state))
    word = worst if len(states) == 1 else f"{others[worst]:,} of {count(len(states), noun)} {worst}"
    return LayerOutcome(layer, "open" if worst in unfinished else "failed", word, extent)


def _sessions(scenario: Scenario) -> LayerOutcome:
    """The outcome of the agent layer, judged only by the relevant sessions."""
    own = set(scenario.transcripts)
    states = [
        context.ending.state
        for context in session_contexts(scenario)
        if context.is_relevant and context.session in own
    ]
    extent = _extent(session=len(scenario.transcripts))
    if not states:
        return LayerOutcome("agent", "idle", "not judged", extent)
    noun = "session" if len(states) == len(own) else "judged session"
    return _tally("agent", noun, states, extent, good="replied", unfinished=UNSETTLED)


def _hooks(scenario: Scenario, findings: Sequence[Finding]) -> LayerOutcome:
    others = sum(not hook.stub and not scenario.is_in_a_transcript(hook) for hook in scenario.hooks)
    extent = _extent(invocation=len(scenario.transcript_hooks) + others)
    errors = [finding for finding in findings if finding.severity == "error"]
    if any(finding.failure_class == "session_correlation" for finding in errors):
        breaks = (first_break(scenario.hops(chain)) for chain in scenario.chains if chain.hooks)
        if hop := next((hop for hop in breaks if hop and hop.kind.layer == "hooks"), None):
            return LayerOutcome("hooks", "failed", f"ID {hop.state}", extent)
    stalled = (chain for chain in scenario.chains if chain.run and not chain.run.has_ended)
    if any(
        hop.state == "failed" and hop.kind is STOP_LOG for chain in stalled for hop in scenario.hops(chain)
    ):
        return LayerOutcome("hooks", "failed", "found no run", extent)
    if any(finding.failure_class.startswith("hook_") and finding.role == "cause" for finding in errors):
        return LayerOutcome("hooks", "failed", "failed", extent)
    return LayerOutcome("hooks", "ok", "ok", extent)
