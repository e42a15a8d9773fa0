"""Pairs the steps of two scenarios, and decides which differences are divergences."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evtui.analysis.scenario import Scenario
from evtui.compare import replay_steps, stack_steps, steps
from evtui.compare.steps import Change, Step, StepKey, Weight, changes, merged
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.diagnosis.verdicts import deciding_findings
from evtui.record import Artifact

Status = Literal["same", "differs", "diverges", "not_captured"]
_LAYERS = ("test", "gateway", "session", "hooks", "SDK", "transport", "replay")


@dataclass(frozen=True, slots=True, eq=False)
class Pair:
    """The same step in the good and the bad scenario. At least one of the two is set."""

    good: Step | None
    bad: Step | None
    status: Status = "same"
    changes: tuple[Change, ...] = ()

    @property
    def step(self) -> Step:
        step = self.bad or self.good
        assert step is not None
        return step

    @property
    def label(self) -> str:
        kind, name = self.step.kind, self.step.name
        if kind in (steps.INPUT, steps.GUARD, steps.CHECKS, steps.POLICY, steps.OUTPUT, steps.VERIFICATION):
            return f"task {name} {kind.name}"
        return f"{kind.name} {name}".strip()


@dataclass(frozen=True, slots=True)
class Comparison:
    good: Diagnosis
    bad: Diagnosis
    diverges: bool
    new_findings: tuple[Finding, ...]
    """Warnings and errors that only `bad` has."""
    gone_findings: tuple[Finding, ...]
    shared_findings: tuple[Finding, ...]
    changes: tuple[Change, ...]
    """Changed versions and settings, which may explain a divergence but are not one, and then `input_changes`."""
    input_changes: tuple[Change, ...]
    """Changes in a replay's goal and context, each of which is a divergence."""
    first: Pair | None
    """The first pair that diverges. It may be None even if `diverges`, as when only the findings differ."""
    pairs: tuple[Pair, ...]
    missing: tuple[Artifact, ...]
    """One artifact of each format that only `good` has."""
    added: tuple[Artifact, ...]


def compare(good: Diagnosis, bad: Diagnosis) -> Comparison:
    new, shared = _split_findings(bad, good)
    gone, _ = _split_findings(good, bad)
    replayed = replay_steps.of_both(good.scenario, bad.scenario)
    ours, theirs = _steps(good.scenario, replayed[0]), _steps(bad.scenario, replayed[1])
    captured = {step.layer for step in ours} & {step.layer for step in theirs}
    weighed = [(pair, _weight(pair, captured)) for pair in _paired(ours, theirs)]
    input_changes = tuple(replay_steps.input_changes(good.scenario, bad.scenario))
    diverges = (
        good.verdict != bad.verdict
        or bool(new or gone or input_changes)
        or any(weight == "decisive" for _, weight in weighed)
        # Scenarios with no layer in common always diverge.
        or bool(ours and theirs and not captured)
    )
    blamed = (
        {citation.record.id for citation in bad.cause.evidence} if bad.cause and bad.cause in new else set()
    )
    pairs = tuple(
        replace(pair, status=_status(pair, weight, captured, diverges, blamed)) for pair, weight in weighed
    )
    diverging = (pair for pair in pairs if pair.status == "diverges")
    return Comparison(
        good,
        bad,
        diverges=diverges,
        new_findings=new,
        gone_findings=gone,
        shared_findings=shared,
        changes=(*_changed(_settings(good), _settings(bad)), *input_changes),
        input_changes=input_changes,
        first=min(
            diverging, key=lambda pair: _precedence(pair, has_other_inputs=bool(input_changes)), default=None
        ),
        pairs=pairs,
        missing=_only_in(good.scenario, bad.scenario),
        added=_only_in(bad.scenario, good.scenario),
    )


def _faults(diagnosis: Diagnosis) -> list[Finding]:
    """Returns the warnings and errors. Coverage findings count only if they decide the verdict.

    What was not captured is already reported in `Comparison.missing` and `Comparison.added`.
    """
    decisive = {
        finding.id for finding in deciding_findings(diagnosis.findings) if finding.role != "consequence"
    }
    faults = (finding for finding in diagnosis.findings if finding.severity != "info")
    return [finding for finding in faults if finding.failure_class != "coverage" or finding.id in decisive]


def _split_findings(own: Diagnosis, other: Diagnosis) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Returns `own`'s findings as (those that `other` lacks, those that `other` has too)."""
    known, faults = {finding.fingerprint for finding in _faults(other)}, _faults(own)
    # Consequences of a shared cause count as shared: they vary with how far the run got and with the harness.
    shared = {f.id for f in faults if any(each.fingerprint in known for each in f.with_causes())}
    return tuple(f for f in faults if f.id not in shared), tuple(f for f in faults if f.id in shared)


