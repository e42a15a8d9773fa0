"""Turns the terms of a search or a filter into SQL, and finds the records that match."""

import math
import re
from collections.abc import Iterable, Sequence

import duckdb

from evtui import values
from evtui.errors import TermError
from evtui.formats import FORMATS
from evtui.formats.events import SHELL_TOOLS
from evtui.formats.format import LAYER_NAMES
from evtui.formats.identifiers import KIND_NAMES, RUN_KINDS
from evtui.formats.summary import TEMPLATE_FIELD, templates_of
from evtui.store.database import number_list
from evtui.store.query import events, mentions
from evtui.store.query.terms import DAY, NUMBER_FIELDS, TIME_FIELDS, Bounds, Clause, Term
from evtui.store.sql import field_sql, literal, literal_list
from evtui.store.store import Store
from evtui.text import listing

_KINDS = {kind: (kind,) for kind in KIND_NAMES} | {"run": RUN_KINDS, "call": ("tool_call",)}
_PIECE = re.compile(r"\w+")
_NO_NAME_ENDING = r'[\w.@$-]*[^\w.@$\\"-]'
_WITHOUT_FIELD_NAMES = r"""if(is_json, regexp_replace(text, '"[\w.@$-]+\\*"\s*:', ' ', 'g'), text)"""


def condition(store: Store, clauses: Iterable[Clause], *, only_values: bool = False) -> str:
    """An SQL condition on `store.texts()`. With `only_values`, words match no field's name and no summary."""

    def of(term: Term) -> str:
        if term.is_pattern:
            _check_pattern(store, term)
        if term.field:
            sql = _field(store, term)
        elif only_values and '":' not in term.value:
            sql = _in_values(term)
        else:
            sql = " OR ".join([_in_text(term), *([] if only_values else _in_summaries(store, term))])
        return f"{'NOT ' if term.negated else ''}coalesce({sql}, false)"

    return " AND ".join(f"({' OR '.join(map(of, clause))})" for clause in clauses) or "true"


def matching(store: Store, clauses: Iterable[Clause], among: Iterable[int]) -> set[int]:
    found = store.database.rows(
        f"""SELECT id FROM {store.texts()}
        WHERE id IN (SELECT unnest(from_json($1, '["BIGINT"]'))) AND {condition(store, clauses)}""",
        values.dumps(list(among)),
    )
    return {id for (id,) in found}


def search(store: Store, clauses: Sequence[Clause]) -> list[tuple[int, int]]:
    """The ID and the file's number of each record whose values match. A long log is searched in its file."""
    with_fields = [clause for clause in clauses if any(term.field for term in clause)]
    on_fields = condition(store, with_fields, only_values=True) if with_fields else None
    others = [clause for clause in clauses if clause not in with_fields]
    plain = [
        [spelling for term in clause for spelling in _spellings(term)]
        for clause in others
        if all(term.value.isascii() and not (term.negated or term.is_pattern) for term in clause)
    ]
    rarest = max(plain, key=lambda words: min(map(len, words)), default=[])
    return store.matching(condition(store, others, only_values=True), on_fields, rarest)


def without_summary_words(store: Store, clauses: Sequence[Clause]) -> list[Clause]:
    """Weakens the clauses to the parts of their words that a summary can only have from its record."""
    formats = {artifact.format for artifact in store.artifacts}
    templates = [template for format in formats for template in templates_of(format).values()]
    templates += [event.summary for format in formats if format.producer for event in format.producer.events]
    fixed = set(_PIECE.findall(TEMPLATE_FIELD.sub(" ", " ".join(templates)).lower()))
    weakened: list[Clause] = []
    for clause in clauses:
        (term, *others) = clause
        if others or term.field or term.negated or term.is_pattern:
            weakened.append(clause)
        else:
            weakened += [(Term(piece),) for piece in _PIECE.findall(term.value) if piece.lower() not in fixed]
    return weakened


def _check_pattern(store: Store, term: Term) -> None:
    try:
        store.database.value("SELECT regexp_matches('', $1)", term.value)
    except duckdb.Error as error:
        raise TermError(f"/{term.value}/", f"not supported: {str(error).partition(': ')[2]}") from None


