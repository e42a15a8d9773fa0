"""The members of an archive as a tree of folders, so that path filters apply as they do on disk."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from evtui import limits
from evtui.errors import LimitError
from evtui.sources.entry import SCRIPT_ENDINGS, Entry, clean_name
from evtui.sources.path_filter import FolderListing, PathFilter
from evtui.sources.walking import Folder, reason_never_to_read

_MOST_SCRIPTS = 200


def member_path(name: str) -> str:
    """Normalises a member's name to a relative path that cannot lead out of the archive."""
    parts = [part for part in clean_name(name).split("/") if part not in ("", ".")]
    if len(parts) > limits.FOLDER_DEPTH:
        raise LimitError(f"its folders are nested deeper than the limit of {limits.FOLDER_DEPTH}")
    return "/".join("__" if part == ".." else part for part in parts) or "unnamed"


class Members:
    def __init__(self, archive: Entry, sizes: Mapping[str, int], peek: Callable[[str, int], bytes]) -> None:
        """`sizes` has the size of every member, by path. `peek` returns the first bytes of a member."""
        self._sizes, self._peek, self._scripts = sizes, peek, 0
        self._names: dict[str, set[str]] = defaultdict(set)
        paths = list(sizes)
        for path in paths:
            while path:
                path, _, name = path.rpartition("/")
                if name in self._names[path]:
                    break
                self._names[path].add(name)
        name = archive.place.rpartition("/")[2]
        top = Entry(archive.path, archive.place, archive=archive.path)
        path_filter = (archive.path_filter or PathFilter()).for_archive(name, paths)
        self._folders = {"": Folder(top, path_filter).enter(top, self._listing("", name, top))}
        if isinstance(skipped := self._folders[""], Entry):
            skipped.archive = None

    def entry(self, path: str) -> Entry:
        """The member's entry, or the entry that lists the member or its folder as skipped."""
        folder_path, _, name = path.rpartition("/")
        folder = self._folder(folder_path)
        if not isinstance(folder, Folder):
            return folder
        entry = folder.file(name)
        if name.endswith(SCRIPT_ENDINGS) and not entry.is_group and self._scripts < _MOST_SCRIPTS:
            self._scripts += 1
            entry.script = self._peek(path, limits.SCRIPT_SIZE)
        return entry

    def _folder(self, path: str) -> Folder | Entry:
        if path in self._folders:
            return self._folders[path]
        folder, here = self._folders[""], ""
        for name in path.split("/"):
            here = f"{here}/{name}" if here else name
            if here not in self._folders:
                self._folders[here] = (
                    self._enter(folder, here, name) if isinstance(folder, Folder) else folder
                )
            folder = self._folders[here]
        return folder

    def _enter(self, parent: Folder, path: str, name: str) -> Folder | Entry:
        entry = parent.entry.child(name)
        if reason := reason_never_to_read(name):
            return parent.skipped_entry(entry, reason)
        return parent.enter(entry, self._listing(path, name, entry))

    def _listing(self, path: str, name: str, entry: Entry) -> FolderListing:
        prefix = f"{path}/" if path else ""
        return FolderListing(
            name,
            entry.place,
            self._names[path],
            peek=lambda file, size: self._peek(prefix + file, size),
            size=lambda file: self._sizes.get(prefix + file, 0),
            names_in=lambda folder: self._names.get(prefix + folder, ()),
        )
