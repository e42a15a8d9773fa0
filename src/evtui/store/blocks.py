"""Blocks of a long log. The text stays in the log's file, and a block records where its lines are to reread them."""

import os
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import IO, NamedTuple

import xxhash

from evtui.errors import EvidenceChanged
from evtui.record import Artifact
from evtui.sources import decoding, scratch
from evtui.sources.folders import READ_ONLY

_PAGE = 32 * 1024


class Index(NamedTuple):
    """The result of one pass over a block."""

    page_positions: list[int]
    skipped: list[int]
    """The positions of blank, damaged or otherwise unusual lines, which are loaded like a small file's lines."""
    records: bytes
    """JSON with the record columns of the lines that were not skipped."""
    events: bytes
    """JSON with a list of `event_rows.Rows`."""


class Spool:
    """A private temporary file for lines that cannot be reread from their source."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, content: bytes) -> int:
        """Returns the offset at which the content was written."""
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
    """Consecutive whole lines of one file, in pages. A line's record ID is `first_id` plus its 0-based position."""

    artifact: Artifact
    is_json: bool
    first_id: int
    first_line: int
    source: str | Spool
    """The file's path if the file has the lines exactly as they were read, otherwise the spool with a copy."""
    offset: int
    page_starts: list[int]
    """Each page's byte offset from `offset`, followed by the end of the last page."""
    checksums: list[int]
    """Each page's checksum, so that a file that has changed never yields another record's text."""
    page_positions: list[int] = field(default_factory=list)
    """The position of each page's first line, followed by the total number of lines."""

    @property
    def stop_id(self) -> int:
        return self.first_id + self.page_positions[-1]

    def content(self) -> bytes:
        return self._pages(0, len(self.checksums))

    def texts(self, ids: Iterable[int]) -> Iterator[tuple[int, str]]:
        """Yields each of these record IDs with its unmasked line."""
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
        content = _read_at(self.source, self.offset + start, size)
        starts = [each - start for each in self.page_starts[first : stop + 1]]
        if checksums(content, starts) != self.checksums[first:stop]:
            raise EvidenceChanged(self.artifact.path)
        return content


def _read_at(disk: str, offset: int, size: int) -> bytes:
    """Returns no bytes if the file cannot be read."""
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
    return [xxhash.xxh3_64_intdigest(view[start:stop]) for start, stop in pairwise(starts)]
