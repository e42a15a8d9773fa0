"""One hook invocation, laid out: raw beside normalized, the handler's environment, and the way out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from evtui import values
from evtui.formats.identifiers import Identifier
from evtui.model import Cite
from evtui.model.hooks.invocation import BLOCKING, Invocation
from evtui.store import Record
from evtui.text import count, one_line, short_id
from evtui.views.hooks import diff as hooks_diff
from evtui.views.hooks.diff import FATES, Change, Fate, Side, describe
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import (
    Line,
    blank,
    clip,
    continuation,
    heading,
    measure,
    note,
    pad,
    paragraph,
    separated,
    squeeze,
    wrap,
)

NOT_CAPTURED = "·"

_TONES: dict[Fate, Tone] = {
    "changed": "error",
    "dropped": "warning",
    "renamed": "accent",
    "kept": "dim",
    "added": "ok",
}
_SAME = "(same)"
_WORDS_FROM = 92
_VALUE_LINES = 3
_UNFOLDED_LINES = 40
_LONGEST_VALUE = 2000
_IN_WORDS = {
    "contentTail": "the end of a log",
    "HOOKS_PROXY_EVENT": "the normalized event",
    "AGENT_CAPABILITIES_JSON": "the adapter's capabilities",
}


def name_of(hook: Invocation) -> str:
    return hook.name or hook.phase or ("handler result" if hook.handlers else "unnamed")


def decisions(hook: Invocation) -> list[tuple[str, Span, Cite | None]]:
    """Each step that a decision takes, what it was there, and where that is written."""
    result = hooks_diff.handler_result(hook)[1]
    failure = next(filter(None, (handler.string("metadata.errorCode") for handler in hook.handlers)), "")
    steps = (
        ("Handler", hook.handler_decision or _at(result, "decision"), result and result.at("decision")),
        ("Log", hook.log_decision, Cite(hook.log, "ctx.decision") if hook.log else None),
        ("Journal", hook.journal_decision, Cite(hook.journal, "data.decision") if hook.journal else None),
        ("Output", hook.rendered_decision, Cite(hook.rendered, "decision") if hook.rendered else None),
    )
    found = []
    for step, decision, cite in steps:
        tone: Tone = "warning" if decision in BLOCKING else "dim" if decision in ("", "noop") else "plain"
        said = Span(one_line(decision, 12) or ("absent" if cite else NOT_CAPTURED), tone)
        if step == "Handler" and failure and decision not in BLOCKING:
            said = Span("✗ timeout" if "TIMEOUT" in failure else "✗ failed", "error")
        elif step == "Output" and hook.rendered and hook.lost_decision:
            said = Span(f"✗ {said.text}", "alert")
        found.append((step, said, cite))
    return found


def _at(cite: Cite | None, key: str) -> str:
    return cite.record.string(cite.at(key).field) if cite else ""


def rows(hook: Invocation, width: int, toggled: frozenset[str]) -> list[Row]:
    sections = [_way_in(hook, width, toggled), _environment(hook, width), _way_out(hook, width, toggled)]
    # The pane may be only a few lines high, so a fault on the way out is said before the way in.
    return [*_alarm(hook, width), *(row for section in sections for row in section)]


def _cited(key: str, spans: Sequence[Span], cite: Cite | None, identifier: Identifier | None = None) -> Row:
    if cite is None:
        return Row(key, tuple(spans))
    record = cite.record.id
    return Row(key, tuple(spans), record, cite.field, identifier, Link("timeline", record, cite.field))


def _alarm(hook: Invocation, width: int) -> Iterator[Row]:
    if hook.rendered and hook.lost_decision:
        wanted = hook.handler_decision if hook.handler_decision in BLOCKING else hook.log_decision
        printed = f"says {hook.rendered_decision}" if hook.rendered_decision else "has no decision"
        said = Span(f"The handler decided {wanted}, but the rendered output {printed}.", "error")
        yield from paragraph(_cited("lost", [said], Cite(hook.rendered)), width, [Span("✗ ", "error")])
    for handler in hook.handlers:
        if code := handler.string("metadata.errorCode"):
            said = Span(f"The handler failed ({code}): {one_line(handler.string('reason'))}", "error")
            row = _cited(f"failed:{handler.id}", [said], Cite(handler, "metadata.errorCode"))
            yield from paragraph(row, width, [Span("✗ ", "error")])


def _way_in(hook: Invocation, width: int, toggled: frozenset[str]) -> Iterator[Row]:
    changes = hooks_diff.normalization(hook)
    yield heading("in", name_of(hook), width, _tally(changes))
    if changes:
        yield from _side_by_side("in", ("Raw payload", "Normalized event"), changes, width, toggled)
        return
    yield from note("in:why", _why_no_diff(hook), width, "plain", 2)
    event, place = hooks_diff.normalized(hook)
    if place or hook.raw_cite:
        yield from _fields("in", event or hook.raw, place or hook.raw_cite, width)
    elif record := hook.stub or hook.journal or hook.log:
        key = next((key for key in ("data", "ctx") if values.mapping(record.data, key)), "")
        yield from _fields("in", record.get(key) if key else record.data, Cite(record, key), width)


def _why_no_diff(hook: Invocation) -> str:
    if hooks_diff.normalized(hook)[1]:
        reason = "The event holds no native payload that can be read as JSON"
    elif hook.raw:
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


def _tally(changes: Sequence[Change]) -> list[Span]:
    """Doubles as the legend of the signs."""
    counted = Counter(change.fate for change in changes)
    return separated(
        (
            Span(f"{sign} {counted[fate]} {fate}", _TONES[fate])
            for fate, sign in FATES.items()
            if counted[fate]
        ),
        "  ",
    )


def _side_by_side(
    key: str, titles: tuple[str, str], changes: Sequence[Change], width: int, toggled: frozenset[str]
) -> Iterator[Row]:
    gutter = 10 if width >= _WORDS_FROM else 2
    half = max((width - gutter - 2) // 2, 1)

    def line(sign: Line, left: Line, right: Line) -> Line:
        return clip((*pad(sign, gutter), *pad(left, half), Span("│ ", "dim"), *right), width)

    left_title, right_title = ((Span(title, "heading"),) for title in titles)
    yield Row(f"{key}:columns", line((), left_title, right_title), selectable=False)
    for number, change in enumerate(changes):
        name = f"{key}:{number}:{change.side.path}"
        is_same = change.fate in ("kept", "renamed")
        most = _UNFOLDED_LINES if name in toggled else 1 if is_same else _VALUE_LINES
        left, right = (_cell(change, side, half - 1, most) for side in (change.before, change.after))
        is_cut = any(span.text.endswith(("…", _SAME)) for line in (*left, *right) for span in line)
        text = f"{FATES[change.fate]} {change.fate}" if gutter > 2 else FATES[change.fate]
        sign = (Span(text, "alert" if change.is_serious else _TONES[change.fate]),)
        first, *rest = zip_longest(left, right, fillvalue=())
        cite = change.side.cite
        row = _cited(name, line(sign, *first), cite, _identifier(change, change.side))
        yield replace(row, expanded=True if name in toggled else False if is_cut else None)
        yield from (continuation(row, n, line((), *pair)) for n, pair in enumerate(rest, 1))


def _identifier(change: Change, side: Side) -> Identifier | None:
    return (
        Identifier(change.kind, side.value)
        if change.kind and side.value and type(side.value) is str
        else None
    )


def _cell(change: Change, side: Side | None, width: int, most: int) -> list[Line]:
    """A field's name and its value: on one line if they fit, or if `most` is 1."""
    if side is None:
        return [(Span("dropped" if change.before else "", "dim"),)]
    is_blank = side.cite is None or side.value in (None, "")
    tone: Tone = "alert" if change.is_serious else "dim" if is_blank else "plain"
    path = side.path if len(side.path) <= width - 2 else f"…{side.path.split('.', 1)[-1]}"
    name = Span(f"{squeeze(path, width - 2)}: ", "strong" if change.is_serious else "dim")
    value = Span(one_line(side.text, _LONGEST_VALUE), tone, _identifier(change, side))
    if measure((name, value)) <= width:
        return [(name, value)]
    if most > 1:
        return [(name,), *wrap([value], width + 1, most)]
    if value.identifier:
        value = replace(value, text=short_id(value.text))
    elif side is change.after:
        value = Span(_SAME, "dim")
    return [clip((name, value), width)]


