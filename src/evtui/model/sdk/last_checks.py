"""Whether a completed run's last word on its tests, its build or its approval was a failure."""

from typing import Literal

from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.model.sdk.task_names import (
    OF_A_BUILD,
    OF_A_CHECK,
    OF_A_RED_PHASE,
    OF_A_TEST_RUN,
    OF_REWORK,
    has_word,
    subject_of,
)

_Check = Literal["tests", "build"]


def check_of(effect: Effect) -> _Check | None:
    """What a task reports on, by its result or else by its name."""
    names, stated = f"{effect.task} {effect.title} {effect.command}", effect.statement
    if (
        stated
        and stated.is_of_tests
        and (not stated.is_count or has_word(f"{names} {stated.field}", OF_A_CHECK))
    ):
        return "tests"
    if has_word(names, OF_A_TEST_RUN):
        return "tests"
    # An agent's task that is named `build-login-page` compiles nothing.
    field = stated.field if stated else ""
    is_build = has_word(field, OF_A_BUILD) or (effect.has_exit_code and has_word(names, OF_A_BUILD))
    return "build" if is_build else None


def work_after(run: SdkRun, effect: Effect) -> list[Effect]:
    """The tasks that were requested once it had ended, and so not side by side with it."""
    since = effect.closing_seq or effect.request_seq
    tasks = (each for each in run.effects.values() if not (each.is_breakpoint or each.is_sleep))
    return [task for task in tasks if task.request_seq > since]


def is_final_failure(run: SdkRun, failed: Effect) -> bool:
    """Whether no work followed a failed task, or it is the run's last report on tests or on a build."""
    later, check = work_after(run, failed), check_of(failed)
    if not later:
        return not failed.is_probe
    if check is None or _is_meant_to_fail(failed):
        return False
    # Tests that ran show that the build worked. A build shows nothing about the tests.
    reports = (task for task in later if task.statement or task.has_exit_code)
    return not any(check_of(task) in (check, "tests") for task in reports)


def _is_meant_to_fail(effect: Effect) -> bool:
    names = f"{effect.task} {effect.title}"
    return has_word(names, OF_A_RED_PHASE) and not has_word(names, OF_REWORK | {"green"})


def is_closing_approval(run: SdkRun, breakpoint: Effect) -> bool:
    """Whether no work followed it, or it was the last breakpoint and the run then did what it had asked about."""
    later = work_after(run, breakpoint)
    if any(
        each.is_breakpoint and each.request_seq > breakpoint.closing_seq > 0 for each in run.effects.values()
    ):
        return False
    asked = {word for word in subject_of(breakpoint.question) if len(word) > 3}
    return not later or any(asked & subject_of(task.task) for task in later)
