"""Renders a timeline entry as a row: its time, its layer and a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from evtui.analysis.timeline import record_summary
from evtui.analysis.timeline.order import BREAK, PAUSE, WHOLE, Order, Slot
from evtui.analysis.timeline.record_summary import named_in
from evtui.formats.format import LAYER_NAMES
from evtui.formats.identifiers import Identifier
from evtui.record import Record
from evtui.store_values import ToolCall
from evtui.text import count, duration, iso_time, short_id
from evtui.values import elapsed
from evtui.views.identifiers import linked, with_short_ids
from evtui.views.rows import Link, Row, Segment, Tone
from evtui.views.wrapping import clip, fold_mark, measure, pad

if TYPE_CHECKING:
    from evtui.views.timeline.annotations import Annotations

_TONES: dict[str, Tone] = {"failure": "error", "notable": "accent", "milestone": "strong"}
_WIDTH_FOR_MILLIS = 92
_KEPT_ROWS = 512
_DAY_MILLIS = 86_400_000


def key_of(record: int, part: int = WHOLE) -> str:
    return f"{record}.{part}"


def lane(record: Record) -> str:
    return LAYER_NAMES[record.format.layer]


def _sentence(
    record: Record, own: Sequence[Identifier], names: Mapping[str, str], *, is_head: bool
) -> list[Segment]:
    """Returns a record's summary, with its identifiers shortened and linked."""
    if record.problem and not record.problem.startswith("text"):
        return [Segment(f"✗ {record.problem}", "error"), Segment(f"  {record.summary}", "dim")]
    text, event = record_summary.sentence(record), record_summary.shown_event(record)
    if event and event.kind == "draft" and is_head and event.message:
        text = "Agent, unfinished: " + " ".join(event.message[:1000].split())
    tone = _TONES.get(record_summary.weight(record), "plain" if is_head else "dim")
    segments = linked(
        text,
        (identifier for identifier in own if identifier.value in text and identifier.kind != "scenario"),
        tone,
    )
    shortened = with_short_ids(segments, names)
    return [Segment("↳ ", "dim"), *shortened] if event and event.is_result else shortened


