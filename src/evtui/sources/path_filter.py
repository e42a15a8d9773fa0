"""The interface that decides which files are read and which are only listed, on disk and in archives."""

from collections.abc import Callable, Collection
from typing import NamedTuple


class FolderListing(NamedTuple):
    """The contents of a folder, as a path filter sees them."""

    name: str
    place: str
    names: Collection[str]
    """The names of the folder's files and subfolders."""
    peek: Callable[[str, int], bytes]
    """Returns the first bytes of a file in the folder. Empty if the file cannot be read."""
    size: Callable[[str], int]
    names_in: Callable[[str], Collection[str]]
    """Returns the names in a subfolder. Empty for a file."""


class PathFilter:
    """The filter of one folder. This base class reads everything; the subclasses are in `evtui.discovery`."""

    group_note = ""
    """If set, one entry with this note represents all the skipped files in the folder and below it."""
    holds_only_evidence = True
    """True if everything in the folder is evidence. If False, an export may be written into the folder."""
    searches_for_evidence = False
    """True if every subfolder is searched, so that a report must name any link that was not followed."""

    def for_folder(self, folder: FolderListing) -> "PathFilter | str":
        """Returns the filter for a subfolder, or the reason to skip the subfolder."""
        return self

    def for_archive(self, name: str, paths: Collection[str]) -> "PathFilter":
        """Returns the filter whose `for_folder` is applied to an archive in this folder."""
        return self

    def expects_evidence(self, name: str) -> bool:
        """True if failing to open a folder or an archive of this name is a finding."""
        return self.holds_only_evidence

    def reason_to_skip(self, name: str) -> str | None:
        """Why a file in this folder is not read, or None to read it."""
        return None

    def may_scan_for_secrets(self, name: str) -> bool:
        """True if a credentials file in this folder may be opened, to learn which values are secret."""
        return False

    def excerpt(self, name: str) -> bytes | None:
        """The content to read instead of a file, if only some of the file's lines are relevant."""
        return None
