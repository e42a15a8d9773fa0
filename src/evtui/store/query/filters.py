"""Parses what a user types to search or filter, and turns it into SQL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evtui import values
from evtui.formats.identifiers import KIND_NAMES
from evtui.formats.summary import TEMPLATE_FIELD
from evtui.store.database import number_list
from evtui.store.query import events, mentions
from evtui.store.sql import field_sql, literal, literal_list
from evtui.store.store import Store

_TERM = re.compile(r'(!?)(?:([A-Za-z_][\w.-]*)(!?)=(?=\S))?(?:"([^"]+)"(?!\S)|(\S+))')
_NUMBER_COLUMNS = ("seq", "line")


@dataclass(frozen=True, slots=True)
class Term:
    value: str
    field: str = ""
    negated: bool = False

    def occurs_in(self, text: str) -> bool:
        """True if the text contains the value. Case matters only if the value has a capital."""
        return self.value in (text.lower() if self.ignores_case else text)

    @property
    def ignores_case(self) -> bool:
        return self.value == self.value.lower()


def parse(text: str) -> tuple[Term, ...]:
    """Parses words, `"a phrase"`, `field=value`, and the exclusions `!word` and `field!=value`."""
    return tuple(
        Term(quoted or bare, field, bool(bang or unequal))
        for bang, field, unequal, quoted, bare in _TERM.findall(text.replace("\0", ""))
    )


def spelled(field: str, value: str) -> str:
    return f'{field}="{value}"' if " " in value else f"{field}={value}"


def condition(store: Store, terms: Iterable[Term]) -> str:
    """An SQL condition on `store.texts()` for the records that match all the terms."""
    parts = (
        f"{'NOT ' if term.negated else ''}coalesce({(_field if term.field else _word)(store, term)}, false)"
        for term in terms
    )
    return " AND ".join(parts) or "true"


def matching(store: Store, terms: Iterable[Term], among: Iterable[int]) -> set[int]:
    found = store.database.rows(
        f"""SELECT id FROM {store.texts()}
        WHERE id IN (SELECT unnest(from_json($1, '["BIGINT"]'))) AND {condition(store, terms)}""",
        values.dumps(list(among)),
    )
    return {id for (id,) in found}


def _pattern(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def _either_case(text: str) -> str:
    """A case-insensitive pattern, several times faster than `(?i)`, under which `s` and `k` match non-ASCII too."""
    pairs = ((letter, letter.swapcase()) for letter in text)
    return "".join(
        f"[{one}{other}]" if one != other and len(other) == 1 else _pattern(one) for one, other in pairs
    )


def _in_text(term: Term) -> str:
    """An SQL condition that `text` contains the term, either as typed or escaped as in a JSON string."""
    spellings = dict.fromkeys([term.value, values.dumps(term.value)[1:-1]])
    if not term.ignores_case or term.value == term.value.upper():
        return " OR ".join(f"contains(text, {literal(spelling)})" for spelling in spellings)
    return f"regexp_matches(text, {literal('|'.join(map(_either_case, spellings)))})"


def _word(store: Store, term: Term) -> str:
    """An SQL condition that the term is in a record's text, or in the fixed words of its summary template."""
    options = [_in_text(term)]
    for format in {artifact.format for artifact in store.artifacts}:
        templates = {"*": format.summary} if isinstance(format.summary, str) else format.summary
        types = [
            kind for kind, template in templates.items() if term.occurs_in(TEMPLATE_FIELD.sub("\n", template))
        ]
        if isinstance(format.summary, str) and types:
            options.append(events.files_of(store, format))
        elif types:
            options.append(f"(type IN ({literal_list(types)}) AND {events.files_of(store, format)})")
    return " OR ".join(options)


def _artifacts(numbers: Iterable[int]) -> str:
    return f"artifact IN ({number_list(numbers)})"


def _field(store: Store, term: Term) -> str:
    field, value = term.field, term.value
    if field in KIND_NAMES:
        named = f"FROM {mentions.table(store)} WHERE kind = {literal(field)}"
        is_whole = store.database.value(f"SELECT true {named} AND value = $1 LIMIT 1", value)
        part = f"value = {literal(value)}" if is_whole else f"contains(value, {literal(value.lstrip('…'))})"
        return f"id IN (SELECT record {named} AND {part})"
    if field in _NUMBER_COLUMNS:
        return f"{field} = try_cast({literal(value)} AS BIGINT)"
    if field == "path":
        return _artifacts(a.number for a in store.artifacts if term.occurs_in(a.path))
    if field in ("layer", "format"):
        names = ((a.number, a.format.layer if field == "layer" else a.format.name) for a in store.artifacts)
        return _artifacts(number for number, name in names if name.startswith(value.lower()))
    if field == "type":
        return f"starts_with(lower(type), {literal(value.lower())})"
    # The path's last name is searched for at any depth, also in JSON inside a string.
    name = field.rpartition(".")[2]
    pair = rf'"{_either_case(name)}\\*"\s*:\s*(?:\\*")?{_either_case(values.dumps(value)[1:-1])}'
    anywhere = f"regexp_matches(text, {literal(pair)})"
    if name == field:
        return anywhere
    there = f"starts_with(lower({field_sql(field, 'text')}), {literal(value.lower())})"
    return f"CASE WHEN is_json AND {'true' if name.isdigit() else anywhere} THEN {there} END"
