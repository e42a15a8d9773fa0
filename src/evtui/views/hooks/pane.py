"""The Hooks pane: one row for each invocation, with its session and its decision at each stage."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from evtui.diagnosis.results import Diagnosis
from evtui.formats.hook_mappings import is_derived
from evtui.formats.identifiers import Identifier
from evtui.model.hooks.in_transcripts import TranscriptHook
from evtui.model.hooks.invocation import UNKNOWN, Invocation
from evtui.text import iso_time, short_id
from evtui.views.findings.marks import Marks, mark
from evtui.views.hooks import detail as hooks_detail
from evtui.views.hooks import in_transcripts
from evtui.views.hooks.stages import NOT_CAPTURED, stages
from evtui.views.rows import Folds, Row, Segment
from evtui.views.wrapping import Line, blank, clip, heading, legend, measure, note, pad

_PAGE_SIZE = 500
_GAP = "  "
_WIDTH_FOR_PHASE = 96
_LEGEND = (f"{NOT_CAPTURED} not captured", "absent: no decision in it", "A ≠ B: raw A, normalized B")
_NOTHING = (
    "No hook invocation was captured. Hooks show here when the evidence has hooks-mux events, native payloads, "
    "handler results, ~/.a5c/logs/hooks/hooks-mux.log, or a journal with stop events."
)
_NOTHING_IN_TRANSCRIPTS = (
    "No hook is recorded. That proves little: Codex records only a Stop hook that blocks, Gemini CLI none, and older "
    "versions of Claude Code only some. A call that a hook denied is in the timeline."
)

_Hook = TypeVar("_Hook", Invocation, TranscriptHook)


def key_of(hook: Invocation) -> str:
    return f"hook:{hook.records[0].id}"


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    scenario, marks, folds = diagnosis.scenario, Marks(diagnosis.findings), Folds(toggled)
    hooks = [hook for hook in scenario.hooks if not scenario.is_in_a_transcript(hook)]
    if not hooks and not scenario.transcript_hooks:
        return note("nothing", _NOTHING_IN_TRANSCRIPTS if scenario.transcripts else _NOTHING, width, "plain")
    found: list[Row] = []
    if scenario.transcript_hooks:
        found += _table(
            "transcripts",
            scenario.transcript_hooks,
            lambda invocation: in_transcripts.cells(invocation, marks),
            in_transcripts.row,
            marks=marks,
            folds=folds,
            width=width,
        )
    if scenario.transcript_hooks and hooks:
        found += [blank("others"), heading("others", "Recorded elsewhere", width)]
    if hooks:
        has_adapters = len({hook.adapter for hook in hooks} - {""}) > 1
        found += _table(
            "page",
            hooks,
            lambda hook: _cells(hook, marks, has_adapters),
            _row,
            marks=marks,
            folds=folds,
            width=width,
        )
        found += legend("legend", ([Segment(entry, "dim")] for entry in _LEGEND), width)
    return found


def _table(
    name: str,
    hooks: Sequence[_Hook],
    cells_of: Callable[[_Hook], dict[str, Line]],
    row_of: Callable[[_Hook, Line], Row],
    *,
    marks: Marks,
    folds: Folds,
    width: int,
) -> Iterator[Row]:
    pages = {start: hooks[start : start + _PAGE_SIZE] for start in range(0, len(hooks), _PAGE_SIZE)}
    shown = {
        start: page
        for start, page in pages.items()
        if folds.is_open(f"{name}:{start}", by_default=start == 0)
    }
    cells = {hook: cells_of(hook) for page in shown.values() for hook in page}
    column_widths = _column_sizes(list(cells.values()), width)
    titles = _line({title: (Segment(title, "heading"),) for title in column_widths}, column_widths, width)
    yield Row(f"{name}:columns", titles, selectable=False)
    for start, page in pages.items():
        if len(pages) > 1:
            title = f"Invocations {start + 1:,}–{start + len(page):,} of {len(hooks):,}"
            cited = mark(marks.on(record.id for hook in page for record in hook.records))
            yield heading(f"{name}:{start}", title, width, [cited], expanded=start in shown)
        yield from (row_of(hook, _line(cells[hook], column_widths, width)) for hook in shown.get(start, ()))


def detail(diagnosis: Diagnosis, row_key: str, width: int, toggled: frozenset[str]) -> list[Row]:
    """Returns the detail pane's rows for the invocation whose row has the key `row_key`."""
    scenario = diagnosis.scenario
    for invocation in scenario.transcript_hooks:
        if in_transcripts.key_of(invocation) == row_key:
            return list(in_transcripts.detail(invocation, width))
    hook = next((hook for hook in scenario.hooks if key_of(hook) == row_key), None)
    return hooks_detail.rows(hook, width, Folds(toggled)) if hook else []


