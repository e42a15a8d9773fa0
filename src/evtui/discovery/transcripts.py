"""A partial read of the transcripts in the home folder, enough to decide which project each belongs to."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evtui import limits, values
from evtui.formats import FORMATS
from evtui.formats.events import HomeLayout, Producer
from evtui.formats.harnesses import harness_of
from evtui.formats.identifiers import UUID
from evtui.sources import compression, decoding
from evtui.sources.folders import read_start

HARNESSES = [harness for harness in map(harness_of, FORMATS) if harness and harness.home]

_READ_SIZES = (16 * 1024, 4 * limits.MIB)
"""The sizes to read, in turn. A long first prompt may precede the field with the working folder."""


class Head(NamedTuple):
    """The sessions and the working folder that a transcript's path and first bytes name."""

    sessions: frozenset[str]
    """The transcript's own session, and for a subagent also the parent session."""
    cwd: Path | None


def _home_folders(layout: HomeLayout) -> dict[Path, HomeLayout]:
    """A harness's existing folders. The default is included, since a variable may have been set after a session."""
    folders = {}
    if folder := _named_by(layout.transcripts_variable):
        folders[folder] = replace(layout, transcripts=("*.jsonl",), project_prefix=None)
    if folder := _named_by(layout.variable):
        folders[folder / layout.folder if layout.variable_replaces_user_home else folder] = layout
    folders[Path.home() / layout.folder] = layout
    return {folder: own for folder, own in folders.items() if os.path.isdir(folder)}


def _named_by(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


class HarnessHome:
    """One harness's folder. What cannot change is read once, so that each refresh under `--follow` is quick."""

    def __init__(self, harness: Producer, layout: HomeLayout, folder: Path, projects: Sequence[Path]) -> None:
        self._harness, self._layout, self.folder = harness, layout, folder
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
        path = file.relative_to(self.folder).as_posix()
        ids_in_path = frozenset(re.findall(UUID, path))
        # A file is not opened if its folder's name shows that it belongs to another project.
        if not path.partition("/")[2].startswith(self._project_prefixes) or os.path.islink(file):
            return Head(ids_in_path, None)
        harness = self._harness
        for size in _READ_SIZES:
            text = _start_of(file, size)
            cwd, cwd_hash = _first_value(text, harness.cwd), _first_value(text, harness.cwd_hash)
            if not cwd and self._layout.cwd_pattern and (found := self._layout.cwd_pattern.search(text)):
                cwd = _unescaped(found[1])
            # A character is at most 4 bytes, so a text this short is the whole file.
            if cwd or cwd_hash or len(text) < size // 4:
                break
        ids_in_text = {
            _first_value(text, harness.session or harness.own_id),
            _first_value(text, harness.parent),
        } - {""}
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
        HarnessHome(harness, layout, folder, projects)
        for harness in HARNESSES
        if harness.home
        for folder, layout in _home_folders(harness.home).items()
    ]


def _start_of(file: Path, size: int) -> str:
    content = read_start(str(file), size)
    if method := compression.of_content(content):
        # Compressed data comes in blocks, and a part of a block gives no text.
        content = method.start_of(read_start(str(file), max(size, limits.MIB)), size)
    return decoding.whole_text(content)


def _first_value(text: str, field: str) -> str:
    """The first string value of a field, found by pattern since `text` may end in the middle of a record.

    Of a field such as `a.b|c`, only the first alternative's last key, `b`, is searched for.
    """
    name = field.partition("|")[0].rpartition(".")[2]
    found = re.search(rf'"{re.escape(name)}"\s*:\s*"((?:[^"\\]|\\.){{1,4096}})"', text) if name else None
    return _unescaped(found[1]) if found else ""


def _unescaped(written: str) -> str:
    # The string is put in an array, since `unfold` parses only arrays and objects.
    return values.string(values.unfold(f'["{written}"]'), "0")
