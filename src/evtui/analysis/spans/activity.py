"""The tasks of an SDK run, a bundle or a session, and how its time was spent."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from evtui.analysis.spans.span import Span, TimeCategory
from evtui.formats.identifiers import Identifier

Period = tuple[int, int, TimeCategory]

_WORKING: tuple[TimeCategory, ...] = ("agent", "shell", "person")


@dataclass(frozen=True, eq=False)
class Activity:
    identifier: Identifier
    run: Span
    tasks: Sequence[Span]
    prompt: str = ""
    noun: str = "task"
    """A session's tasks are called turns."""
    periods: Callable[[], Sequence[Period]] | None = None
    """If set, `time_split` adds up these periods in place of the tasks' own times."""

    @cached_property
    def every_task(self) -> list[Span]:
        """The tasks, and those of all child runs."""
        return [each for task in self.tasks for each in task.with_subtasks()]

    @property
    def retries(self) -> list[Span]:
        return [task for task in self.every_task if task.attempt > 1]

    @property
    def questions(self) -> list[Span]:
        """The breakpoints that an unfinished run is waiting for a person to answer."""
        unanswered = [
            task for task in self.every_task if task.time_category == "person" and task.outcome == "open"
        ]
        return unanswered if self.run.outcome == "open" else []

    @cached_property
    def time_split(self) -> dict[TimeCategory, int]:
        """The run's milliseconds by category. Overlapping time counts as agent, else shell, else person."""
        now, stop = self.run.started, self.run.ended or self.run.last_seen
        if not now or not stop:
            return {}
        leaves = (task for task in self.every_task if not task.subtasks)
        periods = self.periods() if self.periods else [(*t.times, t.time_category) for t in leaves if t.times]
        changes = [(stop, _WORKING[0], 0)]
        for start, end, category in periods:
            changes += [(start, category, 1), (end, category, -1)]
        totals: dict[TimeCategory, int] = dict.fromkeys((*_WORKING, "idle"), 0)
        open_periods: Counter[TimeCategory] = Counter()
        for time, category, change in sorted(changes):
            later = min(max(time, now), stop)
            totals[next((each for each in _WORKING if open_periods[each] > 0), "idle")] += max(later - now, 0)
            open_periods[category] += change
            now = max(later, now)
        return totals
