"""How an SDK run ended, or why it has no ending."""

import re
from collections import defaultdict
from collections.abc import Iterator

from evtui import values
from evtui.formats import sdk_cli
from evtui.model import Cite, Scenario
from evtui.model.effects import Effect
from evtui.model.sdk_runs import TERMINAL_STATES, SdkRun
from evtui.rules.finding import Observation, Severity, rule
from evtui.rules.hook_normalization import is_run_expected
from evtui.rules.naming import ids
from evtui.rules.phrases import UNMET, gist, quote
from evtui.store import Record
from evtui.text import count, duration, listing

_AFTER_A_FAILURE = (
    "stop.spin stop.guard stop.block-ignored sdk.command-failed sdk.status-differs agent.check-failed "
    f"agent.test-failed agent.launch-failed {UNMET}"
)
_PROCESS_ERROR = re.compile(r"\[run:iterate\] process-error: (.*)")


def _trouble(effect: Effect) -> str:
    if effect.kind == "breakpoint":
        return f"{effect.label} was refused" + (f" ({quote(effect.error)})" if effect.error else "")
    if effect.status == "error":
        return f"{effect.label} ended in the error {quote(effect.error)}"
    return f"{effect.label} failed with {effect.hidden_failure}, though it was posted as ok"


def _effect_cites(effect: Effect | None) -> list[Cite | None]:
    if effect is None:
        return []
    logs = [record for record in effect.files if record.artifact.name.lower() == "stderr.log"]
    result = Cite(effect.result, "error" if effect.status == "error" else "result") if effect.result else None
    return [effect.cite, result, *map(Cite, logs[-1:])]


def _reported_error(run: SdkRun) -> str:
    said = [record.string("error.message|error|message") for record in (*run.progress, run.summary) if record]
    said += [values.string(o.data, "lastEvent.data.error.message|error.message|error") for o in run.outputs]
    return next(filter(None, reversed(said)), "")


@rule(
    "sdk.failed",
    "sdk_run",
    "error",
    "Fix what the task reports, or catch the error in the process; then start a new run.",
    explains=_AFTER_A_FAILURE,
)
def failed(scenario: Scenario) -> Iterator[Observation]:
    """A run ends in RUN_FAILED, or without a journal is reported as failed."""
    for run in scenario.sdk_runs:
        ending, effect = run.ending, run.fatal_effect
        if run.state != "failed" or (ending and ending.type != "RUN_FAILED"):
            continue
        error = (
            ending.string("data.error.message|data.error|data.manual_seal_reason")
            if ending
            else _reported_error(run)
        )
        said, advice = f"Run {run.id} failed", ""
        if ending and ending.get("data.manual_seal_reason"):
            said, effect = f"An operator sealed run {run.id} as failed: {quote(error)}.", None
            advice = "Ask why it was sealed; the journal before the seal shows where it stood."
        elif effect:
            said += f": {_trouble(effect)}."
            said += (
                f" The process then threw {quote(error)}."
                if error and not (effect.error and effect.error in error)
                else ""
            )
        else:
            said += f": {quote(error)}." if error else ", and no error is recorded."
            said += " It had completed before that." * bool(run.of_type("RUN_COMPLETED"))
            advice = "No task failed, so the process or the SDK raised this; the error's stack says where."
        last = effect or run.last_resolved
        yield Observation(
            said,
            [
                Cite(ending, "data.error") if ending else run.reported and run.reported[1],
                *_effect_cites(last),
            ],
            ids(run, effect),
            advice=advice,
            signature=f"{run.process} {effect.task if effect else ''} {gist((effect and effect.error) or error)}",
        )


def _thrown(scenario: Scenario) -> dict[SdkRun, tuple[str, Cite]]:
    """Before August, only the CLI's stderr has an error that the process threw."""
    found = {}
    for run in scenario.sdk_runs:
        if run.ending and run.ending.type == "PROCESS_RUNTIME_ERROR":
            found[run] = (run.ending.string("data.error.message|data.error"), Cite(run.ending, "data.error"))
    for command in scenario.commands:
        if (said := _PROCESS_ERROR.search(command.stderr)) and command.result:
            for run in scenario.sdk_runs:
                if not run.has_ended and not run.pending and run.id in command.line:
                    found[run] = (said[1], command.result)
    return found


@rule(
    "sdk.process-error",
    "sdk_run",
    "error",
    "Fix the process file at the line in the stack. Often the last task's result has another shape than it expects.",
    explains=f"{_AFTER_A_FAILURE} stop.silent",
)
def process_error(scenario: Scenario) -> Iterator[Observation]:
    """The process code threw."""
    for run, (error, cite) in _thrown(scenario).items():
        effect = run.effects.get(cite.record.string("data.lastEffect.effectId")) or run.last_resolved
        after = ""
        if effect:
            after = f" after {_trouble(effect) if effect.has_failed else f'{effect.label} returned'}"
        yield Observation(
            f"The process {run.process} of run {run.id} threw {quote(error)}{after}.",
            [cite, *_effect_cites(effect)],
            ids(run, effect),
            signature=f"{run.process} {gist(error)}",
        )


