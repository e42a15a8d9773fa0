"""What `evtui show` prints: a cited record with its joins and neighbours, or the timeline of a run or a session."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from evtui import values
from evtui.analysis.citations import Citations
from evtui.analysis.links.identifier_trace import identifiers_meant_by
from evtui.analysis.search import filter_for
from evtui.browsing.snapshot import Snapshot, Stage
from evtui.errors import EvtuiError
from evtui.formats.identifiers import KIND_NAMES
from evtui.record import Record
from evtui.reports.text import render_rows
from evtui.text import count, iso_time, printable_json
from evtui.views import details
from evtui.views import record as record_view
from evtui.views.rows import ALL_OPEN, Row, Segment
from evtui.views.timeline.pane import Timeline
from evtui.views.wrapping import blank, heading, note, paragraph
from evtui.workspace import Workspace

SCHEMA_VERSION = 1
NEIGHBOURS, ROWS_AT_EACH_END = 6, 30
_MOST_LINES, _MOST_PARTNERS = 60, 10
_LARGEST_BODY = 20_000
_CITATION_WIDTH = 26
_LEGEND = (
    "+N: routine records folded into the row. #N: a finding cites it. `evtui show` takes any citation here."
)


@dataclass
class Shown:
    snapshot: Snapshot
    title: str
    records: Sequence[Record] = ()
    field: str = ""
    timeline: Sequence[Row] = ()
    left_out: int = 0
    """The number of rows that the middle of a run's timeline lacks."""


def show(
    workspace: Workspace, what: str, *, context: int | None, is_full: bool, format: str, width: int
) -> str:
    whole, citations = Snapshot(workspace, Stage.JOINED), Citations(workspace.store)
    room = width - _CITATION_WIDTH
    if cited := citations.find(what):
        shown = _record(whole, *cited, NEIGHBOURS if context is None else context, room)
    else:
        shown = _timeline(whole, what, ROWS_AT_EACH_END if context is None else context, room)
    if format == "json":
        return printable_json(values.dumps(_document(shown, is_full=is_full), indent=True)) + "\n"
    return render_rows(_rows(shown, citations, width, is_full=is_full))


def _record(whole: Snapshot, records: Sequence[Record], field: str, context: int, width: int) -> Shown:
    """Among many runs, the neighbours are those in the record's own run."""
    record = records[0]
    scenario = whole.scenario_of(record)
    for snapshot in (whole.within(whole.run_of(record)) if whole.has_several_runs else whole, whole):
        timelines = snapshot.timelines(scenario)
        listing = timelines.listing(width)
        if key := listing.key_for(record.id, field):
            index = listing.index_of(key) or 0
            rows = list(listing.window(max(index - context, 0), index + 1))
            if listing.fold_over(key):
                every = timelines.listing(width, unfolded=True)
                rows += every.window(position := every.index_of(key) or 0, position + 1)
            rows += listing.window(index + 1, index + 1 + context)
            return Shown(
                whole, f"Timeline of run {snapshot.run}" if snapshot.run else "Timeline", records, field, rows
            )
    return Shown(whole, "Timeline", records, field)


def _timeline(whole: Snapshot, typed: str, context: int, width: int) -> Shown:
    title, listing = _listing(whole, typed, width)
    if (left_out := len(listing) - 2 * context) <= 0:
        return Shown(whole, title, timeline=list(listing.window(0, len(listing))))
    gap = note("gap", f"⋯ {count(left_out, 'row')} left out; --context N shows N at each end", width)
    rows = [*listing.window(0, context), *gap, *listing.window(len(listing) - context, len(listing))]
    return Shown(whole, title, timeline=rows, left_out=left_out)


def _listing(whole: Snapshot, typed: str, width: int) -> tuple[str, Timeline]:
    """A session's timeline is that of its run. Any other identifier has the records that name it."""
    with suppress(EvtuiError):
        run = whole.workspace.run_meant_by(typed)
        return f"Timeline of {run}", _of_run(whole, run, width)
    if ":" in typed and typed.rpartition(":")[2].isdigit():
        raise EvtuiError(
            f"no file in the evidence is or ends in {typed.rpartition(':')[0]}; give the same PATH as to check"
        )
    known = identifiers_meant_by(whole.workspace.store, typed, whole.workspace.records)[0]
    identifier, scenario = known.identifier, known.scenario
    title = f"Timeline of {KIND_NAMES[identifier.kind]} {identifier.value}"
    for chain in whole.diagnoses[scenario].scenario.chains if scenario in whole.diagnoses else ():
        if identifier.value in chain.all_sessions and (run_of_it := chain.agent_run or chain.run):
            return title, _of_run(whole, run_of_it.id, width)
    return title, whole.timelines(scenario).listing(width, text=filter_for(identifier))


