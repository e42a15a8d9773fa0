"""Reads any record's content, for showing the record in full."""

import re

from evtui.record import Record
from evtui.values import Json, Object, unfold

_TIME_NAME = re.compile(r"(?i)(?:ts|time|timestamp|at)$")
_SCHEMA_OR_HASH = re.compile(
    r"(?i)schema|hash$|checksum|digest$|sha256|signature$|layoutVersion|invocationKey"
)


def content_of(record: Record, original: str | None = None) -> Json:
    """The record's JSON, or its text if it is not JSON. `original`, the text before masking, is used if given."""
    if record.data is None:
        return record.text if original is None else original
    return record.data if original is None else unfold(original)


def value_at(value: Json, field: str) -> Json:
    """Like `values.dig`, but also follows JSON inside strings and keys that contain a dot."""
    while field and isinstance(value := unfold(value), dict | list):
        children = (
            value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
        )
        name = max((name for name in children if f"{field}.".startswith(f"{name}.")), key=len, default=None)
        if name is None:
            return None
        value, field = children[name], field[len(name) + 1 :]
    return value


def is_time(name: str, value: Json) -> bool:
    """True if a field's name and value look like a time in epoch milliseconds."""
    return type(value) is int and 10**12 <= value < 10**13 and bool(_TIME_NAME.search(name))


def with_hashes_last(value: Object) -> list[tuple[str, Json]]:
    """An object's members, with schemas, hashes and checksums after the rest."""
    return sorted(value.items(), key=lambda member: _SCHEMA_OR_HASH.search(member[0]) is not None)
