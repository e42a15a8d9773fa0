"""The output of `evtui history`."""

from collections import defaultdict

from evtui import values
from evtui.compare.history import History, Lane, Night, Outage
from evtui.reports import markdown, text
from evtui.reports.blocks import Block, Paragraph, Section, Table, TableRow
from evtui.text import iso_time, printable_json
from evtui.views.history import LEGEND, Grid, Sentence
from evtui.views.rows import Segment

SCHEMA_VERSION = 1
_MOST_COLUMNS, _MOST_LANES, _MOST_CAUSES = 31, 100, 26
_EMOJI = {"ok": "✅", "error": "❌", "warning": "⚠️"}


def render(history: History, format: str, width: int) -> str:
    if format == "json":
        return printable_json(values.dumps(_document(history), indent=True)) + "\n"
    grid = Grid(history)
    opening: list[Block] = [
        Paragraph(grid.period, "dim"),
        *(Paragraph(each, "warning") for each in grid.warnings),
    ]
    if format == "markdown":
        return markdown.render_blocks(
            [Section(grid.headline, [*opening, *_table(grid), *_explanations(grid)])]
        )
    parts = (
        text.render_blocks([Section(grid.headline, opening)], width=width),
        text.render_rows(grid.rows(width)) + LEGEND + "\n",
        text.render_blocks(explanations, width=width) if (explanations := _explanations(grid)) else "",
    )
    return "\n".join(filter(None, parts))


def _table(grid: Grid) -> list[Block]:
    nights = grid.history.nights[-_MOST_COLUMNS:]

    def cell(lane: Lane, night: Night) -> Segment:
        plain = grid.cell(lane, night)
        return Segment(_EMOJI.get(plain.tone, "") + plain.text.upper().strip("✓✗"))

    rows = [
        TableRow(
            [
                Segment(lane.name),
                Segment(grid.brief_state(lane).text.strip()),
                *(cell(lane, night) for night in nights),
            ]
        )
        for lane in grid.history.lanes
    ]
    legend = "✅ passed, ❌ failed and ⚠️ incomplete, with the letter of the cause; · did not run."
    return [Table(("Lane", "State", *map(grid.column, nights)), rows), Paragraph(legend)]


def _section(title: str, sentences: list[Sentence]) -> Block:
    return Section(title, [Paragraph(words, label=label) for label, words in sentences])


def _explanations(grid: Grid) -> list[Block]:
    """Each outage, each lane that is not simply passing, and then the causes that none of those names."""
    history = grid.history
    lanes = [lane for lane in history.lanes if lane.state not in ("passing", "skipped")]
    lanes = [lane for lane in lanes if not grid.explaining_outage(lane)][:_MOST_LANES]
    sections = [(f"{lane.name}: {grid.state(lane)}", grid.lane(lane)) for lane in lanes]
    repeats: dict[str, list[Outage]] = defaultdict(list)
    for outage in reversed(history.outages):
        repeats[outage.cause.fingerprint].append(outage)
    outages = [("Outage", grid.outage(own)) for own in repeats.values()]
    current = sum(history.nights[-1] in own[0].nights for own in repeats.values())
    sections = [*outages[:current], *sections, *outages[current:]]
    named = {label.removeprefix("Cause ") for _, sentences in sections for label, _ in sentences}
    if others := [each for each in map(grid.cause, grid.causes) if each[0] not in named][:_MOST_CAUSES]:
        sections.append(("Earlier causes", others))
    return [_section(*section) for section in sections]


def _document(history: History) -> values.Object:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "nights": [
            {"name": night.name, "time": night.time and iso_time(night.time)} for night in history.nights
        ],
        "unreadable": list(history.unreadable),
        "lanes": [_lane(history, lane) for lane in history.lanes],
        "outages": [
            {
                "cause": each.cause._asdict(),
                "nights": [night.name for night in each.nights],
                "lanes": list(each.lanes),
            }
            for each in history.outages
        ],
    }


def _lane(history: History, lane: Lane) -> values.Object:
    results, last = [lane.results.get(night) for night in history.nights], lane.last
    return {
        "name": lane.name,
        "state": lane.state,
        "since": lane.since and lane.since.name,
        "lastRan": lane.ran[-1].name if lane.ran else None,
        "verdicts": [result and result.verdict for result in results],
        "fingerprints": [(result and result.fingerprint) or None for result in results],
        "cause": last.cause._asdict() if last and last.cause else None,
        "lastGood": lane.broke_between and lane.broke_between[0].name,
        "changed": [{"name": change.name, "good": change.good, "bad": change.bad} for change in lane.changes],
        "firstDivergence": lane.divergence or None,
    }
