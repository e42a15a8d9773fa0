"""What the user opened, file by file."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from operator import attrgetter
from pathlib import Path
from typing import IO

from evtui import limits
from evtui.errors import Cancelled, EvtuiError, LimitError
from evtui.sources.archives import Allowance, clean_name, is_archive, members, reason_to_skip
from evtui.sources.decoding import FIRST_READ
from evtui.sources.entry import Entry

STDIN = "-"
_FOLDERS_ABOVE = 4
_FILE_COST = 10_000
"""Opening a file takes about as long as loading this many bytes."""
_MOST_MEASURED = 5000
"""Among more files than this, progress goes by their number."""
# A file may be swapped for a pipe after it was listed.
_READ_ONLY = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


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
        self._open: list[IO[bytes]] = []
        self._current: IO[bytes] | None = None
        self._listed: list[tuple[Entry, str]] = []
        self._sizes: list[int] | None = None
        self._position = 0
        self._closed = False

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
        """Another thread that is reading stops with an error."""
        self._closed = True
        for stream in (*self._piped.values(), *self._open):
            stream.close()

    def __iter__(self) -> Iterator[Entry]:
        self.drain_pipes()
        self._listed, self._sizes = list(islice(self._listing(), limits.FILES + 1)), None
        extra = 0
        for position, (listed, path) in enumerate(self._listed):
            self._position = position
            for number, entry in enumerate(self._read(listed, path)):
                extra += number > 0
                if len(self._listed) + extra > limits.FILES:
                    raise LimitError(f"{self.name}: more than the limit of {limits.FILES:,} files")
                self._current = entry.stream
                yield entry
                entry.stream = None

    def fraction(self) -> float | None:
        """About how much of the bytes the running iteration has read."""
        if not self._listed:
            return None
        if self._sizes is None:
            few = len(self._listed) <= _MOST_MEASURED
            self._sizes = [0, *accumulate(_FILE_COST + (few and _size(entry)) for entry, _ in self._listed)]
        before, after = self._sizes[self._position : self._position + 2]
        within = next(filter(None, map(_share_read, (self._current, *self._open))), 1.0)
        return (before + (after - before) * within) / self._sizes[-1]

    def top(self, path: str) -> Entry:
        """What the entries of one opened path are named after."""
        name = self._name(path)
        place = clean_name("/".join(Path(path).parts[1:][-_FOLDERS_ABOVE:])) or name
        return Entry(name if len(self.paths) > 1 else "", place)

    def _listing(self) -> Iterator[tuple[Entry, str]]:
        for path in self.paths:
            top = self.top(path)
            if os.path.isdir(path) and path not in self._piped:
                for entry in walk_folder(top, path, os.path.realpath(path)):
                    if self._closed:
                        raise Cancelled("the evidence is closed")
                    yield entry, path
            elif path in self._piped or os.path.isfile(path):
                top.disk = None if path in self._piped else path
                yield top, path
            else:
                yield (
                    Entry(self._name(path), top.place, problem="not a regular file, so it was not read"),
                    path,
                )

    def _name(self, path: str) -> str:
        return self.names[self.paths.index(path)]

    def _read(self, entry: Entry, path: str) -> Iterator[Entry]:
        if path in self._piped:
            self._piped[path].seek(0)
            return _contents(entry, self._name(path), self._piped[path], is_given=True)
        return (
            read_file(entry, is_given=entry.disk == path, opened=self._open) if entry.disk else iter([entry])
        )


def _size(entry: Entry) -> int:
    try:
        return os.stat(entry.disk).st_size if entry.disk else 0
    except OSError:
        return 0


def _share_read(stream: IO[bytes] | None) -> float | None:
    try:
        return min(stream.tell() / (os.fstat(stream.fileno()).st_size or 1), 1) if stream else None
    except (OSError, ValueError):
        return None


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


def walk_folder(top: Entry, disk: str, opened: str) -> Iterator[Entry]:
    """A regular file has `disk` set, and no stream yet."""
    pending = [(top, disk)]
    while pending:
        folder, disk = pending.pop()
        try:
            with os.scandir(disk) as listing:
                found = sorted(listing, key=attrgetter("name"))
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
                entry.disk = item.path
                yield entry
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


def read_file(entry: Entry, *, is_given: bool, opened: list[IO[bytes]]) -> Iterator[Entry]:
    """The file at `entry.disk`, or its members. It is in `opened` for as long as it is read."""
    assert entry.disk is not None
    name = clean_name(entry.disk.rpartition(os.sep)[2])
    try:
        stream = _open(entry.disk)
    except OSError as error:
        yield Entry(entry.path or name, entry.place, problem=f"cannot be read: {error.strerror}")
        return
    opened.append(stream)
    try:
        yield from _contents(entry, name, stream, is_given=is_given)
    finally:
        opened.remove(stream)
        stream.close()


def _open(disk: str) -> IO[bytes]:
    """A small file is read at once, which takes a third of the system calls."""
    descriptor = os.open(disk, _READ_ONLY)
    try:
        head = os.read(descriptor, FIRST_READ)
        if len(head) < FIRST_READ and not os.read(descriptor, 1):
            return io.BytesIO(head)
        os.lseek(descriptor, 0, os.SEEK_SET)
        return open(os.dup(descriptor), "rb")
    finally:
        os.close(descriptor)


def _contents(entry: Entry, name: str, stream: IO[bytes], *, is_given: bool) -> Iterator[Entry]:
    head = b""
    if is_given or "." not in name:
        head = stream.read(512)
        stream.seek(0)
    if is_archive(name, head, opened=is_given):
        allowance = Allowance(stream.seek(0, os.SEEK_END))
        stream.seek(0)
        return members(entry, stream, allowance)
    entry.path, entry.stream = entry.path or name, stream
    return iter([entry])
