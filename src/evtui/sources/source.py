"""Iteration over the files in the paths that the user opened."""

import copy
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Protocol

from evtui import limits
from evtui.errors import Cancelled, EvtuiError, LimitError
from evtui.sources import compression, folders, rotation, scratch, unread
from evtui.sources.entry import Entry, clean_name
from evtui.sources.files import contents, read_file
from evtui.sources.folders import Root
from evtui.sources.path_filter import PathFilter

STDIN = "-"
_FOLDERS_ABOVE = 4
_FILE_COST = 10_000
"""Opening a file takes about as long as loading this many bytes."""
_MOST_MEASURED = 5000
"""With more files than this, progress is measured by the count of files instead of their size."""


class Additions(Protocol):
    """Folders outside the opened paths, of which only the files that belong to the opened evidence are read."""

    @property
    def roots(self) -> Sequence[Root]: ...

    @property
    def where(self) -> str:
        """One sentence for the user on which folders were searched and how much was taken."""

    @property
    def unread(self) -> Sequence[str]:
        """Phrases for the user that describe evidence which may belong but was not read."""

    def update_membership(self, opened: Iterable[tuple[Entry, Root]] | None) -> None:
        """Works out which files belong, given the opened files. With None, the last opened files are used."""


class Source:
    """The paths of one command. Each iteration reads their files again, in a fixed order."""

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        *,
        path_filter: PathFilter | None = None,
        additions: Additions | None = None,
    ) -> None:
        typed_paths = {os.fspath(path) if path == STDIN else os.path.abspath(path): path for path in paths}
        for path, typed_path in typed_paths.items():
            if path != STDIN and not os.path.exists(path):
                raise EvtuiError(f"{os.fspath(typed_path)}: no such file or folder")
        inner = [
            path for path in typed_paths if any(str(parent) in typed_paths for parent in Path(path).parents)
        ]
        self.paths = [path for path in typed_paths if path not in inner]
        self.names = distinct_names(self.paths)
        self.additions = additions
        self.reads_everything = path_filter is None
        self.not_downloaded: Sequence[str] = ()
        """The names of the artifacts at a URL that are not among the paths."""
        self._given = [self._root(path, path_filter or PathFilter()) for path in self.paths]
        # A path inside another gets its own root, since the path filter might skip it although the user named it.
        self._given += [self._inner_root(path) for path in inner]
        self.roots = [*self._given, *(additions.roots if additions else ())]
        self._piped: dict[str, IO[bytes]] = {}
        self._open: list[IO[bytes]] = []
        self._current: IO[bytes] | None = None
        self._listed: list[tuple[Entry, Root]] = []
        self._sizes: list[int] | None = None
        self._position = self._further_members = 0
        self._closed = False
        self._change: Callable[[Entry], Entry | None] = lambda entry: entry

    def _root(self, path: str, path_filter: PathFilter) -> Root:
        name = self.names[self.paths.index(path)]
        return Root(path, name if len(self.paths) > 1 else "", _place(path) or name, path_filter)

    def _inner_root(self, path: str) -> Root:
        outer = next(root for root in self._given if root.holds(path))
        entry = outer.entry().child(clean_name(os.path.relpath(path, outer.disk)))
        return Root(path, entry.path, entry.place, outer.path_filter)

    @property
    def name(self) -> str:
        return (
            " + ".join(self.names) if len(self.names) < 4 else f"{self.names[0]} + {len(self.names) - 1} more"
        )

    @property
    def tops(self) -> list[str]:
        """The prefix of each PATH's entries. Empty if there is only one PATH."""
        return [root.path for root in self._given if root.disk in self.paths and root.path]

    def is_named(self, path: str, disk: str | None) -> bool:
        """True if the user named this very file as a PATH. The file may have been compressed or piped."""
        if disk is not None:
            return any(root.disk == disk for root in self._given)
        names = (root.path or self.name for root in self._given if not os.path.isdir(root.disk))
        return any(path in (name, compression.without_ending(name)) for name in names)

    def filtered(self, change: Callable[[Entry], Entry | None]) -> "Source":
        """Returns a copy in which `change` replaces or drops each entry. Only the original needs to be closed."""
        changed = copy.copy(self)
        changed._change = change
        return changed

    def only(self, folders: Sequence[str]) -> "Source":
        """Returns a copy that has one folder or archive of each PATH. An empty name is the whole PATH."""
        paths = (f"{top}/{folder}".strip("/") for top, folder in zip(self.tops or [""], folders, strict=True))
        starts = tuple(f"{path}/".lstrip("/") for path in paths)
        return self.filtered(lambda entry: entry if f"{entry.path}/".startswith(starts) else None)

    def root_of(self, disk: str) -> Root | None:
        """The innermost root that contains a path on disk."""
        return max((root for root in self.roots if root.holds(disk)), key=lambda r: len(r.disk), default=None)

    def is_own(self, entry: Entry, root: Root) -> bool:
        """True if an entry that was found below `root` does not belong to another root nested in `root`."""
        if entry.disk:
            return self.root_of(entry.disk) is root
        inner = (other for other in self.roots if len(other.path) > len(root.path))
        return not any(f"{entry.path}/".startswith(f"{other.path}/") for other in inner)

    def update_membership(self, *, is_thorough: bool) -> None:
        """Updates the additions while following. With `is_thorough`, the opened folders are listed again."""
        if self.additions:
            self.additions.update_membership(self._list(self._given) if is_thorough else None)

    def close(self) -> None:
        """Closes all streams, so that any other thread that is reading stops with an error."""
        self._closed = True
        for stream in (*self._piped.values(), *self._open):
            stream.close()

    def __iter__(self) -> Iterator[Entry]:
        for listed, root in self.listing():
            yield from self.read(listed, root)

    def listing(self) -> Iterator[tuple[Entry, Root]]:
        """Yields each file with its root, without opening the file."""
        self._drain_pipes()
        self._listed, self._sizes, self._further_members = self._listing(), None, 0
        for position, listed in enumerate(self._listed):
            self._position = position
            yield listed

    def read(self, listed: Entry, root: Root) -> Iterator[Entry]:
        """Yields a listed file with its stream open, or its members if the file is an archive."""
        for number, entry in enumerate(filter(None, map(self._change, self._read(listed, root)))):
            if number:
                self._further_members += 1
            if len(self._listed) + self._further_members > limits.FILES:
                raise LimitError(f"{self.name}: more than the limit of {limits.FILES:,} files")
            self._current = entry.stream
            yield entry
            entry.stream = None

    def fraction(self) -> float | None:
        """The approximate share of the bytes that the current iteration has read."""
        if not self._listed:
            return None
        if self._sizes is None:
            is_measured = len(self._listed) <= _MOST_MEASURED
            costs = (_FILE_COST + (_size(entry) if is_measured else 0) for entry, _ in self._listed)
            self._sizes = [0, *accumulate(costs)]
        before, after = self._sizes[self._position : self._position + 2]
        within = next(filter(None, map(_share_read, (self._current, *self._open))), 1.0)
        return (before + (after - before) * within) / self._sizes[-1]

    def _drain_pipes(self) -> None:
        """Copies standard input and `<(command)` to temporary files, since a pipe can be read only once."""
        for path in self.paths:
            if is_pipe(path) and path not in self._piped:
                with open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN) as pipe:
                    self._piped[path] = scratch.copy_of(pipe)

    def _listing(self) -> list[tuple[Entry, Root]]:
        listed = list(islice(self._list(self._given), limits.FILES + 1))
        if self.additions:
            self.additions.update_membership(listed)
            existing = [root for root in self.additions.roots if os.path.isdir(root.disk)]
            listed += islice(self._list(existing), limits.FILES + 1)
        if len(self.roots) != len(self.paths):
            listed = [(entry, root) for entry, root in listed if self.is_own(entry, root)]
        return rotation.oldest_first(listed, lambda each: each[0].path)

    def _list(self, roots: Iterable[Root]) -> Iterator[tuple[Entry, Root]]:
        for root in roots:
            entry = root.entry()
            if root.disk in self._piped:
                yield entry, root
            elif os.path.isdir(root.disk):
                for entry in self._walk(root):
                    yield entry, root
            elif os.path.isfile(root.disk):
                entry.disk = root.disk
                yield entry, root
            else:
                entry.path, entry.problem = entry.path or self.name, "not a regular file, so it was not read"
                yield entry, root

    def _walk(self, root: Root) -> Iterator[Entry]:
        """Walks a root. An empty PATH or empty top-level folder gets an entry too, since it may be a CI lane."""
        top, with_entries = root.entry(), set()
        for entry in folders.walk(root):
            if self._closed:
                raise Cancelled("the evidence is closed")
            with_entries.add(entry.path.removeprefix(top.path).lstrip("/").partition("/")[0])
            yield entry
        if root.disk not in self.paths:
            return
        if not with_entries:
            yield replace(top, path=top.path or self.name, skipped=unread.EMPTY)
        else:
            for name in sorted(set(map(clean_name, folders.names_in(root.disk))) - with_entries):
                yield replace(top.child(name), skipped=unread.EMPTY)

    def _read(self, entry: Entry, root: Root) -> Iterator[Entry]:
        if root.disk in self._piped:
            self._piped[root.disk].seek(0)
            return contents(entry, root.path or self.name, self._piped[root.disk], is_given=True)
        return read_file(entry, is_given=entry.disk == root.disk, opened=self._open)


def _place(path: str) -> str:
    return clean_name("/".join(Path(path).parts[1:][-_FOLDERS_ABOVE:]))


def _size(entry: Entry) -> int:
    try:
        return os.stat(entry.disk).st_size if entry.disk and not entry.skipped else 0
    except OSError:
        return 0


def _share_read(stream: IO[bytes] | None) -> float | None:
    try:
        return min(stream.tell() / (os.fstat(stream.fileno()).st_size or 1), 1) if stream else None
    except (OSError, ValueError):
        return None


def is_pipe(path: str) -> bool:
    return path == STDIN or path.startswith(("/dev/fd/", "/proc/self/fd/", "/dev/stdin"))


def distinct_names(paths: list[str]) -> list[str]:
    """The shortest path suffixes that are all different."""
    parts = [("stdin",) if path == STDIN else Path(path).parts for path in paths]
    for length in range(1, max(map(len, parts), default=0) + 1):
        names = [clean_name("/".join(part[-length:]).lstrip("/") or "root") for part in parts]
        if len(set(names)) == len(names):
            return names
    return [clean_name(path) for path in paths]
