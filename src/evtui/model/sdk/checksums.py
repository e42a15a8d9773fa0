"""The SDK's checksum: SHA-256 of an event without it, as JavaScript prints that with two-space indents."""

import re
from typing import Literal

from evtui.model.bundles import hashing
from evtui.values import Json

State = Literal["valid", "reformatted", "mismatch", "absent"]

_TAIL = re.compile(r',\n  "checksum": "([0-9a-f]{64})"\n\}\s*')
_TAIL_LENGTH = 100


def verify(text: str, checksum: str) -> State:
    """`text` is the event as it was saved. Its bytes are tried first, since printing it again may change them."""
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
