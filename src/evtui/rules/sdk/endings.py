"""How an SDK run ended badly."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.sdk_runs import TERMINAL_STATES
from evtui.model import Cite, Scenario
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule

_PROCESS_ERROR = re.compile(r"\[run:iterate\] process-error: (.*)")


def _trouble(effect: Effect) -> str:
    if effect.kind == "breakpoint":
        return f"{effect.label} was refused" + (f" ({quote(effect.error)})" if effect.error else "")
    if effect.status == "error":
        return f"{effect.label} ended in {f'the error {quote(effect.error)}' if effect.error else 'an error'}"
    return f"{effect.label} failed with {effect.hidden_failure}, though it was posted as ok"


def _effect_cites(effect: Effect | None) -> list[Cite | None]:
    if effect is None:
        return []
    logs = [record for record in effect.files if record.artifact.name.lower() == "stderr.log"]
    result = Cite(effect.result, "error" if effect.status == "error" else "result") if effect.result else None
    return [effect.cite, result, *map(Cite, logs[-1:])]


def _is_hearsay(run: SdkRun) -> bool:
    """All that is known of it is one tool's output, which may be a file that the agent printed."""
    is_captured = run.home is not None or run.summary or run.progress
    return (
        not is_captured
        and all(o.tool_call for o in run.outputs)
        and len({o.tool_call for o in run.outputs}) == 1
    )


def reported_error(run: SdkRun) -> str:
    said = [record.string("error.message|error|message") for record in (*run.progress, run.summary) if record]
    said += [
        values.string(run.summary.data, f"{key}.data.error.message")
        for key in run.summarised_endings
        if run.summary
    ]
    said += [values.string(o.data, "lastEvent.data.error.message|error.message|error") for o in run.outputs]
    return next(filter(None, reversed(said)), "")


@rule(
    "sdk.failed",
    "sdk_run",
    "error",
    "Fix what the task reports, or catch the error in the process; then start a new run.",
    symptoms=[Symptom.FAILED_RUN],
    impacts=[Impact.ENDS_THE_RUN],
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
            else reported_error(run)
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
            advice = advice if run.journal else "Capture the run's folder to see which task failed."
        last = effect or run.last_resolved
        yield Observation(
            said,
            [
                Cite(ending, "data.error") if ending else run.reported and run.reported[1],
                *_effect_cites(last),
            ],
            ids(run, effect),
            advice=advice,
            severity="info" if _is_hearsay(run) else None,
            signature=f"{run.process} {effect.task if effect else ''} {gist((effect and effect.error) or error)}",
        )


def _thrown(scenario: Scenario) -> dict[SdkRun, tuple[str, Cite]]:
    """Before August, only the CLI's stderr has an error that the process threw."""
    found = {}
    for run in scenario.sdk_runs:
        if run.ending and run.ending.type == "PROCESS_RUNTIME_ERROR":
            found[run] = (run.ending.string("data.error.message|data.error"), Cite(run.ending, "data.error"))
    idle = [run for run in scenario.sdk_runs if not run.has_ended and not run.pending and not run.is_bare]
    commands = {
        command.result.record.artifact: command.line for command in scenario.commands if command.result
    }
    for record in scenario.lines(sdk_cli.CLI_STDERR, sdk_cli.CLI_ERROR) if idle else ():
        told = _PROCESS_ERROR.search(record.text)
        is_runtime = "iterate" in record.artifact.name and record.string("category").lower() == "runtime"
        if said := told[1] if told else record.string("message") if is_runtime else "":
            named = [run for run in idle if run.id in commands.get(record.artifact, "")]
            for run in named or (idle if len(scenario.sdk_runs) == 1 else ()):
                found[run] = (said, Cite(record))
    return found


@rule(
    "sdk.process-error",
    "sdk_run",
    "error",
    "Fix the process file at the line in the stack. Often the last task's result has another shape than it expects.",
    symptoms=[Symptom.FAILED_RUN],
    impacts=[Impact.ENDS_THE_RUN],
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
    impacts=[Impact.ENDS_THE_RUN],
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


def open_runs(scenario: Scenario) -> list[SdkRun]:
    thrown = _thrown(scenario)
    return [
        run
        for run in scenario.sdk_runs
        if not (run.has_ended or run.is_bare or run in thrown or scenario.is_going(run))
    ]


def dead_end(run: SdkRun) -> Effect | None:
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
    symptoms=[Symptom.LOOSE_END, Symptom.FAILED_RUN],
    impacts=[Impact.ENDS_THE_RUN],
)
def dead(scenario: Scenario) -> Iterator[Observation]:
    """A task ended in an error, and the run has neither further work nor a terminal event."""
    for run in open_runs(scenario):
        if effect := dead_end(run):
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


@rule(
    "sdk.status-differs",
    "sdk_run",
    "error",
    "Trust the journal. Check that the summary is of this attempt, and that the journal was captured after it.",
    symptoms=[Symptom.WRONG_STATUS, Symptom.LOOSE_END, Symptom.CONTRADICTION],
    impacts=[Impact.STALLS_THE_RUN],
)
def status_differs(scenario: Scenario) -> Iterator[Observation]:
    """A summary or the CLI reports an ending that the journal does not have."""
    for run in scenario.sdk_runs:
        if run.journal and run.reported:
            state, cite = run.reported
            recorded = {TERMINAL_STATES.get(event.type or "") for event in run.journal}
            if state in TERMINAL_STATES.values() and state not in recorded and not dead_end(run):
                actual = f"says {run.state}" if run.has_ended else "has no terminal event"
                yield Observation(
                    f"{cite.record.artifact.name} reports run {run.id} as {state}, but its journal {actual}.",
                    [cite, run.cite],
                    ids(run),
                    signature=state,
                )
