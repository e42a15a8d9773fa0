"""Which effects of a run are attempts at the same thing. The journal does not say, and task IDs repeat freely."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.last_checks import check_of
from evtui.analysis.sdk.task_names import (
    OF_A_COUNTER,
    OF_A_PART,
    OF_A_ROUND,
    OF_ANY_TEST,
    OF_REWORK,
    OF_TESTS_MEANT_TO_FAIL,
    has_word,
    subject_of,
)
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.folder import TaskDefinition
from evtui.model.sdk.runs import SdkRun

_ROUND = re.compile(r"\W*\b(?:iter(?:ation)?|attempt|try|retry|round|pass)\W*\d+(?: ?(?:/|of) ?\d+)?\W*")
_NEAREST = 25
_SHORT_NAME = 80


def _is_of_tests(effect: Effect) -> bool:
    names = f"{effect.task} {effect.title} {effect.command}".lower()
    return "test" in names or bool(effect.statement and effect.statement.is_of_tests)


def is_about_another(one: Effect, other: Effect) -> bool:
    """Whether one task was given two commands, or two things to work on."""
    commands = _words_of_command(one), _words_of_command(other)
    if not (commands[0] <= commands[1] or commands[1] <= commands[0]):
        return True
    ours, theirs = _named_inputs(one), _named_inputs(other)
    return any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())


def _words_of_command(effect: Effect) -> frozenset[str]:
    """`pkg1` is not `pkg2`, but a number that stands alone may count the attempts."""
    return subject_of(effect.command) | frozenset(re.findall(r"\b[A-Za-z]+\d+\b", effect.command))


def _named_inputs(effect: Effect) -> dict[str, frozenset[str]]:
    """Those that name a thing, such as a module or a file. Prose changes from one attempt to the next."""
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    return {
        key: subject_of(value)
        for key, value in inputs.items()
        if isinstance(value, str) and len(value) < _SHORT_NAME and " " not in value
        if not has_word(key, OF_A_ROUND)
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
            yield "name", subject_of(effect.task)
            if _is_of_tests(effect):
                yield "tests", subject_of(effect.task) - OF_ANY_TEST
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
        if again := next((other for other in same_task if not is_about_another(effect, other)), None):
            return again
        name = subject_of(effect.task)
        traits: list[Hashable] = [("command", effect.command), ("name", name)]
        traits += [("name", frozenset([word])) for word in sorted(name)]
        if _is_of_tests(effect):
            traits += [("tests", name - OF_ANY_TEST), ("tests", frozenset())]
        if has_word(f"{effect.task} {effect.title}", OF_TESTS_MEANT_TO_FAIL):
            traits.append("any tests")
        for trait in traits:
            for other in self._later(effect, trait):
                has_its_command = bool(effect.command) and other.command == effect.command
                # A task that mends the tests does not run them.
                is_no_report = (
                    check_of(effect) is not None
                    and check_of(other) is None
                    and has_word(other.task, OF_REWORK)
                )
                if has_its_command or (other.task != effect.task and not is_no_report):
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
                return not is_about_another(pending, last)
        return False


def attempts_of(scenario: Scenario, run: SdkRun) -> Attempts:
    return scenario.remember(_of_every_run)[run]


def _of_every_run(scenario: Scenario) -> dict[SdkRun, Attempts]:
    return {run: Attempts(run) for run in scenario.sdk_runs}


def attempt_numbers(run: SdkRun) -> dict[Effect, int]:
    """Only what is plainly the same task on the same thing, asked again after it ended, is another attempt."""
    found: dict[Effect, int] = {}
    earlier: dict[Hashable, list[Effect]] = defaultdict(list)
    for effect in run.effects.values():
        if not effect.request or effect.is_sleep or (effect.is_breakpoint and not effect.question):
            continue
        alike = earlier[effect.task, _ROUND.sub("", effect.heading.lower()).strip(), _numbered_inputs(effect)]
        ended = (each for each in reversed(alike[-_NEAREST:]) if 0 < each.closing_seq < effect.request_seq)
        if last := next((each for each in ended if not is_about_another(each, effect)), None):
            found[effect] = found.get(last, 1) + 1
        alike.append(effect)
    return found


def _numbered_inputs(effect: Effect) -> frozenset[tuple[str, int]]:
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    return frozenset(
        (key, value) for key, value in inputs.items() if type(value) is int and has_word(key, OF_A_PART)
    )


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
    rest = {key: value for key, value in inputs.items() if not has_word(key, OF_A_COUNTER)}
    return definition.work if rest == inputs else values.dumps([effect.task, rest])
