"""Hides possible secrets in the records that are shown before the scan for secrets has ended."""

import re

from evtui.formats.identifiers import FIELD_WITH_VALUE
from evtui.masking.known import TOKEN
from evtui.record import Record

HIDDEN = "[…]"

_IN_TEXT = rf"{FIELD_WITH_VALUE}|(?P<word>{TOKEN})"
_IN_JSON = rf"{_IN_TEXT}|\\(?:u....|.)"
_NUMBER_OR_DATE = r"[\d.eE+-]+|\d{4}-\d\d-\d\dT\d\d"
_MAY_HOLD_SECRET = r".*\d|(?=.*[A-Z]).{20}"
"""Matches every word that contains a value which `KnownSecrets` would keep."""


def hide_possible_secrets(record: Record) -> Record:
    """Returns the record with every word hidden that may yet prove to be a secret. Identifier fields stay visible."""
    return Record(
        record.id,
        record.artifact,
        record.line,
        seq=record.seq,
        ts=record.ts,
        type=record.type and re.sub(_IN_TEXT, _shown, record.type),
        text=re.sub(_IN_JSON if record.is_json else _IN_TEXT, _shown, record.text),
        is_json=record.is_json,
        problem=record.problem and re.sub(_IN_TEXT, _shown, record.problem),
    )


def _shown(found: re.Match[str]) -> str:
    word = found["word"]
    is_doubtful = word and re.match(_MAY_HOLD_SECRET, word) and not re.fullmatch(_NUMBER_OR_DATE, word)
    return HIDDEN if is_doubtful else found[0]
