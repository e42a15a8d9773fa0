"""Rules for an SDK run that completed but may not have succeeded."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.approvals import approvals_of
from evtui.analysis.sdk.attempts import attempts_of
from evtui.analysis.sdk.last_checks import check_of, is_closing_approval, is_final_failure
from evtui.analysis.sdk.outcomes import ended_the_run
from evtui.model import error_patterns
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import Choice
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import listing

_PIPE_ADVICE = (
    "Fix what that command reports. A pipe has the exit code of its last command, so this gate cannot fail: drop the "
    "pipe, or in bash begin with `set -o pipefail;`."
)
_WENT_ON_ADVICE = (
    "If the run is not meant to go on after this, have the process read the result, and retry or stop."
)
_SEALED_RUN_ADVICE = (
    "Do not count it as a success, though a plain run:halt records one. To give the run up, halt it again with "
    "--final-status failed, which adds that to the journal. To go on with it instead, move the seal out of journal/, "
    "repair the journal and resume the session."
)
_SEALED_RUN_ADVICE_FOR_A_TEST = (
    "Do not count it as a success. Where the test gives a run up, have it call run:halt with --final-status failed, "
    "since a plain run:halt records a success."
)


def _sealed_run_choices(scenario: Scenario, run: SdkRun) -> list[Choice]:
    return [
        Choice("To give the run up", fixes.seal_as_failed(scenario, run, "halted unfinished")),
        Choice("To go on with it", fixes.repair_journal(scenario, run, without=run.final_endings)),
    ]


def _how_it_failed(effect: Effect) -> str:
    if effect.status == "error":
        return f"ended in the error {quote(effect.error)}"
    if effect.status == "cancelled":
        return "was cancelled"
    if not effect.hidden_failure:
        return f"was posted as ok but reported {effect.reported_failure}"
    line = error_patterns.error_line(effect.printed)
    return f"was posted as ok but failed with {effect.reported_failure}" + (
        f": {quote(line)}" if line else ""
    )


def _gate_severity(scenario: Scenario, run: SdkRun, effect: Effect) -> Severity:
    """The severity for a failed task that was not tried again."""
    if run.state == "completed" and not run.seal_reason and is_final_failure(scenario, run, effect):
        return "error"
    is_probe = effect.is_probe and effect is not run.last_done
    return "warning" if not is_probe and (effect.hidden_failure or run.state == "completed") else "info"


@rule(
    "sdk.failed-gate",
    "sdk_run",
    "error",
    "Fix what that task reports, and start a new run. Have the process read the result, and retry or fail.",
)
def failed_gate(scenario: Scenario) -> Iterator[Observation]:
    """A run completed although its last task, or its last report on tests or a build, failed. Failure means an
    unexpected exit code, a field such as `passed: false`, or failures in a test runner's count. The finding is a
    warning for an earlier failure that other work followed, and a note if the task was tried again.
    """
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            is_caught_check = effect.status in ("error", "cancelled") and check_of(effect) is not None
            if not (effect.reported_failure or is_caught_check) or ended_the_run(run, effect):
                continue
            retry = attempts_of(scenario, run).after(effect)
            severity = "info" if retry else _gate_severity(scenario, run, effect)
            if is_caught_check and severity != "error":
                continue  # sdk.caught-error reports it.
            message = f"In run {run.id}, {effect.label} {_how_it_failed(effect)}."
            if retry:
                has_passed = retry.status == "ok" and retry.reported_failure is None
                message += f" Effect {retry.id} {'passed it' if has_passed else 'tried again'} later."
            elif run.state == "completed":
                message += " No later attempt passed, yet the run completed."
            else:
                message += " It did not pass afterwards."
            pipe = None if effect.hidden_failure or is_caught_check else effect.pipe
            advice = "" if severity == "error" else _WENT_ON_ADVICE
            yield Observation(
                message,
                [effect.reported_failure.cite if effect.reported_failure else None, effect.cite, pipe],
                ids(run, effect),
                advice=_PIPE_ADVICE if pipe else advice,
                severity=severity,
                certain=False,
                signature="retried" if retry else f"{run.process} {effect.task}",
                impacts=[Impact.FAILS_THE_RUN] if severity == "error" else None,
            )


def _breakpoint_label(breakpoint: Effect) -> str:
    question = breakpoint.question
    return f"the breakpoint {quote(question, 120)} (effect {breakpoint.id})" if question else breakpoint.label


@rule(
    "sdk.unapproved",
    "sdk_run",
    "error",
    "Review the run's result, which nobody approved. Have the process read `approved` in the answer, and rework or "
    "stop.",
)
def unapproved(scenario: Scenario) -> Iterator[Observation]:
    """A run completed although its final approval was refused or never given. The finding is a warning for an earlier
    breakpoint that was not asked again.
    """
    for run in scenario.sdk_runs:
        approvals = approvals_of(scenario, run)
        for effect in run.effects.values():
            if not effect.is_breakpoint or ended_the_run(run, effect):
                continue
            has_completed = run.ending is not None and run.ending.is_completion
            is_closing = has_completed and is_closing_approval(scenario, run, effect)
            if effect.is_refused:
                why = f": {quote(effect.feedback, 160)}" if effect.feedback else ""
                fault = f"a person refused {_breakpoint_label(effect)}{why}"
            elif effect.lacks_answer:
                copied = effect.copied_from
                posted = f"a copy of the result of task {copied.task}" if copied else "no answer"
                fault = f"nobody answered {_breakpoint_label(effect)}: what was posted is {posted}"
            elif effect.status != "ok" and is_closing:
                fault = f"{_breakpoint_label(effect)} was never approved ({effect.status})"
            else:
                continue
            if approvals.was_passed_over(effect):
                yield Observation(
                    f"Run {run.id} {'completed' if run.state == 'completed' else 'went on'} although {fault}.",
                    [effect.result.value_cite if effect.result else None, effect.cite, run.cite],
                    ids(run, effect),
                    advice="" if is_closing else _WENT_ON_ADVICE,
                    severity=None if is_closing else "warning",
                    certain=False,
                    signature=f"{run.process} {'refused' if effect.is_refused else 'unanswered'}",
                )


@rule(
    "sdk.sealed",
    "sdk_run",
    "warning",
    "Do not count it as a success; see where the journal stood before it.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
    verdict="incomplete",
)
def sealed(scenario: Scenario) -> Iterator[Observation]:
    """A run is marked completed, but an operator sealed it by hand or it left work pending. The finding is an error
    if the process itself ended with `success: false` in RUN_COMPLETED.
    """
    for run in scenario.sdk_runs:
        if run.state != "completed":
            continue
        ending = run.ending
        pending = run.pending if run.seal_reason else attempts_of(scenario, run).abandoned()
        work = listing((effect.label for effect in pending), 3)
        if run.seal_reason:
            left = f" while {work} was pending" if pending else " before its process finished"
            message = f"An operator sealed run {run.id} as completed{left}: {quote(run.seal_reason)}."
        elif ending and ending.success.value is False:
            reason = ending.reason or "success: false"
            message = f"Run {run.id} is marked completed, but its process did not finish: {quote(reason)}."
        elif ending and pending:
            message = f"Run {run.id} is marked completed, but {work} never got a result."
        else:
            continue
        yield Observation(
            message,
            [ending.details if ending else run.outcome_cite, *(effect.cite for effect in pending)],
            ids(run, *pending[:20]),
            advice=_SEALED_RUN_ADVICE if run.seal_reason else "",
            advice_for_a_test=_SEALED_RUN_ADVICE_FOR_A_TEST if run.seal_reason else "",
            choices=_sealed_run_choices(scenario, run) if run.seal_reason else (),
            severity="error" if not run.seal_reason and ending and ending.success.value is False else None,
            certain=bool(run.seal_reason) or not pending,
        )


@rule(
    "sdk.unsuccessful",
    "sdk_run",
    "error",
    "See what that last step returned, deal with it, and start a new run.",
    symptoms=[Symptom.FAILED_RUN],
)
def unsuccessful(scenario: Scenario) -> Iterator[Observation]:
    """A run completed, but its process returned a failure such as `success: false` or `aborted`. The finding is a
    warning for a child run, whose parent gets that result, and for a count of failures next to `success: true`.
    """
    for run in scenario.sdk_runs:
        if run.state != "completed" or run.seal_reason:
            continue
        for result in run.results:
            if (failure := result.failure) is None:
                continue
            last, is_minor = run.last_done, run.parent is not None or result.only_counts_failures
            message = f"Run {run.id} completed, but its process returned {failure}"
            if last and last.is_refused:
                message += f" after a person refused {_breakpoint_label(last)}"
            elif last:
                message += f" after {last.label}"
            yield Observation(
                f"{message}: {quote(result.reason)}." if result.reason else f"{message}.",
                [failure.cite, last.result.value_cite if last and last.result else None],
                ids(run, last),
                advice="See whether that result is what the process should return." if is_minor else "",
                severity="warning" if is_minor else None,
                certain=False,
                signature=run.process,
            )