def _of_run(whole: Snapshot, run: str, width: int) -> Timeline:
    narrowed = whole.within(run)
    return narrowed.timelines(narrowed.first_scenario).listing(width)


def _rows(shown: Shown, citations: Citations, width: int, *, is_full: bool) -> Iterator[Row]:
    snapshot = shown.snapshot
    for record in shown.records[: None if is_full else 1]:
        yield Row(
            "citation",
            (Segment(f"{record.path}:{record.line}", "strong"), Segment(f"  {record.format.name}", "dim")),
        )
        yield from _content(snapshot, record, shown.field, width, is_full=is_full)
        yield blank("record")
    if shown.records[1:] and not is_full:
        yield from note("others", "More records start on this line; --full prints them.", width)
    if joins := [(name, text) for name, text, _ in _joins(shown, citations)]:
        yield heading("joins", "Joins", width)
        longest = max(len(name) for name, _ in joins) + 2
        for name, text in joins:
            yield from paragraph(
                Row(name, (Segment(text),)), width, [Segment(f"  {name:<{longest}}", "dim")], most=2
            )
        yield blank("joins")
    yield heading("timeline", shown.title, width)
    records = snapshot.workspace.store.get_many(row.record for row in shown.timeline if row.record)
    places = {id: citations.short(record) for id, record in records.items()}
    own = shown.records[0].id if shown.records else 0
    for row in shown.timeline:
        mark = Segment(">" if row.record == own else " ", "strong")
        place = Segment(f"  {places[row.record]}" if row.record in places else "", "dim")
        yield replace(row, segments=(mark, *row.segments, place))
    more = " --context N shows more rows." if shown.records else ""
    yield from note("legend", _LEGEND + more, width)


def _content(snapshot: Snapshot, record: Record, field: str, width: int, *, is_full: bool) -> list[Row]:
    """A long record loses its middle, since a command comes first and its error last."""
    tree = record_view.Tree(width, ALL_OPEN, field, {}, record.id)
    if not record.problem and (blocks := snapshot.detail_blocks(record, field)):
        rows = list(details.rows(blocks, tree, width, ALL_OPEN, brief=0))
    else:
        rows = record_view.rows(record, width, ALL_OPEN, field)
    if is_full or (left_out := len(rows) - _MOST_LINES) <= 0:
        return rows
    gap = note("gap", f"⋯ {count(left_out, 'line')} left out; --full prints them", width)
    return [*rows[: _MOST_LINES // 2], *gap, *rows[-_MOST_LINES // 2 :]]


def _joins(shown: Shown, citations: Citations) -> Iterator[tuple[str, str, values.Object]]:
    """Yields the name, the text and the JSON of each identifier, partner and finding of the cited record."""
    if not shown.records or (joins := shown.snapshot.joins(shown.records[0].artifact.scenario)) is None:
        return
    record = shown.records[0]
    for identifier in joins.identifiers(record, shown.field):
        total = joins.count(identifier)
        data = {"kind": identifier.kind, "value": identifier.value, "records": total}
        yield KIND_NAMES[identifier.kind], f"{identifier.value}  {count(total, 'record')}", data
    for partner in joins.partners(record, shown.field)[:_MOST_PARTNERS]:
        if (other := shown.snapshot.record(partner.record)) and other != record:
            data = {"kind": "partner", "role": partner.role, "path": other.path, "line": other.line}
            yield partner.role, f"{citations.short(other)}  {other.summary}", data
    for finding in joins.findings(record):
        data = {"kind": "finding", "id": finding.id, "rule": finding.rule, "message": finding.message}
        yield f"finding #{finding.id}", finding.message, data


def _document(shown: Shown, *, is_full: bool) -> values.Object:
    store = shown.snapshot.workspace.store
    records = store.get_many(row.record for row in shown.timeline if row.record)

    def described(record: Record) -> values.Object:
        time = record.ts and iso_time(record.ts)
        return {
            "path": record.path,
            "line": record.line,
            "layer": record.format.layer,
            "ts": time,
            "type": record.type,
        }

    def whole(record: Record) -> values.Object:
        is_cut = len(record.text) > _LARGEST_BODY and not is_full
        body = (
            {"text": record.text[:_LARGEST_BODY], "body": None}
            if is_cut
            else {"text": record.text, "body": record.data}
        )
        return described(record) | {
            "format": record.format.name,
            "problem": record.problem,
            "isCut": is_cut,
            **body,
        }

    return {
        "schemaVersion": SCHEMA_VERSION,
        "records": list(map(whole, shown.records)),
        "joins": [data for _, _, data in _joins(shown, Citations(store))],
        "timeline": [
            described(records[row.record]) | {"text": " ".join(row.text.replace("▸", "").split())}
            for row in shown.timeline
            if row.record in records
        ],
        "leftOut": shown.left_out,
    }
