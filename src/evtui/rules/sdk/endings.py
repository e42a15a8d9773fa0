"""How an SDK run ended badly."""

from collections.abc import Iterator

from evtui.model import Cite, Scenario
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.outcomes import open_runs, thrown_errors
from evtui.model.sdk.outputs import IterateOutput, of_kind
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule


def _trouble(effect: Effect) -> str:
    if effect.is_breakpoint:
        return f"{effect.label} was refused" + (f" ({quote(effect.error)})" if effect.error else "")
    if effect.status == "error":
        error = f"the error {quote(effect.error)}" if effect.error else "an error"
        return f"{effect.label} ended in {error}"
    return f"{effect.label} failed with {effect.hidden_failure}, though it was posted as ok"


def _effect_cites(effect: Effect | None) -> list[Cite]:
    if effect is None:
        return []
    cites = [effect.cite]
    if result := effect.result:
        cites.append(result.error.cite if effect.status == "error" else result.value_cite)
    return cites + [Cite(line) for line in effect.stderr[-1:]]


def _is_hearsay(run: SdkRun) -> bool:
    """All that is known of it is one tool's output, which may be a file that the agent printed."""
    calls = {output.tool_call for output in run.outputs}
    return not run.is_captured and len(calls) == 1 and all(calls)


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
        if run.state != "failed" or (ending and ending.was_thrown):
            continue
        error, cite = run.reported_error, run.outcome_cite
        if ending:
            error, cite = ending.error or ending.seal_reason, ending.error.cite
        message, advice = f"Run {run.id} failed", ""
        if ending and ending.seal_reason:
            message, effect = f"An operator sealed run {run.id} as failed: {quote(error)}.", None
            advice = "Ask why it was sealed; the journal before the seal shows where it stood."
        elif effect:
            message += f": {_trouble(effect)}."
            if error and not (effect.error and effect.error in error):
                message += f" The process then threw {quote(error)}."
        else:
            message += f": {quote(error)}." if error else ", and no error is recorded."
            if run.ever_ended_as("completed"):
                message += " It had completed before that."
            advice = "No task failed, so the process or the SDK raised this; the error's stack says where."
            if not run.journal:
                advice = "Capture the run's folder to see which task failed."
        yield Observation(
            message,
            [cite, *_effect_cites(effect or run.last_resolved)],
            ids(run, effect),
            advice=advice,
            severity="info" if _is_hearsay(run) else None,
            signature=f"{run.process} {effect.task if effect else ''} {gist((effect and effect.error) or error)}",
        )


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
    for run, error in thrown_errors(scenario).items():
        named = run.effects.get(run.ending.last_effect_id) if run.ending else None
        effect = named or run.last_resolved
        message = f"The process {run.process} of run {run.id} threw {quote(error)}"
        if effect:
            message += (
                f" after {_trouble(effect)}" if effect.has_failed else f" after {effect.label} returned"
            )
        yield Observation(
            f"{message}.",
            [error.cite, *_effect_cites(effect)],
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
        if run.state != "halted":
            continue
        halt = run.ending or next(reversed(run.outputs), None)
        reason = halt.reason if halt else ""
        message = f"Run {run.id} halted itself"
        if reason:
            message += f" with the reason {quote(reason)}"
        if halt and halt.payload:
            message += f" and the payload {halt.payload[:200]}"
        yield Observation(
            f"{message}.",
            [run.cite, *_effect_cites(run.last_resolved)],
            ids(run),
            signature=f"{run.process} {gist(reason)}",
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
        if effect := run.dead_end:
            last_iteration = of_kind(IterateOutput, run.outputs)[-1:]
            gave_up = [output.status.cite for output in last_iteration if output.found_nothing_to_do]
            yield Observation(
                f"Run {run.id} is dead: {_trouble(effect)}, and the process did not catch it. The SDK writes no "
                "terminal event for that, so nothing is pending and run:status never says failed.",
                [*_effect_cites(effect), *gave_up],
                ids(run, effect),
                certain=bool(gave_up) or not run.journal or run.last_event != effect.resolution,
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
        state = run.reported_ending
        if state and run.journal and not run.ever_ended_as(state) and not run.dead_end:
            actual = f"says {run.state}" if run.has_ended else "has no terminal event"
            yield Observation(
                f"{state.cite.record.artifact.name} reports run {run.id} as {state}, but its journal {actual}.",
                [state.cite, run.cite],
                ids(run),
                signature=str(state),
            )
