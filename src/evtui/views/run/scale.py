"""The time axis of a waterfall. Long waits are compressed, so that the other bars stay wide enough to see."""

from bisect import bisect_right
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from evtui.analysis.spans.activity import Activity

_LEAST_WAIT_MILLIS = 60 * 60_000
_SHORTEST_WORK_MILLIS = 5_000
"""Shorter intervals are the SDK's own overhead, so they do not count towards the usual length of work."""
_TIMES_THE_USUAL = 10
_SHARE_OF_THE_REST = 0.25
_MOST_WAITS = 6
_SHARE_OF_A_WAIT, _SHARE_OF_ALL_WAITS = 0.13, 0.4


class LongWait(NamedTuple):
    """A long time in which no task began or ended."""

    start: int
    end: int


class Scale:
    def __init__(self, activity: Activity) -> None:
        times = {time for task in activity.every_task for time in task.times or ()}
        run = activity.run
        self._times = sorted(times | {time for time in (run.started, run.ended or run.last_seen) if time})
        lengths = [end - start for start, end in pairwise(self._times)]
        long = _long_intervals(lengths)
        self.waits = [LongWait(*self._times[index : index + 2]) for index in sorted(long)]
        rest = sum(length for index, length in enumerate(lengths) if index not in long) or 1
        share = min(_SHARE_OF_A_WAIT, _SHARE_OF_ALL_WAITS / max(len(long), 1))
        each_wait = rest * share / (1 - share * len(long))
        weights = (each_wait if index in long else length for index, length in enumerate(lengths))
        self._places = [0, *accumulate(weights)]

    def __bool__(self) -> bool:
        return len(self._times) > 1

    def place(self, time: int) -> float:
        """The position of a time on the axis, from 0 to 1."""
        index = min(max(bisect_right(self._times, time) - 1, 0), len(self._times) - 2)
        start, end = self._times[index : index + 2]
        before, after = self._places[index : index + 2]
        within = min(max((time - start) / (end - start), 0), 1)
        return (before + (after - before) * within) / self._places[-1]

    def cells(self, start: int, end: int, width: int) -> range:
        """The columns that a bar from `start` to `end` covers. There is always at least one."""
        first = min(round(self.place(start) * width), width - 1)
        return range(first, max(round(self.place(end) * width), first + 1))


def _long_intervals(lengths: list[int]) -> set[int]:
    """The indexes of the intervals to compress: the longest few, down to the last that is far above the rest."""
    longest_first = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    found: set[int] = set()
    for number, index in enumerate(longest_first[: min(_MOST_WAITS, len(lengths) - 1)], 1):
        shorter = [lengths[other] for other in longest_first[number:]]
        usual = median([length for length in shorter if length > _SHORTEST_WORK_MILLIS] or [0])
        least_millis = max(_LEAST_WAIT_MILLIS, _TIMES_THE_USUAL * usual, _SHARE_OF_THE_REST * sum(shorter))
        if lengths[index] > least_millis:
            found = set(longest_first[:number])
    return found
