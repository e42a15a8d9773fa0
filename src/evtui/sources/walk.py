"""What the user opened, file by file."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from evtui import limits
from evtui.errors import EvtuiError, LimitError
from evtui.sources.archives import Allowance, clean_name, is_archive, members, reason_to_skip
from evtui.sources.entry import Entry

STDIN = "-"
_FOLDERS_ABOVE = 4


class Source:
    """The paths of one command. Each iteration reads them afresh, in a fixed order."""

    def __init__(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        named = {os.fspath(path) if path == STDIN else os.path.abspath(path): path for path in paths}
        for path, given in named.items():
            if path != STDIN and not os.path.exists(path):
                raise EvtuiError(f"{os.fspath(given)}: no such file or folder")
        # A path inside another would load its files twice.
        self.paths = [
            path for path in named if not any(map(set(named).__contains__, map(str, Path(path).parents)))
        ]
        self.names = _distinct_names(self.paths)
        self._piped: dict[str, IO[bytes]] = {}

    @property
    def name(self) -> str:
        return (
            " + ".join(self.names) if len(self.names) < 4 else f"{self.names[0]} + {len(self.names) - 1} more"
        )

    def drain_pipes(self) -> None:
        """Copy standard input and `<(command)` aside, so that they can be read twice and sought in."""
        for path in self.paths:
            if is_pipe(path) and path not in self._piped:
                self._piped[path] = copy = tempfile.TemporaryFile()  # noqa: SIM115 - lives until close()
                with open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN) as pipe:
                    shutil.copyfileobj(pipe, copy)

    def close(self) -> None:
        for copy in self._piped.values():
            copy.close()

    def __iter__(self) -> Iterator[Entry]:
        self.drain_pipes()
        for number, entry in enumerate(self._entries(), 1):
            if number > limits.FILES:
                raise LimitError(f"{self.name}: more than the limit of {limits.FILES:,} files")
            yield entry

    def top(self, path: str) -> Entry:
        """What the entries of one opened path are named after."""
        name = self.names[self.paths.index(path)]
        place = clean_name("/".join(Path(path).parts[1:][-_FOLDERS_ABOVE:])) or name
        return Entry(name if len(self.paths) > 1 else "", place)

    def _entries(self) -> Iterator[Entry]:
        for path, name in zip(self.paths, self.names, strict=True):
            top = self.top(path)
            if path in self._piped:
                self._piped[path].seek(0)
                yield from _contents(top, name, self._piped[path])
            elif os.path.isdir(path):
                yield from walk_folder(top, path, os.path.realpath(path), read_file)
            elif os.path.isfile(path):
                yield from read_file(top, name, path)
            else:
                yield Entry(name, top.place, problem="not a regular file, so it was not read")


def is_pipe(path: str) -> bool:
    return path == STDIN or path.startswith(("/dev/fd/", "/proc/self/fd/", "/dev/stdin"))


def _distinct_names(paths: list[str]) -> list[str]:
    """The shortest endings that tell the paths apart."""
    parts = [("stdin",) if path == STDIN else Path(path).parts for path in paths]
    for length in range(1, max(map(len, parts), default=0) + 1):
        names = [clean_name("/".join(part[-length:]).lstrip("/") or "root") for part in parts]
        if len(set(names)) == len(names):
            return names
    return [clean_name(path) for path in paths]


def walk_folder(
    top: Entry, disk: str, opened: str, visit: Callable[[Entry, str, str], Iterator[Entry]]
) -> Iterator[Entry]:
    pending = [(top, disk)]
    while pending:
        folder, disk = pending.pop()
        try:
            with os.scandir(disk) as listing:
                found = sorted(listing, key=lambda item: item.name)
        except OSError as error:
            yield Entry(folder.path or ".", folder.place, problem=f"cannot be listed: {error.strerror}")
            continue
        below = []
        for item in found:
            entry = folder.child(clean_name(item.name))
            entry.skipped = reason_to_skip(item.name)
            if entry.skipped:
                yield entry
            elif item.is_file(follow_symlinks=False):
                yield from visit(entry, item.name, item.path)
            elif item.is_dir(follow_symlinks=False):
                below.append((entry, item.path))
            else:
                yield _special(entry, item, opened)
        pending += reversed(below)


def _special(entry: Entry, item: os.DirEntry[str], opened: str) -> Entry:
    if not item.is_symlink():
        entry.problem = "a named pipe, socket or device, so it was not read"
        return entry
    try:
        target = Path(os.path.realpath(item.path, strict=True))
    except OSError as error:
        entry.problem = f"a symbolic link that cannot be followed: {error.strerror}"
        return entry
    if not target.is_relative_to(opened):
        entry.problem = "a symbolic link that leads outside what was opened, so it was not followed"
    elif Path(os.path.realpath(os.path.dirname(item.path))).is_relative_to(target):
        entry.problem = "a symbolic link that loops back to a folder above it, so it was not followed"
    else:
        entry.skipped = "a link to something that is loaded under its own name"
    return entry


def _without_blocking(path: str, flags: int) -> int:
    """A file may be swapped for a pipe after it was listed."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def read_file(entry: Entry, name: str, disk: str) -> Iterator[Entry]:
    try:
        stream = open(disk, "rb", buffering=8192, opener=_without_blocking)  # noqa: SIM115 - closed below
    except OSError as error:
        yield Entry(entry.path or name, entry.place, problem=f"cannot be read: {error.strerror}")
        return
    entry.disk = disk
    with stream:
        yield from _contents(entry, name, stream)


def _contents(entry: Entry, name: str, stream: IO[bytes]) -> Iterator[Entry]:
    opened = not entry.path or entry.path == name == "stdin"
    head = b""
    if opened or "." not in name:
        head = stream.read(512)
        stream.seek(0)
    if is_archive(name, head, opened=opened):
        status = os.fstat(stream.fileno())
        yield from members(entry, stream, Allowance(status[stat.ST_SIZE]))
    else:
        entry.path, entry.stream = entry.path or name, stream
        yield entry
