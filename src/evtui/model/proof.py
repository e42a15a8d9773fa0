"""Describes in a few words the value at a cited field of a record."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from evtui import values
from evtui.masking import MASK
from evtui.model.request_errors import provider_fault
from evtui.record import Record
from evtui.text import count, one_line
from evtui.values import Json

_LONGEST_TEXT = 160
_SEARCHED_LEAVES = 50
_SHOWN_LEAVES = 4
_CHARS_BEFORE_MASK = 24
_OUTCOME = re.compile("status|error|message|decision|reason|exit|final", re.IGNORECASE)
_ABSENT: Json = object()


@dataclass(frozen=True, slots=True)
class CitedValue:
    kind: Literal["summary", "members", "value", "absent", "unparsed"]
    """A `summary` describes the whole record, and `members` lists those of an object or a list."""
    text: str = ""


def cited_value(record: Record, field: str) -> CitedValue:
    value = _find(record.data, field.split("."))
    has_members = bool(value) and isinstance(value, dict | list)
    # For a log line, the record's summary is more useful than the members of its one big field.
    if not field or (has_members and "." not in field and record.artifact.stream):
        return CitedValue("summary", one_line(record.problem or record.summary, _LONGEST_TEXT))
    if has_members:
        return CitedValue("members", _members(value))
    if value is _ABSENT:
        return CitedValue("absent" if record.is_json else "unparsed")
    return CitedValue("value", _shortened(value))


def describe(value: Json) -> str:
    """Describes a scalar by its text, and a container by its size."""
    if value in values.EMPTY:
        return "null" if value is None else "empty"
    if isinstance(value, dict | list):
        return count(len(value), "field" if isinstance(value, dict) else "item")
    return values.as_text(value)


def spell_out(value: Json) -> str:
    """The whole value as text, with a list as `a, b`."""
    if isinstance(value, list) and value:
        return ", ".join(map(values.as_text, value))
    return values.as_text(value)


def _find(value: Json, steps: list[str]) -> Json:
    """Returns the value at a path, or `_ABSENT`. The path may lead into JSON inside a string."""
    for number, step in enumerate(steps):
        if isinstance(value, str):
            inner = (_find(document, steps[number:]) for document in values.embedded(value))
            return next((found for found in inner if found is not _ABSENT), _ABSENT)
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return _ABSENT
    return value


def _members(value: Json) -> str:
    """Lists a container's first few values, with the fields that give an outcome first."""
    leaves = [
        (path, leaf)
        for path, leaf in islice(values.leaves(value), _SEARCHED_LEAVES)
        if leaf not in values.EMPTY and not path.endswith("stack")
    ]
    leaves.sort(key=lambda pair: not _OUTCOME.search(pair[0]))
    shown = (
        _shortened(leaf) if path.isdigit() else f"{path} = {_shortened(leaf)}"
        for path, leaf in leaves[:_SHOWN_LEAVES]
    )
    return one_line(" · ".join(shown), _LONGEST_TEXT)


def _shortened(value: Json) -> str:
    """Shortens a value, keeping the part that a finding is likely to mean: a masked secret or a provider's message."""
    text = describe(value)
    if (masked := text.find(MASK)) > _CHARS_BEFORE_MASK:
        return one_line("…" + text[masked - _CHARS_BEFORE_MASK :], _LONGEST_TEXT)
    if "{" in text and (fault := provider_fault(text)):
        return one_line(f"… {fault.status} {fault.words}", _LONGEST_TEXT)
    return one_line(text, _LONGEST_TEXT)
