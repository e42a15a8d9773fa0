"""Which effects of a run are attempts at the same thing. The journal does not say, and task IDs repeat freely."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from functools import cached_property

from evtui import values
from evtui.model.scenario import Scenario
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.returned import has_answer_field, words_of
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
_NEAREST = 25
_SHORT_NAME = 80
_ALIKE = 0.6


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
        if _is_of_tests(effect):
            traits += [("tests", name - _OF_ANY_TEST), ("tests", frozenset())]
        if not _OF_TESTS_MEANT_TO_FAIL.isdisjoint(words_of(f"{effect.task} {effect.title}")):
            traits.append("any tests")
        for trait in traits:
            for other in self._later(effect, trait):
                if other.task != effect.task or other.command == effect.command != "":
                    return other
        return None

    def was_replaced(self, pending: Effect) -> bool:
        """Whether its task was requested anew and done, as after an edit of the process file."""
        done = self._by_trait.get(("task", pending.task), [])[-1:]
        return any(
            other.status == "ok"
            and other.request_seq > pending.request_seq
            and not _is_about_another(pending, other)
            for other in done
        )

    def asked_again(self, breakpoint: Effect) -> Effect | None:
        """The next breakpoint, if it asks much the same, or the tasks on the way to it rework what was refused."""
        start = self._position.get(breakpoint, len(self._effects))
        is_reworked = False
        for position in range(start + 1, len(self._effects)):
            effect = self._effects[position]
            if effect.is_breakpoint:
                return effect if is_reworked or _asks_the_same(breakpoint, effect) else None
            is_repeat = self._first_position[effect.task] < start
            is_reworked = is_reworked or is_repeat or _was_told(effect, breakpoint)
        return None

    @cached_property
    def _position(self) -> dict[Effect, int]:
        return {effect: position for position, effect in enumerate(self._effects)}

    @cached_property
    def _first_position(self) -> dict[str, int]:
        return {effect.task: self._position[effect] for effect in reversed(self._effects)}

    def lacks_answer(self, breakpoint: Effect) -> bool:
        """Whether what was posted is empty, or is another task's result. Any other value may be the answer."""
        if breakpoint.status != "ok" or not breakpoint.has_value or has_answer_field(breakpoint.value):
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
    if not (one.definition and other.definition):
        return True
    if one.definition.asked_title and _subject(one.definition.asked_title) == _subject(
        other.definition.asked_title
    ):
        return True
    return (
        SequenceMatcher(None, words_of(one.question[:400]), words_of(other.question[:400])).ratio() > _ALIKE
    )


def _was_told(task: Effect, breakpoint: Effect) -> bool:
    """Whether the person's words were passed on to it."""
    given = {leaf for _, leaf in values.leaves(task.inputs) if isinstance(leaf, str)}
    return bool(breakpoint.feedback) and any(breakpoint.feedback in text for text in given)


def requested_at_once(run: SdkRun) -> list[list[Effect]]:
    """Pending effects that are copies of each other: one task, with the same title, command and inputs."""
    alike = defaultdict(list)
    for effect in run.pending:
        if effect.definition and effect.request and not effect.request.is_built_in and not effect.output:
            alike[effect.definition.work].append(effect)
    # Two requests of one step are a fault of the journal.
    return [copies for copies in alike.values() if len({effect.step for effect in copies}) > 1]
