"""Putting a folder through its sieve, on disk or in an archive."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from evtui.sources import unread
from evtui.sources.entry import Entry
from evtui.sources.path_filter import FolderListing, PathFilter

_NEVER_READ = {".git": "version control", "node_modules": "installed packages", ".venv": "installed packages"}
_NEVER_READ |= dict.fromkeys(("__MACOSX", ".DS_Store"), "macOS metadata")
_THE_REST = "(the rest)"


@dataclass(frozen=True, slots=True)
class Folder:
    """A folder that is being walked."""

    entry: Entry
    path_filter: PathFilter
    cover: Entry | None = None
    """The row, of this folder or one above, that stands for what is left in it."""
    is_in_evidence: bool = False
    """Whether this folder or one above holds only evidence, so that it is not the user's own project."""

    def enter(self, entry: Entry, listing: FolderListing) -> "Folder | Entry":
        """A folder in this one, or the row that lists it as left."""
        path_filter = self.path_filter.for_folder(listing)
        if isinstance(path_filter, str):
            return self.left(entry, path_filter)
        is_in_evidence = self.is_in_evidence or path_filter.holds_only_evidence
        if not path_filter.listed_as:
            return Folder(entry, path_filter, is_in_evidence=is_in_evidence)
        cover = Entry(entry.path or listing.name, entry.place, skipped=path_filter.listed_as, is_cover=True)
        return Folder(entry, path_filter, self.cover or cover, is_in_evidence)

    def file(self, name: str, disk: str | None = None) -> Entry:
        """A file in this folder, or the row that lists it as left."""
        reason = reason_never_to_read(name) or self.path_filter.reason_to_leave(name)
        entry = self.entry.child(name)
        if reason == unread.CREDENTIALS and self.is_in_evidence:
            if not self.path_filter.may_scan(name):
                return replace(entry, skipped=reason)
            return replace(entry, disk=disk, holds_credentials=True)
        if reason and reason not in unread.REASONS and self.cover:
            return self.cover
        entry.disk, entry.skipped, entry.path_filter = disk, reason, self.path_filter
        entry.excerpt = None if reason else self.path_filter.excerpt(name)
        return entry

    def left(self, entry: Entry, reason: str) -> Entry:
        if self.cover and reason not in unread.REASONS:
            return self.cover
        return Entry(entry.path, entry.place, archive=entry.archive, skipped=reason)


def reason_never_to_read(name: str) -> str | None:
    return "macOS metadata" if name.startswith("._") else _NEVER_READ.get(name)


def each_row_once(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A walk gives a folder's row for each thing in it that it leaves. A cover comes last."""
    left: set[str] = set()
    covers: dict[str, Entry] = {}
    folders_with_rows: set[str] = set()
    for entry in entries:
        if entry.is_cover:
            covers.setdefault(entry.path, entry)
        elif not entry.skipped:
            folders_with_rows.add(entry.path.rpartition("/")[0])
            yield entry
        elif entry.path not in left:
            left.add(entry.path)
            folders_with_rows.add(entry.path.rpartition("/")[0])
            yield entry
    for path, cover in covers.items():
        has_other_rows = any(f"{folder}/".startswith(f"{path}/") for folder in folders_with_rows)
        yield replace(cover, path=f"{path}/{_THE_REST}" if has_other_rows else path, is_cover=False)
