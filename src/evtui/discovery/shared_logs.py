"""The lines that are about one project, in logs that all sessions on a machine write to."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evtui import values
from evtui.sources import decoding

_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{8,}Z")
_SESSION = re.compile(r'(?:\[session=|"sessionId": ?")([^\s\]"]+)')
_RUN = re.compile(r'(?:\[(?:session=\S+ )?run=|"runId": ?")([^\s\]"]+)')
_SAME_HOOK_MILLIS = 2000


class Line(NamedTuple):
    text: str
    time: int | None
    session: str
    run: str


@dataclass(frozen=True, slots=True)
class SharedLog:
    lines: list[Line]
    status: tuple[int, int]
    """Its size, and when it was last written, in milliseconds."""


def read(path: Path, earlier: SharedLog | None) -> SharedLog | None:
    """None if it cannot be read."""
    try:
        found = os.lstat(path)
        status = found.st_size, found.st_mtime_ns // 1_000_000
        if earlier and earlier.status == status:
            return earlier
        if os.path.islink(path) or not os.path.isfile(path):
            return None
        return SharedLog(parse(decoding.whole_text(path.read_bytes())), status)
    except OSError:
        return None


def parse(text: str) -> list[Line]:
    return [_line(line) for line in text.split("\n")]


def _line(text: str) -> Line:
    time = _TIME.search(text, 0, 60)
    session = _SESSION.search(text) if "session" in text else None
    run = _RUN.search(text) if "run=" in text or "runId" in text else None
    return Line(
        text, values.millis(time[0]) if time else None, session[1] if session else "", run[1] if run else ""
    )


class Excerpts:
    """A line that names no run or session goes with the nearest that does, in any log, or else by its time."""

    def __init__(
        self, logs: Iterable[SharedLog], is_ours: Callable[[Line], bool], was_active: Callable[[int], bool]
    ) -> None:
        self._is_ours, self._was_active = is_ours, was_active
        named = (line for log in logs for line in log.lines if line.session or line.run)
        self._marks = sorted((line.time, is_ours(line)) for line in named if line.time)
        self._times = [time for time, _ in self._marks]

    def of(self, log: SharedLog) -> bytes:
        """With the other lines blank, so that each keeps its number. Nothing if there are none."""
        kept = []
        # A line without a time goes with the one before it. Captured stderr has no times at all.
        is_kept = not any(line.time for line in log.lines) and self._was_active(log.status[1])
        for line in log.lines:
            if line.session or line.run:
                is_kept = self._is_ours(line)
            elif line.time:
                is_kept = self._by_time(line.time)
            kept.append(line.text if is_kept else "")
        text = "\n".join(kept).rstrip("\n")
        is_unfinished = bool(kept[-1])
        return (text if is_unfinished or not text else text + "\n").encode()

    def _by_time(self, time: int) -> bool:
        after = bisect_left(self._times, time)
        near: Sequence[tuple[int, bool]] = self._marks[max(after - 1, 0) : after + 1]
        distance, is_ours = min(
            ((abs(mark - time), is_ours) for mark, is_ours in near), default=(None, False)
        )
        if distance is not None and distance <= _SAME_HOOK_MILLIS:
            return is_ours
        return self._was_active(time)
