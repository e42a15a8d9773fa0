"""Listing of folders on disk, without following links that lead out of them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path, PurePath

from evtui.sources import unread
from evtui.sources.entry import Entry, clean_name
from evtui.sources.path_filter import FolderListing, PathFilter
from evtui.sources.walking import Folder, each_entry_once, reason_never_to_read

# A file may be swapped for a pipe after it was listed.
READ_ONLY = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


@dataclass(frozen=True, eq=False, slots=True)
class Root:
    """A top-level folder or file from which evidence is read."""

    disk: str
    path: str
    """The prefix of the paths of the root's entries."""
    place: str
    path_filter: PathFilter
    """The filter that is applied to the root itself, as a parent folder's filter would be."""

    def entry(self) -> Entry:
        return Entry(self.path, self.place, path_filter=self.path_filter)

    def holds(self, disk: str) -> bool:
        return disk == self.disk or disk.startswith(os.path.join(self.disk, ""))

    def above(self) -> Folder:
        """A stand-in for the root's parent folder, from which a walk enters the root."""
        return Folder(self.entry(), self.path_filter)

    def folder_at(self, disk: str) -> Folder | None:
        """The folder at `disk`, which is the root or is inside it. None if the folder is skipped or gone."""
        entered, _ = _enter(self.above(), self.entry(), self.disk)
        here = self.disk
        for name in PurePath(disk).relative_to(self.disk).parts:
            if not isinstance(entered, Folder):
                break
            here = os.path.join(here, name)
            entered, _ = _enter(entered, entered.entry.child(clean_name(name)), here)
        return entered if isinstance(entered, Folder) else None


def walk(root: Root) -> Iterator[Entry]:
    """Yields an entry for each file below the root. A regular file has `disk` set, and no stream yet."""
    return walk_below(root.above(), root.entry(), root.disk, root)


def walk_below(parent: Folder, top: Entry, disk: str, root: Root) -> Iterator[Entry]:
    return each_entry_once(_walk(parent, top, disk, opened=os.path.realpath(root.disk)))


def _walk(parent: Folder, top: Entry, disk: str, *, opened: str) -> Iterator[Entry]:
    pending = [(parent, top, disk)]
    while pending:
        folder, found = _enter(*pending.pop())
        if isinstance(folder, Entry):
            yield folder
            continue
        below = []
        for item in found:
            name = clean_name(item.name)
            if item.is_file(follow_symlinks=False):
                yield folder.file(name, item.path)
            elif item.is_dir(follow_symlinks=False):
                below.append((folder, folder.entry.child(name), item.path))
            elif (entry := folder.file(name)).skipped:
                yield (
                    folder.skipped_entry(folder.entry.child(name), unread.LINK)
                    if _may_lead_to_evidence(folder, item, opened)
                    else entry
                )
            else:
                yield _link_or_device(entry, item, opened)
        pending += reversed(below)


def _may_lead_to_evidence(folder: Folder, link: os.DirEntry[str], opened: str) -> bool:
    """True if a link in a searched folder leads out of what was opened, to a folder or to a test's output."""
    if (
        not folder.path_filter.searches_for_evidence
        or reason_never_to_read(link.name)
        or not os.path.exists(link.path)
    ):
        return False
    is_outside = not Path(os.path.realpath(link.path)).is_relative_to(opened)
    return is_outside and (os.path.isdir(link.path) or folder.path_filter.expects_evidence(link.name))


def _enter(parent: Folder, entry: Entry, disk: str) -> tuple[Folder | Entry, list[os.DirEntry[str]]]:
    """Returns the folder and its contents, or an entry that says why the folder is not read."""
    name = clean_name(os.path.basename(disk))
    is_root = entry.place == parent.entry.place
    if not is_root and (reason := reason_never_to_read(name)):
        return parent.skipped_entry(entry, reason), []
    try:
        with os.scandir(disk) as listing:
            found = sorted(listing, key=attrgetter("name"))
    except OSError as error:
        if not parent.path_filter.expects_evidence(name):
            return parent.skipped_entry(entry, unread.UNREADABLE), []
        return Entry(entry.path or ".", entry.place, problem=f"cannot be listed: {error.strerror}"), []
    items = {clean_name(item.name): item for item in found}

    def peek(name: str, size: int) -> bytes:
        item = items.get(name)
        return read_start(item.path, size) if item and item.is_file(follow_symlinks=False) else b""

    def size(name: str) -> int:
        with suppress(OSError):
            return items[name].stat(follow_symlinks=False).st_size
        return 0

    def below(name: str) -> list[str]:
        return names_in(items[name].path) if items[name].is_dir(follow_symlinks=False) else []

    return parent.enter(
        entry, FolderListing(name, entry.place, items.keys(), peek=peek, size=size, names_in=below)
    ), found


def read_start(disk: str, size: int) -> bytes:
    """The first `size` bytes of a file. Empty if the file cannot be read."""
    try:
        with open(os.open(disk, READ_ONLY), "rb") as file:
            return file.read(min(size, os.fstat(file.fileno()).st_size))
    except OSError:
        return b""


def _link_or_device(entry: Entry, item: os.DirEntry[str], opened: str) -> Entry:
    entry.excerpt = None
    if entry.holds_credentials:
        entry.skipped = unread.CREDENTIALS
        return entry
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


def names_in(folder: str | os.PathLike[str]) -> list[str]:
    """The sorted names in a folder. Empty if the folder cannot be listed."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
