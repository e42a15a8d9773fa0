"""Which lines of a chunk could match a pattern. Hyperscan tells five times faster than DuckDB's RE2 does."""

import threading
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import hyperscan

_compiling = threading.Lock()


def compiled(patterns: tuple[str, ...]) -> "hyperscan.Database":
    with _compiling:
        return _compile(patterns)


@cache
def _compile(patterns: tuple[str, ...]) -> "hyperscan.Database":
    import hyperscan

    database = hyperscan.Database()
    database.compile([pattern.encode() for pattern in patterns], ids=list(range(len(patterns))))
    return database


def matching_lines(patterns: tuple[str, ...], content: bytes, lines: int) -> list[bool]:
    """For each line, whether a match ends in it. A match may also span lines, so the answer is only a first one."""
    database = compiled(patterns)
    ends: list[int] = []
    # Each scan needs working memory of its own.
    database.scan(
        content, lambda id, start, end, flags, context: ends.append(end), scratch=database.scratch.clone()
    )
    found = [False] * (lines + 1)
    line = position = 0
    for end in sorted(ends):
        line += content.count(b"\n", position, end - 1)
        position = end - 1
        found[line] = True
    return found
