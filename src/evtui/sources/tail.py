"""Reading on in a log that is still being written."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from evtui import limits, values
from evtui.sources.decoding import CHUNK_SIZE, FIRST_READ, OVERSIZE, unix

_MARK = 256
_UNINDENTED = re.compile(rb"\n[^ \t]")


class _Stamp(NamedTuple):
    """Of an event."""

    seq: int = 0
    ts: int = 0


@dataclass(slots=True)
class Tail:
    """How far a log was read. The bytes at both ends of that part tell an append from a rewrite."""

    offset: int = 0
    line: int = 1
    """The number that the next line gets."""
    first: bytes = b""
    last: bytes = b""
    event: _Stamp = field(default_factory=_Stamp)
    """The last one."""

    @classmethod
    def before(cls, content: bytes, line: int | None) -> "Tail | None":
        """Of a file that was read whole, up to its unfinished `line`. None unless that is at the start of a line."""
        rest = content.split(b"\n", line - 1)[-1] if line else b""
        finished = content[: len(content) - len(rest)]
        if not finished.endswith(b"\n"):
            return None
        tail = cls(line=finished.count(b"\n") + 1)
        tail.advance(finished)
        return tail

    def advance(self, data: bytes) -> None:
        self.first += data[: _MARK - len(self.first)]
        self.last = (self.last + data[-_MARK:])[-_MARK:]
        self.offset += len(data)
        self.event = next((event for _, event in _events_backwards(data, most=20)), self.event)

    def is_intact(self, stream: IO[bytes]) -> bool:
        return (
            _read(stream, self.offset - len(self.last), len(self.last)) == self.last
            and _read(stream, 0, len(self.first)) == self.first
        )

    def blocks(self, stream: IO[bytes]) -> Iterator[bytes]:
        """The lines that were finished since, up to about the size that the file has now."""
        size = stream.seek(0, os.SEEK_END)
        while self.offset < size:
            wanted = min(FIRST_READ + self.offset * 12, CHUNK_SIZE)
            data = _read(stream, self.offset, wanted) + stream.readline(limits.RECORD_SIZE)
            if len(data) > limits.RECORD_SIZE and b"\n" not in data:
                yield from self._oversize(stream, data)
                return
            # A document that is longer than one read must not hold up what follows it.
            goes_on = self.offset + len(data) < size and data.endswith(b"\n")
            data = _finished(data) or (data if goes_on else b"")
            opening = self.first or data[:_MARK]
            if not (data and self.is_intact(stream) and _read(stream, 0, len(opening)) == opening):
                return
            block = data.removeprefix(b"" if self.offset else codecs.BOM_UTF8)
            self.advance(data)
            yield unix(block)

    def _oversize(self, stream: IO[bytes], data: bytes) -> Iterator[bytes]:
        rest = data
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(CHUNK_SIZE)
        if rest:
            self.offset = stream.tell()
            self.first, self.last = _read(stream, 0, _MARK), _read(stream, self.offset - _MARK, _MARK)
            yield OVERSIZE.encode() + data[:200] + b"\n"
            yield from self.blocks(stream)

    def is_another_log(self, stream: IO[bytes]) -> bool:
        """Whether a rewritten gateway log counts from the start again, later than all that was read."""
        opening = _event(_read(stream, 0, 0) + stream.readline(limits.RECORD_SIZE))
        return opening is not None and opening.seq <= self.event.seq and opening.ts > self.event.ts

    def catch_up(self, stream: IO[bytes]) -> bool:
        """Move behind the last event that was read, in a log that lost its start. False in mid-rewrite."""
        first = _read(stream, 0, _MARK)
        offset = self._behind_last_event(stream)
        if offset is None:
            return False
        last = _read(stream, max(0, offset - _MARK), min(offset, _MARK))
        # Had it been rewritten again meanwhile, the offset would be that of another event.
        if not first or _read(stream, 0, _MARK) != first:
            return False
        self.offset, self.first, self.last = offset, first[:offset], last
        return True

    def _behind_last_event(self, stream: IO[bytes]) -> int | None:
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
    """Only UTF-8 can be cut at bytes."""
    return json.detect_encoding(head).startswith("utf-8")


def _read(stream: IO[bytes], offset: int, size: int) -> bytes:
    # Going by the end drops the buffer, which may hold what the file was before.
    stream.seek(0, os.SEEK_END)
    stream.seek(offset)
    return stream.read(size)


def _finished(data: bytes) -> bytes:
    """Without a last line, or an indented document, that is only half there."""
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


def _event(line: bytes) -> _Stamp | None:
    data = _object(line) or {}
    seq = values.whole(data.get("seq"))
    return None if seq is None else _Stamp(seq, values.millis(data.get("ts")) or 0)


def _events_backwards(data: bytes, most: int | None = None) -> Iterator[tuple[int, _Stamp]]:
    """Where each event ends, with its `seq` and `ts`, looking at no more than `most` lines."""
    end, seen = len(data), 0
    while end > 0 and seen != most:
        start = data.rfind(b"\n", 0, end - 1) + 1
        if event := _event(data[start:end]):
            yield end, event
        end, seen = start, seen + 1
