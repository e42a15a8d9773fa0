"""Values, field paths and summary templates as SQL."""

from collections.abc import Iterable

from evtui.formats.format import Format
from evtui.formats.summary import SPACE, WIDTH, parts_of, templates_of
from evtui.values import dumps


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literal_list(texts: Iterable[str]) -> str:
    """For `IN (…)`."""
    return ", ".join(map(literal, texts)) or "NULL"


def key_names(paths: str) -> list[str]:
    """The last name in each of the paths."""
    return list(dict.fromkeys(path.rpartition(".")[2] for path in paths.split("|") if path))


def has_key(paths: str) -> str:
    """Holds for the `text` of every record that has one of the paths, and is far quicker than parsing it."""
    searches = (f"contains(text, {literal(dumps(name))})" for name in key_names(paths))
    return f"({' OR '.join(searches) or 'false'})"


def json_path(path: str) -> str:
    return literal("$" + "".join(f"[{step}]" if step.isdigit() else f'."{step}"' for step in path.split(".")))


def field_sql(paths: str, body: str = "body") -> str:
    if paths == "$":
        return f"json_extract_string({body}, '$')"
    if paths.startswith("#"):
        lengths = (f"json_array_length({body}, {json_path(path)})" for path in paths[1:].split("|"))
        return f"coalesce({', '.join(lengths)}, 0)::VARCHAR"
    return f"coalesce({', '.join(f'json_extract_string({body}, {json_path(path)})' for path in paths.split('|'))})"


class FieldList:
    """Takes all of a record's fields in one call, since each call parses the record anew and keeps that memory."""

    def __init__(self) -> None:
        self.paths: list[str] = []

    def take(self, paths: str) -> str:
        """An expression over `fields` for the first of the paths that is present."""
        options = []
        for path in filter(None, paths.split("|")):
            self.paths.append(json_path(path))
            options.append(f"fields[{len(self.paths)}]")
        return f"coalesce({', '.join(options) or 'NULL::VARCHAR'})"

    def sql(self, body: str) -> str:
        """The expression for `fields`, once all are taken."""
        return f"json_extract_string({body}, [{', '.join(self.paths) or json_path('_')}])"


def _template_sql(template: str) -> str:
    fields = FieldList()

    def taken(field: str) -> str:
        return field_sql(field) if field == "$" or field.startswith("#") else fields.take(field)

    parts = []
    for optional, pieces in parts_of(template):
        terms = [taken(piece) if index % 2 else literal(piece) for index, piece in enumerate(pieces)]
        if optional:
            terms = [
                " || ".join(f"nullif({term}, '')" if index % 2 else term for index, term in enumerate(terms))
            ]
        parts += terms
    sentence = f"concat({', '.join(parts)})"
    if not fields.paths:
        return sentence
    return f"list_transform([{fields.sql('body')}], lambda fields: {sentence})[1]"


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
