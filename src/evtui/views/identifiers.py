"""Identifiers inside a sentence: as links, and cut short."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from evtui.formats.identifiers import Identifier
from evtui.text import short_id
from evtui.views.rows import Segment, Tone

_LONG_ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9A-Z]{26})\b")
_WORD = re.compile(r"[^\s“”'\"`(),]+")
_SIGN_OF_A_PATH = re.compile(r"[/\\]|\.[a-z]{2,6}\b")


def shortened(text: str) -> str:
    """With each UUID and ULID in it cut to the part that tells it from its neighbours, unless it is in a path."""
    paths = _paths_in(text)
    return _LONG_ID.sub(lambda id: id[0] if _is_within(paths, id.start()) else short_id(id[0]), text)


def briefly(segments: Iterable[Segment], names: Mapping[str, str] | None = None) -> list[Segment]:
    """With short identifiers, or their `names`. A link still stands for the whole one."""
    whole = list(segments)
    paths = _paths_in("".join(segment.text for segment in whole))
    found, start = [], 0
    for segment in whole:
        if not segment.identifier:
            found.append(replace(segment, text=shortened(segment.text)))
        elif _is_within(paths, start):
            found.append(segment)
        else:
            found.append(replace(segment, text=(names or {}).get(segment.text) or short_id(segment.text)))
        start += len(segment.text)
    return found


def _paths_in(text: str) -> list[range]:
    """A path with a part cut out is of no use to a shell or to grep."""
    return [range(*word.span()) for word in _WORD.finditer(text) if _SIGN_OF_A_PATH.search(word[0])]


def _is_within(paths: list[range], position: int) -> bool:
    return any(position in path for path in paths)


def linked(text: str, identifiers: Iterable[Identifier], tone: Tone = "plain") -> list[Segment]:
    """The text, with each of the identifiers that it names as a link."""
    by_value = {identifier.value: identifier for identifier in identifiers if identifier.value}
    if not by_value:
        return [Segment(text, tone)]
    names = "|".join(map(re.escape, sorted(by_value, key=len, reverse=True)))
    pieces = re.split(rf"(?<![\w-])({names})(?![\w-])", text)
    return [
        Segment(piece, tone, by_value[piece] if n % 2 else None) for n, piece in enumerate(pieces) if piece
    ]
