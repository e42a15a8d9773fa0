"""Application of a path filter to a folder, on disk or in an archive."""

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
    group_entry: Entry | None = None
    """The entry, of this folder or an ancestor, that represents all the skipped files here."""
    is_in_evidence: bool = False
    """True if this folder or an ancestor holds only evidence, and so is not the user's own project."""

    def enter(self, entry: Entry, listing: FolderListing) -> "Folder | Entry":
        """Returns a subfolder, or the entry that lists the subfolder as skipped."""
        path_filter = self.path_filter.for_folder(listing)
        if isinstance(path_filter, str):
            return self.skipped_entry(entry, path_filter)
        is_in_evidence = self.is_in_evidence or path_filter.holds_only_evidence
        if not path_filter.group_note:
            return Folder(entry, path_filter, is_in_evidence=is_in_evidence)
        group_entry = Entry(
            entry.path or listing.name, entry.place, skipped=path_filter.group_note, is_group=True
        )
        return Folder(entry, path_filter, self.group_entry or group_entry, is_in_evidence)

    def file(self, name: str, disk: str | None = None) -> Entry:
        """Returns the entry of a file in this folder, or the entry that lists the file as skipped."""
        reason = reason_never_to_read(name) or self.path_filter.reason_to_skip(name)
        entry = self.entry.child(name)
        if reason == unread.CREDENTIALS and self.is_in_evidence:
            if not self.path_filter.may_scan_for_secrets(name):
                return replace(entry, skipped=reason)
            return replace(entry, disk=disk, holds_credentials=True)
        if reason and reason not in unread.REASONS and self.group_entry:
            return self.group_entry
        entry.disk, entry.skipped, entry.path_filter = disk, reason, self.path_filter
        entry.excerpt = None if reason else self.path_filter.excerpt(name)
        return entry

    def skipped_entry(self, entry: Entry, reason: str) -> Entry:
        if self.group_entry and reason not in unread.REASONS:
            return self.group_entry
        return Entry(entry.path, entry.place, archive=entry.archive, skipped=reason)


def reason_never_to_read(name: str) -> str | None:
    return "macOS metadata" if name.startswith("._") else _NEVER_READ.get(name)


def each_entry_once(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Drops the repeats of a skipped folder's entry, which a walk yields for each file. Group entries come last."""
    skipped_paths: set[str] = set()
    group_entries: dict[str, Entry] = {}
    folders_with_entries: set[str] = set()
    for entry in entries:
        if entry.is_group:
            group_entries.setdefault(entry.path, entry)
        elif not entry.skipped:
            folders_with_entries.add(entry.path.rpartition("/")[0])
            yield entry
        elif entry.path not in skipped_paths:
            skipped_paths.add(entry.path)
            folders_with_entries.add(entry.path.rpartition("/")[0])
            yield entry
    for path, group_entry in group_entries.items():
        has_other_entries = any(f"{folder}/".startswith(f"{path}/") for folder in folders_with_entries)
        yield replace(group_entry, path=f"{path}/{_THE_REST}" if has_other_entries else path, is_group=False)
