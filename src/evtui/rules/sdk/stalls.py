"""Why an SDK run has no ending."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evtui.model import Cite, Record, Scenario
from evtui.model.runner.expectations import is_run_expected
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.outcomes import open_runs
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import count, duration, listing

_Awaited = Literal["person", "post", "worker"]


def _only_glimpsed(run: SdkRun) -> Severity | None:
    """A note, if only a tool's output tells of the run: its layer was not captured, which is no fault."""
    return None if run.is_captured or any(output.is_saved for output in run.outputs) else "info"


def _what_would_tell(scenario: Scenario, run: SdkRun) -> str:
    """Five faults of the session and its hook leave the same journal."""
    agent = scenario.agent_run_of(run)
    if not run.harness or run.progress or (agent and agent.has_failed) or not run.lacks_last_stop:
        return ""
    missing = []
    if not scenario.has_session_file:
        session = next(iter(scenario.bound[run]), "<session>")
        missing.append(f"the session file (~/.a5c/state/{session}.md)")
    if not scenario.has_stop_log:
        missing.append("the stop log (~/.a5c/logs/babysitter-*stop-hook.log)")
    if not missing:
        return ""
    return (
        f" Cannot tell whether the session binding or the stop hook is at fault without {listing(missing)}."
    )


@dataclass(frozen=True, slots=True)
class _Wait:
    """An open run, and its effects that are pending for one reason."""

    run: SdkRun
    effects: list[Effect]
    age: int

    @property
    def work(self) -> str:
        names = listing((effect.label for effect in self.effects), 3)
        if self.age < 1000:
            return names
        return f"{names}, requested {duration(self.age)} before the evidence ends"

    def observation(self, message: str, file: Record | None = None) -> Observation:
        return Observation(
            message,
            [*(effect.cite for effect in self.effects), Cite(file) if file else None],
            ids(self.run, *self.effects[:20]),
            severity=_only_glimpsed(self.run),
            signature=f"{self.run.process} {self.effects[0].task}",
        )


def _awaited(effect: Effect) -> _Awaited:
    if effect.is_breakpoint:
        return "person"
    return "post" if effect.output or effect.result else "worker"


def _waits(scenario: Scenario, awaited: _Awaited) -> Iterator[_Wait]:
    for run in open_runs(scenario):
        if effects := [effect for effect in run.pending if _awaited(effect) == awaited]:
            yield _Wait(run, effects, scenario.age(effects[0].started))


