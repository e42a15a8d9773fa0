"""Finds what an SDK run did after a breakpoint that was refused or never answered."""

from functools import cached_property

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.attempts import has_different_subject
from evtui.analysis.sdk.task_names import REWORK_WORDS, has_word, subject_of
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun

_MOST_EARLIER_TASKS = 25


class Approvals:
    def __init__(self, run: SdkRun) -> None:
        self._run = run
        self._effects = [effect for effect in run.effects.values() if effect.request]

    def was_passed_over(self, breakpoint: Effect) -> bool:
        """True if the run went on without the approval. A run that is still reworking may yet ask again."""
        if self._asked_again(breakpoint):
            return False
        if self._run.ending and self._run.ending.is_completion:
            return True
        return bool(self._following(breakpoint)) and not self._is_reworked(breakpoint)

    def _asked_again(self, breakpoint: Effect) -> Effect | None:
        """Returns the next breakpoint, if it asks the same question or the tasks before it rework what was refused."""
        following = self._following(breakpoint)
        again = next((effect for effect in following[-1:] if effect.is_breakpoint), None)
        return (
            again if again and (self._is_reworked(breakpoint) or _asks_the_same(breakpoint, again)) else None
        )

    def _is_reworked(self, breakpoint: Effect) -> bool:
        """True if a following task is named for rework, received the person's feedback, or repeats an earlier task."""
        start = self._position.get(breakpoint, 0)
        before = {task.task: task for task in self._effects[max(start - _MOST_EARLIER_TASKS, 0) : start]}
        for task in self._following(breakpoint):
            if task.is_breakpoint:
                continue
            is_repeat = task.task in before and not has_different_subject(before[task.task], task)
            is_rework = has_word(f"{task.task} {task.title}", REWORK_WORDS)
            if is_repeat or is_rework or _received_feedback(task, breakpoint):
                return True
        return False

    def _following(self, breakpoint: Effect) -> list[Effect]:
        """Returns the effects after the breakpoint, up to and including the next breakpoint."""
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
    """True if one question only adds words to the other. `Deploy to staging?` and `Deploy to production?` differ."""
    first, second = subject_of(one.question), subject_of(other.question)
    return first <= second or second <= first or not REWORK_WORDS.isdisjoint(second - first)


def _received_feedback(task: Effect, breakpoint: Effect) -> bool:
    """True if the task's inputs contain the feedback that was given at the breakpoint."""
    input_texts = {leaf for _, leaf in values.leaves(task.inputs) if isinstance(leaf, str)}
    return bool(breakpoint.feedback) and any(breakpoint.feedback in text for text in input_texts)
