"""Decides which files the loader reads. The first load is a round of following in which every file is new."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from evtui import limits
from evtui.errors import EvtuiError, LimitError
from evtui.formats.agents.agent_mux import GATEWAY_LOG
from evtui.formats.gateway_index import SIDECAR
from evtui.sources import Entry, Source, rotation, unread, watching
from evtui.sources.folders import Root
from evtui.sources.source import is_pipe
from evtui.store.load.loader import File, Loader


@dataclass(eq=False, slots=True)
class _Watched:
    name: str
    entry: Entry
    root: Root
    files: list[File] = field(default_factory=list)
    """One file, or an archive's members."""
    status: tuple[int, ...] | None = None
    """The inode, size, modification time and mode at the last read. None once the path is gone."""

    @property
    def is_gateway_log(self) -> bool:
        return any(file.may_grow and file.format is GATEWAY_LOG for file in self.files)


class Follower:
    def __init__(self, source: Source, loader: Loader, *, is_following: bool) -> None:
        """Without `is_following` there is only one round, and no paths are remembered."""
        if is_following and any(map(is_pipe, source.paths)):
            raise EvtuiError("a pipe cannot be followed; write it to a file and follow that")
        self._source, self._loader, self._is_following = source, loader, is_following
        self._paths: dict[str, _Watched] = {}

    def load_all(self) -> None:
        for entry, root in self._source.listing():
            if not self._is_following:
                self._ingest(_Watched(entry.path, entry, root))
            elif entry.skipped == unread.EMPTY:
                continue  # The files of an empty folder may still be created.
            elif not watching.is_temporary(entry) and (path := self._if_changed(entry, root)):
                self._ingest(path)

    def load_changes(self, disks: list[str]) -> None:
        """Reads what changed at or below these paths on disk."""
        source = self._source
        touched = set(disks) - {root.disk for root in source.roots}
        source.update_membership(
            is_thorough=any(os.path.isdir(root.disk) for root in source.roots if root.disk in disks)
        )
        seen: dict[str, _Watched | None] = {}
        searched = []
        for located in filter(None, map(watching.Finder(source).locate, disks)):
            for entry in located.listing():
                if entry.path not in seen and source.is_own(entry, located.root):
                    seen[entry.path] = self._if_changed(
                        entry, located.root, was_touched=entry.disk in touched
                    )
            if located.entry.path not in seen and not os.path.islink(located.disk):
                searched.append(located)
        for path in self._with_rotated(self._with_sidecars(filter(None, seen.values()))):
            self._ingest(path)
        self._drop_missing(searched, seen.keys())

    def bundle_parts(self) -> list[File]:
        return [file for path in self._paths.values() for file in path.files if file.format.layer == "replay"]

    def _if_changed(self, entry: Entry, root: Root, *, was_touched: bool = False) -> _Watched | None:
        try:
            status = _status(entry)
        except OSError:
            return None
        path = self._paths.setdefault(entry.path, _Watched(entry.path, entry, root))
        if len(self._paths) > limits.FILES:
            raise LimitError(f"{self._source.name}: more than the limit of {limits.FILES:,} files")
        # Two writes within one clock tick can leave the same status, so a file system event also forces a read.
        is_due = any(file.may_grow and (was_touched or file.has_failed) for file in path.files)
        if status == path.status and not is_due:
            return None
        path.entry, path.status = entry, status
        return path

    def _with_sidecars(self, changed: Iterable[_Watched]) -> list[_Watched]:
        """Adds each database's write-ahead log, and each such log's database, since the two are read together."""
        names = (path.name.removesuffix(SIDECAR) for path in changed)
        paths = (self._paths.get(name + ending) for name in names for ending in ("", SIDECAR))
        return list(dict.fromkeys(path for path in paths if path and path.status is not None))

    def _with_rotated(self, changed: list[_Watched]) -> list[_Watched]:
        """Adds all files of a log that was rotated, oldest first, since lines have moved between them."""
        if not changed:
            return changed
        for parts in rotation.logs_among(list(self._paths.values()), attrgetter("name")):
            if any(part in changed for part in parts[:-1]):
                present = [part for part in parts if os.path.exists(part.entry.disk or "")]
                for file in (file for part in parts for file in part.files):
                    self._loader.forget(file)
                changed = [path for path in changed if path not in parts] + present
        return changed

    def _ingest(self, path: _Watched) -> None:
        earlier, disk = path.files, path.entry.disk
        for part in self._source.read(path.entry, path.root):
            if self._is_following and part.problem and disk and not os.path.exists(disk):
                return
            is_same_file = part.disk and earlier and earlier[0].may_grow
            if not is_same_file:
                if path.files is earlier:
                    self._remove(path)
                    path.files = []
                path.files.append(self._loader.new_file(part, is_followed=self._is_following))
            self._loader.ingest(path.files[-1], part)

    def _remove(self, path: _Watched) -> None:
        for file in path.files:
            self._loader.remove(file)

    def _drop_missing(self, searched: list[watching.Located], seen: Iterable[str]) -> None:
        if not searched:
            return
        folders: dict[Root, tuple[str, ...]] = defaultdict(tuple)
        for located in searched:
            folders[located.root] += (f"{located.entry.path}/" if located.entry.path else "",)
        for name in sorted(self._paths.keys() - seen):
            path = self._paths[name]
            if path.status is None or not f"{name}/".startswith(folders[path.root]):
                continue
            # A deleted gateway log keeps its rows, unless it was renamed and so has been loaded again.
            inode, path.status = path.status[:1], None
            if not path.is_gateway_log or any(
                other.status and other.status[:1] == inode and other.is_gateway_log
                for other in self._paths.values()
            ):
                self._remove(path)


def _status(entry: Entry) -> tuple[int, ...]:
    if entry.disk is None or entry.skipped:
        return ()
    if entry.excerpt is not None:
        return (hash(entry.excerpt),)
    found = os.stat(entry.disk)
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_mode
