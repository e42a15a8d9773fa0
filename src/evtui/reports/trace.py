"""The output of `evtui trace`: the records that name an identifier, as JSON or text."""

from collections.abc import Iterator
from itertools import groupby

import click

from evtui import values
from evtui.analysis.links.identifier_trace import Naming, Trail, trace
from evtui.analysis.links.mentions import Mention
from evtui.formats.identifiers import KIND_NAMES
from evtui.text import count, iso_time, listing, one_line, printable_json

__all__ = ["as_json", "as_text", "trace"]

_MOST_NEIGHBOURS = 4


def as_json(trail: Trail) -> Iterator[str]:
    joined = [
        {
            "scenario": known.scenario,
            "kind": known.identifier.kind,
            "value": known.identifier.value,
            "records": known.records,
        }
        for known in trail.neighbours
    ]
    document = {
        "schemaVersion": 1,
        "value": trail.value,
        "kinds": trail.kinds,
        "records": [_record(naming) for naming in trail.namings],
        "joined": joined,
    }
    yield printable_json(values.dumps(document, indent=True)) + "\n"


def _record(naming: Naming) -> values.Object:
    record = naming.record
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
            for mention in naming.mentions
        ],
    }


def as_text(trail: Trail, width: int) -> Iterator[str]:
    kinds = " and ".join(KIND_NAMES[kind] for kind in trail.kinds)
    files = len({naming.record.artifact for naming in trail.namings})
    title = click.style(one_line(f"{kinds} {trail.value}", 400), bold=True)
    yield f"{title}: {count(len(trail.namings), 'record')} in {count(files, 'file')}\n"
    has_several = len({naming.scenario for naming in trail.namings}) > 1
    for scenario, within in groupby(trail.namings, lambda naming: naming.scenario):
        if has_several:
            yield click.style(f"\nScenario {one_line(scenario)}", bold=True) + "\n"
        for stream, namings in groupby(within, lambda naming: naming.stream):
            yield "\n" + click.style(one_line(stream, 1000), fg="cyan") + "\n"
            yield from (_line(naming, width) for naming in namings)
        neighbours = [known.identifier for known in trail.neighbours if known.scenario == scenario]
        if neighbours:
            yield "\n" + click.style("These records also name", bold=True) + "\n"
        for kind, same in groupby(neighbours, lambda identifier: identifier.kind):
            named = listing([one_line(identifier.value) for identifier in same], _MOST_NEIGHBOURS)
            yield f"  {KIND_NAMES[kind]:<14}{named}\n"


def _line(naming: Naming, width: int) -> str:
    record = naming.record
    place = f":{record.line}" if naming.stream == record.path else f"seq {record.seq}"
    time = iso_time(record.ts)[11:23] if record.ts else ""
    where = one_line(_where_named(naming.mentions[0]), 40)
    lead = f"  {place:<8}{time:<13}"
    summary = one_line(record.summary, max(width - len(lead) - len(where) - 2, 30))
    return f"{click.style(lead, dim=True)}{summary}  {click.style(where, dim=True)}\n"


def _where_named(mention: Mention) -> str:
    if mention.strength == "synthesized":
        return f"{mention.field} synthesized".strip()
    return "in text" if mention.strength == "text" else mention.field
