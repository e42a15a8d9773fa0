"""The Joins pane: a record's identifiers, session, run and partners, and the findings that cite the record."""

from collections.abc import Iterator

from evtui.analysis.links.mentions import Mentions
from evtui.analysis.links.partners import Partners
from evtui.analysis.timeline.layout import TimelineLayout
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import KIND_NAMES, Identifier
from evtui.record import Record
from evtui.store_values import Mention
from evtui.text import count, short_id
from evtui.views.identifiers import shortened
from evtui.views.rows import Link, Row, Segment
from evtui.views.symbols import SEVERITIES
from evtui.views.timeline.pane import link_to, stream_of
from evtui.views.wrapping import clip, note, pad

_SHORT_KINDS = {"agent_run": "mux run", "tool_call": "call", "replay_run": "run"}
_MOST_ITEMS = 40
_WIDTH_FOR_LONG_COUNT, _WIDTH_FOR_LOCATION = 34, 44


class Joins(Mentions):
    def __init__(self, diagnosis: Diagnosis, layout: TimelineLayout | None = None) -> None:
        super().__init__(diagnosis.scenario)
        self._findings, self._layout = diagnosis.findings, layout
        self.partners = Partners(diagnosis.scenario).of

    def link_to_run(self, run: Identifier, record: Record) -> Link:
        """Returns a link to the run's journal, ledger or log, at `record` if that stream contains it."""
        if (first := self.first_record_of(run)) is None:
            return link_to(run, record.id)
        stream = stream_of(first.artifact)
        return Link(
            "timeline", record.id if stream_of(record.artifact) == stream else first.id, stream=stream
        )

    def link_to_work(self, record: Record, selected: Identifier | None = None) -> Link | None:
        """Returns a link to the part of the timeline in which the agent worked on a task that the record names."""
        task_timelines = self._layout.task_timelines if self._layout else {}
        identifiers = [selected, *(mention.identifier for mention in self.mentions(record))]
        task = next(
            (task_timelines[each.value] for each in identifiers if each and each.value in task_timelines),
            None,
        )
        return Link("timeline", task.first, stream=task.name) if task else None

    def identifiers(self, record: Record, field: str) -> list[Identifier]:
        """The record's session and run, and then the other identifiers that it names."""
        named = (mention.identifier for mention in self.mentions(record)[:_MOST_ITEMS])
        return list(dict.fromkeys(filter(None, (self.session(record, field), self.run(record), *named))))

    def findings(self, record: Record) -> list[Finding]:
        return [finding for finding in self._findings if finding.cites(record.id)]

    def rows(self, record: Record, field: str, width: int) -> list[Row]:
        found = [*self._identifier_rows(record, field, width), *self._partner_rows(record, field, width)]
        if work := self.link_to_work(record):
            found.append(
                Row("work", clip((_key("w"), Segment(f"the agent's work {work.stream}")), width), link=work)
            )
        for finding in self.findings(record):
            number = Segment(f"#{finding.id} ", SEVERITIES[finding.severity].tone)
            segments = clip((_key(""), number, Segment(shortened(finding.message))), width)
            link = Link("findings", record.id, finding=finding.id)
            found.append(Row(f"finding:{finding.id}", segments, link=link))
        return found or note("nothing", "This record names no identifier.", width, indent=0)

    def _identifier_rows(self, record: Record, field: str, width: int) -> Iterator[Row]:
        session, run = self.session(record, field), self.run(record)
        keys = {run: "r", session: "s"}
        by_identifier = {mention.identifier: mention for mention in self.mentions(record)[:_MOST_ITEMS]}
        for identifier in self.identifiers(record, field):
            mention = by_identifier.get(identifier)
            if mention and mention.strength == "synthesized":
                value = Segment(f"≈{short_id(identifier.value)}", "synthesized", identifier)
            else:
                value = Segment(short_id(identifier.value), identifier=identifier)
            start = (
                _key(keys.get(identifier, "")),
                Segment(f"{_SHORT_KINDS.get(identifier.kind) or KIND_NAMES[identifier.kind]:7} "),
                value,
                Segment(f"  {_where_named(mention)}" if width >= _WIDTH_FOR_LOCATION else "", "dim"),
            )
            total = self.count(identifier)
            end = Segment(
                f" {count(total, 'record')}" if width >= _WIDTH_FOR_LONG_COUNT else f" ×{total:,}", "dim"
            )
            link = (
                self.link_to_run(identifier, record) if identifier == run else link_to(identifier, record.id)
            )
            segments = (*pad(start, width - len(end.text)), end)
            yield Row(f"{identifier.kind}:{identifier.value}", segments, identifier=identifier, link=link)

    def _partner_rows(self, record: Record, field: str, width: int) -> Iterator[Row]:
        partners = self.partners(record, field)[:_MOST_ITEMS]
        records = self._scenario.by_id(partner.record for partner in partners)
        for number, partner in enumerate(partners):
            other = records.get(partner.record)
            about = other.summary if other and other != record else partner.field
            segments = (_key("p" if number == 0 else ""), Segment(partner.role), Segment(f"  {about}", "dim"))
            link = Link(record=partner.record, field=partner.field)
            yield Row(f"partner:{number}", clip(segments, width), link=link)


def _where_named(mention: Mention | None) -> str:
    if mention is None:
        return "by its joins"
    return {"field": mention.field, "text": "only in text"}.get(mention.strength, mention.strength)


def _key(letter: str) -> Segment:
    return Segment(f"{letter:2}", "heading")