@rule(
    "sdk.awaiting-person",
    "sdk_run",
    "warning",
    "Answer the breakpoint with task:post, or run with --non-interactive where nobody attends.",
    symptoms=[Symptom.WAITING_RUN, Symptom.LOOSE_END],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def awaiting_person(scenario: Scenario) -> Iterator[Observation]:
    """A run waits on a breakpoint."""
    for wait in _waits(scenario, "person"):
        definition = wait.effects[0].definition
        message = f"Run {wait.run.id} awaits a person's answer to {wait.work}."
        if definition and definition.question not in ("", "breakpoint"):
            message += f" It asks {quote(definition.question, 160)}"
        yield wait.observation(message, definition)


@rule(
    "sdk.not-posted",
    "sdk_run",
    "warning",
    "Post the existing output with task:post, then run:iterate.",
    symptoms=[Symptom.STALLED_RUN, Symptom.LOOSE_END],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def not_posted(scenario: Scenario) -> Iterator[Observation]:
    """A pending effect's output exists, but the journal has no resolution."""
    for wait in _waits(scenario, "post"):
        done = wait.effects[0].result or wait.effects[0].output
        name = done.artifact.name if done else "its output"
        message = (
            f"Run {wait.run.id} waits on {wait.work}. The work was finished but never posted: {name} exists."
        )
        yield wait.observation(message, done)


@rule(
    "sdk.pending",
    "sdk_run",
    "warning",
    "Do the task and post it with task:post, or resume the session so that the agent does.",
    symptoms=[Symptom.STALLED_RUN, Symptom.LOOSE_END],
    impacts=[Impact.FAILS_CHECKS],
    verdict="incomplete",
)
def pending(scenario: Scenario) -> Iterator[Observation]:
    """An effect was requested, and there is no sign of its worker."""
    for wait in _waits(scenario, "worker"):
        message = f"Run {wait.run.id} still waits on {wait.work}."
        if all(effect.is_sleep for effect in wait.effects):
            message += " It is a sleep, and nothing iterated the run after it."
        else:
            message += " No result was posted."
        yield wait.observation(message + _what_would_tell(scenario, wait.run))


@rule(
    "sdk.unfinished",
    "sdk_run",
    "warning",
    "Call run:iterate to go on, or resume the session.",
    symptoms=[Symptom.IDLE_RUN, Symptom.LOOSE_END],
    impacts=[Impact.FAILS_CHECKS],
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """A run has no terminal event and nothing pending, or is still going while it is followed."""
    for run in open_runs(scenario):
        if run.pending or run.dead_end or (run.home is not None and not run.journal):
            continue
        message = f"Run {run.id} never ended: "
        if last := run.last_event:
            message += (
                f"its journal stops at {last.type or 'a damaged event'} ({last.seq}) with nothing pending."
            )
        else:
            message += f"it was last reported as {run.state}, and its journal was not captured."
        if run.reported == "failed" and run.reported_error:
            message += f" Its driver gave up: {quote(run.reported_error)}."
        yield Observation(
            message + _what_would_tell(scenario, run),
            [run.cite],
            ids(run),
            severity=_only_glimpsed(run),
            signature=run.process,
        )


@rule(
    "sdk.running",
    "sdk_run",
    "warning",
    "Nothing yet.",
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def running(scenario: Scenario) -> Iterator[Observation]:
    """A followed run is still going."""
    for run in scenario.sdk_runs:
        if not run.has_ended and not run.is_bare and scenario.is_going(run):
            message = f"Run {run.id} is still going"
            if run.pending:
                message += f", now at {listing((effect.label for effect in run.pending), 3)}"
            yield Observation(f"{message}.", [run.cite], ids(run))


@rule(
    "sdk.no-journal",
    "sdk_run",
    "warning",
    "Capture the whole run folder, with journal/ and tasks/.",
    symptoms=[Symptom.STALLED_RUN, Symptom.LOOSE_END],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def no_journal(scenario: Scenario) -> Iterator[Observation]:
    """A run folder has no journal, so its outcome cannot be known."""
    for run in open_runs(scenario):
        if run.home is not None and not run.journal and not run.pending:
            yield Observation(
                f"Run {run.id} has no journal, so its outcome cannot be known.", [run.cite], ids(run)
            )


@rule(
    "sdk.bare-run",
    "sdk_run",
    "info",
    "A session's start leaves these folders, and they can be deleted. If a real run was meant, see "
    "why the agent never gave it a process.",
    symptoms=[Symptom.STALLED_RUN, Symptom.LOOSE_END],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def bare_run(scenario: Scenario) -> Iterator[Observation]:
    """Empty `bare-run` folders. One is a warning if a real run was expected, or an unfinished run shares
    its session.
    """
    bare = [run for run in scenario.sdk_runs if run.is_bare]
    if not bare:
        return
    if len(bare) == len(scenario.sdk_runs) and is_run_expected(scenario) and not scenario.is_live:
        message = f"A Babysitter run was expected, but run {bare[-1].id} is an empty bare run that never got a process."
        yield Observation(message, [bare[-1].cite], ids(bare[-1]), severity="warning", signature="expected")
        return
    stalled = {session: run for run in open_runs(scenario) for session in scenario.bound[run]}
    for run in bare:
        for session in scenario.bound[run].keys() & stalled.keys():
            message = (
                f"Empty bare run {run.id} shares session {session} with unfinished run {stalled[session].id}."
            )
            yield Observation(
                message,
                [run.cite],
                ids(stalled[session], session),
                certain=False,
                severity="warning",
                signature="shared",
            )
    yield Observation(
        f"{count(len(bare), 'empty bare-run folder')} never got a process.", [run.cite for run in bare[:20]]
    )
