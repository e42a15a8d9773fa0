"""One entry of a timeline as a line: when, from which layer, and a sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from evtui import values
from evtui.formats.agent_mux import CALL_ERRORS, CALL_RESULTS, GATEWAY_LOG
from evtui.formats.identifiers import BY_FORMAT, FIELD_KINDS, SCOPED_KINDS, Identifier, usable
from evtui.formats.summary import TEMPLATE_FIELD
from evtui.store import Record
from evtui.store.query.calls import ToolCall
from evtui.store.query.timeline import BREAK, WHOLE, Entry, Order
from evtui.text import count, duration, iso_time, short_id
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import clip, fold_mark, linked, measure, pad

if TYPE_CHECKING:
    from evtui.views.timeline.story import Story

_LANES = {"agent-mux": "gateway", "sdk": "SDK", "transport": "proxy", "scenario": "test", "other": "file"}
_ROOMY = 92
_KEPT_ROWS = 512
_DAY = 86_400_000
_FAILURE = re.compile(r"(?i)(?:^|_)(?:error|failed|crash|timeout|halted|aborted|exceeded)$")
_MILESTONES = ("user_message", "run.finalized", "run_result", "RUN_CREATED", "RUN_COMPLETED", "GOAL_SUMMARY")
_HOLDERS = ("event", "data", "execution", "ctx", "details", "session", "event.payload")
_MOST_SPECIFIC = ("tool_call", "effect", "session", "trace", "sdk_run", "replay_run", "agent_run")


def key_of(record: int, part: int = WHOLE) -> str:
    return f"{record}.{part}"


def lane(record: Record) -> str:
    return _LANES.get(record.format.layer, record.format.layer)


def named_in(record: Record) -> list[Identifier]:
    """The identifiers in a record's usual places, the most specific first. It takes no query."""
    found = [
        Identifier(kind, value) for kind, value in record.artifact.ids.items() if kind not in SCOPED_KINDS
    ]
    for holder in (record.data, *map(record.get, _HOLDERS)):
        for name, value in holder.items() if type(holder) is dict else ():
            kind = record.format.identifiers.get(name) or FIELD_KINDS.get(name)
            if kind and kind not in SCOPED_KINDS and type(value) is str and usable(value):
                found.append(Identifier(record.format.run_kind if kind == BY_FORMAT else kind, value))
    return sorted(dict.fromkeys(found), key=lambda named: (*_MOST_SPECIFIC, named.kind).index(named.kind))


def _sentence(record: Record, own: Sequence[Identifier], names: Mapping[str, str], tone: Tone) -> list[Span]:
    """What a record says, with its identifiers short and as links."""
    if record.problem and not record.problem.startswith("text"):
        return [Span(f"✗ {record.problem}", "error"), Span(f"  {record.summary}", "dim")]
    said = record.summary
    if (
        record.type == "text_delta"
        and tone != "dim"
        and (so_far := record.string("event.accumulated|accumulated"))
    ):
        said = "Agent, unfinished: " + " ".join(so_far[:1000].split())
    if _FAILURE.search(record.type or "") or record.string("data.status") == "error":
        tone = "error"
    elif record.type in _MILESTONES:
        tone = "strong" if record.string("event.exitReason|exitReason") in ("", "completed") else "error"
    spans = linked(said, (named for named in own if named.value in said and named.kind != "scenario"), tone)
    return [
        replace(span, text=names.get(span.text) or short_id(span.text)) if span.identifier else span
        for span in spans
    ]


def _quoted(record: Record) -> str:
    """The field that most of an event's sentence comes from, so that a small record pane starts there."""
    templates = record.format.summary
    template = "" if isinstance(templates, str) else templates.get(record.type or "", "")
    paths = (path for field in TEMPLATE_FIELD.findall(template) for path in field.split("|"))
    said = {path: record.string(path) for path in paths}
    return max(filter(said.get, said), key=lambda path: len(said[path]), default="")


