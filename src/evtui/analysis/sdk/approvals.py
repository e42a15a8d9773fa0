"""What became of a breakpoint that was refused, or never answered."""

from functools import cached_property

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.attempts import is_about_another
from evtui.analysis.sdk.task_names import OF_REWORK, has_word, subject_of
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun

_LOOKING_BACK = 25


class Approvals:
    def __init__(self, run: SdkRun) -> None:
        self._run = run
        self._effects = [effect for effect in run.effects.values() if effect.request]

    def was_passed_over(self, breakpoint: Effect) -> bool:
        """Whether the run did without the approval. One that is still reworking may yet ask again."""
        if self._asked_again(breakpoint):
            return False
        if self._run.ending and self._run.ending.is_completion:
            return True
        return bool(self._following(breakpoint)) and not self._is_reworked(breakpoint)

    def _asked_again(self, breakpoint: Effect) -> Effect | None:
        """The next breakpoint, if it asks the same, or the tasks on the way to it rework what was refused."""
        following = self._following(breakpoint)
        again = next((effect for effect in following[-1:] if effect.is_breakpoint), None)
        return (
            again if again and (self._is_reworked(breakpoint) or _asks_the_same(breakpoint, again)) else None
        )

    def _is_reworked(self, breakpoint: Effect) -> bool:
        """Whether a task after it is named for mending, got the person's words, or does an earlier one's work again."""
        start = self._position.get(breakpoint, 0)
        before = {task.task: task for task in self._effects[max(start - _LOOKING_BACK, 0) : start]}
        for task in self._following(breakpoint):
            if task.is_breakpoint:
                continue
            is_repeat = task.task in before and not is_about_another(before[task.task], task)
            is_mending = has_word(f"{task.task} {task.title}", OF_REWORK)
            if is_repeat or is_mending or _was_told(task, breakpoint):
                return True
        return False

    def _following(self, breakpoint: Effect) -> list[Effect]:
        """Up to and with the next breakpoint."""
        found = []
        for position in range(self._position.get(breakpoint, len(self._effects)) + 1, len(self._effects)):
            found.append(self._effects[position])
            if found[-1].is_breakpoint:
                break
        return found

    @cached_property
    def _position(self) -> dict[Effect, int]:
        return {effect: position for position, effect in enumerate(self._effects)}


def approvals_of(scenario: Scenario, run: SdkRun) -> Approvals:
    return scenario.remember(_of_every_run)[run]


def _of_every_run(scenario: Scenario) -> dict[SdkRun, Approvals]:
    return {run: Approvals(run) for run in scenario.sdk_runs}


def _asks_the_same(one: Effect, other: Effect) -> bool:
    """Whether one question only adds to the other. `Deploy to staging?` and `Deploy to production?` are two."""
    first, second = subject_of(one.question), subject_of(other.question)
    return first <= second or second <= first or not OF_REWORK.isdisjoint(second - first)


def _was_told(task: Effect, breakpoint: Effect) -> bool:
    """Whether the person's words were passed on to it."""
    given = {leaf for _, leaf in values.leaves(task.inputs) if isinstance(leaf, str)}
    return bool(breakpoint.feedback) and any(breakpoint.feedback in text for text in given)
