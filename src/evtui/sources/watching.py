"""Which files of a source may have changed, and listing them without opening any."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

from evtui.sources.archives import clean_name, reason_to_skip
from evtui.sources.entry import Entry
from evtui.sources.walk import Source, walk_folder

_TICK_MS = 200
_SECONDS_BETWEEN_SCANS = 2.0
_IDLE_PER_SCAN = 30
_ABOUT_TO_BE_RENAMED = re.compile(r"\.tmp(?:[-.][^/]*)?$")


def changes(source: Source, stop: threading.Event) -> Iterator[set[str]]:
    """Batches of paths to look at again, until `stop` is set.

    The opened folders are themselves a batch as soon as the watch is in place, which covers what was written
    since loading, and again now and then, for mounts that send no events and queues that overflowed.
    """
    folders = {path for path in source.paths if os.path.isdir(path)}
    # A watch on a file ends when another is renamed over it, so these are looked at on every tick.
    files = set(source.paths) - folders
    next_scan = 0.0
    for touched in _events(folders, stop):
        if (started := time.monotonic()) >= next_scan:
            yield touched | files | folders
            took = time.monotonic() - started
            next_scan = started + max(_SECONDS_BETWEEN_SCANS, took * _IDLE_PER_SCAN)
        elif touched or files:
            yield touched | files


def _events(folders: set[str], stop: threading.Event) -> Iterator[set[str]]:
    import watchfiles

    # Events name the real path.
    given = {os.path.realpath(folder): folder for folder in folders}
    # The system may be out of watches, or a folder gone. Scanning still works.
    with suppress(OSError, RuntimeError):
        batches = watchfiles.watch(
            *given,
            watch_filter=None,
            debounce=_TICK_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        )
        for batch in batches if given else ():
            yield {
                folder + path[len(real) :]
                for _, path in batch
                for real, folder in given.items()
                if path.startswith(real + os.sep)
            }
    while not stop.wait(_TICK_MS / 1000):
        yield folders


def locate(source: Source, disk: str) -> tuple[Entry, str] | None:
    """How a path on disk is named, and the opened path that holds it. None if following ignores it."""
    opened = next(path for path in source.paths if disk == path or disk.startswith(os.path.join(path, "")))
    entry = source.top(opened)
    for name in PurePath(disk[len(opened) :].lstrip(os.sep)).parts:
        if reason_to_skip(name):
            return None
        entry = entry.child(clean_name(name))
    return None if disk != opened and _is_temporary(entry, disk) else (entry, opened)


def listing(entry: Entry, disk: str, opened: str) -> Iterator[Entry]:
    """What is now at or below a path. A regular file has `disk` set, and no stream yet."""
    real = os.path.realpath(opened)
    # A link below what was opened is never followed.
    if os.path.realpath(disk) != real + disk[len(opened) :]:
        return
    if os.path.isfile(disk):
        entry.disk = disk
        yield entry
    elif os.path.isdir(disk):
        for found in walk_folder(entry, disk, real):
            if not (found.disk and _is_temporary(found, found.disk)):
                yield found


def _is_temporary(entry: Entry, disk: str) -> bool:
    return bool(_ABOUT_TO_BE_RENAMED.search(entry.path)) and not os.path.isdir(disk)
