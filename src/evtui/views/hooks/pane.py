"""The Hooks pane: one row for each invocation, with its session and its decision at each step."""

from collections.abc import Iterator, Sequence

from evtui.diagnosis.results import Diagnosis
from evtui.formats.hook_mappings import is_derived
from evtui.formats.identifiers import Identifier
from evtui.model.hooks.invocation import UNKNOWN, Invocation
from evtui.text import iso_time, short_id
from evtui.views.findings.marks import Marks, mark
from evtui.views.hooks import detail as hooks_detail
from evtui.views.hooks.steps import NOT_CAPTURED, steps
from evtui.views.rows import Folds, Row, Span
from evtui.views.wrapping import Line, clip, heading, legend, measure, note, pad

_PAGE = 500
_GAP = "  "
_WIDE = 96
_LEGEND = (f"{NOT_CAPTURED} not captured", "absent: no decision in it", "A ≠ B: raw A, normalized B")
_NOTHING = (
    "No hook invocation was captured. Hooks show here when the evidence has hooks-mux events, native payloads, "
    "handler results, ~/.a5c/logs/hooks/hooks-mux.log, or a journal with stop events."
)


def key_of(hook: Invocation) -> str:
    return f"hook:{hook.records[0].id}"


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    hooks = diagnosis.scenario.hooks
    if not hooks:
        return note("nothing", _NOTHING, width, "plain")
    marks, folds = Marks(diagnosis.findings), Folds(toggled)
    pages = {start: hooks[start : start + _PAGE] for start in range(0, len(hooks), _PAGE)}
    shown = {
        start: page for start, page in pages.items() if folds.is_open(f"page:{start}", by_default=start == 0)
    }
    has_adapters = len({hook.adapter for hook in hooks} - {""}) > 1
    cells = {hook: _cells(hook, marks, has_adapters) for page in shown.values() for hook in page}
    sizes = _column_sizes(list(cells.values()), width)
    found = [
        Row(
            "columns",
            _line({name: (Span(name, "heading"),) for name in sizes}, sizes, width),
            selectable=False,
        )
    ]
    for start, page in pages.items():
        if len(pages) > 1:
            title = f"Invocations {start + 1:,}–{start + len(page):,} of {len(hooks):,}"
            cited = mark(marks.on(record.id for hook in page for record in hook.records))
            found.append(heading(f"page:{start}", title, width, [cited], expanded=start in shown))
        found += [_row(hook, _line(cells[hook], sizes, width)) for hook in shown.get(start, ())]
    return found + legend("legend", ([Span(entry, "dim")] for entry in _LEGEND), width)


def detail(diagnosis: Diagnosis, row_key: str, width: int, toggled: frozenset[str]) -> list[Row]:
    """The way in and the way out of the invocation in that row of `rows`."""
    hook = next((hook for hook in diagnosis.scenario.hooks if key_of(hook) == row_key), None)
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
        also=tuple(record.id for record in (*others, *hook.log_details)),
    )


def _cells(hook: Invocation, marks: Marks, has_adapters: bool) -> dict[str, Line]:
    remark = "(stub)" if hook.stub and not hook.event else hook.tool
    return {
        "": (mark(marks.on(record.id for record in hook.records)[:1]),),
        "Time": (Span(iso_time(hook.ts)[11:19] if hook.ts else "", "dim"),),
        "Event": (
            Span(f"{hook.adapter} " if has_adapters and hook.adapter else "", "dim"),
            Span(hook.title, "strong"),
            Span(f" {remark}" if remark else "", "dim"),
        ),
        "Phase": (Span(hook.phase if hook.name else "", "warning" if hook.phase == UNKNOWN else "dim"),),
        "Session": tuple(_session(hook)),
        **{step.name: (step.decision,) for step in steps(hook)},
    }


def _session(hook: Invocation) -> Iterator[Span]:
    def named(session: str) -> Span:
        if is_derived(session):
            return Span(f"≈{session[-8:]}", "synthesized", Identifier("session", session))
        return Span(short_id(session), identifier=Identifier("session", session))

    if hook.changes_session:
        yield from (named(hook.raw_session), Span(" ≠ ", "alert"))
    if hook.was_normalized:
        yield named(hook.session) if hook.session else Span("null", "warning")
    else:
        yield named(hook.raw_session) if hook.raw_session else Span(NOT_CAPTURED, "dim")


def _column_sizes(table: Sequence[dict[str, Line]], width: int) -> dict[str, int]:
    """The columns that have anything to say. Time and phase go first where room is short."""
    if not table:
        return {}
    longest = {name: max(measure(cells[name]) for cells in table) for name in table[0]}
    sizes = {name: max(size, len(name)) for name, size in longest.items() if size}

    def excess() -> int:
        return sum(sizes.values()) + len(_GAP) * (len(sizes) - 1) - width

    for name in ("Phase", "Time"):
        if excess() > 0 or (name == "Phase" and width < _WIDE):
            sizes.pop(name, None)
    while excess() > 0 and sizes[widest := max(sizes, key=sizes.__getitem__)] > 1:
        sizes[widest] -= 1
    return sizes


def _line(cells: dict[str, Line], sizes: dict[str, int], width: int) -> Line:
    spans = [span for name, size in sizes.items() for span in (*pad(cells[name], size), Span(_GAP))]
    return clip(spans[:-1], width)
