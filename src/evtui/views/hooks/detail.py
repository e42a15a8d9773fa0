"""The detail of a hook invocation: raw payload beside normalized event, the handler's environment, and the output."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from evtui.analysis.hooks import field_changes as hook_changes
from evtui.analysis.hooks.field_changes import FieldChange, Side
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.model.hooks.events import SESSION_VARIABLE, HandlerEnv
from evtui.model.hooks.invocation import Invocation
from evtui.text import count, one_line, short_id
from evtui.views.hooks.stages import handler_stages, stages
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.symbols import FATES
from evtui.views.wrapping import (
    Line,
    blank,
    clip,
    continuation,
    fold_mark,
    heading,
    measure,
    note,
    pad,
    paragraph,
    separated,
    squeeze,
    wrap,
)

_SAME = "(same)"
_WIDTH_FOR_WIDE_GUTTER = 92
_VALUE_LINES = 3
_UNFOLDED_LINES = 40
_LONGEST_VALUE = 2000


def rows(hook: Invocation, width: int, folds: Folds) -> list[Row]:
    sections = [_normalization(hook, width, folds), _environment(hook, width), _output(hook, width, folds)]
    # The pane may be only a few lines high, so a lost decision or a failed handler is shown first.
    return [*_faults(hook, width), *(row for section in sections for row in section)]


def _cited(
    key: str, segments: Sequence[Segment], cite: Cite | None, identifier: Identifier | None = None
) -> Row:
    if cite is None:
        return Row(key, tuple(segments))
    record = cite.record.id
    return Row(
        key, tuple(segments), record, cite.field, identifier, link=Link("timeline", record, cite.field)
    )


def _faults(hook: Invocation, width: int) -> Iterator[Row]:
    def fault(key: str, message: str, cite: Cite) -> list[Row]:
        return paragraph(_cited(key, [Segment(message, "error")], cite), width, [Segment("✗ ", "error")])

    if hook.rendered and hook.lost_decision:
        printed = f"says {hook.rendered.decision}" if hook.rendered.decision else "has no decision"
        message = (
            f"The handler decided {hook.blocking_decisions[0].value}, but the rendered output {printed}."
        )
        yield from fault("lost", message, hook.rendered.cite)
    for number, failure in enumerate(hook.failures):
        code = f" ({failure.code})" if failure.code else ""
        message = f"The handler failed{code}: {one_line(failure.message)}"
        yield from fault(f"failed:{number}", message, failure.cite)


def _normalization(hook: Invocation, width: int, folds: Folds) -> Iterator[Row]:
    changes = hook_changes.normalization(hook)
    yield heading("in", hook.title, width, _tally(changes))
    if changes:
        yield from _side_by_side("in", ("Raw payload", "Normalized event"), changes, width, folds)
    else:
        yield from note("in:why", _why_no_diff(hook), width, "plain", 2)
        yield from _fields("in", hook_changes.incoming_fields(hook), width)


def _why_no_diff(hook: Invocation) -> str:
    if hook_changes.has_normalized_event(hook):
        reason = "The event holds no native payload that can be read as JSON"
    elif hook.payload:
        reason = "Only the native payload was captured, not the normalized event"
    elif hook.stub:
        reason = (
            f"Only a stub was captured: {hook.stub.artifact.name} holds no payload and no normalized event"
        )
    elif hook.log or hook.journal:
        reason = f"Only the {'hook log' if hook.log else 'journal'} records this invocation"
    else:
        reason = "Neither the native payload nor the normalized event was captured"
    return f"{reason}, so there is nothing to compare."


def _tally(changes: Sequence[FieldChange]) -> list[Segment]:
    """Returns how many fields had each kind of change. The counts also serve as the legend of the symbols."""
    counted: Counter[str] = Counter(change.fate for change in changes)
    return separated(
        (
            appearance.segment(f"{counted[fate]} {fate}")
            for fate, appearance in FATES.items()
            if counted[fate]
        ),
        "  ",
    )


def _side_by_side(
    key: str, titles: tuple[str, str], changes: Sequence[FieldChange], width: int, folds: Folds
) -> Iterator[Row]:
    gutter = 10 if width >= _WIDTH_FOR_WIDE_GUTTER else 2
    half = max((width - gutter - 2) // 2, 1)

    def line(symbol: Line, left: Line, right: Line) -> Line:
        return clip((*pad(symbol, gutter), *pad(left, half), Segment("│ ", "dim"), *right), width)

    left_title, right_title = titles
    columns = line((), (Segment(left_title, "heading"),), (Segment(right_title, "heading"),))
    yield Row(f"{key}:columns", columns, selectable=False)
    added = [change for change in changes if key == "in" and change.is_routine]
    shows_added = folds.is_open(f"{key}:added")
    for number, change in enumerate([*(change for change in changes if change not in added), *added]):
        if added and change is added[0]:
            label = (
                fold_mark(shows_added),
                Segment(f"{count(len(added), 'field')} that the normalizer adds", "dim"),
            )
            symbol_of_added = (Segment(FATES["added"].symbol, FATES["added"].tone),)
            yield Row(f"{key}:added", line(symbol_of_added, (), label), expanded=shows_added)
            if not shows_added:
                return
        name = f"{key}:{number}:{change.side.path}"
        is_open = folds.is_open(name)
        folded_lines = 1 if change.fate in ("kept", "renamed") else _VALUE_LINES
        most = _UNFOLDED_LINES if is_open else folded_lines
        left = _cell(change, change.before, half - 1, most)
        right = _cell(change, change.after, half - 1, most)
        is_cut = any(segment.text.endswith(("…", _SAME)) for line in (*left, *right) for segment in line)
        appearance = FATES[change.fate]
        text = f"{appearance.symbol} {appearance.word}" if gutter > 2 else appearance.symbol
        symbol = (Segment(text, "alert" if change.is_serious else appearance.tone),)
        first, *rest = zip_longest(left, right, fillvalue=())
        row = _cited(name, line(symbol, *first), change.side.cite, change.identifier(change.side))
        yield replace(row, expanded=is_open if is_open or is_cut else None)
        yield from (continuation(row, n, line((), *pair)) for n, pair in enumerate(rest, 1))


def _cell(change: FieldChange, side: Side | None, width: int, most: int) -> list[Line]:
    """Returns a field's name and value, on one line if they fit or if `most` is 1."""
    if side is None:
        return [(Segment("dropped" if change.before else "", "dim"),)]
    tone: Tone = "dim" if side.value in (None, "") else "plain"
    if change.is_serious:
        tone = "alert"
    path = side.path if len(side.path) <= width - 2 else f"…{side.path.split('.', 1)[-1]}"
    name = Segment(f"{squeeze(path, width - 2)}: ", "strong" if change.is_serious else "dim")
    value = Segment(one_line(side.text, _LONGEST_VALUE), tone, change.identifier(side))
    if measure((name, value)) <= width:
        return [(name, value)]
    if most > 1:
        return [(name,), *wrap([value], width + 1, most)]
    if value.identifier:
        value = replace(value, text=short_id(value.text))
    elif side is change.after:
        value = Segment(_SAME, "dim")
    return [clip((name, value), width)]


