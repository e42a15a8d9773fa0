"""A harness's folder, such as `~/.claude`. It has credentials, so only what is known to be evidence is read."""

from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from pathlib import Path

from evtui.discovery.credentials import holds_credentials
from evtui.discovery.project import CHECKOUT_MARK
from evtui.discovery.transcripts import HARNESSES
from evtui.sources import unread
from evtui.sources.path_filter import FolderListing, PathFilter

SETTINGS = "the harness's settings, credentials and caches"
NOT_OURS = "not this project's"


def harness_home(folder: FolderListing) -> PathFilter | None:
    """If it is one, even under another name."""
    for layout in (harness.home for harness in HARNESSES if harness.home):
        signs = [
            folder.name == layout.folder,
            layout.transcripts[0].partition("/")[0] in folder.names,
            any(mark in folder.names for mark in layout.marks),
        ]
        is_checkout = CHECKOUT_MARK in folder.names and folder.name != layout.folder
        if sum(signs) > 1 and not is_checkout:
            globs = [*layout.transcripts, *layout.beside, *layout.shared]
            return _Matching([glob.format(session="*").split("/") for glob in globs])
    return None


class _Matching(PathFilter):
    listed_as = SETTINGS
    holds_only_evidence = False

    def __init__(self, globs: list[list[str]]) -> None:
        self._globs = globs

    def _below(self, name: str) -> list[list[str]]:
        return [rest for first, *rest in self._globs if fnmatchcase(name, first)]

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        below = [rest for rest in self._below(folder.name) if rest]
        return _Matching(below) if below else SETTINGS

    def reason_to_leave(self, name: str) -> str | None:
        if [] in self._below(name):
            return None
        return unread.CREDENTIALS if holds_credentials(name) else SETTINGS


class Chosen(PathFilter):
    """Reads some files at home, and names none of the others."""

    listed_as = NOT_OURS
    holds_only_evidence = False

    def __init__(self, chosen: Callable[[], Collection[Path]], disk: Path, *, is_above: bool = False) -> None:
        """`chosen` gives the files and the folders above them."""
        self._chosen, self._disk, self._is_above = chosen, disk, is_above
        if is_above:
            self.listed_as = ""

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        disk = self._disk / folder.name
        return Chosen(self._chosen, disk) if self._is_above or disk in self._chosen() else NOT_OURS

    def reason_to_leave(self, name: str) -> str | None:
        return None if self._disk / name in self._chosen() else NOT_OURS