class RowRenderer:
    def __init__(
        self, width: int, order: Order, annotations: "Annotations | None", *, has_lanes: bool
    ) -> None:
        self._width, self._annotations, self._has_lanes = width, annotations, has_lanes
        self._layout = annotations.layout if annotations else None
        transcripts = self._layout.transcripts.values() if self._layout else ()
        self._has_several_sessions = sum(each.parent is None for each in transcripts) > 1
        has_days = (order.extent or 0) > _DAY_MILLIS
        self._clock = slice(5 if has_days else 11, 23 if width >= _WIDTH_FOR_MILLIS and not has_days else 19)
        self._digits = len(str(order.highest_seq)) if order.highest_seq else 0
        self._has_times = order.extent is not None
        self.row = lru_cache(_KEPT_ROWS)(self._row)
        """Rows are cached, because opening or closing a fold moves the rows around it without changing them."""

    def _row(self, entry: Slot, record: Record, call: ToolCall | None, hidden: int, *, is_open: bool) -> Row:
        own = named_in(record)
        row = Row(key_of(record.id, entry.part), (), record.id, identifier=next(iter(own), None))
        remarks: list[Segment] = []
        if entry.part == PAUSE:
            pause = Segment(f"  ⋯ {duration(entry.previous or 0)} later", "dim")
            return Row(key_of(record.id, PAUSE), clip([pause], self._width), selectable=False)
        if entry.part == BREAK:
            sentence = [self._break(record, entry.previous or 0)]
        elif entry.part > WHOLE and self._annotations:
            inner, remarks = self._annotations.inner(record.id, entry.part)
            sentence = [inner]
            row = replace(row, field=self._annotations.layout.parts[record.id, entry.part].cite.field)
        else:
            titled = (
                self._annotations.sentence(record.id) if self._annotations and not record.problem else None
            )
            names = self._layout.tasks if self._layout else {}
            sentence = titled or _sentence(record, own, names, is_head=entry.is_head)
            # A small record pane then opens at the field that the sentence quotes.
            row = replace(row, field=record_summary.quoted_field(record))
            if self._layout and (finished := self._layout.finished_calls.get(record.id)):
                call = finished
                sentence = [
                    Segment(record_summary.calls_in_results(record), "error" if call.failed else "plain")
                ]
            if self._layout and record.id in self._layout.embedded:
                sentence = [Segment("  │ ", "dim"), *sentence]
            remarks = list(self._remarks(record, call))
            if self._layout and (written := self._layout.written.get(record.id)):
                row = replace(
                    row, link=Link("timeline", written[0].id, stream=written[0].artifact.stream or "")
                )
        if self._annotations:
            remarks += self._annotations.marks(record.id, entry.part)
        if hidden and not is_open:
            remarks.append(Segment(f"+{hidden:,}", "dim"))
        expanded = is_open if hidden else None
        start = [*self._margin(entry, record), fold_mark(expanded) if entry.is_head else Segment("│ ", "dim")]
        end = [part for remark in remarks for part in (Segment(" "), remark)]
        segments = (*start, *pad(sentence, self._width - measure(start) - measure(end)), *end)
        return replace(row, segments=clip(segments, self._width), expanded=expanded)

    def part_at(self, record: int, field: str) -> int:
        return self._layout.part_at(record, field) if self._layout else WHOLE

    def _margin(self, entry: Slot, record: Record) -> Iterator[Segment]:
        clock_width = self._clock.stop - self._clock.start
        if not self._has_times:
            yield Segment(" ")
        elif entry.ts is None:
            yield Segment(" " + ("" if entry.part == BREAK else "no time").ljust(clock_width + 1), "dim")
        else:
            is_borrowed = entry.part == WHOLE and record.ts is None
            moment = iso_time(round(entry.ts))[self._clock].replace("T", " ")
            yield Segment(f"{'~' if is_borrowed else ' '}{moment} ", "synthesized" if is_borrowed else "dim")
        if self._has_lanes:
            yield self._lane(record, is_head=entry.is_head)
        if self._digits:
            seq = record.seq if entry.part == WHOLE and record.seq is not None else ""
            yield Segment(f"{seq:>{self._digits}} ", "dim")

    def _lane(self, record: Record, *, is_head: bool) -> Segment:
        """Returns the column that names a record's layer, or its session or run where there are several."""
        transcripts = self._layout.transcripts if self._layout else {}
        name = lane(record)
        if transcript := transcripts.get(record.artifact.log):
            if transcript.parent or (self._layout and record.id in self._layout.embedded):
                name = "↳ sub"
            elif self._has_several_sessions:
                short = short_id(transcript.id)
                name = short[-7:] if transcript.id.endswith(short[-7:]) else short[:7]
        elif self._layout and (run := self._layout.run_to_name(record)):
            return Segment(f"…{run[-6:]:7}", identifier=Identifier("sdk_run", run))
        return Segment(f"{name:8}", "accent" if is_head else "dim")

    def _break(self, record: Record, previous: int) -> Segment:
        seq = record.seq or 0
        if seq <= previous:
            return Segment(f"✗ seq {seq} repeats", "error")
        is_several = seq > previous + 2
        missing = f"seq {previous + 1}–{seq - 1}" if is_several else f"seq {previous + 1}"
        if previous or not record.format.producer:
            return Segment(f"✗ gap: {missing} {'are' if is_several else 'is'} missing", "error")
        if self._layout is None:
            return Segment(f"… the log starts after {missing}", "warning")
        if record.artifact.log in self._layout.logs_without_retention:
            return Segment(f"✗ the log starts after {missing}, and no retention notice says why", "error")
        return Segment(f"… retention cut {missing} ({count(seq - 1, 'event')})", "warning")

    def _remarks(self, record: Record, call: ToolCall | None) -> Iterator[Segment]:
        layout = self._layout
        if call:
            if layout and (written := layout.written.get(record.id)):
                numbers = dict.fromkeys(str(event.seq) for event in (written[0], written[-1]))
                yield Segment(f"→ journal {'–'.join(numbers)}", "accent")
            yield _outcome(call)
        if self._annotations:
            yield from self._annotations.remarks(record.id)


def _outcome(call: ToolCall) -> Segment:
    if call.result is None:
        return Segment("… no result", "warning")
    millis = elapsed(call.started, call.ended)
    took = "" if millis is None else f" {duration(millis)}"
    return Segment(f"✗{took}", "error") if call.failed else Segment(f"✓{took}", "ok")