def _row(hook: Invocation, line: Line) -> Row:
    first, *others = hook.records
    session = hook.session or hook.raw_session
    return Row(
        key_of(hook),
        line,
        first.id,
        hook.session_cite.field if hook.session_cite.record == first else "",
        Identifier("session", session) if session else None,
        other_records=tuple(record.id for record in (*others, *hook.log_details)),
    )


def _cells(hook: Invocation, marks: Marks, has_adapters: bool) -> dict[str, Line]:
    remark = "(stub)" if hook.stub and not hook.event else hook.tool
    return {
        "": (mark(marks.on(record.id for record in hook.records)[:1]),),
        "Time": (Segment(iso_time(hook.ts)[11:19] if hook.ts else "", "dim"),),
        "Event": (
            Segment(f"{hook.adapter} " if has_adapters and hook.adapter else "", "dim"),
            Segment(hook.title, "strong"),
            Segment(f" {remark}" if remark else "", "dim"),
        ),
        "Phase": (Segment(hook.phase if hook.name else "", "warning" if hook.phase == UNKNOWN else "dim"),),
        "Session": tuple(_session(hook)),
        **{stage.name: (stage.decision,) for stage in stages(hook)},
    }


def _session(hook: Invocation) -> Iterator[Segment]:
    def named(session: str) -> Segment:
        if is_derived(session):
            return Segment(f"≈{session[-8:]}", "synthesized", Identifier("session", session))
        return Segment(short_id(session), identifier=Identifier("session", session))

    if hook.changes_session:
        yield from (named(hook.raw_session), Segment(" ≠ ", "alert"))
    if hook.was_normalized:
        yield named(hook.session) if hook.session else Segment("null", "warning")
    else:
        yield named(hook.raw_session) if hook.raw_session else Segment(NOT_CAPTURED, "dim")


def _column_sizes(table: Sequence[dict[str, Line]], width: int) -> dict[str, int]:
    """Returns the width of each column that has content. Phase and Time are dropped first if room is short."""
    if not table:
        return {}
    longest = {name: max(measure(cells[name]) for cells in table) for name in table[0]}
    column_widths = {
        name: max(column_width, len(name)) for name, column_width in longest.items() if column_width
    }

    def excess() -> int:
        return sum(column_widths.values()) + len(_GAP) * (len(column_widths) - 1) - width

    if in_transcripts.REASON_COLUMN in column_widths:
        column_widths[in_transcripts.REASON_COLUMN] = max(
            column_widths[in_transcripts.REASON_COLUMN] - max(excess(), 0), len(in_transcripts.REASON_COLUMN)
        )
    for name in ("Phase", "Time"):
        if excess() > 0 or (name == "Phase" and width < _WIDTH_FOR_PHASE):
            column_widths.pop(name, None)
    while excess() > 0 and column_widths[widest := max(column_widths, key=column_widths.__getitem__)] > 1:
        column_widths[widest] -= 1
    return column_widths


def _line(cells: dict[str, Line], column_widths: dict[str, int], width: int) -> Line:
    segments = [
        segment
        for name, column_width in column_widths.items()
        for segment in (*pad(cells[name], column_width), Segment(_GAP))
    ]
    return clip(segments[:-1], width)
