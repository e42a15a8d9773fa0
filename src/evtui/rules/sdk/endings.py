"""Rules for SDK runs that failed, halted or cannot continue."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.outcomes import (
    fatal_cancellation,
    open_runs,
    origin_of,
    successor,
    thrown_errors,
    was_passed_on,
)
from evtui.analysis.sdk.source_excerpts import excerpts
from evtui.model.facts import Cite
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.outputs import IterateOutput, of_kind
from evtui.model.sdk.runs import SdkRun
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import REWRITES_JOURNAL, Choice, Remedy
from evtui.rules.naming import ids
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule

_FIX_THE_TASK = "Fix what the task reports, or catch the error in the process; then start a new run."
_FIX_THE_PROCESS = "First fix the process file at the line in the error's stack"


def _how_it_failed(run: SdkRun, effect: Effect) -> str:
    if effect.id in run.children:
        child = origin_of(run)
        error = f" with {quote(effect.error)}" if effect.error else ""
        return f"its child run {child.id} ({child.process}) failed{error}"
    if effect.is_breakpoint:
        reason = effect.error or effect.feedback
        return f"{effect.label} was refused" + (f" ({quote(reason)})" if reason else "")
    if effect.status == "error":
        error = f"the error {quote(effect.error)}" if effect.error else "an error"
        return f"{effect.label} ended in {error}"
    return f"{effect.label} failed with {effect.reported_failure}, though it was posted as ok"


def _effect_cites(effect: Effect | None) -> list[Cite]:
    if effect is None:
        return []
    cites = [effect.cite]
    if result := effect.result:
        cites.append(result.error.cite if effect.status == "error" else result.value_cite)
    return cites + [Cite(line) for line in effect.stderr[-1:]]


def _child_cites(run: SdkRun) -> list[Cite]:
    child = origin_of(run)
    if child is run:
        return []
    return [child.ending.error.cite if child.ending else child.cite]


def _related_runs(run: SdkRun) -> list[SdkRun | None]:
    """The run, the descendant run in which its failure began, and its parent. One finding is about all three."""
    return [run, origin_of(run), run.parent]


def _is_only_in_tool_output(run: SdkRun) -> bool:
    """True if the run is known only from one tool call's output, which may be a file that the agent printed."""
    calls = {output.tool_call for output in run.outputs}
    return not run.is_captured and len(calls) == 1 and all(calls)


def _retry(scenario: Scenario, run: SdkRun, effect: Effect) -> Remedy:
    """The remedy that makes the effect pending again. The SDK refuses a second post, so the first result is removed
    from the journal.
    """
    posted = [each.resolution for each in (effect, *run.last_errors) if each.resolution]
    fix = fixes.repair_journal(scenario, run, without=[*posted, *run.final_endings]) if posted else ()
    if effect.id in run.children:
        advice = "Fix the child's process, or catch its error in the parent's; then create a new parent run."
        choice = (
            "Or, once the child run is fixed, to remove its recorded failure so that the agent retries it"
        )
    elif effect.is_breakpoint:
        advice = "If the refusal was meant, nothing is left to do."
        if effect.status == "error":
            advice += ' Next time post it as ok, with "approved":false, which the process can handle.'
        choice = "To take the answer back and be asked again"
    else:
        again = " Or retry the task in this run: removing its result makes it pending again."
        retry = Remedy(f"{_FIX_THE_TASK}{again} {REWRITES_JOURNAL}", fix) if fix else Remedy(_FIX_THE_TASK)
        # The task produced output and was then posted as an error, so its work may be unsafe to repeat.
        did_its_work = effect.status == "error" and effect.output is not None
        return retry.as_choice("If it is safe to do the task again") if did_its_work else retry
    return Remedy(f"{advice} {REWRITES_JOURNAL}", fix).as_choice(choice) if fix else Remedy(advice)


