"""Pieces of messages."""

import re
from collections.abc import Iterable
from itertools import groupby

from evtui.model.error_patterns import telling_part
from evtui.text import listing, one_line

_VARYING = re.compile(r"\S*[/\\]\S*|\S*\d\S*")

HIDDEN_FILES = "actions/upload-artifact leaves out dot folders unless it has `include-hidden-files: true`."
UPLOAD_DOT_FOLDERS = f"Upload .a5c and ~/.a5c with the other artifacts, and check again. {HIDDEN_FILES}"


def quote(text: str, width: int = 240) -> str:
    """Without its full stop, since the sentence around it has one."""
    line = one_line(telling_part(text, width), width)
    return f"“{line if line.endswith('..') else line.removesuffix('.')}”"


def gist(text: str) -> str:
    """An error's words without its paths, numbers and IDs, for a signature."""
    return " ".join(_VARYING.sub("", text[:400]).lower().split()[:12])


def ranges(spans: Iterable[tuple[int, int]]) -> str:
    """`4, 7 to 9 and 12`."""
    return listing((str(first) if first == last else f"{first} to {last}" for first, last in spans), 8)


def spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Runs of consecutive numbers."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