class Painter:
    def __init__(self, width: int, order: Order, story: "Story | None", *, has_lanes: bool) -> None:
        self._width, self._story, self._has_lanes = width, story, has_lanes
        has_days = (order.extent or 0) > _DAY
        self._clock = slice(5 if has_days else 11, 23 if width >= _ROOMY and not has_days else 19)
        self._digits = len(str(order.highest_seq)) if order.highest_seq else 0
        self._has_times = order.extent is not None
        self.row = lru_cache(_KEPT_ROWS)(self._row)
        """Opening or closing a fold moves the rows around it, which need not be painted again."""

    def _row(self, entry: Entry, record: Record, call: ToolCall | None, hidden: int, *, is_open: bool) -> Row:
        own = named_in(record)
        row = Row(key_of(record.id, entry.part), (), record.id, identifier=next(iter(own), None))
        remarks: list[Span] = []
        if entry.part == BREAK:
            said = [self._break(record, entry.previous or 0)]
        elif entry.part > WHOLE and self._story:
            inner = self._story.parts[record.id, entry.part]
            row, said, remarks = replace(row, field=inner.field), [inner.sentence], list(inner.remarks)
        else:
            names = self._story.names if self._story else {}
            said = _sentence(record, own, names, "plain" if entry.is_head else "dim")
            row = replace(row, field=_quoted(record))
            remarks = list(self._remarks(record, call))
            if record.type in CALL_RESULTS + CALL_ERRORS:
                said.insert(0, Span("↳ ", "dim"))
            if self._story and (written := self._story.written.get(record.id)):
                row = replace(
                    row, link=Link("timeline", written[0].id, stream=written[0].artifact.stream or "")
                )
        remarks += self._story.mark(record.id, entry.part) if self._story else []
        if hidden and not is_open:
            remarks.append(Span(f"+{hidden:,}", "dim"))
        expanded = is_open if hidden else None
        start = [*self._margin(entry, record), fold_mark(expanded) if entry.is_head else Span("│ ", "dim")]
        end = [part for remark in remarks for part in (Span(" "), remark)]
        spans = (*start, *pad(said, self._width - measure(start) - measure(end)), *end)
        return replace(row, spans=clip(spans, self._width), expanded=expanded)

    def part_at(self, record: int, field: str) -> int:
        return self._story.part_at(record, field) if self._story else WHOLE

    def _margin(self, entry: Entry, record: Record) -> Iterator[Span]:
        size = self._clock.stop - self._clock.start
        if not self._has_times:
            yield Span(" ")
        elif entry.ts is None:
            yield Span(" " + ("" if entry.part == BREAK else "no time").ljust(size + 1), "dim")
        else:
            is_borrowed = entry.part == WHOLE and record.ts is None
            moment = iso_time(min(round(entry.ts), values.LATEST_TIME))[self._clock].replace("T", " ")
            yield Span(f"{'~' if is_borrowed else ' '}{moment} ", "synthesized" if is_borrowed else "dim")
        if self._has_lanes:
            yield Span(f"{lane(record):8}", "accent" if entry.is_head else "dim")
        if self._digits:
            seq = record.seq if entry.part == WHOLE and record.seq is not None else ""
            yield Span(f"{seq:>{self._digits}} ", "dim")

    def _break(self, record: Record, previous: int) -> Span:
        seq = record.seq or 0
        if seq <= previous:
            return Span(f"✗ seq {seq} repeats", "error")
        is_several = seq > previous + 2
        missing = f"seq {previous + 1}" + f"–{seq - 1}" * is_several
        if previous or record.format is not GATEWAY_LOG:
            return Span(f"✗ gap: {missing} {'are' if is_several else 'is'} missing", "error")
        if self._story is None:
            return Span(f"… the log starts after {missing}", "warning")
        if record.artifact in self._story.unexplained:
            return Span(f"✗ the log starts after {missing}, and no retention notice says why", "error")
        return Span(f"… retention cut {missing} ({count(seq - 1, 'event')})", "warning")

    def _remarks(self, record: Record, call: ToolCall | None) -> Iterator[Span]:
        story = self._story
        if call:
            if story and (written := story.written.get(record.id)):
                numbers = dict.fromkeys(str(event.seq) for event in (written[0], written[-1]))
                yield Span(f"→ journal {'–'.join(numbers)}", "accent")
            yield _outcome(call)
        if story:
            yield from story.remarks.get(record.id, ())


def _outcome(call: ToolCall) -> Span:
    if call.result is None:
        return Span("… no result", "warning")
    took = (
        f" {duration(call.ended - call.started)}"
        if call.started and call.ended and call.ended >= call.started
        else ""
    )
    return Span(f"✗{took}", "error") if call.failed else Span(f"✓{took}", "ok")
