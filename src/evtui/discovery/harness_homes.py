"""Path filters for a harness's folder, such as `~/.claude`. It has credentials, so only known evidence is read."""

from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from pathlib import Path

from evtui.discovery.credentials import holds_credentials
from evtui.discovery.project import CHECKOUT_MARK
from evtui.discovery.transcripts import HARNESSES
from evtui.sources import unread
from evtui.sources.path_filter import FolderListing, PathFilter

SETTINGS = "the harness's settings, credentials and caches"
NOT_THIS_PROJECT = "not this project's"


def harness_home(folder: FolderListing) -> PathFilter | None:
    """Returns a filter if the folder is a harness's folder, even a renamed one."""
    # The folders of two harnesses may look alike, so the evidence of each is read.
    globs: list[str] = []
    for layout in (harness.home for harness in HARNESSES if harness.home):
        has_its_name = f"/{folder.place}".endswith(f"/{layout.folder}")
        indicators = [
            has_its_name,
            layout.transcripts[0].partition("/")[0] in folder.names,
            any(name in folder.names for name in layout.known_names),
        ]
        is_checkout = CHECKOUT_MARK in folder.names and not has_its_name
        if sum(indicators) > 1 and not is_checkout:
            globs += [*layout.transcripts, *layout.extra_files, *layout.shared]
    return _GlobFilter([glob.format(session="*").split("/") for glob in globs]) if globs else None


class _GlobFilter(PathFilter):
    group_note = SETTINGS
    holds_only_evidence = False

    def __init__(self, globs: list[list[str]]) -> None:
        self._globs = globs

    def _below(self, name: str) -> list[list[str]]:
        return [rest for first, *rest in self._globs if fnmatchcase(name, first)]

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        below = [rest for rest in self._below(folder.name) if rest]
        return _GlobFilter(below) if below else SETTINGS

    def reason_to_skip(self, name: str) -> str | None:
        if [] in self._below(name):
            return None
        return unread.CREDENTIALS if holds_credentials(name) else SETTINGS


class ChosenFiles(PathFilter):
    """Reads only the chosen files in a harness's folder, and does not list the others by name."""

    group_note = NOT_THIS_PROJECT
    holds_only_evidence = False

    def __init__(self, chosen: Callable[[], Collection[Path]], disk: Path, *, is_above: bool = False) -> None:
        """`chosen` returns the files and their ancestors. `is_above` is True for the harness folder's parent."""
        self._chosen, self._disk, self._is_above = chosen, disk, is_above
        if is_above:
            self.group_note = ""

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        disk = self._disk / folder.name
        return (
            ChosenFiles(self._chosen, disk) if self._is_above or disk in self._chosen() else NOT_THIS_PROJECT
        )

    def reason_to_skip(self, name: str) -> str | None:
        return None if self._disk / name in self._chosen() else NOT_THIS_PROJECT
