"""Identifiers inside a sentence: as links, and cut short."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from evtui.formats.identifiers import Identifier
from evtui.text import short_id
from evtui.views.rows import Span, Tone

_LONG_ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9A-Z]{26})\b")
_WORD = re.compile(r"[^\s“”'\"`(),]+")
_SIGN_OF_A_PATH = re.compile(r"[/\\]|\.[a-z]{2,6}\b")


def shortened(text: str) -> str:
    """With each UUID and ULID in it cut to the part that tells it from its neighbours, unless it is in a path."""
    paths = _paths_in(text)
    return _LONG_ID.sub(lambda id: id[0] if _is_within(paths, id.start()) else short_id(id[0]), text)


def briefly(spans: Iterable[Span], names: Mapping[str, str] | None = None) -> list[Span]:
    """With short identifiers, or their `names`. A link still stands for the whole one."""
    whole = list(spans)
    paths = _paths_in("".join(span.text for span in whole))
    found, start = [], 0
    for span in whole:
        if not span.identifier:
            found.append(replace(span, text=shortened(span.text)))
        elif _is_within(paths, start):
            found.append(span)
        else:
            found.append(replace(span, text=(names or {}).get(span.text) or short_id(span.text)))
        start += len(span.text)
    return found


def _paths_in(text: str) -> list[range]:
    """A path with a part cut out is of no use to a shell or to grep."""
    return [range(*word.span()) for word in _WORD.finditer(text) if _SIGN_OF_A_PATH.search(word[0])]


def _is_within(paths: list[range], position: int) -> bool:
    return any(position in path for path in paths)


def linked(text: str, identifiers: Iterable[Identifier], tone: Tone = "plain") -> list[Span]:
    """The text, with each of the identifiers that it names as a link."""
    by_value = {identifier.value: identifier for identifier in identifiers if identifier.value}
    if not by_value:
        return [Span(text, tone)]
    names = "|".join(map(re.escape, sorted(by_value, key=len, reverse=True)))
    pieces = re.split(rf"(?<![\w-])({names})(?![\w-])", text)
    return [Span(piece, tone, by_value[piece] if n % 2 else None) for n, piece in enumerate(pieces) if piece]