def _pattern(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def _either_case(text: str) -> str:
    """A case-insensitive pattern, several times faster than `(?i)`, under which `s` and `k` match non-ASCII too."""
    pairs = ((letter, letter.swapcase()) for letter in text)
    return "".join(
        f"[{one}{other}]" if one != other and len(other) == 1 else _pattern(one) for one, other in pairs
    )


def _spellings(term: Term) -> list[str]:
    """The term as it was typed, and escaped as in a JSON string."""
    return list(dict.fromkeys([term.value, values.dumps(term.value)[1:-1]]))


def _in_text(term: Term, text: str = "text") -> str:
    if term.is_pattern:
        return f"regexp_matches({text}, {literal(term.value)}, '{'i' if term.ignores_case else 'c'}')"
    if not term.ignores_case or term.value == term.value.upper():
        return " OR ".join(f"contains({text}, {literal(spelling)})" for spelling in _spellings(term))
    return f"regexp_matches({text}, {literal('|'.join(map(_either_case, _spellings(term))))})"


def _in_values(term: Term) -> str:
    in_value = _in_text(term, _WITHOUT_FIELD_NAMES)
    if not term.is_pattern and _PIECE.fullmatch(term.value):
        # Removing the names is slow. A word that is followed by a character that no name has is in a value.
        word = _either_case(term.value) if term.ignores_case else term.value
        in_value = f"if(regexp_matches(text, {literal(word + _NO_NAME_ENDING)}), true, {in_value})"
    return f"CASE WHEN {_in_text(term)} THEN {in_value} END"


def _in_summaries(store: Store, term: Term) -> Iterable[str]:
    """SQL conditions for the records whose summary template has the term among its fixed words."""
    for format in {artifact.format for artifact in store.artifacts}:
        templates = {"*": format.summary} if isinstance(format.summary, str) else format.summary
        types = [
            kind for kind, template in templates.items() if term.find(TEMPLATE_FIELD.sub("\n", template))
        ]
        if isinstance(format.summary, str) and types:
            yield events.files_of(store, format)
        elif types:
            yield f"(type IN ({literal_list(types)}) AND {events.files_of(store, format)})"


def _artifacts(numbers: Iterable[int]) -> str:
    return f"artifact IN ({number_list(numbers)})"


def _starts(term: Term, text: str) -> str:
    return (
        _in_text(term, text)
        if term.is_pattern
        else f"starts_with(lower({text}), {literal(term.value.lower())})"
    )


def _field(store: Store, term: Term) -> str:
    field = term.field
    if term.bounds and field in (*TIME_FIELDS, *NUMBER_FIELDS):
        return _within(term.bounds, "ts" if field in TIME_FIELDS else field)
    if term.bounds:
        return _any_value(field, _within(term.bounds, "try_cast(value AS DOUBLE)"))
    if field in _KINDS:
        return _naming(store, term)
    if field == "path":
        return _artifacts(a.number for a in store.artifacts if term.find(a.path))
    if field in ("layer", "format"):
        return _of_format(store, term)
    if field == "type":
        return _starts(term, "type")
    if field == "tool":
        term = Term(SHELL_TOOLS, field, is_pattern=True) if term.value == "shell" else term
        return f"id IN (SELECT id FROM internal.events WHERE {_starts(term, 'tool')}) OR {_in_json(term)}"
    return _in_json(term)


def _within(bounds: Bounds, number: str) -> str:
    number = f"{number} % {DAY}" if bounds.is_time_of_day else number
    limits = ((">=", bounds.start), ("<", bounds.stop))
    sides = [f"{number} {sign} '{limit!r}'::DOUBLE" for sign, limit in limits if math.isfinite(limit)]
    # A range of times of day may run through midnight.
    return f"({(' AND ' if bounds.start < bounds.stop else ' OR ').join(sides)})"


def _naming(store: Store, term: Term) -> str:
    named = f"FROM {mentions.table(store)} WHERE kind IN ({literal_list(_KINDS[term.field])})"
    if term.is_pattern:
        part = _in_text(term, "value")
    elif store.database.value(f"SELECT true {named} AND value = $1 LIMIT 1", term.value):
        part = f"value = {literal(term.value)}"
    else:
        # The screen shortens an identifier with an ellipsis.
        part = " AND ".join(f"contains(value, {literal(piece)})" for piece in term.value.split("…"))
    return f"id IN (SELECT record {named} AND {part})"


def _of_format(store: Store, term: Term) -> str:
    def fits(name: str) -> bool:
        return bool(term.find(name)) if term.is_pattern else name.lower().startswith(term.value.lower())

    is_layer = term.field == "layer"
    names = {each: (each.layer, LAYER_NAMES[each.layer]) if is_layer else (each.name,) for each in FORMATS}
    names |= {
        a.format: (a.format.layer if is_layer else a.format.name,)
        for a in store.artifacts
        if a.format not in names
    }
    if not (fitting := {format for format, own in names.items() if any(map(fits, own))}):
        present = sorted({names[artifact.format][-1] for artifact in store.artifacts})
        raise TermError(
            f"{term.field}={term.value}", f"there is no such {term.field}; here are {listing(present, 12)}"
        )
    return _artifacts(a.number for a in store.artifacts if a.format in fitting)


def _name_pattern(field: str) -> str:
    """Matches the path's last name, up to its value: at any depth, and also in JSON inside a string."""
    return rf'"{_either_case(field.rpartition(".")[2])}\\*"\s*:\s*'


def _in_json(term: Term) -> str:
    if term.is_pattern:
        return _any_value(term.field, _in_text(term, "value"))
    pair = rf'{_name_pattern(term.field)}(?:\\*")?{_either_case(values.dumps(term.value)[1:-1])}'
    anywhere = f"regexp_matches(text, {literal(pair)})"
    if "." not in term.field:
        return anywhere
    is_index = term.field.rpartition(".")[2].isdigit()
    there = _starts(term, field_sql(term.field, "text"))
    return f"CASE WHEN is_json AND {'true' if is_index else anywhere} THEN {there} END"


def _any_value(field: str, test: str) -> str:
    """An SQL condition that `test`, a condition on `value`, holds for the field's value."""
    if "." in field:
        found = f"[CASE WHEN is_json THEN {field_sql(field, 'text')} END]"
    else:
        pair = rf'{_name_pattern(field)}("(?:[^"\\]|\\.)*"|\\+"[^"]*"|[\w.+-]+)'
        found = f"""list_transform(regexp_extract_all(text, {literal(pair)}, 1), lambda quoted: trim(quoted, '"\\'))"""
    return f"len(list_filter({found}, lambda value: {test})) > 0"
