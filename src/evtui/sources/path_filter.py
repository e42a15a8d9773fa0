"""What in a folder is read, and what is only listed. Folders on disk and in archives go through the same."""

from collections.abc import Callable, Collection
from typing import NamedTuple


class FolderListing(NamedTuple):
    """A folder, for a sieve to look at."""

    name: str
    place: str
    names: Collection[str]
    """Of its files and folders."""
    peek: Callable[[str, int], bytes]
    """Gives the first bytes of one of its files; none if it cannot be read."""
    size: Callable[[str], int]
    names_in: Callable[[str], Collection[str]]
    """Gives the names in one of its folders; none for a file."""


class PathFilter:
    """Stands for one folder. This one lets everything through; `evtui.discovery` has those that choose."""

    listed_as = ""
    """If set, one row with this note stands for all that is left in the folder and below it."""
    holds_only_evidence = True
    """Whether all in the folder is evidence. If not, an export may be written into it."""
    looks_for_evidence = False
    """Whether it searches every folder, so that a report must name a link that it did not follow."""

    def for_folder(self, folder: FolderListing) -> "PathFilter | str":
        """The sieve for a folder in this one, or why it is left."""
        return self

    def for_archive(self, name: str, paths: Collection[str]) -> "PathFilter":
        """The sieve to ask about an archive in this folder, as if it were a folder."""
        return self

    def expects_evidence(self, name: str) -> bool:
        """Whether it is a finding when a folder or an archive of this name cannot be opened."""
        return self.holds_only_evidence

    def reason_to_leave(self, name: str) -> str | None:
        """For a file in this folder."""
        return None

    def may_scan(self, name: str) -> bool:
        """Whether a credentials file in this folder may be opened, to learn which values are secret."""
        return False

    def excerpt(self, name: str) -> bytes | None:
        """What to read in place of a file, if only some of its lines count."""
        return None
