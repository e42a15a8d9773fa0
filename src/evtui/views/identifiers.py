"""Turns the identifiers in a sentence into links, and shortens them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from evtui.formats.identifiers import Identifier
from evtui.text import short_id
from evtui.views.rows import Segment, Tone

_LONG_ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9A-Z]{26})\b")
_WORD = re.compile(r"[^\s“”'\"`(),]+")
_LONGEST_LABEL = 3
_EFFECT = re.compile(r" \(effect \w+\)")
_PATH_LIKE = re.compile(r"[/\\]|\.[a-z]{2,6}\b")


def shortened(text: str) -> str:
    """Returns the text with each UUID and ULID shortened, except inside paths."""
    paths = _paths_in(text)
    return _LONG_ID.sub(lambda id: id[0] if _is_within(paths, id.start()) else short_id(id[0]), text)


def with_short_ids(segments: Iterable[Segment], names: Mapping[str, str] | None = None) -> list[Segment]:
    """Returns the segments with identifiers shortened or replaced by their `names`. Links keep the full identifier."""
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
    """Returns the positions of words that look like paths, which must stay whole to be of use in a shell."""
    return [range(*word.span()) for word in _WORD.finditer(text) if _PATH_LIKE.search(word[0])]


def _is_within(paths: list[range], position: int) -> bool:
    return any(position in path for path in paths)


def linked(text: str, identifiers: Iterable[Identifier], tone: Tone = "plain") -> list[Segment]:
    """Splits the text into segments, making a link of each occurrence of one of the identifiers."""
    by_value = {identifier.value: identifier for identifier in identifiers if identifier.value}
    if not by_value:
        return [Segment(text, tone)]
    names = "|".join(map(re.escape, sorted(by_value, key=len, reverse=True)))
    pieces = re.split(rf"(?<![\w-])({names})(?![\w-])", text)
    return [
        Segment(piece, tone, by_value[piece] if n % 2 else None) for n, piece in enumerate(pieces) if piece
    ]


def without_subject(sentence: str, run: Identifier) -> str:
    """Shortens a sentence for a row that names the run already. `Run 01K… failed: …` becomes `failed: …`."""
    before, _, rest = sentence.partition(f" {run.value} ")
    is_subject = (
        rest and len(before.split()) <= _LONGEST_LABEL and before.lower().endswith(("run", "session"))
    )
    text = rest if is_subject and not any(word in before.split() for word in ("of", "in", "In")) else sentence
    return shortened(_EFFECT.sub("", text))