@rule(
    "sdk.halted",
    "sdk_run",
    "error",
    "The process chose to stop. Deal with its reason, then start a new run.",
    explains=_AFTER_A_FAILURE,
)
def halted(scenario: Scenario) -> Iterator[Observation]:
    """A run ends in RUN_HALTED: neither completed nor failed."""
    for run in scenario.sdk_runs:
        if run.state == "halted":
            said = (
                values.mapping(run.ending.data, "data")
                if run.ending
                else (run.outputs[-1].data if run.outputs else {})
            )
            reason, payload = values.string(said, "reason"), values.as_text(said.get("payload"))
            yield Observation(
                f"Run {run.id} halted itself{reason and f' with the reason {quote(reason)}'}"
                f"{payload and f' and the payload {payload[:200]}'}.",
                [run.cite, *_effect_cites(run.last_resolved)],
                ids(run),
                signature=f"{run.process} {gist(reason)}",
            )


def _open_runs(scenario: Scenario) -> list[SdkRun]:
    thrown = _thrown(scenario)
    return [
        run
        for run in scenario.sdk_runs
        if not (run.has_ended or run.is_bare or run in thrown or scenario.is_going(run))
    ]


def _dead_end(run: SdkRun) -> Effect | None:
    return (
        run.fatal_effect
        if not run.pending and run.fatal_effect and run.fatal_effect.status == "error"
        else None
    )


@rule(
    "sdk.dead",
    "sdk_run",
    "error",
    "Fix what the task reports. To get a RUN_FAILED, have the process catch the error and throw a RunFailedError.",
    explains=_AFTER_A_FAILURE,
)
def dead(scenario: Scenario) -> Iterator[Observation]:
    """A task ended in an error, and the run has neither further work nor a terminal event."""
    for run in _open_runs(scenario):
        if effect := _dead_end(run):
            iterated = [o for o in run.outputs if o.format is sdk_cli.CLI_RUN_ITERATE]
            gave_up = [o.cite.at("status") for o in iterated[-1:] if o.data.get("status") == "none"]
            yield Observation(
                f"Run {run.id} is dead: {_trouble(effect)}, and the process did not catch it. The SDK writes no "
                "terminal event for that, so nothing is pending and run:status never says failed.",
                [*_effect_cites(effect), *gave_up],
                ids(run, effect),
                certain=bool(gave_up) or run.journal[-1:] != [effect.resolution],
                signature=f"{run.process} {effect.task} {gist(effect.error)}",
            )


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
    for run in _open_runs(scenario):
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
    explains=UNMET,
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
    explains=UNMET,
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
    explains=f"{UNMET} agent.check-failed",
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
    explains=f"{UNMET} agent.check-failed",
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """A run has no terminal event and nothing pending, or is still going while it is followed."""
    for run in _open_runs(scenario):
        if not run.pending and not _dead_end(run) and (run.journal or run.home is None):
            last = run.journal[-1] if run.journal else None
            said = (
                f"its journal stops at {last.type or 'a damaged event'} ({last.seq}) with nothing pending"
                if last
                else (f"it was last reported as {run.state}, and its journal was not captured")
            )
            gave_up = _reported_error(run) if run.reported and run.reported[0] == "failed" else ""
            yield Observation(
                f"Run {run.id} never ended: {said}.{gave_up and f' Its driver gave up: {quote(gave_up)}.'}"
                + _what_would_tell(scenario, run),
                [run.cite],
                ids(run),
                severity=_only_glimpsed(run),
                signature=run.process,
            )


@rule("sdk.running", "sdk_run", "warning", "Nothing yet.", explains=UNMET, verdict="incomplete")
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
    explains=UNMET,
    verdict="incomplete",
)
def no_journal(scenario: Scenario) -> Iterator[Observation]:
    """A run folder has no journal, so its outcome cannot be known."""
    for run in _open_runs(scenario):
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
    explains=UNMET,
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
    stalled = {session: run for run in _open_runs(scenario) for session in scenario.bound[run]}
    for run in bare:
        for session in scenario.bound[run].keys() & stalled.keys():
            said = (
                f"Empty bare run {run.id} shares session {session} with unfinished run {stalled[session].id}."
            )
            yield Observation(
                said, [run.cite], ids(stalled[session], run, session), severity="warning", signature="shared"
            )
    yield Observation(
        f"{count(len(bare), 'empty bare-run folder')} never got a process.", [run.cite for run in bare[:20]]
    )


@rule(
    "sdk.status-differs",
    "sdk_run",
    "error",
    "Trust the journal. Check that the summary is of this attempt, and that the journal was captured after it.",
)
def status_differs(scenario: Scenario) -> Iterator[Observation]:
    """A summary or the CLI reports an ending that the journal does not have."""
    for run in scenario.sdk_runs:
        if run.journal and run.reported:
            state, cite = run.reported
            recorded = {TERMINAL_STATES.get(event.type or "") for event in run.journal}
            if state in TERMINAL_STATES.values() and state not in recorded and not _dead_end(run):
                actual = f"says {run.state}" if run.has_ended else "has no terminal event"
                yield Observation(
                    f"{cite.record.artifact.name} reports run {run.id} as {state}, but its journal {actual}.",
                    [cite, run.cite],
                    ids(run),
                    signature=state,
                    explains=["sdk.unfinished", "sdk.pending", "sdk.not-posted"],
                )
