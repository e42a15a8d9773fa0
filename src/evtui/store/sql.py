"""Translates values, field paths and summary templates into SQL."""

from collections.abc import Iterable

from evtui.formats.events import EventType
from evtui.formats.format import Format
from evtui.formats.summary import LONGEST_FIELD, SPACE, WIDTH, parts_of, templates_of
from evtui.values import dumps


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literal_list(texts: Iterable[str]) -> str:
    """The strings as an SQL list for `IN (…)`."""
    return ", ".join(map(literal, texts)) or "NULL"


def key_names(paths: str) -> list[str]:
    """The last name in each of the paths."""
    return list(dict.fromkeys(path.replace(">", ".").rpartition(".")[2] for path in paths.split("|") if path))


def has_key(paths: str) -> str:
    """An SQL condition that is true at least for every `text` with one of the paths, and far quicker than parsing."""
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
    options = []
    for path in paths.split("|"):
        outer, _, inner = path.partition(">")
        options.append(_inside(f"json_extract_string({body}, {json_path(outer)})", inner))
    return f"coalesce({', '.join(options)})"


def _inside(text: str, path: str) -> str:
    """SQL for a field of the JSON inside a string, or for the string itself if there is no path."""
    return f"json_extract_string(try_cast({text} AS JSON), {json_path(path)})" if path else text


def _without_noise(text: str, noise: str) -> str:
    return f"regexp_replace({text}, {literal(noise)}, '', 'g')" if noise else text


class FieldList:
    """Extracts a record's fields in one SQL call, since each call parses the record again and keeps that memory."""

    def __init__(self) -> None:
        self.paths: list[str] = []

    def take(self, paths: str) -> str:
        """Registers the paths, and returns an expression over `fields` for the first one that is present."""
        options = []
        for path in filter(None, paths.split("|")):
            outer, _, inner = path.partition(">")
            if json_path(outer) not in self.paths:
                self.paths.append(json_path(outer))
            options.append(_inside(f"fields[{self.paths.index(json_path(outer)) + 1}]", inner))
        return f"coalesce({', '.join(options) or 'NULL::VARCHAR'})"

    def sql(self, body: str) -> str:
        """The expression that defines `fields`. Call it after the last `take`."""
        return f"json_extract_string({body}, [{', '.join(self.paths) or json_path('_')}])"


def _event_type_sql(declared: EventType, fields: FieldList) -> str:
    """An SQL condition on `type` and `fields` for the records of an event type."""
    conditions = [f"coalesce(type, '') IN ({literal_list(declared.type_names)})"]
    for paths, condition in declared.when.items():
        if isinstance(condition, str):
            conditions.append(f"{fields.take(paths)} = {literal(condition)}")
        else:
            conditions.append(f"regexp_matches({fields.take(paths)}, {literal(condition.pattern)})")
    return " AND ".join(conditions)


def _template_sql(template: str, fields: FieldList, noise: str) -> str:
    def taken(field: str) -> str:
        value = field_sql(field) if field == "$" or field.startswith("#") else fields.take(field)
        return _without_noise(f"left({value}, {LONGEST_FIELD})", noise) if noise else value

    parts = []
    for optional, pieces in parts_of(template):
        terms = [taken(piece) if index % 2 else literal(piece) for index, piece in enumerate(pieces)]
        if optional:
            terms = [
                " || ".join(f"nullif({term}, '')" if index % 2 else term for index, term in enumerate(terms))
            ]
        parts += terms
    return f"concat({', '.join(parts)})"


def _over_body(sentence: str, fields: FieldList) -> str:
    if not fields.paths:
        return sentence
    return f"list_transform([{fields.sql('body')}], lambda fields: {sentence})[1]"


def _sentence_sql(format: Format) -> str:
    """SQL for the summary of a format's records. Each CASE branch parses a record once."""
    producer, templates = format.producer, templates_of(format)
    noise = producer.noise if producer else ""
    events = [declared for declared in producer.events if declared.summary] if producer else []
    types = [*(type for declared in events for type in declared.type_names), *templates]
    branches = []
    # Routine types come first, since most records have them and each earlier branch costs a comparison.
    for type in sorted(
        dict.fromkeys(types), key=lambda type: (type == "*", type not in format.routine_types)
    ):
        fields = FieldList()
        sentence = _template_sql(templates.get(type) or templates["*"], fields, noise)
        cases = [
            f"WHEN {_event_type_sql(declared, fields)} THEN {_template_sql(declared.summary, fields, noise)}"
            for declared in events
            if type in declared.type_names
        ]
        if cases:
            sentence = f"CASE {' '.join(cases)} ELSE {sentence} END"
        of_type = "true" if type == "*" else f"type = {literal(type)}" if type else "type IS NULL"
        branches.append(f"WHEN {of_type} THEN {_over_body(sentence, fields)}")
    return f"CASE {' '.join(branches)} END"


def summary_sql(formats: list[Format]) -> str:
    """SQL for a record's summary, over the columns `format`, `type`, `body` and `text`."""
    branches = " ".join(f"WHEN format = {literal(each.name)} THEN {_sentence_sql(each)}" for each in formats)
    sentence = (
        f"left(coalesce(nullif(CASE WHEN body IS NULL THEN text {branches} END, ''), text), {LONGEST_FIELD})"
    )
    # `trim` would take longer than all the rest.
    flattened = f"regexp_replace(' ' || {sentence} || ' ', '{SPACE}', ' ', 'g')[2:-2]"
    return f"left({flattened}, {WIDTH})"
