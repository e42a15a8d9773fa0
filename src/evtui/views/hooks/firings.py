"""The hooks that transcripts record: one row for each time that they ran, and its detail."""

from collections.abc import Iterator

from evtui.formats.identifiers import Identifier
from evtui.model.transcripts.firings import Firing, HookReport
from evtui.text import duration, iso_time, one_line, short_id
from evtui.views.findings.marks import Marks, mark
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import Line, heading, note, pad, paragraph

WORDS = "Stderr or reason"
"""The column that takes what room is left."""

_LABEL = 10
_MOST_LINES = 40


def key_of(firing: Firing) -> str:
    return f"hook:{firing.lead.event.id}"


def outcome(report: HookReport) -> Span:
    if report.has_failed:
        return Span(f"✗ {report.outcome_in_words}", "error")
    tone: Tone = "plain" if report.outcome == "ran" else "warning"
    return Span(report.outcome_in_words, tone)


def cells(firing: Firing, marks: Marks) -> dict[str, Line]:
    session, reason = firing.transcript.id, firing.journal.reason if firing.journal else ""
    return {
        "": (mark(marks.on(record.id for record in firing.records)[:1]),),
        "Time": (Span(iso_time(firing.ended)[11:19] if firing.ended else "", "dim"),),
        "Event": (Span(one_line(firing.name, 24), "strong"),),
        "Session": (Span(short_id(session), identifier=Identifier("session", session)),),
        "Outcome": (outcome(firing.lead),),
        "Took": (Span("" if firing.duration is None else duration(firing.duration), "dim"),),
        WORDS: (Span(one_line(firing.lead.words or reason)),),
    }


def row(firing: Firing, line: Line) -> Row:
    lead = firing.lead.event
    others = tuple(record.id for record in firing.records if record != lead)
    return Row(
        key_of(firing), line, lead.id, identifier=Identifier("session", firing.transcript.id), also=others
    )


def detail(firing: Firing, width: int) -> Iterator[Row]:
    def labelled(key: str, label: str, value: Span, record: int, field: str = "") -> list[Row]:
        shown = Row(key, (value,), record, field, link=Link("timeline", record, field))
        return paragraph(shown, width, (Span("  "), *pad([Span(label, "dim")], _LABEL)), most=_MOST_LINES)

    took = "" if firing.duration is None else f"took {duration(firing.duration)}"
    yield heading(
        "firing", firing.name, width, [outcome(firing.lead), Span(f"  {took}" if took else "", "dim")]
    )
    seen: set[str] = set()
    for number, report in enumerate(sorted(firing.reports, key=lambda report: report is not firing.lead)):
        words, record = report.words, report.event.id
        if words and words not in seen:
            label = "reason" if report.outcome in ("blocked", "overridden") else "stderr"
            value = Span(one_line(words, 4000), "error" if report.has_failed else "plain")
            yield from labelled(f"words:{number}", label, value, record, words.cite.field)
        for index, command in enumerate(command for command in report.commands if command not in seen):
            value = Span(one_line(command, 1000))
            yield from labelled(
                f"command:{number}:{index}", "command", value, record, report.command_cite.field
            )
        seen.update(report.commands, [words])
    if stop := firing.journal:
        decided = Span(f"{stop.decision} ({stop.reason}), event {stop.seq}")
        yield from labelled("journal", "journal", decided, stop.id, stop.decision.cite.field)
    elif firing.is_stop and firing.is_babysitters:
        yield from note("journal", "No journal has an event of it.", width, indent=2)