def _fields(key: str, document: values.Object, place: Cite | None, width: int) -> Iterator[Row]:
    """A document that has nothing to stand beside."""
    found = [(path, value) for path, value in values.leaves(document) if value not in (None, "", {}, [])]
    column = min(max((len(path) for path, _ in found), default=0), width // 2) + 2
    for number, (path, value) in enumerate(found):
        said = Span(_IN_WORDS[path], "dim") if path in _IN_WORDS else Span(one_line(describe(value), 400))
        if " " not in said.text:
            said = replace(said, text=squeeze(said.text, width - column - 2))
        row = _cited(f"{key}:{number}:{path}", [said], place and place.at(path))
        lead = (Span("  "), *pad([Span(squeeze(path, column - 2), "dim")], column))
        yield from paragraph(row, width, lead, most=2)


def _environment(hook: Invocation, width: int) -> Iterator[Row]:
    yield blank("env")
    yield heading("env", "Handler environment", width, [] if hook.env else [Span("not captured", "dim")])
    if hook.env:
        yield from _handler_session(hook, hook.env, width)
        rest = {name: value for name, value in hook.env.data.items() if name != "AGENT_SESSION_ID"}
        yield from _fields("env", rest, Cite(hook.env), width)


def _handler_session(hook: Invocation, env: Record, width: int) -> list[Row]:
    session = env.string("AGENT_SESSION_ID")
    identifier = Identifier("session", session) if session else None
    expected, whose = (hook.raw_session, "raw") if hook.raw_session else (hook.session, "event")
    differs = bool(expected) and session != expected
    spans = [Span(session, identifier=identifier) if session else Span("absent", "warning")]
    spans += [Span(f" ≠ {whose}", "error")] if differs else []
    column = min(max(map(len, [*env.data, "AGENT_SESSION_ID"])), width // 2) + 2
    lead = (Span("≠ ", "alert") if differs else Span("  "),)
    row = _cited("env:session", spans, Cite(env, "AGENT_SESSION_ID"), identifier)
    return paragraph(row, width, (*lead, *pad([Span("AGENT_SESSION_ID", "dim")], column)))


def _way_out(hook: Invocation, width: int, toggled: frozenset[str]) -> Iterator[Row]:
    changes = hooks_diff.rendering(hook)
    yield blank("out")
    yield heading("out", "Way out", width, _tally(changes))
    yield from _steps(hook, width)
    result, place = hooks_diff.handler_result(hook)
    if changes:
        yield blank("out:columns")
        titles = ("Merged result" if hook.merged else "Handler result", "Rendered output")
        yield from _side_by_side("out", titles, changes, width, toggled)
    elif hook.rendered or result.keys() - {"decision"}:
        yield blank("out:columns")
        yield from note(
            "out:columns", "Rendered output" if hook.rendered else "Handler result", width, "heading", 2
        )
        document, place = (hook.rendered.data, Cite(hook.rendered)) if hook.rendered else (result, place)
        yield from _fields("out", document, place, width)


def _steps(hook: Invocation, width: int) -> Iterator[Row]:
    """The decision at each step, with the reason given there."""
    steps = decisions(hook)
    if len(hook.handlers) > 1:
        each = [
            (f"Handler {n}", Span(h.string("decision") or "absent"), Cite(h, "decision"))
            for n, h in enumerate(hook.handlers, 1)
        ]
        steps = [*each, *steps[1:]]
    for step, said, cite in steps:
        if cite is None and step == "Journal":
            continue  # Only a stop hook writes to a journal.
        remark = "not captured"
        if cite:
            reason = cite.record.string(cite.field.removesuffix("decision") + "reason")
            degraded = values.strings(cite.record.data, "ctx.degradedFields")
            remark = (
                f"{count(len(degraded), 'field')} degraded: {', '.join(degraded)}" if degraded else reason
            )
            remark = remark or ("it has no decision" if said.text.endswith("absent") else "")
        spans = (*pad([said], 11), Span(one_line(remark), "dim")) if cite else (Span(remark, "dim"),)
        line = clip((Span("  "), *pad([Span(step, "dim")], 11), *spans), width)
        yield replace(_cited(f"step:{step}", line, cite), selectable=cite is not None)
