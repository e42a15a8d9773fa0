"""The result of a search: a row for each session or run, with a few snippets and their citations."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from evtui.analysis.hits import FILE, Hits
from evtui.formats.identifiers import KIND_NAMES
from evtui.record import Record
from evtui.text import count, iso_time, listing, short_id
from evtui.views.rows import Link, Row, Segment
from evtui.views.wrapping import blank, clip, heading, path_end


def summary(found: Sequence[Hits]) -> str:
    """Such as `7 hits in 2 sessions and 1 SDK run`."""
    kinds = Counter(KIND_NAMES.get(hits.owner.kind, FILE) for hits in found)
    where = listing(count(number, kind) for kind, number in kinds.items())
    return f"{count(sum(hits.total for hits in found), 'hit')} in {where}"


def section(found: Sequence[Hits], query: str, width: int) -> Iterator[Row]:
    """The hits as a section of a pane, in which a row leads to its record and so needs no whole citation."""

    def place(record: Record) -> str:
        return iso_time(record.ts)[5:16].replace("T", " ") if record.ts else path_end(record.path, width // 4)

    yield blank("hits")
    yield heading("hits", "In the records", width, [Segment(summary(found), "dim")])
    yield from rows(found, query, width, place, short_id)


def rows(
    found: Sequence[Hits],
    query: str,
    width: int,
    cite: Callable[[Record], str],
    name_of: Callable[[str], str] = str,
) -> Iterator[Row]:
    """`cite` gives a record's citation, and `name_of` the form in which an ID is shown."""
    has_scenarios = len({hits.scenario.name for hits in found}) > 1
    for hits in found:
        owner, scenario = hits.owner, hits.scenario.name
        key, is_file = f"hits:{scenario}:{owner.kind}:{owner.value}", owner.kind == FILE
        segments = [
            Segment(f"{KIND_NAMES.get(owner.kind, FILE)} ", "strong"),
            Segment(owner.value) if is_file else Segment(name_of(owner.value), identifier=owner),
            Segment(f"  {count(hits.total, 'hit')}", "accent"),
            Segment(
                "".join(f"  {text}" for text in (scenario if has_scenarios else "", hits.name) if text), "dim"
            ),
        ]
        run = owner.value if owner.kind == "session" and hits.is_own_log else None
        first = hits.snippets[0].record.id
        yield Row(
            key,
            clip(segments, width),
            first,
            link=Link("timeline", first, scenario=scenario, query=query, run=run),
        )
        for record, text in hits.snippets:
            line = clip((Segment(f"  {cite(record)}  ", "dim"), Segment(text)), width)
            yield Row(
                f"{key}:{record.id}",
                line,
                record.id,
                link=Link("timeline", record.id, scenario=scenario, run=run),
            )
