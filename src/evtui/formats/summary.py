"""Summary templates: one declaration gives the sentence on screen and the `summary` column.

`{a.b|c}` is the first of those fields that is present, `{#a}` the length of an array and `{$}` the whole record.
A part in `«…»` is left out unless all its fields are present and not empty.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache

from evtui import values
from evtui.formats.format import Format

WIDTH = 300
TEMPLATE_FIELD = re.compile(r"\{([^}]+)\}")
SPACE = r"[ \t\r\n]+"


@cache
def parts_of(template: str) -> list[tuple[bool, list[str]]]:
    """Each part, whether it is optional, and its literals and fields in turn."""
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
        templates = templates_of(format)
        for optional, pieces in parts_of(templates.get(kind or "*") or templates["*"]):
            filled = [_field(piece, data) if index % 2 else piece for index, piece in enumerate(pieces)]
            if not optional or all(filled[1::2]):
                sentence += "".join(filled)
    return re.sub(SPACE, " ", (sentence or text)[: WIDTH * 4]).strip(" ")[:WIDTH]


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
