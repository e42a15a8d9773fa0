"""Decoding of byte streams into chunks of whole lines."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from evtui import limits

# Markers for invalid bytes and for an overlong line. Unicode non-characters cannot be mistaken for evidence.
UNDECODABLE = "\ufdd0"
OVERSIZE = "\ufdd1"

FIRST_READ = 64 * 1024
CHUNK_SIZE = limits.MIB

# A line that starts like this is never the middle of an indented document.
_LAST_RECORD_START = re.compile(rb'.*\n(?=[^\s}\]"])', re.DOTALL)

codecs.register_error("evtui", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def decode(block: bytes) -> str:
    return block.decode(errors="evtui")


def head(stream: IO[bytes]) -> bytes:
    """Reads FIRST_READ bytes, and the rest of the line in which they end."""
    first = stream.read(FIRST_READ)
    return first if len(first) < FIRST_READ else first + stream.readline(limits.RECORD_SIZE)


def start(head: bytes) -> str:
    """Decodes a file's first bytes, up to a boundary between records."""
    return decode(next(iter(Blocks(head, io.BytesIO()))))


def whole_text(content: bytes) -> str:
    return decode(with_unix_line_ends(_as_utf8(content)))


def chunks(head: bytes, stream: IO[bytes]) -> Iterator[str]:
    """Yields the result of `Blocks` as text."""
    return map(decode, Blocks(head, stream))


class Blocks:
    """Yields `head`, which was already read, and the rest of the stream, as UTF-8 with Unix line ends.

    Only the last block may lack a final newline. A line past the record limit comes as OVERSIZE and its
    first characters.
    """

    def __init__(self, head: bytes, stream: IO[bytes]) -> None:
        self._head, self._stream = head, stream
        self._encoding = json.detect_encoding(head)
        self.is_verbatim = self._encoding == "utf-8"
        """True while the blocks so far are exactly the bytes of the stream."""

    def __iter__(self) -> Iterator[bytes]:
        if len(self._head) < FIRST_READ:
            blocks = iter([_as_utf8(self._head)])
        else:
            reads = _reads(self._head, self._stream)
            if self._encoding != "utf-8":
                reads = map(str.encode, codecs.iterdecode(reads, self._encoding, "evtui"))
            blocks = self._whole_lines(reads)
        for block in blocks:
            converted = with_unix_line_ends(block)
            self.is_verbatim &= len(converted) == len(block)
            yield converted

    def _whole_lines(self, reads: Iterator[bytes]) -> Iterator[bytes]:
        pending, skipping = b"", False
        for data in reads:
            end, start = data.find(b"\n"), pending.rfind(b"\n") + 1
            if len(pending) - start + (len(data) if end < 0 else end) > limits.RECORD_SIZE and not skipping:
                pending, skipping = pending[:start] + OVERSIZE.encode() + pending[start : start + 200], True
                self.is_verbatim = False
            if skipping and end < 0:
                data = b""
            elif skipping:
                data, skipping = data[end:], False
            if boundary := _LAST_RECORD_START.match(data):
                cut = boundary.end()
            else:
                cut = data.rfind(b"\n") + 1 if len(pending) > limits.RECORD_SIZE else 0
            # The first block must be long enough to show the format.
            if cut and len(pending) + cut >= FIRST_READ // 2:
                yield pending + memoryview(data)[:cut]
                pending = data[cut:]
            else:
                pending += data
        yield pending


def line_ends(block: bytes, start: int = 0, end: int | None = None) -> int:
    """Counts newlines three times as fast as `bytes.count`, which compares one byte at a time."""
    end = len(block) if end is None else end
    parts = (block[at : min(at + FIRST_READ, end)] for at in range(start, end, FIRST_READ))
    return sum(len(part) - len(part.replace(b"\n", b"")) for part in parts)


def lines_at(block: bytes, numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Yields the lines with these 0-based numbers, in order. Unlike `split`, keeps no other line in memory."""
    lines, following = io.BytesIO(block), 0
    for number in sorted(numbers):
        yield number, next(islice(lines, number - following, None), b"").removesuffix(b"\n")
        following = number + 1


def with_unix_line_ends(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n") if b"\r" in block else block


def _as_utf8(content: bytes) -> bytes:
    encoding = json.detect_encoding(content)
    return content if encoding == "utf-8" else content.decode(encoding, "evtui").encode()


def _reads(head: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """Yields the stream in reads of growing size, so that the first rows appear early."""
    yield from (head[start : start + CHUNK_SIZE] for start in range(0, len(head), CHUNK_SIZE))
    data = head
    while data := stream.read(min(len(data) * 12, CHUNK_SIZE)):
        yield data
