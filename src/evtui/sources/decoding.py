"""Bytes as chunks of whole lines."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from evtui import limits

# Non-characters, so that neither can be mistaken for evidence.
UNDECODABLE = "\ufdd0"
OVERSIZE = "\ufdd1"

FIRST_READ = 64 * 1024
CHUNK_SIZE = limits.MIB

# A line that starts like this is never the middle of an indented document.
_LAST_FRESH_LINE = re.compile(rb'.*\n(?=[^\s}\]"])', re.DOTALL)

codecs.register_error("evtui", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def decode(block: bytes) -> str:
    return block.decode(errors="evtui")


def head(stream: IO[bytes]) -> bytes:
    """The first read, and the rest of the line in which it ends."""
    first = stream.read(FIRST_READ)
    return first if len(first) < FIRST_READ else first + stream.readline(limits.RECORD_SIZE)


def start(head: bytes) -> str:
    """As much of a file's head as ends with a whole record."""
    return decode(next(blocks(head, io.BytesIO())))


def whole_text(content: bytes) -> str:
    return decode(unix(_as_utf8(content)))


def chunks(head: bytes, stream: IO[bytes]) -> Iterator[str]:
    """`blocks`, as text."""
    return map(decode, blocks(head, stream))


def blocks(head: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """`head`, which is the first read, and the rest of the stream, as UTF-8 with Unix line ends.

    Only the last block may lack a final newline. A line past the record limit comes as OVERSIZE and its
    first characters.
    """
    if len(head) < FIRST_READ:
        return iter([unix(_as_utf8(head))])
    reads = _reads(head, stream)
    if (encoding := json.detect_encoding(head)) != "utf-8":
        reads = map(str.encode, codecs.iterdecode(reads, encoding, "evtui"))
    return map(unix, _whole_lines(reads))


def line_ends(block: bytes, start: int = 0, end: int | None = None) -> int:
    """Three times as fast as `count`, which looks at one byte at a time."""
    end = len(block) if end is None else end
    parts = (block[at : min(at + FIRST_READ, end)] for at in range(start, end, FIRST_READ))
    return sum(len(part) - len(part.replace(b"\n", b"")) for part in parts)


def lines_at(block: bytes, numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Counted from 0, and in order. Unlike `split`, it does not hold the others."""
    lines, following = io.BytesIO(block), 0
    for number in sorted(numbers):
        yield number, next(islice(lines, number - following, None), b"").removesuffix(b"\n")
        following = number + 1


def unix(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n") if b"\r" in block else block


def _as_utf8(content: bytes) -> bytes:
    encoding = json.detect_encoding(content)
    return content if encoding == "utf-8" else content.decode(encoding, "evtui").encode()


def _reads(head: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """Small at first, so that the first rows come early."""
    yield from (head[start : start + CHUNK_SIZE] for start in range(0, len(head), CHUNK_SIZE))
    data = head
    while data := stream.read(min(len(data) * 12, CHUNK_SIZE)):
        yield data


def _whole_lines(reads: Iterator[bytes]) -> Iterator[bytes]:
    pending, skipping = b"", False
    for data in reads:
        end, start = data.find(b"\n"), pending.rfind(b"\n") + 1
        if len(pending) - start + (len(data) if end < 0 else end) > limits.RECORD_SIZE and not skipping:
            pending, skipping = pending[:start] + OVERSIZE.encode() + pending[start : start + 200], True
        if skipping and end < 0:
            data = b""
        elif skipping:
            data, skipping = data[end:], False
        if fresh := _LAST_FRESH_LINE.match(data):
            cut = fresh.end()
        else:
            cut = data.rfind(b"\n") + 1 if len(pending) > limits.RECORD_SIZE else 0
        # The first block must be long enough to show the format.
        if cut and len(pending) + cut >= FIRST_READ // 2:
            yield pending + memoryview(data)[:cut]
            pending = data[cut:]
        else:
            pending += data
    yield pending
