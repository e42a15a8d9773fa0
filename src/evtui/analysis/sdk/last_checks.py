"""Whether a completed run's last report on its tests, its build or its approval was a failure."""

from bisect import bisect_right
from itertools import islice
from operator import attrgetter

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.task_names import (
    OF_A_BUILD,
    OF_A_CHECK,
    OF_A_RED_PHASE,
    OF_A_RELEASE,
    OF_A_TEST_RUN,
    OF_REWORK,
    has_word,
    subject_of,
)
from evtui.model.sdk import tool_output
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.returned import only_counts
from evtui.model.sdk.runs import SdkRun
from evtui.model.sdk.tool_output import Check

_OF_OTHER_WORK = OF_REWORK | {"report", "summary", "docs", "document", "plan", "commit", "upload"}


def check_of(effect: Effect) -> Check | None:
    """What a task reports on: by its result, its command, or else its name. `commit-tests` reports on nothing."""
    names, stated = f"{effect.task} {effect.title}", effect.statement
    field = stated.field if stated else ""
    if only_counts(effect.task) and not effect.has_exit_code:
        return None
    if stated and stated.is_of_tests and (not stated.is_count or has_word(f"{names} {field}", OF_A_CHECK)):
        return "tests"
    if by_command := tool_output.check_in(effect.command):
        return by_command
    if has_word(field, OF_A_BUILD):
        return "build"
    if effect.is_probe or tool_output.is_chore(effect.command) or has_word(names, _OF_OTHER_WORK):
        return None
    if has_word(names, OF_A_TEST_RUN) and (effect.has_exit_code or stated or effect.status == "error"):
        return "tests"
    # An agent's task that is named `build-login-page` compiles nothing.
    is_build = has_word(names, OF_A_BUILD) if effect.has_exit_code else _is_named_only(effect, OF_A_BUILD)
    return "build" if is_build else None


def _is_named_only(effect: Effect, words: frozenset[str]) -> bool:
    subject = subject_of(effect.task) - {"run", "all"}
    return bool(subject) and subject <= words


class _Tasks:
    """A run's tasks in order of request. It may have thousands, of which half fail, so they are classified once."""

    def __init__(self, run: SdkRun) -> None:
        tasks = (each for each in run.effects.values() if not (each.is_breakpoint or each.is_sleep))
        self._tasks = sorted(tasks, key=attrgetter("request_seq"))
        kinds = (_ran_tests, lambda task: check_of(task) == "build", _is_general_check)
        self._last_checks = [
            task for kind in kinds for task in islice(filter(kind, reversed(self._tasks)), 1)
        ]

    def after(self, effect: Effect) -> list[Effect]:
        """Those that were requested once it had ended, and so not side by side with it."""
        since = effect.closing_seq or effect.request_seq
        return self._tasks[bisect_right(self._tasks, since, key=attrgetter("request_seq")) :]

    def deciding_after(self, effect: Effect) -> list[Effect]:
        """Of those, the first, and the last of each kind of check."""
        first = self.after(effect)[:1]
        checks = (task for task in self._last_checks if first and task.request_seq > first[0].request_seq)
        return [*first, *checks]


def _tasks(scenario: Scenario, run: SdkRun) -> _Tasks:
    known = scenario.remember(_known)
    if run not in known:
        known[run] = _Tasks(run)
    return known[run]


def _known(scenario: Scenario) -> dict[SdkRun, _Tasks]:
    return {}


def is_final_failure(scenario: Scenario, run: SdkRun, failed: Effect) -> bool:
    """Whether no work followed a failed task, or it is the last report on tests or on a build."""
    later, check = _tasks(scenario, run).deciding_after(failed), check_of(failed)
    if run.parent and run.parent_effect:
        later += _tasks(scenario, run.parent).deciding_after(run.parent_effect)
    if failed.is_probe or (later and check == "tests" and _is_meant_to_fail(failed)):
        return False
    if check is None:
        return not later
    # Tests that ran show that the build worked. A build shows nothing about the tests.
    is_reported_on = any(_ran_tests(task) or check == "build" == check_of(task) for task in later)
    # A general check counts only after another task, which may have mended the failure.
    return not is_reported_on and not any(map(_is_general_check, later[1:]))


def _ran_tests(effect: Effect) -> bool:
    """Whether a task surely ran tests, and so replaces an earlier report. `stop-test-db` only has the word."""
    if check_of(effect) != "tests":
        return False
    has_result = effect.statement is not None and effect.statement.is_of_tests
    is_plainly_named = _is_named_only(effect, OF_A_TEST_RUN | {"unit", "integration", "smoke", "suite"})
    return has_result or tool_output.check_in(effect.command) == "tests" or is_plainly_named


def _is_general_check(effect: Effect) -> bool:
    """Whether a task is named only `verify`, `check` or the like, and gives a result."""
    if tool_output.is_chore(effect.command):
        return False
    return _is_named_only(effect, OF_A_CHECK) and (effect.has_exit_code or effect.statement is not None)


def _is_meant_to_fail(effect: Effect) -> bool:
    """Whether a task is named for tests that should fail at first, such as `red-tests`."""
    # A task that states its expected exit code has failed only by having another.
    if effect.definition and effect.definition.expected_exit_code.value:
        return False
    names = f"{effect.task} {effect.title}"
    return has_word(names, OF_A_RED_PHASE) and not has_word(names, OF_REWORK | {"green", "no"})


def is_closing_approval(scenario: Scenario, run: SdkRun, breakpoint: Effect) -> bool:
    """Whether it was the last breakpoint, and the run then ended, released its work, or did what it had asked about."""
    latest_first = reversed(run.effects.values())
    if any(each.is_breakpoint and each.request_seq > breakpoint.closing_seq > 0 for each in latest_first):
        return False
    later = _tasks(scenario, run).after(breakpoint)
    asked = {word for word in subject_of(breakpoint.question) if len(word) > 3}
    if asked & OF_A_RELEASE:
        asked |= OF_A_RELEASE
    return (
        not later
        or has_word(later[0].task, OF_A_RELEASE)
        or any(asked & subject_of(task.task) for task in later)
    )