def _fields(key: str, fields: Sequence[Side], width: int) -> Iterator[Row]:
    """Yields a document's fields in one column, for when there is no second document to compare it with."""
    column = min(max((len(field.path) for field in fields), default=0), width // 2) + 2
    for number, field in enumerate(fields):
        value = Segment(field.description, "dim") if field.description else Segment(one_line(field.text, 400))
        if " " not in value.text:
            value = replace(value, text=squeeze(value.text, width - column - 2))
        row = _cited(f"{key}:{number}:{field.path}", [value], field.cite)
        lead = (Segment("  "), *pad([Segment(squeeze(field.path, column - 2), "dim")], column))
        yield from paragraph(row, width, lead, most=2)


def _environment(hook: Invocation, width: int) -> Iterator[Row]:
    yield blank("env")
    yield heading("env", "Handler environment", width, [] if hook.env else [Segment("not captured", "dim")])
    if hook.env:
        yield from _handler_session(hook, hook.env, width)
        yield from _fields("env", hook_changes.environment_fields(hook.env), width)


def _handler_session(hook: Invocation, env: HandlerEnv, width: int) -> list[Row]:
    session, expected = str(env.session), hook.raw_session or hook.session
    identifier = Identifier("session", session) if session else None
    segments = [Segment(session, identifier=identifier) if session else Segment("absent", "warning")]
    symbol = Segment("  ")
    if expected and session != expected:
        segments.append(Segment(" ≠ raw" if hook.raw_session else " ≠ event", "error"))
        symbol = Segment("≠ ", "alert")
    column = min(max(map(len, [*env.names, SESSION_VARIABLE])), width // 2) + 2
    row = _cited("env:session", segments, env.session.cite, identifier)
    return paragraph(row, width, (symbol, *pad([Segment(SESSION_VARIABLE, "dim")], column)))


def _output(hook: Invocation, width: int, folds: Folds) -> Iterator[Row]:
    changes = hook_changes.rendering(hook)
    yield blank("out")
    yield heading("out", "Decision and output", width, _tally(changes))
    yield from _stage_rows(hook, width)
    alone = hook.rendered or hook.result
    if changes:
        yield blank("out:columns")
        titles = ("Merged result" if hook.merged else "Handler result", "Rendered output")
        yield from _side_by_side("out", titles, changes, width, folds)
    elif alone and (hook.rendered or alone.has_more_than_decision):
        yield blank("out:columns")
        title = "Rendered output" if hook.rendered else "Handler result"
        yield from note("out:columns", title, width, "heading", 2)
        yield from _fields("out", hook_changes.result_fields(alone), width)


def _stage_rows(hook: Invocation, width: int) -> Iterator[Row]:
    """Yields a row for the decision at each stage, with the reason given there."""
    shown = stages(hook)
    if len(hook.handlers) > 1:
        shown[:1] = handler_stages(hook)
    for stage in shown:
        if stage.cite:
            segments = (*pad([stage.decision], 11), Segment(one_line(stage.remark), "dim"))
        elif stage.name == "Journal":
            continue  # Only a stop hook writes to a journal.
        else:
            segments = (Segment("not captured", "dim"),)
        line = clip((Segment("  "), *pad([Segment(stage.name, "dim")], 11), *segments), width)
        yield replace(_cited(f"stage:{stage.name}", line, stage.cite), selectable=stage.cite is not None)
