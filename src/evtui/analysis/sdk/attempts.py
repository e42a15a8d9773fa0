"""Infers which SDK effects are attempts at the same work. The journal does not say, and task IDs repeat freely."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.last_checks import check_of
from evtui.analysis.sdk.task_names import (
    COUNTER_WORDS,
    EXPECTED_FAILURE_WORDS,
    GENERIC_TEST_WORDS,
    PART_WORDS,
    REWORK_WORDS,
    ROUND_WORDS,
    has_word,
    subject_of,
)
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.folder import TaskDefinition
from evtui.model.sdk.runs import SdkRun

_ROUND = re.compile(r"\W*\b(?:iter(?:ation)?|attempt|try|retry|round|pass)\W*\d+(?: ?(?:/|of) ?\d+)?\W*")
_MOST_CANDIDATES = 25
_NAME_LENGTH_LIMIT = 80


def _is_about_tests(effect: Effect) -> bool:
    names = f"{effect.task} {effect.title} {effect.command}".lower()
    return "test" in names or bool(effect.statement and effect.statement.is_of_tests)


def has_different_subject(one: Effect, other: Effect) -> bool:
    """True if two effects have different commands, or inputs that name different things."""
    commands = _words_of_command(one), _words_of_command(other)
    if not (commands[0] <= commands[1] or commands[1] <= commands[0]):
        return True
    ours, theirs = _named_inputs(one), _named_inputs(other)
    return any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())


def _words_of_command(effect: Effect) -> frozenset[str]:
    """Returns a command's words. `pkg1` differs from `pkg2`, but a lone number may be an attempt counter."""
    return subject_of(effect.command) | frozenset(re.findall(r"\b[A-Za-z]+\d+\b", effect.command))


def _named_inputs(effect: Effect) -> dict[str, frozenset[str]]:
    """Returns the inputs that name a thing, such as a file. Free text is left out, as a retry may reword it."""
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    return {
        key: subject_of(value)
        for key, value in inputs.items()
        if isinstance(value, str) and len(value) < _NAME_LENGTH_LIMIT and " " not in value
        if not has_word(key, ROUND_WORDS)
    }


class Attempts:
    def __init__(self, run: SdkRun) -> None:
        self._run = run
        self._effects = [effect for effect in run.effects.values() if effect.request]

    @cached_property
    def _by_match_key(self) -> dict[Hashable, list[Effect]]:
        found = defaultdict(list)
        for effect in self._effects:
            if effect.status in ("ok", "pending") and not effect.is_breakpoint:
                for key in self._match_keys(effect):
                    found[key].append(effect)
        return found

    @staticmethod
    def _match_keys(effect: Effect) -> Iterator[Hashable]:
        """Yields the keys under which an effect is indexed. Effects that share a key may do the same work."""
        yield "task", effect.task
        yield "title", effect.task, effect.title
        if effect.command:
            yield "command", effect.command
        # A task with another name checks the same thing only if its result states a pass or a failure.
        if effect.statement:
            yield "name", subject_of(effect.task)
            if _is_about_tests(effect):
                yield "tests", subject_of(effect.task) - GENERIC_TEST_WORDS
                yield "any tests"

    def _later(self, effect: Effect, key: Hashable) -> list[Effect]:
        """Returns the first few and last few effects with this match key that were requested after `effect` ended.

        Tasks that were requested in parallel are not retries of each other.
        """
        alike = self._by_match_key.get(key, [])
        start = bisect_right(alike, effect.closing_seq, key=lambda other: other.request_seq)
        return (
            alike[start : start + _MOST_CANDIDATES]
            + alike[max(start + _MOST_CANDIDATES, len(alike) - _MOST_CANDIDATES) :]
        )

    def after(self, effect: Effect) -> Effect | None:
        """Returns a later attempt at the same work that is ok or pending, whatever its result reports."""
        same_task = self._later(effect, ("task", effect.task))
        same_task += self._later(effect, ("title", effect.task, effect.title))
        if again := next((other for other in same_task if not has_different_subject(effect, other)), None):
            return again
        name = subject_of(effect.task)
        keys: list[Hashable] = [("command", effect.command), ("name", name)]
        keys += [("name", frozenset([word])) for word in sorted(name)]
        if _is_about_tests(effect):
            keys += [("tests", name - GENERIC_TEST_WORDS), ("tests", frozenset())]
        if has_word(f"{effect.task} {effect.title}", EXPECTED_FAILURE_WORDS):
            keys.append("any tests")
        for key in keys:
            for other in self._later(effect, key):
                has_its_command = bool(effect.command) and other.command == effect.command
                # A task that fixes the tests does not run them.
                only_fixes = (
                    check_of(effect) is not None
                    and check_of(other) is None
                    and has_word(other.task, REWORK_WORDS)
                )
                if has_its_command or (other.task != effect.task and not only_fixes):
                    return other
        return None

    def abandoned(self) -> list[Effect]:
        """Returns the pending effects, except duplicate requests and those that a later successful effect replaced."""
        copies = {effect for group in duplicate_requests(self._run) for effect in group}
        return [
            effect for effect in self._run.pending if effect not in copies and not self._was_replaced(effect)
        ]

    def _was_replaced(self, pending: Effect) -> bool:
        for last in self._by_match_key.get(("task", pending.task), [])[-1:]:
            if last.status == "ok" and last.request_seq > pending.request_seq:
                return not has_different_subject(pending, last)
        return False


