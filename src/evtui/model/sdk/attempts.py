"""Which effects of a run are attempts at the same thing. The journal does not say, and task IDs repeat freely."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from evtui import values
from evtui.model.scenario import Scenario
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.folder import TaskDefinition
from evtui.model.sdk.returned import has_answer_field, has_timed_out, words_of
from evtui.model.sdk.runs import SdkRun

_OF_A_ROUND = {
    *(
        "re",
        "retry",
        "rerun",
        "again",
        "attempt",
        "iteration",
        "round",
        "initial",
        "final",
        "first",
        "second",
    ),
    *(
        "before",
        "after",
        "red",
        "green",
        "baseline",
        "phase",
        "stage",
        "mode",
        "previous",
        "feedback",
        "status",
    ),
}
_OF_ANY_TEST = {
    *("test", "tests", "tdd", "suite", "run", "all", "full", "check", "gate", "verify", "verification"),
    *("confirm", "fix", "make", "pass", "passing", "implement", "implementation", "refactor"),
}
_OF_TESTS_MEANT_TO_FAIL = {
    "red",
    "failing",
    "fail",
    "fails",
    "baseline",
    "reproduce",
    "repro",
    "write",
    "tdd",
}
_OF_REWORK = {
    *(
        "revise",
        "revised",
        "revision",
        "rework",
        "reworked",
        "redo",
        "refine",
        "refined",
        "improve",
        "improved",
    ),
    *(
        "fix",
        "fixes",
        "fixed",
        "address",
        "amend",
        "amended",
        "adjust",
        "rewrite",
        "replan",
        "updated",
        "feedback",
    ),
}
_COUNTERS = {"attempt", "attempts", "retry", "retries", "try"}
_NEAREST = 25
_SHORT_NAME = 80


def _subject(name: str) -> frozenset[str]:
    return frozenset(words_of(name)) - _OF_A_ROUND


def _is_of_tests(effect: Effect) -> bool:
    names = f"{effect.task} {effect.title} {effect.command}".lower()
    return "test" in names or bool(effect.statement and effect.statement.is_of_tests)


def _is_about_another(one: Effect, other: Effect) -> bool:
    """Whether one task was given two commands, or two things to work on."""
    commands = _subject(one.command), _subject(other.command)
    if not (commands[0] <= commands[1] or commands[1] <= commands[0]):
        return True
    ours, theirs = _named_inputs(one), _named_inputs(other)
    return any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())


def _named_inputs(effect: Effect) -> dict[str, frozenset[str]]:
    """Those that name a thing, such as a module or a file. Prose changes from one attempt to the next."""
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    return {
        key: _subject(value)
        for key, value in inputs.items()
        if isinstance(value, str) and len(value) < _SHORT_NAME and " " not in value
        if _OF_A_ROUND.isdisjoint(words_of(key))
    }


class Attempts:
    def __init__(self, run: SdkRun) -> None:
        self._run = run
        self._effects = [effect for effect in run.effects.values() if effect.request]

    @cached_property
    def _by_trait(self) -> dict[Hashable, list[Effect]]:
        found = defaultdict(list)
        for effect in self._effects:
            if effect.status in ("ok", "pending") and not effect.is_breakpoint:
                for trait in self._traits(effect):
                    found[trait].append(effect)
        return found

    @staticmethod
    def _traits(effect: Effect) -> Iterator[Hashable]:
        yield "task", effect.task
        yield "title", effect.task, effect.title
        if effect.command:
            yield "command", effect.command
        # Under another name, only a task that gives a verdict of its own checks the same thing.
        if effect.statement:
            yield "name", _subject(effect.task)
            if _is_of_tests(effect):
                yield "tests", _subject(effect.task) - _OF_ANY_TEST
                yield "any tests"

    def _later(self, effect: Effect, trait: Hashable) -> list[Effect]:
        """The nearest and the last few. Tasks that were requested side by side are no retries of each other."""
        alike = self._by_trait.get(trait, [])
        start = bisect_right(alike, effect.closing_seq, key=lambda other: other.request_seq)
        return alike[start : start + _NEAREST] + alike[max(start + _NEAREST, len(alike) - _NEAREST) :]

    def after(self, effect: Effect) -> Effect | None:
        """A later attempt at what a task did, whatever came of it."""
        same_task = self._later(effect, ("task", effect.task))
        same_task += self._later(effect, ("title", effect.task, effect.title))
        if again := next((other for other in same_task if not _is_about_another(effect, other)), None):
            return again
        name = _subject(effect.task)
        traits: list[Hashable] = [("command", effect.command), ("name", name)]
        traits += [("name", frozenset([word])) for word in sorted(name)]
        if _is_of_tests(effect):
            traits += [("tests", name - _OF_ANY_TEST), ("tests", frozenset())]
        if not _OF_TESTS_MEANT_TO_FAIL.isdisjoint(words_of(f"{effect.task} {effect.title}")):
            traits.append("any tests")
        for trait in traits:
            for other in self._later(effect, trait):
                if other.task != effect.task or other.command == effect.command != "":
                    return other
        return None

    def abandoned(self) -> list[Effect]:
        """What is pending, but for copies of one request, and for what was requested anew and done."""
        copies = {effect for group in requested_at_once(self._run) for effect in group}
        return [
            effect for effect in self._run.pending if effect not in copies and not self._was_replaced(effect)
        ]

    def _was_replaced(self, pending: Effect) -> bool:
        for last in self._by_trait.get(("task", pending.task), [])[-1:]:
            if last.status == "ok" and last.request_seq > pending.request_seq:
                return not _is_about_another(pending, last)
        return False

    def was_passed_over(self, breakpoint: Effect) -> bool:
        """Whether the run did without the approval. One that is still reworking may yet ask again."""
        if self.asked_again(breakpoint):
            return False
        if self._run.ending and self._run.ending.is_completion:
            return True
        return bool(self._following(breakpoint)) and not self.is_reworked(breakpoint)

    def asked_again(self, breakpoint: Effect) -> Effect | None:
        """The next breakpoint, if it asks the same, or the tasks on the way to it rework what was refused."""
        following = self._following(breakpoint)
        again = next((effect for effect in following[-1:] if effect.is_breakpoint), None)
        return (
            again if again and (self.is_reworked(breakpoint) or _asks_the_same(breakpoint, again)) else None
        )

    def is_reworked(self, breakpoint: Effect) -> bool:
        """Whether a task after it is named for mending, got the person's words, or does an earlier one's work again."""
        start = self._position.get(breakpoint, 0)
        before = {task.task: task for task in self._effects[max(start - _NEAREST, 0) : start]}
        for task in self._following(breakpoint):
            if task.is_breakpoint:
                continue
            is_repeat = task.task in before and not _is_about_another(before[task.task], task)
            is_mending = not _OF_REWORK.isdisjoint(words_of(f"{task.task} {task.title}"))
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

    def lacks_answer(self, breakpoint: Effect) -> bool:
        """Whether what was posted is empty, a timeout or another task's result. Any other value may be the answer."""
        if breakpoint.status != "ok" or not breakpoint.has_value:
            return False
        if has_timed_out(breakpoint.value):
            return True
        if has_answer_field(breakpoint.value):
            return False
        return (
            breakpoint.value in (None, "", {}, {"approved": None}) or self.copied_from(breakpoint) is not None
        )

    def copied_from(self, breakpoint: Effect) -> Effect | None:
        position = self._position.get(breakpoint, 0)
        if not breakpoint.value or not isinstance(breakpoint.value, dict):
            return None
        earlier = reversed(self._effects[max(position - _NEAREST, 0) : position])
        return next(
            (task for task in earlier if not task.is_breakpoint and task.value == breakpoint.value), None
        )


