"""Identifiers inside a sentence: as links, and cut short."""

import re
from collections.abc import Iterable
from dataclasses import replace

from evtui.formats.identifiers import Identifier
from evtui.text import short_id
from evtui.views.rows import Span, Tone

_LONG_ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9A-Z]{26})\b")
_NAME_GOES_ON = re.compile(r"[-./]\w")


def shortened(text: str) -> str:
    """With each UUID and ULID in it cut to the part that tells it from its neighbours."""

    def short(found: re.Match[str]) -> str:
        # Inside a file's name, a cut that does not show would pass for the name itself.
        is_in_name = _NAME_GOES_ON.match(text, found.end()) and "…" not in short_id(found[0])
        return short_id(found[0]) + ("…" if is_in_name else "")

    return _LONG_ID.sub(short, text)


def briefly(spans: Iterable[Span]) -> list[Span]:
    """With short identifiers. A link still stands for the whole one."""
    return [replace(span, text=(short_id if span.identifier else shortened)(span.text)) for span in spans]


def linked(text: str, identifiers: Iterable[Identifier], tone: Tone = "plain") -> list[Span]:
    """The text, with each of the identifiers that it names as a link."""
    by_value = {identifier.value: identifier for identifier in identifiers if identifier.value}
    if not by_value:
        return [Span(text, tone)]
    names = "|".join(map(re.escape, sorted(by_value, key=len, reverse=True)))
    pieces = re.split(rf"(?<![\w-])({names})(?![\w-])", text)
    return [Span(piece, tone, by_value[piece] if n % 2 else None) for n, piece in enumerate(pieces) if piece]
