"""Why an SDK run has no ending."""

from collections import defaultdict
from collections.abc import Iterator

from evtui.formats import sdk_cli
from evtui.model import Cite, Scenario
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.hooks.normalization import is_run_expected
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.rules.sdk.endings import dead_end, open_runs, reported_error
from evtui.store import Record
from evtui.text import count, duration, listing


def _only_glimpsed(run: SdkRun) -> Severity | None:
    """A note, if only a tool's output tells of the run: its layer was not captured, which is no fault."""
    is_saved = any(not output.agent_run and not output.invocation for output in run.outputs)
    return None if run.home is not None or run.summary or run.progress or is_saved else "info"


def _what_would_tell(scenario: Scenario, run: SdkRun) -> str:
    """Five faults of the session and its hook leave the same journal."""
    agent = scenario.agent_run_of(run)
    if not run.harness or run.progress or (agent and agent.has_failed) or run.journal[-1:] == run.stops[-1:]:
        return ""
    session = next(iter(scenario.bound[run]), "<session>")
    missing = [f"the session file (~/.a5c/state/{session}.md)"] * (not scenario.files(sdk_cli.SESSION_FILE))
    missing += ["the stop log (~/.a5c/logs/babysitter-*stop-hook.log)"] * (
        not scenario.files(sdk_cli.STOP_LOG)
    )
    return (
        f" Cannot tell whether the session binding or the stop hook is at fault without {listing(missing)}."
        * bool(missing)
    )


def _waiting(scenario: Scenario, reason: str) -> Iterator[tuple[SdkRun, list[Effect], str]]:
    """Each open run with its effects that are pending for this reason, and their names and age in words."""
    for run in open_runs(scenario):
        by_reason = defaultdict(list)
        for effect in run.pending:
            is_done = effect.output or effect.result
            by_reason["person" if effect.kind == "breakpoint" else "post" if is_done else "worker"].append(
                effect
            )
        if effects := by_reason[reason]:
            age = scenario.age(effects[0].request.ts if effects[0].request else None)
            since = f", requested {duration(age)} before the evidence ends" if age >= 1000 else ""
            yield run, effects, listing((effect.label for effect in effects), 3) + since


def _pending(run: SdkRun, effects: list[Effect], message: str, *more: Record | None) -> Observation:
    return Observation(
        message,
        [*(effect.cite for effect in effects), *map(Cite, filter(None, more))],
        ids(run, *effects[:20]),
        severity=_only_glimpsed(run),
        signature=f"{run.process} {effects[0].task}",
    )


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
    for run, effects, named in _waiting(scenario, "person"):
        definition = effects[0].definition
        asked = definition.string("metadata.payload.question|inputs.question|title") if definition else ""
        question = f" It asks {quote(asked, 160)}" if asked not in ("", "breakpoint") else ""
        yield _pending(
            run, effects, f"Run {run.id} awaits a person's answer to {named}.{question}", definition
        )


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
    for run, effects, named in _waiting(scenario, "post"):
        done = effects[0].result or effects[0].output
        name = done.artifact.name if done else "its output"
        said = f"Run {run.id} waits on {named}. The work was finished but never posted: {name} exists."
        yield _pending(run, effects, said, done)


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
    for run, effects, named in _waiting(scenario, "worker"):
        is_asleep = all(effect.kind == "sleep" for effect in effects)
        state = (
            "It is a sleep, and nothing iterated the run after it." if is_asleep else "No result was posted."
        )
        yield _pending(
            run, effects, f"Run {run.id} still waits on {named}. {state}{_what_would_tell(scenario, run)}"
        )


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
        if not run.pending and not dead_end(run) and (run.journal or run.home is None):
            last = run.journal[-1] if run.journal else None
            said = (
                f"its journal stops at {last.type or 'a damaged event'} ({last.seq}) with nothing pending"
                if last
                else (f"it was last reported as {run.state}, and its journal was not captured")
            )
            gave_up = reported_error(run) if run.reported and run.reported[0] == "failed" else ""
            yield Observation(
                f"Run {run.id} never ended: {said}.{gave_up and f' Its driver gave up: {quote(gave_up)}.'}"
                + _what_would_tell(scenario, run),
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
            work = listing((effect.label for effect in run.pending), 3)
            yield Observation(
                f"Run {run.id} is still going{work and f', now at {work}'}.", [run.cite], ids(run)
            )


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
        said = f"A Babysitter run was expected, but run {bare[-1].id} is an empty bare run that never got a process."
        yield Observation(said, [bare[-1].cite], ids(bare[-1]), severity="warning", signature="expected")
        return
    stalled = {session: run for run in open_runs(scenario) for session in scenario.bound[run]}
    for run in bare:
        for session in scenario.bound[run].keys() & stalled.keys():
            said = (
                f"Empty bare run {run.id} shares session {session} with unfinished run {stalled[session].id}."
            )
            yield Observation(
                said,
                [run.cite],
                ids(stalled[session], session),
                certain=False,
                severity="warning",
                signature="shared",
            )
    yield Observation(
        f"{count(len(bare), 'empty bare-run folder')} never got a process.", [run.cite for run in bare[:20]]
    )
