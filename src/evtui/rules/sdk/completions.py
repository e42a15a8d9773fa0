"""Why a run that completed may not be a success."""

from collections.abc import Iterator

from evtui.model import Scenario, complaints
from evtui.model.sdk.approvals import approvals_of
from evtui.model.sdk.attempts import attempts_of
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.outcomes import ended_the_run
from evtui.model.sdk.runs import SdkRun
from evtui.rules import fixes
from evtui.rules.causes import Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.text import listing

_BEHIND_A_PIPE = (
    "Run those tests yourself before you trust this run. A pipe has the exit code of its last command, so this gate "
    "cannot fail: drop the pipe, or in bash begin with `set -o pipefail;`."
)
_AFTER_A_SEAL = (
    "Do not count it as a success, though a plain run:halt records one. To give the run up, halt it again with "
    "--final-status failed, which adds that to the journal. To go on with it instead, move the seal out of journal/, "
    "repair the journal and resume the session."
)


def _completed(scenario: Scenario) -> Iterator[SdkRun]:
    return (run for run in scenario.sdk_runs if run.state == "completed" and not run.seal_reason)


def _report(effect: Effect) -> str:
    if not effect.hidden_failure:
        return f"reported {effect.reported_failure}"
    line = complaints.telling_line(effect.printed)
    return f"failed with {effect.reported_failure}" + (f": {quote(line)}" if line else "")


@rule(
    "sdk.failed-gate",
    "sdk_run",
    "warning",
    "Do not trust this run's result until you have checked that task's work. Have the process read the field, and "
    "retry or fail.",
)
def failed_gate(scenario: Scenario) -> Iterator[Observation]:
    """A result posted as `ok` has an unexpected exit code or `success: false`, or in a completed run reports any
    failure, such as `passed: false` or failing tests. Before a later attempt it is a note.
    """
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            if (failure := effect.reported_failure) is None or ended_the_run(run, effect):
                continue
            message = f"In run {run.id}, {effect.label} was posted as ok but {_report(effect)}."
            again = attempts_of(scenario, run).after(effect)
            pipe = None if effect.hidden_failure else effect.pipe
            was_a_branch = effect.is_probe and effect is not run.last_done
            is_note = bool(again) or was_a_branch or not (effect.hidden_failure or run.state == "completed")
            if again:
                has_passed = again.status == "ok" and again.reported_failure is None
                message += f" Effect {again.id} {'passed it' if has_passed else 'tried again'} later."
            elif run.state == "completed":
                message += " No later attempt passed, yet the run completed."
            else:
                message += " It did not pass afterwards."
            yield Observation(
                message,
                [failure.cite, effect.cite, pipe],
                ids(run, effect),
                advice=_BEHIND_A_PIPE if pipe else "",
                severity="info" if is_note else None,
                certain=False,
                signature="retried" if again else f"{run.process} {effect.task}",
            )


def _asked(breakpoint: Effect) -> str:
    question = breakpoint.question
    return f"the breakpoint {quote(question, 120)} (effect {breakpoint.id})" if question else breakpoint.label


@rule(
    "sdk.unapproved",
    "sdk_run",
    "warning",
    "Unless the process is meant to go on without approval there, review the run's result. Have the process read "
    "`approved` in the answer, and rework or stop.",
)
def unapproved(scenario: Scenario) -> Iterator[Observation]:
    """A run went on although a person refused a breakpoint, or no answer was posted, and it was not asked again."""
    for run in scenario.sdk_runs:
        approvals = approvals_of(scenario, run)
        for effect in run.effects.values():
            if not effect.is_breakpoint or ended_the_run(run, effect):
                continue
            if effect.is_refused:
                why = f": {quote(effect.feedback, 160)}" if effect.feedback else ""
                fault, signature = f"a person refused {_asked(effect)}{why}", "refused"
            elif approvals.lacks_answer(effect):
                copied = approvals.copied_from(effect)
                posted = f"a copy of the result of task {copied.task}" if copied else "no answer"
                fault, signature = (
                    f"nobody answered {_asked(effect)}: what was posted is {posted}",
                    "unanswered",
                )
            else:
                continue
            if approvals.was_passed_over(effect):
                yield Observation(
                    f"Run {run.id} {'completed' if run.state == 'completed' else 'went on'} although {fault}.",
                    [effect.result.value_cite if effect.result else None, effect.cite, run.cite],
                    ids(run, effect),
                    certain=False,
                    signature=f"{run.process} {signature}",
                )


@rule(
    "sdk.sealed",
    "sdk_run",
    "warning",
    "Do not count it as a success; see where the journal stood before it.",
    symptoms=[Symptom.CONTRADICTION],
    verdict="incomplete",
)
def sealed(scenario: Scenario) -> Iterator[Observation]:
    """A run's RUN_COMPLETED is an operator's seal, says `success: false`, or leaves work pending."""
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
            advice=_AFTER_A_SEAL if run.seal_reason else "",
            fix=fixes.seal_as_failed(scenario, run, "halted unfinished") if run.seal_reason else (),
            certain=bool(run.seal_reason) or not pending,
        )


@rule(
    "sdk.unsuccessful",
    "sdk_run",
    "warning",
    "Do not count it as a success. See what that last step returned, deal with it, and start a new run.",
)
def unsuccessful(scenario: Scenario) -> Iterator[Observation]:
    """A run completed, and its process returned `success: false`, `aborted` or the like."""
    for run in _completed(scenario):
        for result in run.results:
            if (failure := result.failure) is None:
                continue
            last = run.last_done
            message = f"Run {run.id} completed, but its process returned {failure}"
            if last and last.is_refused:
                message += f" after a person refused {_asked(last)}"
            elif last:
                message += f" after {last.label}"
            yield Observation(
                f"{message}: {quote(result.reason)}." if result.reason else f"{message}.",
                [failure.cite, last.result.value_cite if last and last.result else None],
                ids(run, last),
                certain=False,
                signature=run.process,
            )
