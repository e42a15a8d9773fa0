"""Every record that is joined to one identifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import click

from evtui import values
from evtui.errors import EvtuiError
from evtui.formats.identifiers import KIND_NAMES
from evtui.store import Record, Store
from evtui.store.query import mentions
from evtui.store.query.mentions import Known, Mention
from evtui.text import count, iso_time, listing, one_line, printable_json

_MOST_NEIGHBOURS = 4


@dataclass(frozen=True, slots=True)
class Trace:
    value: str
    kinds: list[str]
    records: list[tuple[Record, list[Mention]]]
    """By scenario, then by stream in the order in which the streams begin."""
    neighbours: list[Known]
    """The other identifiers that those records name in a field."""


def trace(store: Store, prefix: str) -> Trace:
    known = mentions.known(store, prefix) if prefix else []
    found = list(dict.fromkeys(each.identifier.value for each in known))
    if not found:
        raise EvtuiError(f"no identifier in the evidence is or starts with '{prefix}'")
    if len(found) > 1 and found[0] != prefix:
        raise EvtuiError(f"'{prefix}' could be {listing(found)}; give more of it")
    value = found[0]
    records = mentions.records_naming(store, value)
    begins: dict[str, int] = {}
    for record, _ in records:
        begins[_stream(record)] = min(
            begins.get(_stream(record), values.LATEST_TIME), record.ts or values.LATEST_TIME
        )
    records.sort(
        key=lambda pair: (_scenario(pair[0]), begins[_stream(pair[0])], _stream(pair[0]), _place(pair[0]))
    )
    kinds = sorted({each.identifier.kind for each in known if each.identifier.value == value})
    return Trace(value, kinds, records, mentions.beside(store, value))


def _scenario(record: Record) -> str:
    return record.artifact.scenario or ""


def _stream(record: Record) -> str:
    return record.artifact.stream or record.path


def _place(record: Record) -> tuple[str, int]:
    return record.path, record.line


def as_json(found: Trace) -> Iterator[str]:
    records = [
        {
            "id": record.id,
            "scenario": record.artifact.scenario,
            "path": record.path,
            "line": record.line,
            "layer": record.format.layer,
            "seq": record.seq,
            "ts": record.ts and iso_time(record.ts),
            "type": record.type,
            "summary": record.summary,
            "mentions": [
                {
                    "kind": m.identifier.kind,
                    "scope": m.identifier.scope,
                    "field": m.field or None,
                    "strength": m.strength,
                }
                for m in named
            ],
        }
        for record, named in found.records
    ]
    joined = [
        {"scenario": n.scenario, "kind": n.identifier.kind, "value": n.identifier.value, "records": n.records}
        for n in found.neighbours
    ]
    document = {
        "schemaVersion": 1,
        "value": found.value,
        "kinds": found.kinds,
        "records": records,
        "joined": joined,
    }
    yield printable_json(values.dumps(document, indent=True)) + "\n"


def as_text(found: Trace, width: int) -> Iterator[str]:
    kinds = " and ".join(KIND_NAMES[kind] for kind in found.kinds)
    files = len({record.artifact for record, _ in found.records})
    title = click.style(one_line(f"{kinds} {found.value}", 400), bold=True)
    yield f"{title}: {count(len(found.records), 'record')} in {count(files, 'file')}\n"
    several = len({_scenario(record) for record, _ in found.records}) > 1
    for scenario, within in groupby(found.records, lambda pair: _scenario(pair[0])):
        if several:
            yield click.style(f"\nScenario {one_line(scenario)}", bold=True) + "\n"
        for stream, pairs in groupby(within, lambda pair: _stream(pair[0])):
            yield "\n" + click.style(one_line(stream, 1000), fg="cyan") + "\n"
            yield from (_line(record, named, width) for record, named in pairs)
        neighbours = [each for each in found.neighbours if each.scenario == scenario]
        if neighbours:
            yield "\n" + click.style("These records also name", bold=True) + "\n"
        for kind, same in groupby(neighbours, lambda each: each.identifier.kind):
            named_too = listing([one_line(each.identifier.value) for each in same], _MOST_NEIGHBOURS)
            yield f"  {KIND_NAMES[kind]:<14}{named_too}\n"


def _line(record: Record, named: list[Mention], width: int) -> str:
    place = f"seq {record.seq}" if record.artifact.stream not in (None, record.path) else f":{record.line}"
    time = iso_time(record.ts)[11:23] if record.ts else ""
    strongest = named[0]
    how = {"text": "in text", "synthesized": f"{strongest.field} synthesized".strip()}
    through = one_line(how.get(strongest.strength, strongest.field), 40)
    lead = f"  {place:<8}{time:<13}"
    summary = one_line(record.summary, max(width - len(lead) - len(through) - 2, 30))
    return f"{click.style(lead, dim=True)}{summary}  {click.style(through, dim=True)}\n"