def _once_fixed(scenario: Scenario, run: SdkRun, remedy: Remedy) -> Remedy:
    """Turns the fix into a choice unless the process file was edited since the error, because iterating an unchanged
    process throws the same error again.
    """
    thrown = scenario.remember(excerpts).get(run.ending.id) if run.ending else None
    return remedy if thrown and thrown.was_edited else remedy.as_choice("Once you have corrected the process")


def _process_advice(run: SdkRun) -> str:
    place = run.ending.thrown_at if run.ending else ""
    if not (run.ending and place):
        return _FIX_THE_PROCESS
    if run.ending.is_builtin_error:
        return f"First fix the process at {place}"
    return f"The process throws this at {place}. First deal with what the error says, or with that line"


def _failed_gate(run: SdkRun) -> Effect | None:
    """The last resolved task, if it reported a failure and the process then threw on purpose."""
    last = run.last_resolved
    return last if last and last.reported_failure and run.ending and not run.ending.is_builtin_error else None


def _noting_later_run(scenario: Scenario, run: SdkRun, remedy: Remedy) -> Remedy:
    if (later := successor(scenario, run)) is None:
        return remedy
    first = f"A later run of this process, {later.id}, completed; if that did the work, leave this one."
    return remedy._replace(advice=f"{first} {remedy.advice}").as_choice("To go on with this run all the same")


def _after_run_failed(scenario: Scenario, run: SdkRun) -> Remedy:
    if not run.journal:
        return Remedy("Capture the run's folder to see which task failed.")
    if run.ending and run.ending.blames_journal:
        advice = f"The SDK could not load the journal. Repair it, without this ending. {REWRITES_JOURNAL}"
        load_failures = [ending for ending in run.endings if ending.blames_journal]
        return Remedy(advice, fixes.repair_journal(scenario, run, without=load_failures))
    if gate := _failed_gate(run):
        return _retry(scenario, run, gate)
    if run.is_before_v5:
        advice = f"{_process_advice(run)}, then iterate. The run's status says failed until it completes."
        return _once_fixed(scenario, run, Remedy(advice, fixes.iterate(scenario, run)))
    advice = f"{_process_advice(run)}. Then start a new run, or take RUN_FAILED out of this one and iterate."
    fix = fixes.repair_journal(scenario, run, without=run.final_endings)
    return _once_fixed(scenario, run, Remedy(f"{advice} {REWRITES_JOURNAL}", fix))


@rule(
    "sdk.failed",
    "sdk_run",
    "error",
    _FIX_THE_TASK,
    symptoms=[Symptom.FAILED_RUN],
    impacts=[Impact.ENDS_THE_RUN],
)
def failed(scenario: Scenario) -> Iterator[Observation]:
    """A run ends in RUN_FAILED, or is reported as failed and its journal was not captured."""
    for run in scenario.sdk_runs:
        ending, effect = run.ending, run.fatal_effect
        if run.state != "failed" or (ending and ending.was_thrown) or was_passed_on(run):
            continue
        error, cite = run.seal_reason or run.reported_error, run.outcome_cite
        if ending:
            error, cite = ending.error or ending.seal_reason, ending.error.cite
        message = f"Run {run.id} failed"
        if run.seal_reason:
            message, effect = f"An operator sealed run {run.id} as failed: {quote(error)}.", None
            remedy = Remedy(
                "Ask why the run was sealed. The journal before the seal shows how far the run got."
            )
        elif effect:
            message += f": {_how_it_failed(run, effect)}."
            if error and not (effect.error and effect.error in error):
                message += f" The process then threw {quote(error)}."
            remedy = _retry(scenario, run, effect)
        else:
            message += f": {quote(error)}." if error else ", and no error is recorded."
            if run.ever_ended_as("completed"):
                message += " It had completed before that."
            elif (last := run.last_resolved) and last.reported_failure:
                message += f" Just before, {last.label} had reported {last.reported_failure}."
            remedy = _after_run_failed(scenario, run)
        remedy = _noting_later_run(scenario, run, remedy)
        reason = signature_of((effect and effect.error) or error)
        yield Observation(
            message,
            [cite, *_child_cites(run), *_effect_cites(effect or run.last_resolved)],
            ids(*_related_runs(run), effect),
            advice=remedy.advice,
            fix=remedy.fix,
            choices=remedy.choices,
            severity="info" if _is_only_in_tool_output(run) else None,
            signature=f"{run.process} {effect.task if effect else ''} {reason}",
            impacts=_impacts(run),
        )


