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
_SPACE = r"[ \t\r\n]+"


@cache
def _parts(template: str) -> list[tuple[bool, list[str]]]:
    """Each part, whether it is optional, and its literals and fields in turn."""
    return [
        (bool(index % 2), TEMPLATE_FIELD.split(part))
        for index, part in enumerate(re.split("[«»]", template))
        if part
    ]


def _templates(format: Format) -> Mapping[str, str]:
    declared = {"*": format.summary} if isinstance(format.summary, str) else format.summary
    return {**declared, "*": declared.get("*") or "{$}"}


def summarise(format: Format, kind: str | None, data: values.Json, text: str) -> str:
    """The sentence for one record. `data` is None for a line of text."""
    sentence = ""
    if data is not None:
        templates = _templates(format)
        for optional, pieces in _parts(templates.get(kind or "*") or templates["*"]):
            filled = [_field(piece, data) if index % 2 else piece for index, piece in enumerate(pieces)]
            if not optional or all(filled[1::2]):
                sentence += "".join(filled)
    return re.sub(_SPACE, " ", (sentence or text)[: WIDTH * 4]).strip(" ")[:WIDTH]


def _field(path: str, data: values.Json) -> str:
    if path.startswith("#"):
        return str(len(values.items(data, path[1:])))
    value = data if path == "$" else values.dig(data, path)
    return _as_duckdb_writes(value) if type(value) is float else values.as_text(value)


def _as_duckdb_writes(number: float) -> str:
    written = values.dumps(number)
    if "e" not in written or not 1e-6 <= abs(number) < 1e21:
        return written.replace("e+", "e")
    return f"{Decimal(written):f}" + ".0" * (abs(number) > 1)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def json_path(path: str) -> str:
    return literal("$" + "".join(f"[{step}]" if step.isdigit() else f'."{step}"' for step in path.split(".")))


def field_sql(paths: str, body: str = "body") -> str:
    if paths == "$":
        return f"json_extract_string({body}, '$')"
    if paths.startswith("#"):
        lengths = (f"json_array_length({body}, {json_path(path)})" for path in paths[1:].split("|"))
        return f"coalesce({', '.join(lengths)}, 0)::VARCHAR"
    return f"coalesce({', '.join(f'json_extract_string({body}, {json_path(path)})' for path in paths.split('|'))})"


def _template_sql(template: str) -> str:
    """All fields are taken in one call, since each call parses the record anew and keeps that memory."""
    paths: list[str] = []

    def taken(field: str) -> str:
        if field == "$" or field.startswith("#"):
            return field_sql(field)
        options = []
        for path in field.split("|"):
            paths.append(json_path(path))
            options.append(f"fields[{len(paths)}]")
        return f"coalesce({', '.join(options)})"

    parts = []
    for optional, pieces in _parts(template):
        terms = [taken(piece) if index % 2 else literal(piece) for index, piece in enumerate(pieces)]
        if optional:
            terms = [
                " || ".join(f"nullif({term}, '')" if index % 2 else term for index, term in enumerate(terms))
            ]
        parts += terms
    sentence = f"concat({', '.join(parts)})"
    if not paths:
        return sentence
    return f"list_transform([json_extract_string(body, [{', '.join(paths)}])], lambda fields: {sentence})[1]"


def summary_sql(formats: list[Format]) -> str:
    """An expression over the columns `format`, `type`, `body` and `text`."""
    branches = ["WHEN body IS NULL THEN text"]
    for format in formats:
        templates = dict(_templates(format))
        rest = templates.pop("*")
        when = f"WHEN format = {literal(format.name)}"
        branches += [
            f"{when} AND type = {literal(kind)} THEN {_template_sql(t)}" for kind, t in templates.items()
        ]
        branches.append(f"{when} THEN {_template_sql(rest)}")
    sentence = f"left(coalesce(nullif(CASE {' '.join(branches)} END, ''), text), {WIDTH * 4})"
    return f"left(trim(regexp_replace({sentence}, '{_SPACE}', ' ', 'g'), ' '), {WIDTH})"
