"""Finds every record that names an identifier, in all scenarios."""

from dataclasses import dataclass

from evtui import limits
from evtui.errors import EvtuiError
from evtui.record import Record
from evtui.store import Store
from evtui.store.query import mentions
from evtui.store.query.scope import RecordScope
from evtui.store_values import Known, Mention
from evtui.text import listing


@dataclass(frozen=True, slots=True)
class MentioningRecord:
    """A record and its mentions of the identifier."""

    record: Record
    mentions: list[Mention]
    """The mentions, strongest first."""

    @property
    def scenario(self) -> str:
        return self.record.artifact.scenario or ""

    @property
    def stream(self) -> str:
        return self.record.artifact.stream or self.record.path


@dataclass(frozen=True, slots=True)
class IdentifierTrace:
    value: str
    kinds: list[str]
    records: list[MentioningRecord]
    """The records, sorted by scenario and then by stream, the earliest stream first."""
    neighbours: list[Known]
    """The other identifiers that the same records name in a field."""


def identifiers_meant_by(store: Store, prefix: str, within: RecordScope | None) -> list[Known]:
    """The identifiers, of any kind and scenario, with the one value that a user means. Raises EvtuiError."""
    known = mentions.known(store, prefix, within=within) if prefix else []
    candidates = list(dict.fromkeys(each.identifier.value for each in known))
    if not candidates:
        raise EvtuiError(
            f"no identifier in the {'run' if within else 'evidence'} is or starts with '{prefix}'"
        )
    if len(candidates) > 1 and candidates[0] != prefix:
        raise EvtuiError(f"'{prefix}' could be {listing(candidates)}; give more of it")
    return [each for each in known if each.identifier.value == candidates[0]]


def trace(store: Store, prefix: str, within: RecordScope | None = None) -> IdentifierTrace:
    known = identifiers_meant_by(store, prefix, within)
    value, kinds = known[0].identifier.value, sorted({each.identifier.kind for each in known})
    records = [
        MentioningRecord(record, named) for record, named in mentions.records_naming(store, value, within)
    ]
    return IdentifierTrace(value, kinds, _in_order(records), mentions.beside(store, value, within))


def _in_order(records: list[MentioningRecord]) -> list[MentioningRecord]:
    begins: dict[str, int] = {}
    for mentioning in records:
        time = mentioning.record.ts or limits.LATEST_TIME
        begins[mentioning.stream] = min(begins.get(mentioning.stream, time), time)
    return sorted(
        records,
        key=lambda each: (
            each.scenario,
            begins[each.stream],
            each.stream,
            each.record.path,
            each.record.line,
        ),
    )