def _impacts(run: SdkRun) -> list[Impact] | None:
    """A failed child also stalls its parent, which waits for a result that was never posted."""
    return [Impact.ENDS_THE_RUN, Impact.STALLS_THE_RUN] if run.parent else None


def _after_throw(scenario: Scenario, run: SdkRun, effect: Effect | None) -> Remedy:
    if fatal_cancellation(scenario, run):
        return Remedy("Deal with the cancellation. The line in the stack is only where the process met it.")
    if effect and effect.status == "error":
        return _retry(scenario, run, effect)
    if gate := _failed_gate(run):
        return _retry(scenario, run, gate)
    advice = f"{_process_advice(run)}; often the last task's result has another shape than it expects."
    if not run.ending:
        return _once_fixed(scenario, run, Remedy(f"{advice} Then iterate.", fixes.iterate(scenario, run)))
    recovery = (
        "Then recover the run, or the old error is replayed; that takes it out of the journal, and keeps a backup. To "
        "correct a result instead, add --patch-effect 'EFFECT:result.KEY=JSON'."
    )
    return _once_fixed(scenario, run, Remedy(f"{advice} {recovery}", fixes.recover(scenario, run)))


@rule(
    "sdk.process-error",
    "sdk_run",
    "error",
    f"{_FIX_THE_PROCESS}. Since SDK 6.0, run:recover-process-error must come before the next iteration.",
    symptoms=[Symptom.FAILED_RUN],
    impacts=[Impact.ENDS_THE_RUN],
)
def process_error(scenario: Scenario) -> Iterator[Observation]:
    """A run's process code threw an error."""
    for run, error in thrown_errors(scenario).items():
        if was_passed_on(run):
            continue
        last_effect = run.effects.get(run.ending.last_effect_id) if run.ending else None
        effect = run.fatal_effect or last_effect or run.last_resolved
        message = f"The process {run.process} of run {run.id} threw {quote(error)}"
        if effect and effect.has_failed:
            message += f" after {_how_it_failed(run, effect)}"
        elif effect and effect.status != "cancelled":
            message += f" after {effect.label} returned"
        if run.parent:
            message += f". Its parent, run {run.parent.id}, has not been told"
        remedy = _noting_later_run(scenario, run, _after_throw(scenario, run, effect))
        yield Observation(
            f"{message}.",
            [error.cite, *_child_cites(run), *_effect_cites(effect)],
            ids(*_related_runs(run), effect),
            advice=remedy.advice,
            fix=remedy.fix,
            choices=remedy.choices,
            signature=f"{run.process} {signature_of(error)}",
            impacts=_impacts(run),
        )


@rule(
    "sdk.cancelled",
    "sdk_run",
    "error",
    "If the cancellation was meant, start a new run, or have the process catch EffectCancelledError.",
    impacts=[Impact.FAILS_THE_RUN, Impact.STALLS_THE_RUN, Impact.ENDS_THE_RUN],
)
def cancelled(scenario: Scenario) -> Iterator[Observation]:
    """A task was cancelled, and the process did not catch the error that the SDK then raises."""
    for run in scenario.sdk_runs:
        effect = fatal_cancellation(scenario, run)
        if not effect or not effect.resolution or was_passed_on(run):
            continue
        reason = effect.resolution.reason
        fix = fixes.repair_journal(scenario, run, without=[effect.resolution, *run.final_endings])
        advice = "If that was meant, start a new run. Otherwise take it back, and the task is pending again."
        yield Observation(
            f"Run {run.id} ended because {effect.label} was cancelled{f': {quote(reason)}' if reason else ''}. "
            "Its process does not catch a cancellation.",
            [reason.cite if reason else effect.cite, run.cite],
            ids(run, run.parent, effect),
            advice=f"{advice} {REWRITES_JOURNAL}" if fix else "",
            choices=[Choice("To take the cancellation back", fix)],
            signature=f"{run.process} {effect.task}",
        )


