"""Shortens a citation so that it still names one record, and finds the records that a typed citation names."""

import os
import re
from bisect import bisect_left
from collections.abc import Sequence

from evtui.errors import EvtuiError
from evtui.record import Artifact, Record
from evtui.store import Store
from evtui.text import count, listing

_CITATION = re.compile(
    r"`?(?P<path>.+?)(?::(?P<line>\d{1,15})(?:[:-]\d+)?)?`?(?:\s+`?(?P<field>[\w.$@-]+)`?(?: .*|:.*)?)?",
    re.DOTALL,
)
_SHORTEST = 18
_MOST_ON_A_LINE = 20


class Citations:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reversed = sorted(file.path[::-1] for file in store.artifacts)

    def short(self, record: Record) -> str:
        """The end of the record's path that no other file's path ends in, and its line."""
        path, name = record.path, record.artifact.name
        ends = [path[-_SHORTEST:]] if len(name) > _SHORTEST + 4 else []
        ends += [path[found.start() :] for found in re.finditer("/", path)][::-1]
        end = next((end for end in ends if self._is_unique(end)), None)
        return f"{path}:{record.line}" if end is None else f"…{end}:{record.line}"

    def _is_unique(self, end: str) -> bool:
        start = bisect_left(self._reversed, end[::-1])
        return not any(other.startswith(end[::-1]) for other in self._reversed[start + 1 : start + 2])

    def find(self, typed: str) -> tuple[list[Record], str] | None:
        """The records and the field that a citation names. None if it names no file. Raises EvtuiError."""
        found = _CITATION.fullmatch(typed.strip())
        path, line, field = (
            found.group("path", "line", "field") if found and found["line"] else (typed, "1", "")
        )
        if not (files := self._files(path, may_be_part=bool(found and found["line"]) or "." in path)):
            return None
        if files[1:]:
            raise EvtuiError(f"{path} could be {listing((file.path for file in files), 4)}; give more of it")
        return self._at_line(files[0], int(line)), field or ""

    def _files(self, typed: str, *, may_be_part: bool) -> Sequence[Artifact]:
        """A path may lack its start, have an ellipsis for its middle, or be the file's path on disk."""
        path, files = typed.replace("\\", "/").removeprefix("./"), self._store.artifacts
        real = os.path.realpath(typed) if os.path.isfile(typed) else None
        start, _, end = path.replace("...", "…").rpartition("…")
        return (
            [file for file in files if file.path == path]
            or [file for file in files if real and file.disk and os.path.realpath(file.disk) == real]
            or [file for file in files if file.path.endswith(f"/{path}")]
            or [file for file in files if path.endswith(f"/{file.path}")]
            or [file for file in files if may_be_part and start in file.path and file.path.endswith(end)]
        )

    def _at_line(self, file: Artifact, line: int) -> list[Record]:
        """The records that start on the line, or else the one that spans it."""
        own = f"artifact = {file.number}"
        if found := self._store.select(f"{own} AND line = {line}", limit=_MOST_ON_A_LINE):
            return found
        before = self._store.select(f"{own} AND line < {line}", order="line DESC, id DESC", limit=1)
        if before and line <= before[0].line + before[0].text.count("\n"):
            return before
        if line == 1 and (first := self._store.first_record(file)):
            return [first]
        if not file.count:
            raise EvtuiError(f"{file.path} has no records: {file.problem or file.note or 'it is empty'}")
        nearest = f"; the one before it is on line {before[0].line}" if before else ""
        raise EvtuiError(f"{file.path} has {count(file.count, 'record')}, and none on line {line}{nearest}")
