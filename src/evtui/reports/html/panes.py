"""Renders the explorer's panes for the HTML page: tasks, the replay tree, the folded timeline and hook diffs."""

from collections.abc import Iterator, Sequence
from math import ceil

from evtui.analysis.hooks.field_changes import FieldChange, Side, normalization, rendering
from evtui.diagnosis.results import Diagnosis
from evtui.model.hooks.invocation import Invocation
from evtui.reports.html import runs
from evtui.reports.html.markup import Content, Element, Sections, fold, omission, table
from evtui.reports.html.records import PageRecords
from evtui.text import count, iso_time, one_line
from evtui.views import symbols
from evtui.views.findings.marks import Marks
from evtui.views.hooks import in_transcripts
from evtui.views.hooks.stages import stages
from evtui.views.replay import pane as replay_view
from evtui.views.rows import Row, Segment
from evtui.views.timeline.pane import Timelines

_WIDTH = 132
_MOST_ROWS = 1000
_MOST_LINKS = 300
_MOST_HOOKS = 200
_MOST_FIELDS = 40
_LONGEST_VALUE = 240
_STAGES = ("Raw payload", "Normalized event")
_LEGEND = "#N: cited by that finding. +N: routine records folded away. ~: an estimated time."


def sections(diagnosis: Diagnosis, timelines: Timelines, records: PageRecords, share: float) -> Sections:
    return {
        "Tasks": [part for part in runs.section(diagnosis, records, share) if part],
        "Replay": list(_replay(diagnosis, records, share)),
        "Timeline": list(_timeline(timelines, records, share)),
        "Hooks": [*_transcript_hooks(diagnosis, records, share), *_hooks(diagnosis, records, share)],
    }


def _pane(rows: Sequence[Row], records: PageRecords, linked: Sequence[Row]) -> Element:
    """Renders the rows. Only those in `linked` add their records to the page, which has a limit on records."""
    keys = {row.key for row in linked}
    lines = (
        records.link(row.record if row.key in keys else None, map(_segment, row.segments)) for row in rows
    )
    return Element("pre.pane", ((line, "\n") for line in lines))


def _segment(segment: Segment) -> Content:
    # These rows cannot be unfolded on the page, so their fold marks are removed.
    text = segment.text.replace("▸", " ").replace("▾", " ") if segment.tone == "accent" else segment.text
    if segment.identifier and segment.tone == "plain":
        return Element("span.accent", text, title=segment.identifier.value)
    return text if segment.tone == "plain" else Element(f"span.{segment.tone}", text)


def _replay(diagnosis: Diagnosis, records: PageRecords, share: float) -> Iterator[Content]:
    if diagnosis.scenario.bundles:
        rows, most = replay_view.rows(diagnosis, _WIDTH, frozenset()), int(_MOST_ROWS * share)
        yield (
            _pane(rows[:most], records, rows[: ceil(_MOST_LINKS * share)]),
            omission(len(rows) - most, "row"),
        )


def _timeline(timelines: Timelines, records: PageRecords, share: float) -> Iterator[Content]:
    """Renders the timeline. A long timeline is cut in the middle, since a failure shows at the end."""
    most = int(_MOST_ROWS * share)
    folded = timelines.listing(_WIDTH)
    if not (length := len(folded)):
        return
    if length > most:
        yield _pane(folded.window(0, most // 4), records, ()), omission(length - most, "row")
    ending = folded.window(length - (most - most // 4) if length > most else 0, length)
    yield _pane(ending, records, ending[-ceil(_MOST_LINKS * share) :]), Element("p.dim", _LEGEND)


def _transcript_hooks(diagnosis: Diagnosis, records: PageRecords, share: float) -> Iterator[Content]:
    """Renders the hook invocations that transcripts record. If there are too many, the last ones are kept."""
    every, marks = diagnosis.scenario.transcript_hooks, Marks(diagnosis.findings)
    kept = every[-max(int(_MOST_HOOKS * share), 1) :]
    if cells := [in_transcripts.cells(invocation, marks) for invocation in kept]:
        rows = (
            [
                records.link(
                    invocation.lead.event.id if invocation.lead.has_failed else None, map(_segment, cell)
                )
                for cell in own.values()
            ]
            for invocation, own in zip(kept, cells, strict=True)
        )
        yield omission(len(every) - len(kept), "hook"), table(list(cells[0]), rows)


def _hooks(diagnosis: Diagnosis, records: PageRecords, share: float) -> Iterator[Content]:
    """Renders the other hook invocations. If there are too many, those that findings cite are kept first."""
    scenario, marks = diagnosis.scenario, Marks(diagnosis.findings)
    every = [hook for hook in scenario.hooks if not scenario.is_in_a_transcript(hook)]
    cited = {hook for hook in every if marks.on(record.id for record in hook.records)}
    kept = set(sorted(every, key=lambda hook: hook not in cited)[: int(_MOST_HOOKS * share)])
    proof = {citation.record.id for citation in diagnosis.cause.evidence} if diagnosis.cause else set()
    opened = next((hook for hook in every if any(record.id in proof for record in hook.records)), None)
    yield from (_hook(hook, records, is_open=hook is opened) for hook in every if hook in kept)
    if len(every) > len(kept):
        yield omission(len(every) - len(kept), "hook invocation")


def _hook(hook: Invocation, records: PageRecords, *, is_open: bool) -> Element:
    input_changes, output_changes = normalization(hook), rendering(hook)
    serious = [change.side.path for change in (*input_changes, *output_changes) if change.is_serious]
    decisions = [
        Element(f"span.{stage.decision.tone}", f"{stage.name.lower()}: {stage.decision.text}")
        for stage in stages(hook)
        if stage.cite
    ]
    summary = (
        Element("code.dim", iso_time(hook.ts)[11:19]) if hook.ts else None,
        Element("strong", one_line(f"{hook.title} {hook.tool}", 80)),
        decisions,
        Element("span.error", f"≠ {one_line(', '.join(serious), 80)}") if serious else None,
    )
    places = [
        Element("li", records.link(record.id, Element("code", f"{record.path}:{record.line}")))
        for record in hook.records[:8]
    ]
    added = [change for change in input_changes if change.is_routine]
    diffs: list[Content] = [
        (
            _diff(_STAGES, [each for each in input_changes if not each.is_routine]),
            fold(f"{count(len(added), 'field')} that the normalizer adds", _diff(_STAGES, added))
            if added
            else None,
        ),
        _diff(("Handler result", "Rendered output"), output_changes),
    ]
    return fold(
        Element("span.parts", summary),
        reversed(diffs) if any(change.is_serious for change in output_changes) else diffs,
        None if input_changes or output_changes else Element("p.dim", "Too little was captured for a diff."),
        Element("ul.evidence", places),
        is_open=is_open,
    )


def _diff(titles: tuple[str, str], changes: Sequence[FieldChange]) -> Content:
    shown = Element("div.diff", table(("", *titles), map(_change, changes[:_MOST_FIELDS])))
    return (shown, omission(len(changes) - _MOST_FIELDS, "field")) if changes else None


def _change(change: FieldChange) -> list[Content]:
    appearance = symbols.FATES[change.fate]
    fate = Element(f"span.name.{appearance.tone}", f"{appearance.symbol} {appearance.word}")
    return [fate, _field(change.before, change.is_serious), _field(change.after, change.is_serious)]


def _field(side: Side | None, is_serious: bool) -> Content:
    if side is None:
        return None
    value = one_line(side.text, _LONGEST_VALUE)
    name = Element("span.dim", f"{one_line(side.path, 80)}: ")
    return Element("code", name, Element("mark", value) if is_serious else value)
