"""The text of a long log stays in its file. A block says where some of its lines are, and reads them again."""

import os
import threading
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import IO, NamedTuple

from evtui.errors import EvidenceChanged
from evtui.record import Artifact
from evtui.sources import decoding, scratch
from evtui.sources.folders import READ_ONLY

_PAGE = 32 * 1024


class Index(NamedTuple):
    """What one pass over a block found."""

    page_positions: list[int]
    skipped: list[int]
    """The lines that are blank, damaged or otherwise unusual. They are loaded as a small file's are."""
    records: bytes
    """JSON with the columns of the other lines."""
    events: bytes
    """JSON with a list of events by column."""


class Spool:
    """A private temporary file, for lines that cannot be read again where they came from."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, content: bytes) -> int:
        """Returns its offset."""
        with self._lock:
            self._file = self._file or scratch.new_file()
            offset = self._file.seek(0, os.SEEK_END)
            scratch.append(self._file, content)
        return offset

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            assert self._file is not None
            self._file.seek(offset)
            return self._file.read(size)

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()


@dataclass(eq=False, slots=True)
class Block:
    """Whole lines of one file, in pages. A line's position is counted from 0, and its record ID follows that."""

    artifact: Artifact
    is_json: bool
    first_id: int
    first_line: int
    source: str | Spool
    """The path of the file, if the lines are there as they were read."""
    offset: int
    page_starts: list[int]
    """In bytes from `offset`, with the end of the last page."""
    checksums: list[int]
    """Of each page, so that a file that has changed never gives another record's text."""
    page_positions: list[int] = field(default_factory=list)
    """Of each page's first line, with the number of all lines."""

    @property
    def stop_id(self) -> int:
        return self.first_id + self.page_positions[-1]

    def content(self) -> bytes:
        return self._pages(0, len(self.checksums))

    def texts(self, ids: Iterable[int]) -> Iterator[tuple[int, str]]:
        """The unmasked lines with these IDs."""
        positions = sorted(id - self.first_id for id in ids)
        for page, wanted in groupby(
            positions, lambda position: bisect_right(self.page_positions, position) - 1
        ):
            lines = self._pages(page, page + 1).split(b"\n")
            for position in wanted:
                text = decoding.decode(lines[position - self.page_positions[page]])
                yield self.first_id + position, text.strip() if self.is_json else text

    def _pages(self, first: int, stop: int) -> bytes:
        start, size = self.page_starts[first], self.page_starts[stop] - self.page_starts[first]
        if isinstance(self.source, Spool):
            return self.source.read(self.offset + start, size)
        content = read_at(self.source, self.offset + start, size)
        starts = [each - start for each in self.page_starts[first : stop + 1]]
        if checksums(content, starts) != self.checksums[first:stop]:
            raise EvidenceChanged(self.artifact.path)
        return content


def read_at(disk: str, offset: int, size: int) -> bytes:
    """Nothing if the file cannot be read."""
    try:
        with open(os.open(disk, READ_ONLY), "rb", buffering=0) as file:
            file.seek(offset)
            return file.read(size) or b""
    except OSError:
        return b""


def page_starts(content: bytes) -> list[int]:
    starts = [0]
    while starts[-1] < len(content):
        starts.append(content.find(b"\n", starts[-1] + _PAGE) + 1 or len(content))
    return starts


def checksums(content: bytes, starts: list[int]) -> list[int]:
    view = memoryview(content)
    return [zlib.crc32(view[start:stop]) for start, stop in pairwise(starts)]