def _steps(scenario: Scenario, replayed: list[Step]) -> list[Step]:
    repeats: dict[StepKey, list[Step]] = {}
    for step in (*stack_steps.of(scenario), *replayed):
        repeats.setdefault(step.key, []).append(step)
    return [merged(found) for found in repeats.values()]


def _paired(good: list[Step], bad: list[Step]) -> list[Pair]:
    """Pairs steps in `bad`'s order. A step that only `good` has comes after its predecessor in `good`."""
    partners = {step.key: step for step in bad}
    partners |= _renamed_run(good, bad)
    lacking: dict[StepKey | None, list[Pair]] = {}
    matched = {}
    previous = None
    for step in good:
        if partner := partners.get(step.key):
            matched[partner.key] = step
            previous = partner.key
        else:
            lacking.setdefault(previous, []).append(Pair(step, None))
    pairs = list(lacking.get(None, ()))
    for step in bad:
        ours = matched.get(step.key)
        fields = tuple(changes(ours.fields, step.fields, is_output=step.kind is steps.OUTPUT)) if ours else ()
        pairs += [Pair(ours, step, changes=fields), *lacking.get(step.key, ())]
    return sorted(pairs, key=lambda pair: (_LAYERS.index(pair.step.layer), pair.step.kind is steps.RUN))


def _renamed_run(good: list[Step], bad: list[Step]) -> dict[StepKey, Step]:
    """Matches the two SDK run steps if each side has exactly one, even if their processes have different names."""
    ours, theirs = _sdk_runs(good), _sdk_runs(bad)
    return {ours[0].key: theirs[0]} if len(ours) == len(theirs) == 1 else {}


def _sdk_runs(side: list[Step]) -> list[Step]:
    return [step for step in side if step.layer == "SDK" and step.kind is steps.RUN]


def _weight(pair: Pair, captured: set[str]) -> Weight:
    step = pair.step
    if pair.good and pair.bad:
        ours, theirs = (side.compared or side.outcome for side in (pair.good, pair.bad))
        is_same = ours == theirs and not pair.changes
        return "none" if is_same else step.kind.changed
    if step.state != "ok":
        return step.kind.changed if step.layer in captured else "supporting"
    return step.kind.absent if step.layer in captured else "none"


def _status(pair: Pair, weight: Weight, captured: set[str], diverges: bool, blamed: set[int]) -> Status:
    """Returns a pair's status. `blamed` holds the records that a new root cause cites."""
    if weight != "none" and diverges:
        return "diverges"
    if pair.step.layer not in captured:
        return "not_captured"
    if not pair.good and pair.step.cite and pair.step.cite.record.id in blamed:
        return "diverges"
    return "same" if pair.good and pair.bad and weight == "none" else "differs"


def _precedence(pair: Pair, *, has_other_inputs: bool) -> tuple[int, float]:
    """Returns the sort key for the first divergence: failures by time, then the steps that were left undone."""
    good, bad = pair.good, pair.bad
    follows_the_inputs = pair.step.kind in (steps.INPUT, steps.OUTPUT, steps.POLICY)
    if has_other_inputs and follows_the_inputs and pair.good and pair.step.state == pair.good.state:
        return 2, 0  # Another goal or context is enough to explain different values.
    # Times of different runs cannot be compared, so those of `bad` go first.
    if bad and (bad.state == "failed" or (good and good.state == bad.state)):
        return 0, _time(bad)
    if good and good.state == "failed":
        return 1, _time(good)
    return (3 if pair.step.kind in (steps.HOOK, steps.TOOL_HOOK) else 4), 0


def _time(step: Step) -> float:
    return math.inf if step.ts is None else step.ts


def _changed(good: dict[str, str], bad: dict[str, str]) -> Iterator[Change]:
    """Yields the changed settings that both sides recorded."""
    both = [name for name in good if good[name] and bad.get(name)]
    return changes({name: good[name] for name in both}, {name: bad[name] for name in both}, is_output=False)


def _settings(diagnosis: Diagnosis) -> dict[str, str]:
    scenario, facts = diagnosis.scenario, diagnosis.facts
    settings = {f"{name} version": version for name, version in facts.versions.items()}
    settings |= {"adapter": facts.adapter, "model": facts.model}
    settings["process"] = _names(run.process for run in scenario.sdk_runs if not run.is_bare)
    settings["primary path"] = scenario.declaration.primary_path if scenario.declaration else ""
    settings["bundle layout"] = _names(bundle.layout for bundle in scenario.bundles)
    for test in scenario.live_tests[:1]:
        settings |= test.settings
    return settings


def _names(names: Iterable[str]) -> str:
    return ", ".join(sorted(set(names) - {""}))


def _only_in(own: Scenario, other: Scenario) -> tuple[Artifact, ...]:
    shared = other.recognised
    return tuple(artifact for format, artifact in own.recognised.items() if format not in shared)