@rule(
    "sdk.halted",
    "sdk_run",
    "error",
    "The process chose to stop. Deal with its reason, then start a new run.",
    impacts=[Impact.ENDS_THE_RUN],
)
def halted(scenario: Scenario) -> Iterator[Observation]:
    """A run ends in RUN_HALTED: its process stopped it, so it neither completed nor failed."""
    for run in scenario.sdk_runs:
        if run.state != "halted" or was_passed_on(run):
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
            ids(run, run.parent),
            signature=f"{run.process} {signature_of(reason)}",
            impacts=_impacts(run),
        )


@rule(
    "sdk.dead",
    "sdk_run",
    "error",
    _FIX_THE_TASK,
    symptoms=[Symptom.MISSING_ENDING, Symptom.FAILED_RUN],
    impacts=[Impact.ENDS_THE_RUN],
    verdict="incomplete",
)
def dead(scenario: Scenario) -> Iterator[Observation]:
    """A task ended in an error, and the run has neither further work nor a terminal event. On SDK 0.0.187 the finding
    is a warning, since there it only means that the run has not been iterated since.
    """
    for run in open_runs(scenario):
        if not (effect := run.dead_end):
            continue
        last_iteration = of_kind(IterateOutput, run.outputs)[-1:]
        gave_up = [output.status.cite for output in last_iteration if output.is_failed_or_idle]
        is_certain = bool(gave_up) or not run.journal or run.last_event != effect.resolution
        remedy = _retry(scenario, run, effect)
        if not is_certain:
            first = "If the run was not iterated since, have the agent iterate first: the process may catch the error."
            remedy = remedy._replace(advice=f"{first} {remedy.advice}")
        awaits_iteration = run.is_before_v5 and bool(run.journal) and not gave_up
        if awaits_iteration:
            # If the error is uncaught, SDK 0.0.187 writes RUN_FAILED at the next iteration.
            message = (
                f"Run {run.id} stopped when {_how_it_failed(run, effect)}. Nothing has iterated it since."
            )
            advice = "Iterate the run to learn whether its process catches that error."
            remedy = Remedy(advice, fixes.iterate(scenario, run))
        else:
            message = (
                f"Run {run.id} is dead: {_how_it_failed(run, effect)}, and the process did not catch it. The SDK "
                "writes no terminal event for that, so run:status never says failed."
            )
        remedy = _noting_later_run(scenario, run, remedy)
        yield Observation(
            message,
            [*_effect_cites(effect), *_child_cites(run), *gave_up],
            ids(*_related_runs(run), effect),
            advice=remedy.advice,
            fix=remedy.fix,
            choices=remedy.choices,
            severity="warning" if awaits_iteration else None,
            certain=is_certain,
            signature=f"{run.process} {effect.task} {signature_of(effect.error)}",
            impacts=_impacts(run),
        )


@rule(
    "sdk.status-differs",
    "sdk_run",
    "error",
    "Trust the journal. Check that the summary is of this attempt, and that the journal was captured after it.",
    symptoms=[Symptom.WRONG_RUN_STATUS, Symptom.MISSING_ENDING, Symptom.CONFLICTING_RECORDS],
    impacts=[Impact.STALLS_THE_RUN],
)
def status_differs(scenario: Scenario) -> Iterator[Observation]:
    """A run summary or the CLI's output reports an ending that the journal does not have."""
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
