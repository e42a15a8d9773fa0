"""A diagnosis of one run. The rules saw the whole scenario, so choosing a run changes no conclusion about it.

A run here is an SDK run, an agent run or a replay bundle.
"""

from collections.abc import Sequence
from dataclasses import replace

from evtui.analysis.scenario import Run, Scenario
from evtui.analysis.scope import all_runs, identifier_of, start_of, top_runs
from evtui.analysis.spans.scenario_spans import activity_of
from evtui.audit import audit_of_run
from evtui.diagnosis import verdicts
from evtui.diagnosis.engine import ranked
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis, Facts, session_chains
from evtui.errors import EvtuiError
from evtui.formats.identifiers import RUN_KINDS
from evtui.rules.rule import Observation, Rule, Verdict
from evtui.text import listing, one_line

LAST = "last"
_SHORTEST_SUFFIX = 6


def chosen_run(scenarios: Sequence[Scenario], typed_id: str) -> str:
    """The ID of the run that a user means. Raises EvtuiError."""
    if typed_id == LAST:
        if newest := max((run for each in scenarios for run in top_runs(each)), key=start_of, default=None):
            return newest.id
        raise EvtuiError("there is no run in the evidence")
    ids = list(dict.fromkeys(run.id for scenario in scenarios for run in all_runs(scenario)))
    # The screen shows the end of an ID that begins with its time.
    part = typed_id.removeprefix("…").lower()
    fitting = [id for id in ids if id == typed_id] or [
        id for id in ids if part and id.lower().startswith(part)
    ]
    if not fitting and len(part) >= _SHORTEST_SUFFIX:
        fitting = [id for id in ids if id.lower().endswith(part)]
    if len(fitting) > 1:
        raise EvtuiError(f"'{typed_id}' could be run {listing(fitting)}; give more of it")
    if not fitting:
        labels = [
            f"{run.id} ({one_line(activity_of(scenario, run).run.title, 40)})"
            for scenario in scenarios
            for run in reversed(top_runs(scenario))
        ]
        known = f"; there are {listing(labels)}" if labels else ""
        raise EvtuiError(f"no run is or starts with '{typed_id}'{known}")
    return fitting[0]


def run_in(scenario: Scenario, id: str) -> Run | None:
    """Returns the run with this ID. If the evidence has two copies of it, returns the later one."""
    return next((run for run in reversed(all_runs(scenario)) if run.id == id), None)


def narrowed(whole: Diagnosis, scenario: Scenario) -> Diagnosis:
    """Returns `whole` with only the findings that concern the one run of `scenario`, ranked again."""
    if (scope := scenario.scope) is None:
        return whole
    about_it = (finding for finding in whole.findings if not scope.identifiers.isdisjoint(finding.subjects))
    causes = {cause.rule for finding in about_it for cause in finding.with_causes()}

    def concerns_it(rule: Rule, seen: Observation) -> bool:
        identifiers = [*seen.identifiers, *seen.about]
        runs = [each for each in identifiers if each.kind == "sdk_run"] or [
            each for each in identifiers if each.kind in RUN_KINDS
        ]
        if subjects := runs or [each for each in identifiers if each.kind == "session"]:
            return not scope.identifiers.isdisjoint(subjects)
        cited = [cite.record for cite in seen.evidence if cite]
        return rule.id in causes or not cited or any(map(scope.records.holds, cited))

    findings = ranked(scenario, [pair for pair in whole.observed if concerns_it(*pair)], scenario.chains)
    return replace(
        whole,
        scenario=scenario,
        verdict=verdicts.verdict(findings),
        findings=findings,
        runs=tuple(verdicts.runs(scenario, findings)),
        layers=tuple(verdicts.layers(scenario, findings)),
        audit=whole.audit if scope.is_only_run else audit_of_run(scenario),
        facts=Facts(scenario.adapter, scenario.model, scenario.versions),
        session_chains=session_chains(scenario),
    )


def _faults_of(diagnosis: Diagnosis, run: Run) -> list[Finding]:
    identifier = identifier_of(run)
    return [
        finding for finding in diagnosis.findings if finding.role != "note" and identifier in finding.subjects
    ]


def root_finding_of(diagnosis: Diagnosis, run: Run) -> Finding | None:
    """The root cause of the run's first finding, even if that is a warning and the run passes."""
    own = _faults_of(diagnosis, run)
    return own[0].root if own else None


def verdict_of(diagnosis: Diagnosis, run: Run) -> Verdict:
    judged = (each.verdict for each in diagnosis.runs if each.id == run.id)
    return next(judged, None) or verdicts.verdict(_faults_of(diagnosis, run))
