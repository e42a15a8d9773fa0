"""Opening of a listed file, as a stream or as the members of an archive."""

import io
import os
from collections.abc import Iterator
from typing import IO

from evtui.sources import unread
from evtui.sources.archives import ExpansionBudget, is_archive, members
from evtui.sources.decoding import FIRST_READ
from evtui.sources.entry import Entry, clean_name
from evtui.sources.folders import READ_ONLY


def read_file(entry: Entry, *, is_given: bool, opened: list[IO[bytes]]) -> Iterator[Entry]:
    """Yields the file at `entry.disk`, or its members. The stream is in the list `opened` while it is being read."""
    if entry.disk is None or entry.skipped:
        yield entry
        return
    name = clean_name(entry.disk.rpartition(os.sep)[2])
    try:
        stream = _open(entry.disk) if entry.excerpt is None else io.BytesIO(entry.excerpt)
    except OSError as error:
        if entry.holds_credentials:
            yield Entry(entry.path, entry.place, skipped=unread.CREDENTIALS)
        else:
            yield Entry(entry.path or name, entry.place, problem=f"cannot be read: {error.strerror}")
        return
    opened.append(stream)
    try:
        yield from contents(entry, name, stream, is_given=is_given)
    finally:
        opened.remove(stream)
        stream.close()


def _open(disk: str) -> IO[bytes]:
    """Opens a file. A small file is read into memory at once, which takes a third of the system calls."""
    descriptor = os.open(disk, READ_ONLY)
    try:
        head = os.read(descriptor, FIRST_READ)
        if len(head) < FIRST_READ and not os.read(descriptor, 1):
            return io.BytesIO(head)
        os.lseek(descriptor, 0, os.SEEK_SET)
        return open(os.dup(descriptor), "rb")
    finally:
        os.close(descriptor)


def contents(entry: Entry, name: str, stream: IO[bytes], *, is_given: bool) -> Iterator[Entry]:
    head = stream.read(512)
    stream.seek(0)
    if is_archive(name, head, opened=is_given) and not entry.holds_credentials:
        budget = ExpansionBudget(stream.seek(0, os.SEEK_END))
        stream.seek(0)
        return members(entry, stream, budget)
    entry.path, entry.stream = entry.path or name, stream
    return iter([entry])
