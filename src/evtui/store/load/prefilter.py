"""Which lines of a chunk could match a pattern. Hyperscan tells five times faster than DuckDB's RE2 does."""

import threading
from functools import cache
from typing import TYPE_CHECKING

from evtui.sources.decoding import line_ends

if TYPE_CHECKING:
    import hyperscan

Patterns = tuple[tuple[str, ...], ...]
"""Each group is one pass over the text."""

_compiling = threading.Lock()


def compiled(patterns: Patterns) -> "list[hyperscan.Database]":
    with _compiling:
        return [_compile(group) for group in patterns]


@cache
def _compile(group: tuple[str, ...]) -> "hyperscan.Database":
    import hyperscan

    database = hyperscan.Database()
    database.compile([pattern.encode() for pattern in group], ids=list(range(len(group))))
    return database


def matching_lines(patterns: Patterns, content: bytes, lines: int) -> list[bool] | None:
    """For each line, whether a match ends in it; None if none does. A match may span lines, so this only narrows."""
    ends: list[int] = []
    for database in compiled(patterns):
        # Each scan needs working memory of its own.
        database.scan(
            content, lambda id, start, end, flags, context: ends.append(end), scratch=database.scratch.clone()
        )
    found = [False] * (lines + 1)
    line = position = 0
    for end in sorted(ends):
        line += line_ends(content[position : end - 1])
        position = end - 1
        found[line] = True
    return found if ends else None
