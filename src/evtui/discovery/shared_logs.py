"""Extraction of one project's lines from the logs that all sessions on a machine write to."""

import os
import re
import stat
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evtui import limits, values
from evtui.sources import decoding
from evtui.text import iso_time

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T[\d:.]{8,}Z")
_TIME_SEARCH_LENGTH = 60
_SESSION = re.compile(r'(?:\[session=|"sessionId": ?")([^\s\]"]+)')
_RUN = re.compile(r'(?:\[(?:session=\S+ )?run=|"runId": ?")([^\s\]"]+)')
_SAME_HOOK_MILLIS = 2000
_DAY_MILLIS = 86_400_000


class Line(NamedTuple):
    """A log line that names a session or a run."""

    time: int | None
    session: str
    run: str


@dataclass(frozen=True, slots=True)
class SharedLog:
    texts: list[str]
    named: dict[int, Line]
    """The lines that name a session or a run, by position in `texts`."""
    size: int
    written: int
    """The file's modification time, in epoch milliseconds."""


def read(path: Path, earlier: SharedLog | None) -> SharedLog | None:
    """Reads a log, or returns `earlier` if the file is unchanged. None if the file cannot be read."""
    try:
        found = os.lstat(path)
        size, written_at = found.st_size, found.st_mtime_ns // 1_000_000
        if earlier and (earlier.size, earlier.written) == (size, written_at):
            return earlier
        if not stat.S_ISREG(found.st_mode):
            return None
        texts = decoding.whole_text(path.read_bytes()).split("\n")
    except OSError:
        return None
    return SharedLog(texts, named_lines(texts), size, written_at)


def named_lines(texts: list[str]) -> dict[int, Line]:
    found = {}
    for position, text in enumerate(texts):
        session = _SESSION.search(text) if "session" in text else None
        run = _RUN.search(text) if "run=" in text or "runId" in text else None
        if session or run:
            time = _TIME.search(text, 0, _TIME_SEARCH_LENGTH)
            found[position] = Line(
                time=values.millis(time[0]) if time else None,
                session=session[1] if session else "",
                run=run[1] if run else "",
            )
    return found


class Excerpts:
    """Selects a project's lines. A line without IDs follows the nearest line with IDs in any log, or else its time."""

    def __init__(
        self, logs: Iterable[SharedLog], is_ours: Callable[[Line], bool], active: list[range]
    ) -> None:
        """`active` are the periods in which one of the project's runs was active."""
        self._is_ours, self._active = is_ours, active
        lines_with_ids = (line for log in logs for line in log.named.values())
        self._timed_lines = sorted((line.time, is_ours(line)) for line in lines_with_ids if line.time)
        self._times = [time for time, _ in self._timed_lines]
        around = (
            range(time - _SAME_HOOK_MILLIS, time + _SAME_HOOK_MILLIS)
            for time, ours in self._timed_lines
            if ours
        )
        days = {day for period in (*active, *around) for day in _days(period)}
        # Comparing dates rules out most lines of a long log without parsing their times.
        self._dates = {iso_time(day * _DAY_MILLIS)[:10] for day in days}

    def of(self, log: SharedLog) -> bytes:
        """The project's lines of a log, with the others blank so that line numbers stay. Empty if there are none."""
        kept = []
        # A line without a time goes with the one before it. Captured stderr has no times at all.
        is_kept = not any(map(_TIME.search, log.texts)) and self._is_in_active_period(log.written)
        for position, text in enumerate(log.texts):
            if position in log.named:
                is_kept = self._is_ours(log.named[position])
            elif time := _TIME.search(text, 0, _TIME_SEARCH_LENGTH):
                is_kept = time[1] in self._dates and self._by_time(values.millis(time[0]) or 0)
            kept.append(text if is_kept else "")
        text = "\n".join(kept).rstrip("\n")
        is_unfinished = bool(kept[-1])
        return (text if is_unfinished or not text else text + "\n").encode()

    def _by_time(self, time: int) -> bool:
        after = bisect_left(self._times, time)
        near = sorted(
            (abs(line_time - time), is_ours)
            for line_time, is_ours in self._timed_lines[max(after - 1, 0) : after + 1]
        )
        if near and near[0][0] <= _SAME_HOOK_MILLIS:
            return near[0][1]
        return self._is_in_active_period(time)

    def _is_in_active_period(self, time: int) -> bool:
        return any(time in period for period in self._active)


def _days(period: range) -> range:
    """The days that a period overlaps, counted from the epoch."""
    return range(max(period.start, 0) // _DAY_MILLIS, min(period.stop, limits.LATEST_TIME) // _DAY_MILLIS + 1)
