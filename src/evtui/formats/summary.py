"""Summary templates: one declaration gives the sentence on screen and the `summary` column.

`{a.b|c}` is the first of those fields that is present, `{#a}` the length of an array and `{$}` the whole record.
A part in `«…»` is left out unless all its fields are present and not empty.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache

from evtui import values
from evtui.formats.events import Producer
from evtui.formats.format import Format

WIDTH = 300
LONGEST_FIELD = 4 * WIDTH
TEMPLATE_FIELD = re.compile(r"\{([^}]+)\}")
SPACE = r"[ \t\r\n]{2,}|[\t\r\n]"
"""The whitespace that becomes one space. Replacing each single space too would take most of a summary's time."""


@cache
def parts_of(template: str) -> list[tuple[bool, list[str]]]:
    """Splits a template into parts. Each is a flag for optional, and a list of alternating literals and fields."""
    return [
        (bool(index % 2), TEMPLATE_FIELD.split(part))
        for index, part in enumerate(re.split("[«»]", template))
        if part
    ]


def templates_of(format: Format) -> Mapping[str, str]:
    declared = {"*": format.summary} if isinstance(format.summary, str) else format.summary
    return {**declared, "*": declared.get("*") or "{$}"}


def summarise(format: Format, kind: str | None, data: values.Json, text: str) -> str:
    """The sentence for one record. `data` is None for a line of text."""
    sentence = ""
    if data is not None:
        sentence = filled(template_for(format, kind, data), data, format.producer)
    return flattened(sentence or text)


def template_for(format: Format, kind: str | None, data: values.Json) -> str:
    declared = format.producer.event_type(kind, data) if format.producer else None
    templates = templates_of(format)
    return (declared and declared.summary) or templates.get(kind or "*") or templates["*"]


def filled(template: str, data: values.Json, producer: Producer | None) -> str:
    def value(path: str) -> str:
        found = _field(path, data)[:LONGEST_FIELD]
        return producer.without_noise(found) if producer else found

    sentence = ""
    for optional, pieces in parts_of(template):
        texts = [value(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
        if not optional or all(texts[1::2]):
            sentence += "".join(texts)
    return sentence


def flattened(sentence: str) -> str:
    return re.sub(SPACE, " ", sentence[:LONGEST_FIELD]).strip(" ")[:WIDTH]


def _field(path: str, data: values.Json) -> str:
    if path.startswith("#"):
        return str(len(values.items(data, path[1:])))
    value = data if path == "$" else values.dig(data, path)
    return _as_duckdb_writes(value) if type(value) is float else values.as_text(value)


def _as_duckdb_writes(number: float) -> str:
    written = values.dumps(number)
    if "e" not in written or not 1e-6 <= abs(number) < 1e21:
        return written.replace("e+", "e")
    digits = f"{Decimal(written):f}"
    return f"{digits}.0" if abs(number) > 1 else digits
