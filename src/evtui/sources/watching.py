"""Detection of the files of a source that may have changed, and listing of those files without opening them."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from evtui.sources.entry import Entry, clean_name
from evtui.sources.folders import Root, walk_below
from evtui.sources.source import Source
from evtui.sources.walking import Folder, reason_never_to_read

_TICK_MS = 100
_SECONDS_BETWEEN_SCANS = 2.0
_IDLE_PER_SCAN = 30
_ABOUT_TO_BE_RENAMED = re.compile(r"\.tmp(?:[-.][^/]*)?$")


def changes(source: Source, stop: threading.Event) -> Iterator[set[str]]:
    """Yields batches of paths that may have changed, until `stop` is set.

    The opened folders are included as soon as the watch is in place, to cover what was written since loading. They
    are included again periodically, for mounts that send no events and for event queues that overflowed.
    """
    folders = {root.disk for root in source.roots if not os.path.isfile(root.disk)}
    # A watch on a file ends when another file is renamed over it, so files are polled on every tick.
    files = {root.disk for root in source.roots} - folders
    next_scan = 0.0
    for touched in _events(folders, stop):
        if (started := time.monotonic()) >= next_scan:
            yield touched | files | folders
            took = time.monotonic() - started
            next_scan = started + max(_SECONDS_BETWEEN_SCANS, took * _IDLE_PER_SCAN)
        elif touched or files:
            yield touched | files


def _events(folders: set[str], stop: threading.Event) -> Iterator[set[str]]:
    # The system may be out of watches, or a folder gone. Scanning still works.
    with suppress(OSError, RuntimeError):
        yield from _watch(folders, stop)
    while not stop.wait(_TICK_MS / 1000):
        yield folders


def _watch(folders: set[str], stop: threading.Event) -> Iterator[set[str]]:
    import watchfiles

    # Events name the real path.
    by_real_path = {os.path.realpath(folder): folder for folder in folders if os.path.isdir(folder)}
    if not by_real_path:
        return
    batches = watchfiles.watch(
        *by_real_path,
        watch_filter=None,
        debounce=_TICK_MS,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    for batch in batches:
        yield {
            folder + path[len(real) :]
            for _, path in batch
            for real, folder in by_real_path.items()
            if path.startswith(real + os.sep)
        }


class Finder:
    """Finds the root and the parent folder of each changed path in one batch."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._folder_at = cache(Root.folder_at)

    def locate(self, disk: str) -> "Located | None":
        """Returns None if the path is outside every root, in a skipped folder, never read, or a temporary file."""
        root = self._source.root_of(disk)
        if root is None:
            return None
        if disk == root.disk:
            return Located(disk, root, root.above(), root.entry())
        name = clean_name(os.path.basename(disk))
        parent = self._folder_at(root, os.path.dirname(disk))
        if parent is None or reason_never_to_read(name) or is_temporary(Entry(name, name, disk=disk)):
            return None
        return Located(disk, root, parent, parent.entry.child(name))


class Located(NamedTuple):
    disk: str
    root: Root
    parent: Folder
    entry: Entry

    def listing(self) -> Iterator[Entry]:
        """Yields the files at or below the path. A regular file has `disk` set, and no stream yet."""
        disk, root = self.disk, self.root
        # A link below what was opened is never followed.
        if os.path.realpath(disk) != os.path.realpath(root.disk) + disk[len(root.disk) :]:
            return
        if os.path.isdir(disk):
            for found in walk_below(self.parent, self.entry, disk, root):
                # A group entry represents the whole of its folder, which only a walk from the root covers.
                is_group_above = not found.path.startswith(self.entry.path)
                if not is_group_above and not is_temporary(found):
                    yield found
        elif os.path.isfile(disk) and disk == root.disk:
            yield replace(self.entry, disk=disk)
        elif os.path.isfile(disk):
            found = self.parent.file(clean_name(os.path.basename(disk)), disk)
            if not found.is_group:
                yield found


def is_temporary(entry: Entry) -> bool:
    return bool(entry.disk and _ABOUT_TO_BE_RENAMED.search(entry.path) and not os.path.isdir(entry.disk))
