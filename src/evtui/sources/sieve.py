"""What in a folder is read, and what is only listed. Folders on disk and in archives go through the same."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from evtui.sources.entry import Entry

_NEVER_READ = {".git": "version control", "node_modules": "installed packages", ".venv": "installed packages"}
_NEVER_READ |= dict.fromkeys(("__MACOSX", ".DS_Store"), "macOS metadata")
_THE_REST = "(the rest)"


class Listing(NamedTuple):
    """A folder, for a sieve to look at."""

    name: str
    place: str
    names: Collection[str]
    """Of its files and folders."""
    peek: Callable[[str, int], bytes]
    """Gives the first bytes of one of its files; none if it cannot be read."""


class Sieve:
    """Stands for one folder. This one lets everything through; `evtui.discovery` has those that choose."""

    listed_as = ""
    """If set, one row with this note stands for all that is left in the folder and below it."""
    holds_only_evidence = True
    """If not, a folder that cannot be read is no damage, and an export may be written here."""

    def for_folder(self, folder: Listing) -> "Sieve | str":
        """The sieve for a folder in this one, or why it is left."""
        return self

    def for_archive(self, name: str, paths: Collection[str]) -> "Sieve":
        """The sieve to ask about an archive in this folder, as if it were a folder."""
        return self

    def reason_to_leave(self, name: str) -> str | None:
        """For a file in this folder."""
        return None

    def excerpt(self, name: str) -> bytes | None:
        """What to read in place of a file, if only some of its lines count."""
        return None


@dataclass(frozen=True, slots=True)
class Folder:
    """A folder that is being walked."""

    entry: Entry
    sieve: Sieve
    cover: Entry | None = None
    """The row, of this folder or one above, that stands for what is left in it."""

    def enter(self, entry: Entry, listing: Listing) -> "Folder | Entry":
        """A folder in this one, or the row that lists it as left."""
        sieve = self.sieve.for_folder(listing)
        if isinstance(sieve, str):
            return self.left(entry, sieve)
        if not sieve.listed_as:
            return Folder(entry, sieve)
        cover = Entry(entry.path or listing.name, entry.place, skipped=sieve.listed_as, is_cover=True)
        return Folder(entry, sieve, self.cover or cover)

    def file(self, name: str, disk: str | None = None) -> Entry:
        """A file in this folder, or the row that lists it as left."""
        reason = reason_never_to_read(name) or self.sieve.reason_to_leave(name)
        if reason and self.cover:
            return self.cover
        entry = self.entry.child(name)
        entry.disk, entry.skipped, entry.sieve = disk, reason, self.sieve
        entry.excerpt = None if reason else self.sieve.excerpt(name)
        return entry

    def left(self, entry: Entry, reason: str) -> Entry:
        return self.cover or Entry(entry.path, entry.place, archive=entry.archive, skipped=reason)


def reason_never_to_read(name: str) -> str | None:
    return "macOS metadata" if name.startswith("._") else _NEVER_READ.get(name)


def each_row_once(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A walk gives a folder's row for each thing in it that it leaves. A cover comes last."""
    left: set[str] = set()
    covers: dict[str, Entry] = {}
    folders_read: set[str] = set()
    for entry in entries:
        if entry.is_cover:
            covers.setdefault(entry.path, entry)
        elif not entry.skipped:
            folders_read.add(entry.path.rpartition("/")[0])
            yield entry
        elif entry.path not in left:
            left.add(entry.path)
            yield entry
    for path, cover in covers.items():
        is_partly_read = any(f"{folder}/".startswith(f"{path}/") for folder in folders_read)
        yield replace(cover, path=f"{path}/{_THE_REST}" if is_partly_read else path, is_cover=False)
