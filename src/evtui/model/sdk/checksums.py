"""Verifies the SDK's digests: SHA-256 of JSON as JavaScript prints it with two-space indents, minus any checksum."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from evtui import values
from evtui.masking import MASK
from evtui.model.bundles import hashing
from evtui.model.records import Records
from evtui.model.sdk.journal import JournalEvent
from evtui.record import Record
from evtui.values import Json

State = Literal["valid", "reformatted", "masked", "mismatch", "absent"]

_TAIL = re.compile(r',\n  "checksum": "([0-9a-f]{64})"\n\}\s*')
_TAIL_LENGTH = 100
_DIGEST = re.compile(r"[0-9a-f]{64}")


def events_by_state(
    records: Records, journal: Iterable[JournalEvent]
) -> defaultdict[State, list[JournalEvent]]:
    """Groups the undamaged journal events by the state of their checksum."""
    found: defaultdict[State, list[JournalEvent]] = defaultdict(list)
    for event in journal:
        if type(event.data) is dict and not event.problem:
            text = records.original(event)
            state = verify(text, event.string("checksum"))
            if state == "mismatch" and _was_masked(records, text):
                state = "masked"
            found[state].append(event)
    return found


def blob_state(records: Records, blob: Record) -> State:
    """Verifies a blob against the digest in its file name."""
    digest = _DIGEST.search(blob.artifact.name)
    if not digest or not blob.is_json:
        return "absent"
    text = records.original(blob).strip()
    if digest[0] in (hashing.sha256(text + "\n"), hashing.sha256(text)):
        return "valid"
    if _was_masked(records, text):
        return "masked"
    if digest[0] == hashing.sha256(values.dumps(blob.data, indent=True) + "\n"):
        return "reformatted"
    return "mismatch"


def _was_masked(records: Records, text: str) -> bool:
    return "[REDACTED]" in text or (records.is_export and MASK in text)


def verify(text: str, checksum: str) -> State:
    """Verifies a journal event's saved text. The exact bytes are tried first, since reserialising may change them."""
    if not checksum:
        return "absent"
    text = text.strip()
    tail = _TAIL.search(text, max(len(text) - _TAIL_LENGTH, 0))
    if tail and hashing.sha256(text[: tail.start()] + "\n}\n") == checksum:
        return "valid"
    event = hashing.parse(text)
    if isinstance(event, dict):
        event.pop("checksum", None)
        if hashing.sha256(_indented(event, "\n") + "\n") == checksum:
            return "reformatted"
    return "mismatch"


def _indented(value: Json, margin: str) -> str:
    inner = margin + "  "
    if isinstance(value, dict) and value:
        members = (
            f"{inner}{hashing.stringify(key)}: {_indented(item, inner)}" for key, item in value.items()
        )
        return "{" + ",".join(members) + margin + "}"
    if isinstance(value, list) and value:
        return "[" + ",".join(inner + _indented(item, inner) for item in value) + margin + "]"
    return hashing.stringify(value)
