"""Recognition of a file's format."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from evtui.formats import FORMATS
from evtui.formats.format import Format, Signature
from evtui.formats.generic import UNKNOWN
from evtui.values import Json

_HEAD_LENGTH = 4096


@cache
def _ending(path: str) -> re.Pattern[str]:
    return re.compile(f"/(?:{path})$")


@lru_cache(maxsize=1024)
def candidates(keys: frozenset[str]) -> list[tuple[Format, Signature]]:
    return [
        (format, signature) for format in FORMATS for signature in format.signatures if signature.keys <= keys
    ]


def _match(place: str, head: str, record: Json, *, by_path: bool) -> Format | None:
    is_object = isinstance(record, dict)
    for format, signature in candidates(frozenset(record if is_object else ())):
        if signature.path and not (by_path and _ending(signature.path).search(place)):
            continue
        if signature.head and not (by_path and re.search(signature.head, head[:_HEAD_LENGTH], re.MULTILINE)):
            continue
        if signature.test is None or (is_object and signature.test(record)):
            return format
    return None


def format_by_name(place: str) -> Format | None:
    """The format that a path suggests, for a file whose content cannot be recognised."""
    path = "/" + place.lower()
    return next(
        (format for format in FORMATS if format.fallback_path and _ending(format.fallback_path).search(path)),
        None,
    )


def recognise(place: str, head: str, sample: Sequence[Json]) -> Format:
    """The format of a file, from its path, its first text and the first JSON records in it."""
    place = "/" + place.lower()
    if not sample:
        by_signature = _match(place, head, None, by_path=True)
        if by_signature and not by_signature.signatures[0].path:
            return by_signature
        return format_by_name(place) or by_signature or UNKNOWN
    first = _match(place, head, sample[0], by_path=True)
    if len(sample) == 1 or (first and not any(signature.keys for signature in first.signatures)):
        return first or UNKNOWN
    # Merged stdout and stderr hold several formats. Events outrank the log lines between them.
    votes = Counter(filter(None, [first, *(_match(place, head, item, by_path=False) for item in sample[1:])]))
    return max(votes, key=lambda format: (format.producer is not None, votes[format]), default=UNKNOWN)


def of_document(value: Json) -> Format:
    """The format of a document that was found inside another record."""
    return _match("", "", value, by_path=False) or UNKNOWN
