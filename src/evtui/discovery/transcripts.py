"""A partial read of the transcripts in the home folder, enough to decide which project each belongs to."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evtui import limits, values
from evtui.discovery.stored_runs import read_text
from evtui.formats import FORMATS
from evtui.formats.events import HomeLayout, Producer
from evtui.formats.harnesses import harness_of
from evtui.formats.identifiers import UUID

HARNESSES = [harness for harness in map(harness_of, FORMATS) if harness and harness.home]

_READ_SIZES = (16 * 1024, 4 * limits.MIB)
"""The sizes to read, in turn. A long first prompt may precede the field with the working folder."""


class Head(NamedTuple):
    """The sessions and the working folder that a transcript's path and first bytes name."""

    sessions: frozenset[str]
    """The transcript's own session, and for a subagent also the parent session."""
    cwd: Path | None


def _home_folders(layout: HomeLayout) -> list[Path]:
    """A harness's existing folders. The default is included, since the variable may have been set after a session."""
    folders = [Path.home() / layout.folder]
    if override := os.environ.get(layout.variable, "").strip():
        folder = Path(os.path.abspath(os.path.expanduser(override)))
        folders.insert(0, folder / layout.folder if layout.variable_replaces_user_home else folder)
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


class HarnessHome:
    """One harness's folder. What cannot change is read once, so that each refresh under `--follow` is quick."""

    def __init__(self, harness: Producer, folder: Path, projects: Sequence[Path]) -> None:
        assert harness.home is not None
        self._harness, self._layout, self.folder = harness, harness.home, folder
        paths = {spelling(project) for project in projects for spelling in (str, os.path.realpath)}
        self._by_hash = {hashlib.sha256(os.fsencode(path)).hexdigest(): Path(path) for path in paths}
        project_prefix = self._layout.project_prefix
        self._project_prefixes = tuple(map(project_prefix, paths)) if project_prefix else ("",)
        self.heads: dict[Path, Head] = {}

    def read(self) -> None:
        listed = (file for pattern in self._layout.transcripts for file in self.folder.glob(pattern))
        known = {file: head for file, head in self.heads.items() if head.cwd}
        self.heads = {file: known.get(file) or self._head(file) for file in listed}

    def _head(self, file: Path) -> Head:
        _, project, *rest = file.relative_to(self.folder).parts
        ids_in_path = frozenset(re.findall(UUID, "/".join([project, *rest])))
        # A file is not opened if its folder's name shows that it belongs to another project.
        if not project.startswith(self._project_prefixes) or os.path.islink(file):
            return Head(ids_in_path, None)
        harness = self._harness
        for size in _READ_SIZES:
            text = read_text(file, size)
            cwd, cwd_hash = _first_value(text, harness.cwd), _first_value(text, harness.cwd_hash)
            # A character is at most 4 bytes, so a text this short is the whole file.
            if cwd or cwd_hash or len(text) < size // 4:
                break
        ids_in_text = {_first_value(text, harness.session), _first_value(text, harness.parent)} - {""}
        is_absolute = os.path.isabs(cwd) and "\0" not in cwd
        return Head(ids_in_path | ids_in_text, Path(cwd) if is_absolute else self._by_hash.get(cwd_hash))

    def files_of(self, sessions: Collection[str]) -> Iterator[Path]:
        """Yields the transcripts of these sessions, and the other evidence files that go with them."""
        ours = {
            file: head for file, head in self.heads.items() if any(id in sessions for id in head.sessions)
        }
        yield from ours
        for session in {id for head in ours.values() for id in head.sessions if re.fullmatch(UUID, id)}:
            for pattern in self._layout.extra_files:
                yield from self.folder.glob(pattern.format(session=session))


def harness_homes(projects: Sequence[Path]) -> list[HarnessHome]:
    return [
        HarnessHome(harness, folder, projects)
        for harness in HARNESSES
        if harness.home
        for folder in _home_folders(harness.home)
    ]


def _first_value(text: str, field: str) -> str:
    """The first string value of a field, found by pattern since `text` may end in the middle of a record.

    Of a field such as `a.b|c`, only the first alternative's last key, `b`, is searched for.
    """
    name = field.partition("|")[0].rpartition(".")[2]
    found = re.search(rf'"{re.escape(name)}"\s*:\s*("(?:[^"\\]|\\.){{1,4096}}")', text) if name else None
    # To decode the escapes, the string is put in an array: `unfold` parses only arrays and objects.
    return values.string(values.unfold(f"[{found[1]}]"), "0") if found else ""