def attempts_of(scenario: Scenario, run: SdkRun) -> Attempts:
    return scenario.remember(_of_every_run)[run]


def _of_every_run(scenario: Scenario) -> dict[SdkRun, Attempts]:
    return {run: Attempts(run) for run in scenario.sdk_runs}


def attempt_numbers(run: SdkRun) -> dict[Effect, int]:
    """Returns the attempt number of each retry. First attempts are left out, so the numbers start at 2.

    A retry is the same task on the same subject, requested after the previous attempt ended.
    """
    found: dict[Effect, int] = {}
    earlier: dict[Hashable, list[Effect]] = defaultdict(list)
    for effect in run.effects.values():
        if not effect.request or effect.is_sleep or (effect.is_breakpoint and not effect.question):
            continue
        alike = earlier[effect.task, _ROUND.sub("", effect.heading.lower()).strip(), _numbered_inputs(effect)]
        ended = (
            each for each in reversed(alike[-_MOST_CANDIDATES:]) if 0 < each.closing_seq < effect.request_seq
        )
        if last := next((each for each in ended if not has_different_subject(each, effect)), None):
            found[effect] = found.get(last, 1) + 1
        alike.append(effect)
    return found


def _numbered_inputs(effect: Effect) -> frozenset[tuple[str, int]]:
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    return frozenset(
        (key, value) for key, value in inputs.items() if type(value) is int and has_word(key, PART_WORDS)
    )


def duplicate_requests(run: SdkRun) -> list[list[Effect]]:
    """Returns groups of pending effects that are identical except for their attempt counter."""
    alike = defaultdict(list)
    for effect in run.pending:
        if effect.definition and effect.request and not effect.request.is_built_in and not effect.output:
            alike[_work_key(effect, effect.definition)].append(effect)
    # Two requests with one step ID are a fault in the journal, and not duplicate work.
    return [copies for copies in alike.values() if len({effect.step for effect in copies}) > 1]


def _work_key(effect: Effect, definition: TaskDefinition) -> str:
    """Returns a key that is equal for effects that request the same work, ignoring attempt counters."""
    inputs = effect.inputs if isinstance(effect.inputs, dict) else {}
    rest = {key: value for key, value in inputs.items() if not has_word(key, COUNTER_WORDS)}
    return definition.work if rest == inputs else values.dumps([effect.task, rest])
