"""Decides whether a failed test, build or approval was a completed SDK run's last result of that kind."""

from bisect import bisect_right
from itertools import islice
from operator import attrgetter

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.task_names import (
    BUILD_WORDS,
    CHECK_WORDS,
    RED_PHASE_WORDS,
    RELEASE_WORDS,
    REWORK_WORDS,
    TEST_RUN_WORDS,
    has_word,
    subject_of,
)
from evtui.model import tool_output
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.returned import is_analysis_task
from evtui.model.sdk.runs import SdkRun
from evtui.model.tool_output import Check

_OTHER_WORK_WORDS = REWORK_WORDS | {"report", "summary", "docs", "document", "plan", "commit", "upload"}


def check_of(effect: Effect) -> Check | None:
    """Returns what a task checks, judged by its result, its command, or else its name. None for `commit-tests`."""
    names, statement = f"{effect.task} {effect.title}", effect.statement
    field = statement.field if statement else ""
    if is_analysis_task(effect.task) and not effect.has_exit_code:
        return None
    if (
        statement
        and statement.is_of_tests
        and (not statement.is_count or has_word(f"{names} {field}", CHECK_WORDS))
    ):
        return "tests"
    if by_command := tool_output.check_in(effect.command):
        return by_command
    if has_word(field, BUILD_WORDS):
        return "build"
    if effect.is_probe or tool_output.is_chore(effect.command) or has_word(names, _OTHER_WORK_WORDS):
        return None
    if has_word(names, TEST_RUN_WORDS) and (effect.has_exit_code or statement or effect.status == "error"):
        return "tests"
    # An agent task named `build-login-page` compiles nothing.
    is_build = (
        has_word(names, BUILD_WORDS) if effect.has_exit_code else _task_name_has_only(effect, BUILD_WORDS)
    )
    return "build" if is_build else None


def _task_name_has_only(effect: Effect, words: frozenset[str]) -> bool:
    subject = subject_of(effect.task) - {"run", "all"}
    return bool(subject) and subject <= words


class _Tasks:
    """A run's tasks in order of request, classified once because a run may have thousands of failed tasks."""

    def __init__(self, run: SdkRun) -> None:
        tasks = (each for each in run.effects.values() if not (each.is_breakpoint or each.is_sleep))
        self._tasks = sorted(tasks, key=attrgetter("request_seq"))
        kinds = (_ran_tests, lambda task: check_of(task) == "build", _is_general_check)
        self._last_checks = [
            task for kind in kinds for task in islice(filter(kind, reversed(self._tasks)), 1)
        ]

    def after(self, effect: Effect) -> list[Effect]:
        """Returns the tasks that were requested after `effect` ended, and so did not run in parallel with it."""
        since = effect.closing_seq or effect.request_seq
        return self._tasks[bisect_right(self._tasks, since, key=attrgetter("request_seq")) :]

    def deciding_after(self, effect: Effect) -> list[Effect]:
        """Returns the first task after `effect`, and then the last later check of each kind."""
        first = self.after(effect)[:1]
        checks = (task for task in self._last_checks if first and task.request_seq > first[0].request_seq)
        return [*first, *checks]


def _tasks(scenario: Scenario, run: SdkRun) -> _Tasks:
    known = scenario.remember(_tasks_cache)
    if run not in known:
        known[run] = _Tasks(run)
    return known[run]


def _tasks_cache(scenario: Scenario) -> dict[SdkRun, _Tasks]:
    return {}


def is_final_failure(scenario: Scenario, run: SdkRun, failed: Effect) -> bool:
    """True if no work followed a failed task, or the task is the last result of tests or of a build."""
    later, check = _tasks(scenario, run).deciding_after(failed), check_of(failed)
    if run.parent and run.parent_effect:
        later += _tasks(scenario, run.parent).deciding_after(run.parent_effect)
    if failed.is_probe or (later and check == "tests" and _is_meant_to_fail(failed)):
        return False
    if check is None:
        return not later
    # Tests that ran show that the build worked. A build shows nothing about the tests.
    is_reported_on = any(_ran_tests(task) or check == "build" == check_of(task) for task in later)
    # A general check counts only after another task, which may have fixed the failure.
    return not is_reported_on and not any(map(_is_general_check, later[1:]))


def _ran_tests(effect: Effect) -> bool:
    """True if a task certainly ran tests, and so replaces an earlier result. False for `stop-test-db`."""
    if check_of(effect) != "tests":
        return False
    has_result = effect.statement is not None and effect.statement.is_of_tests
    is_plainly_named = _task_name_has_only(effect, TEST_RUN_WORDS | {"unit", "integration", "smoke", "suite"})
    return has_result or tool_output.check_in(effect.command) == "tests" or is_plainly_named


def _is_general_check(effect: Effect) -> bool:
    """True if a task is named only `verify`, `check` or the like, and has a result."""
    if tool_output.is_chore(effect.command):
        return False
    return _task_name_has_only(effect, CHECK_WORDS) and (effect.has_exit_code or effect.statement is not None)


def _is_meant_to_fail(effect: Effect) -> bool:
    """True if a task is named for tests that should fail at first, such as `red-tests`."""
    # A task that states its expected exit code fails only with a different code, which is never intended.
    if effect.definition and effect.definition.expected_exit_code.value:
        return False
    names = f"{effect.task} {effect.title}"
    return has_word(names, RED_PHASE_WORDS) and not has_word(names, REWORK_WORDS | {"green", "no"})


def is_closing_approval(scenario: Scenario, run: SdkRun, breakpoint: Effect) -> bool:
    """True for the last breakpoint, if the run then ended, released its work, or did what it had asked about."""
    latest_first = reversed(run.effects.values())
    if any(each.is_breakpoint and each.request_seq > breakpoint.closing_seq > 0 for each in latest_first):
        return False
    later = _tasks(scenario, run).after(breakpoint)
    question_words = {word for word in subject_of(breakpoint.question) if len(word) > 3}
    if question_words & RELEASE_WORDS:
        question_words |= RELEASE_WORDS
    return (
        not later
        or has_word(later[0].task, RELEASE_WORDS)
        or any(question_words & subject_of(task.task) for task in later)
    )
