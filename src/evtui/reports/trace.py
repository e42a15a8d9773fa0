"""The output of `evtui trace`: the records that name an identifier, as JSON or text."""

from collections.abc import Iterator
from itertools import groupby

import click

from evtui import values
from evtui.analysis.citations import Citations
from evtui.analysis.links.identifier_trace import IdentifierTrace, MentioningRecord
from evtui.formats.identifiers import KIND_NAMES
from evtui.store_values import Mention
from evtui.text import count, iso_time, listing, one_line, printable_json

_MOST_NEIGHBOURS = 4


def as_json(traced: IdentifierTrace) -> Iterator[str]:
    joined = [
        {
            "scenario": known.scenario,
            "kind": known.identifier.kind,
            "value": known.identifier.value,
            "records": known.records,
        }
        for known in traced.neighbours
    ]
    document = {
        "schemaVersion": 1,
        "value": traced.value,
        "kinds": traced.kinds,
        "records": [_record(mentioning) for mentioning in traced.records],
        "joined": joined,
    }
    yield printable_json(values.dumps(document, indent=True)) + "\n"


def _record(mentioning: MentioningRecord) -> values.Object:
    record = mentioning.record
    return {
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
                "kind": mention.identifier.kind,
                "scope": mention.identifier.scope,
                "field": mention.field or None,
                "strength": mention.strength,
            }
            for mention in mentioning.mentions
        ],
    }


def as_text(traced: IdentifierTrace, citations: Citations, width: int) -> Iterator[str]:
    kinds = " and ".join(KIND_NAMES[kind] for kind in traced.kinds)
    files = len({mentioning.record.artifact for mentioning in traced.records})
    title = click.style(one_line(f"{kinds} {traced.value}", 400), bold=True)
    yield f"{title}: {count(len(traced.records), 'record')} in {count(files, 'file')}\n"
    has_several = len({mentioning.scenario for mentioning in traced.records}) > 1
    for scenario, within in groupby(traced.records, lambda mentioning: mentioning.scenario):
        if has_several:
            yield click.style(f"\nScenario {one_line(scenario)}", bold=True) + "\n"
        for stream, records in groupby(within, lambda mentioning: mentioning.stream):
            yield "\n" + click.style(one_line(stream, 1000), fg="cyan") + "\n"
            yield from (_line(mentioning, citations, width) for mentioning in records)
        neighbours = [known.identifier for known in traced.neighbours if known.scenario == scenario]
        if neighbours:
            yield "\n" + click.style("These records also name", bold=True) + "\n"
        for kind, same in groupby(neighbours, lambda identifier: identifier.kind):
            listed_ids = listing([one_line(identifier.value) for identifier in same], _MOST_NEIGHBOURS)
            yield f"  {KIND_NAMES[kind]:<14}{listed_ids}\n"


def _line(mentioning: MentioningRecord, citations: Citations, width: int) -> str:
    record = mentioning.record
    place = f":{record.line}" if mentioning.stream == record.path else f"seq {record.seq}"
    time = iso_time(record.ts)[11:23] if record.ts else ""
    where = one_line(_where_named(mentioning.mentions[0]), 40)
    if mentioning.stream != record.path:
        where += f"  {one_line(citations.short(record))}"
    lead = f"  {place:<8}{time:<13}"
    summary = one_line(record.summary, max(width - len(lead) - len(where) - 2, 30))
    return f"{click.style(lead, dim=True)}{summary}  {click.style(where, dim=True)}\n"


def _where_named(mention: Mention) -> str:
    if mention.strength == "synthesized":
        return f"{mention.field} synthesized".strip()
    return "in text" if mention.strength == "text" else mention.field