def attempts_of(scenario: Scenario, run: SdkRun) -> Attempts:
    return scenario.remember(_of_every_run)[run]


def _of_every_run(scenario: Scenario) -> dict[SdkRun, Attempts]:
    return {run: Attempts(run) for run in scenario.sdk_runs}


def _asks_the_same(one: Effect, other: Effect) -> bool:
    """Whether one question only adds to the other. `Deploy to staging?` and `Deploy to production?` are two."""
    first, second = _subject(one.question), _subject(other.question)
    return first <= second or second <= first or not _OF_REWORK.isdisjoint(second - first)


def _was_told(task: Effect, breakpoint: Effect) -> bool:
    """Whether the person's words were passed on to it."""
    given = {leaf for _, leaf in values.leaves(task.inputs) if isinstance(leaf, str)}
    return bool(breakpoint.feedback) and any(breakpoint.feedback in text for text in given)


def requested_at_once(run: SdkRun) -> list[list[Effect]]:
    """Pending effects that are copies of each other, but for the number of the attempt."""
    alike = defaultdict(list)
    for effect in run.pending:
        if effect.definition and effect.request and not effect.request.is_built_in and not effect.output:
            alike[_work(effect, effect.definition)].append(effect)
    # Two requests of one step are a fault of the journal.
    return [copies for copies in alike.values() if len({effect.step for effect in copies}) > 1]


def _work(effect: Effect, definition: TaskDefinition) -> str:
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    rest = {key: value for key, value in inputs.items() if _COUNTERS.isdisjoint(words_of(key))}
    return definition.work if rest == inputs else values.dumps([effect.task, rest])
