"""A run and its tasks, in the same words for the SDK, a bundle and a session."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.spans.span import Interval
from evtui.formats.identifiers import Identifier

Spent = Literal["agent", "shell", "person", "idle"]
"""Where several things go on at once, the time is the earliest one's."""
Outcome = Literal["ok", "failed", "open", "idle"]

_WORKING: tuple[Spent, ...] = ("agent", "shell", "person")


@dataclass(frozen=True, eq=False)
class Doing:
    """A task or a turn, or a tool call, hook or request inside one."""

    span: Interval
    title: str
    outcome: Outcome
    words: str = ""
    """What came of it, where the outcome alone does not say: `passed: false`, `approved`."""
    task: str = ""
    """The task's ID."""
    spent: Spent = "agent"
    attempt: int = 1
    until: int | None = None
    """If it has no end, the last time at which it is known to have been open."""
    field: str = ""
    identifier: Identifier | None = None
    also: tuple[int, ...] = ()
    nested: Sequence["Doing"] = ()
    """The tasks of a child run."""
    steps: Callable[[], Sequence["Doing"]] = tuple
    """Its tool calls, hooks and requests."""
    detail_blocks: Callable[[], Sequence[DetailBlock]] = tuple
    """What it was asked, and what came back."""

    @property
    def times(self) -> tuple[int, int] | None:
        start, end = self.span.started or self.span.ended, self.span.ended or self.until
        return (start, max(end or start, start)) if start else None

    @property
    def duration(self) -> int | None:
        return Interval(self.span.started, self.span.ended or self.until).duration

    def with_nested(self) -> "Iterator[Doing]":
        yield self
        for doing in self.nested:
            yield from doing.with_nested()


@dataclass(frozen=True, eq=False)
class Activity:
    identifier: Identifier
    name: str
    prompt: str
    state: str
    outcome: Outcome
    started: int | None
    ended: int | None
    """Or else when it last did anything."""
    record: int | None
    tasks: Sequence[Doing]
    noun: str = "task"
    remark: str = ""
    """Why it failed, or where it stands."""
    detail_blocks: Callable[[], Sequence[DetailBlock]] = tuple
    measured: Callable[[], Sequence[tuple[int, int, Spent]]] | None = None
    """In place of its tasks' own times."""

    @property
    def duration(self) -> int | None:
        return Interval(self.started, self.ended).duration

    @cached_property
    def every_task(self) -> list[Doing]:
        return [each for task in self.tasks for each in task.with_nested()]

    @property
    def repeats(self) -> list[Doing]:
        return [task for task in self.every_task if task.attempt > 1]

    @property
    def questions(self) -> list[Doing]:
        """What it waits for a person to answer."""
        asked = [task for task in self.every_task if task.spent == "person" and task.outcome == "open"]
        return asked if self.outcome == "open" else []

    @cached_property
    def split(self) -> dict[Spent, int]:
        """Its duration in milliseconds, with each moment counted once."""
        if not self.started or not self.ended:
            return {}
        leaves = (task for task in self.every_task if not task.nested)
        periods = self.measured() if self.measured else [(*t.times, t.spent) for t in leaves if t.times]
        changes = [(self.ended, _WORKING[0], 0)]
        for start, end, spent in periods:
            changes += [(start, spent, 1), (end, spent, -1)]
        totals: dict[Spent, int] = dict.fromkeys((*_WORKING, "idle"), 0)
        going: Counter[Spent] = Counter()
        now = self.started
        for time, spent, change in sorted(changes):
            later = min(max(time, now), self.ended)
            totals[next((each for each in _WORKING if going[each] > 0), "idle")] += max(later - now, 0)
            going[spent] += change
            now = max(later, now)
        return totals
