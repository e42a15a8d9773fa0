"""Which format a file has."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from evtui.formats import FORMATS
from evtui.formats.format import Format, Sign
from evtui.formats.generic import UNKNOWN
from evtui.values import Json

_HEAD = 4096


@cache
def _ending(path: str) -> re.Pattern[str]:
    return re.compile(f"/(?:{path})$")


@lru_cache(maxsize=1024)
def candidates(keys: frozenset[str]) -> list[tuple[Format, Sign]]:
    return [(format, sign) for format in FORMATS for sign in format.signs if sign.keys <= keys]


def _match(place: str, head: str, record: Json, *, by_path: bool) -> Format | None:
    is_object = isinstance(record, dict)
    for format, sign in candidates(frozenset(record if is_object else ())):
        if sign.path and not (by_path and _ending(sign.path).search(place)):
            continue
        if sign.head and not (by_path and re.search(sign.head, head[:_HEAD], re.MULTILINE)):
            continue
        if sign.test is None or (is_object and sign.test(record)):
            return format
    return None


def named_like(place: str) -> Format | None:
    """The format that a path shows when the content does not."""
    path = "/" + place.lower()
    return next(
        (format for format in FORMATS if format.damaged and _ending(format.damaged).search(path)), None
    )


def recognise(place: str, head: str, sample: Sequence[Json]) -> Format:
    """The format of a file, from its path, its first text and the first JSON records in it."""
    place = "/" + place.lower()
    if not sample:
        by_sign = _match(place, head, None, by_path=True)
        if by_sign and not by_sign.signs[0].path:
            return by_sign
        return named_like(place) or by_sign or UNKNOWN
    first = _match(place, head, sample[0], by_path=True)
    if len(sample) == 1 or (first and not any(sign.keys for sign in first.signs)):
        return first or UNKNOWN
    # Merged stdout and stderr hold several formats. Events outrank the log lines between them.
    votes = Counter(filter(None, [first, *(_match(place, head, item, by_path=False) for item in sample[1:])]))
    return max(votes, key=lambda format: (format.producer is not None, votes[format]), default=UNKNOWN)


def of_document(value: Json) -> Format:
    """The format of a document that was found inside another record."""
    return _match("", "", value, by_path=False) or UNKNOWN
