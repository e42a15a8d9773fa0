"""Incremental reading of a log that is still being written."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from evtui import limits, values
from evtui.sources.decoding import CHUNK_SIZE, FIRST_READ, OVERSIZE, with_unix_line_ends

_EDGE_SIZE = 256
_UNINDENTED = re.compile(rb"\n[^ \t]")


class _SeqAndTime(NamedTuple):
    """The `seq` and time of an event."""

    seq: int = 0
    ts: int = 0


@dataclass(slots=True)
class Tail:
    """How far a log has been read. The bytes at both ends of that part distinguish an append from a rewrite."""

    offset: int = 0
    line: int = 1
    """The number that the next line gets."""
    first: bytes = b""
    last: bytes = b""
    event: _SeqAndTime = field(default_factory=_SeqAndTime)
    """The last event that was read."""

    @classmethod
    def before(cls, content: bytes, line: int | None) -> "Tail | None":
        """The position before the unfinished `line` of a file that was read whole, or else the file's end.

        Returns None unless a newline precedes that position.
        """
        rest = content.split(b"\n", line - 1)[-1] if line else b""
        finished = content[: len(content) - len(rest)]
        if not finished.endswith(b"\n"):
            return None
        tail = cls(line=finished.count(b"\n") + 1)
        tail.advance(finished)
        return tail

    def advance(self, data: bytes) -> None:
        self.first += data[: _EDGE_SIZE - len(self.first)]
        self.last = (self.last + data[-_EDGE_SIZE:])[-_EDGE_SIZE:]
        self.offset += len(data)
        self.event = next((event for _, event in _events_backwards(data, most=20)), self.event)

    def is_intact(self, stream: IO[bytes]) -> bool:
        """True if the first and the last bytes that were read are unchanged, so the file has at most grown."""
        return (
            _read(stream, self.offset - len(self.last), len(self.last)) == self.last
            and _read(stream, 0, len(self.first)) == self.first
        )

    def blocks(self, stream: IO[bytes]) -> Iterator[bytes]:
        """Yields the lines completed since the last read, up to about the file's current size."""
        size = stream.seek(0, os.SEEK_END)
        while self.offset < size:
            wanted = min(FIRST_READ + self.offset * 12, CHUNK_SIZE)
            data = _read(stream, self.offset, wanted) + stream.readline(limits.RECORD_SIZE)
            if len(data) > limits.RECORD_SIZE and b"\n" not in data:
                yield from self._oversize(stream, data)
                return
            # A document that is longer than one read must not hold up what follows it.
            has_more = self.offset + len(data) < size and data.endswith(b"\n")
            data = _finished(data) or (data if has_more else b"")
            opening = self.first or data[:_EDGE_SIZE]
            if not (data and self.is_intact(stream) and _read(stream, 0, len(opening)) == opening):
                return
            block = data.removeprefix(b"" if self.offset else codecs.BOM_UTF8)
            self.advance(data)
            yield with_unix_line_ends(block)

    def _oversize(self, stream: IO[bytes], data: bytes) -> Iterator[bytes]:
        rest = data
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(CHUNK_SIZE)
        if rest:
            self.offset = stream.tell()
            self.first, self.last = (
                _read(stream, 0, _EDGE_SIZE),
                _read(stream, self.offset - _EDGE_SIZE, _EDGE_SIZE),
            )
            yield OVERSIZE.encode() + data[:200] + b"\n"
            yield from self.blocks(stream)

    def is_another_log(self, stream: IO[bytes]) -> bool:
        """True if a rewritten gateway log restarts its `seq`, at a time after the last event that was read."""
        opening = _event(_read(stream, 0, 0) + stream.readline(limits.RECORD_SIZE))
        return opening is not None and opening.seq <= self.event.seq and opening.ts > self.event.ts

    def catch_up(self, stream: IO[bytes]) -> bool:
        """Moves past the last event that was read, in a log whose start was dropped. False during a rewrite."""
        first = _read(stream, 0, _EDGE_SIZE)
        offset = self._end_of_last_event(stream)
        if offset is None:
            return False
        last = _read(stream, max(0, offset - _EDGE_SIZE), min(offset, _EDGE_SIZE))
        # If the log was rewritten again meanwhile, the offset is that of another event.
        if not first or _read(stream, 0, _EDGE_SIZE) != first:
            return False
        self.offset, self.first, self.last = offset, first[:offset], last
        return True

    def _end_of_last_event(self, stream: IO[bytes]) -> int | None:
        size, window = stream.seek(0, os.SEEK_END), FIRST_READ
        while True:
            start = max(0, size - window)
            is_newer = False
            for end, (seq, _) in _events_backwards(_read(stream, start, size - start)):
                if seq <= self.event.seq:
                    return start + end if is_newer or seq == self.event.seq else None
                is_newer = True
            if start == 0:
                return 0 if is_newer else None
            window *= 8


def can_be_followed(head: bytes) -> bool:
    """True for UTF-8, the only encoding that can be split into lines without decoding."""
    return json.detect_encoding(head).startswith("utf-8")


def _read(stream: IO[bytes], offset: int, size: int) -> bytes:
    # Seeking to the end drops the buffer, which may hold the file's earlier content.
    stream.seek(0, os.SEEK_END)
    stream.seek(offset)
    return stream.read(size)


def _finished(data: bytes) -> bytes:
    """Returns the data without an incomplete last line or an incomplete last indented document."""
    end = data.rfind(b"\n") + 1
    if _object(data[end:]) is not None:
        return data
    opened = data.rfind(b"\n{\n", max(0, end - FIRST_READ), end) + 1
    if (opened or data.startswith(b"{\n")) and not _UNINDENTED.search(data, opened, end):
        return data[:opened]
    return data[:end]


def _object(line: bytes) -> values.Object | None:
    try:
        data = values.parse(line.decode(errors="replace"))[0] if line.startswith(b"{") else None
    except ValueError:
        return None
    return data if isinstance(data, dict) else None


def _event(line: bytes) -> _SeqAndTime | None:
    data = _object(line) or {}
    seq = values.whole(data.get("seq"))
    return None if seq is None else _SeqAndTime(seq, values.millis(data.get("ts")) or 0)


def _events_backwards(data: bytes, most: int | None = None) -> Iterator[tuple[int, _SeqAndTime]]:
    """Yields the end offset, `seq` and time of each event, last first, from at most `most` lines."""
    end, seen = len(data), 0
    while end > 0 and seen != most:
        start = data.rfind(b"\n", 0, end - 1) + 1
        if event := _event(data[start:end]):
            yield end, event
        end, seen = start, seen + 1
