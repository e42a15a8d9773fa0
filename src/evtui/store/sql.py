"""Values, field paths and summary templates as SQL."""

from evtui.formats.format import Format
from evtui.formats.summary import SPACE, WIDTH, parts_of, templates_of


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
    for optional, pieces in parts_of(template):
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
        templates = dict(templates_of(format))
        rest = templates.pop("*")
        when = f"WHEN format = {literal(format.name)}"
        branches += [
            f"{when} AND type = {literal(kind)} THEN {_template_sql(t)}" for kind, t in templates.items()
        ]
        branches.append(f"{when} THEN {_template_sql(rest)}")
    sentence = f"left(coalesce(nullif(CASE {' '.join(branches)} END, ''), text), {WIDTH * 4})"
    return f"left(trim(regexp_replace({sentence}, '{SPACE}', ' ', 'g'), ' '), {WIDTH})"
