"""The row and the detail of a hook invocation that a transcript records."""

from collections.abc import Iterator

from evtui.formats.identifiers import Identifier
from evtui.model.hooks.in_transcripts import HookReport, TranscriptHook
from evtui.text import duration, iso_time, one_line, short_id
from evtui.views.findings.marks import Marks, mark
from evtui.views.rows import Link, Row, Segment, Tone
from evtui.views.wrapping import Line, heading, note, pad, paragraph

REASON_COLUMN = "Stderr or reason"
"""The title of the column that takes the remaining width."""

_LABEL_WIDTH = 10
_MOST_LINES = 40


def key_of(invocation: TranscriptHook) -> str:
    return f"hook:{invocation.lead.event.id}"


def outcome(report: HookReport) -> Segment:
    if report.has_failed:
        return Segment(f"✗ {report.outcome_in_words}", "error")
    tone: Tone = "plain" if report.outcome == "ran" else "warning"
    return Segment(report.outcome_in_words, tone)


def cells(invocation: TranscriptHook, marks: Marks) -> dict[str, Line]:
    session, reason = invocation.transcript.id, invocation.journal.reason if invocation.journal else ""
    return {
        "": (mark(marks.on(record.id for record in invocation.records)[:1]),),
        "Time": (Segment(iso_time(invocation.ended)[11:19] if invocation.ended else "", "dim"),),
        "Event": (Segment(one_line(invocation.name, 24), "strong"),),
        "Session": (Segment(short_id(session), identifier=Identifier("session", session)),),
        "Outcome": (outcome(invocation.lead),),
        "Took": (Segment("" if invocation.duration is None else duration(invocation.duration), "dim"),),
        REASON_COLUMN: (Segment(one_line(invocation.lead.words or reason)),),
    }


def row(invocation: TranscriptHook, line: Line) -> Row:
    lead = invocation.lead.event
    others = tuple(record.id for record in invocation.records if record != lead)
    return Row(
        key_of(invocation),
        line,
        lead.id,
        identifier=Identifier("session", invocation.transcript.id),
        other_records=others,
    )


def detail(invocation: TranscriptHook, width: int) -> Iterator[Row]:
    def labelled(key: str, label: str, value: Segment, record: int, field: str = "") -> list[Row]:
        shown = Row(key, (value,), record, field, link=Link("timeline", record, field))
        return paragraph(
            shown, width, (Segment("  "), *pad([Segment(label, "dim")], _LABEL_WIDTH)), most=_MOST_LINES
        )

    took = "" if invocation.duration is None else f"took {duration(invocation.duration)}"
    yield heading(
        "invocation",
        invocation.name,
        width,
        [outcome(invocation.lead), Segment(f"  {took}" if took else "", "dim")],
    )
    seen: set[str] = set()
    for number, report in enumerate(
        sorted(invocation.reports, key=lambda report: report is not invocation.lead)
    ):
        words, record = report.words, report.event.id
        if words and words not in seen:
            label = "reason" if report.outcome in ("blocked", "overridden") else "stderr"
            value = Segment(one_line(words, 4000), "error" if report.has_failed else "plain")
            yield from labelled(f"words:{number}", label, value, record, words.cite.field)
        for index, command in enumerate(command for command in report.commands if command not in seen):
            value = Segment(one_line(command, 1000))
            yield from labelled(
                f"command:{number}:{index}", "command", value, record, report.command_cite.field
            )
        seen.update(report.commands, [words])
    if stop := invocation.journal:
        decided = Segment(f"{stop.decision} ({stop.reason}), event {stop.seq}")
        yield from labelled("journal", "journal", decided, stop.id, stop.decision.cite.field)
    elif invocation.is_stop and invocation.is_babysitters:
        yield from note("journal", "No journal has an event for this hook.", width, indent=2)
