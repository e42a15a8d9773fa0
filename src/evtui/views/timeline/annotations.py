"""The marks and remarks that the timeline adds to a record, from the joins and the findings."""

from collections import defaultdict
from collections.abc import Iterator

from evtui.analysis.spans.sdk_runs import task_status
from evtui.analysis.spans.span import outcome_of
from evtui.analysis.timeline.layout import InnerLine, TimelineLayout
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.text import one_line, short_id
from evtui.values import elapsed
from evtui.views.findings.marks import mark
from evtui.views.graph.nodes import state
from evtui.views.rows import Segment
from evtui.views.run.phrases import took
from evtui.views.symbols import OUTCOMES

_VERBS = {"ok": "Done", "failed": "Failed", "idle": "Cancelled", "open": "Closed"}


class Annotations:
    def __init__(self, diagnosis: Diagnosis) -> None:
        self.layout = TimelineLayout(diagnosis.scenario)
        self._cited: dict[tuple[int, int], list[Finding]] = defaultdict(list)
        for finding in diagnosis.findings:
            if finding.role == "note":
                continue
            for citation in finding.evidence:
                key = citation.record.id, self.layout.part_at(citation.record.id, citation.field)
                self.layout.unfold(*key)
                if finding not in self._cited[key]:
                    self._cited[key].append(finding)

    def marks(self, record: int, part: int) -> list[Segment]:
        """The mark of the first finding that cites this part of the record, if any does."""
        return [mark(self._cited[record, part][:1])] if (record, part) in self._cited else []

    def sentence(self, record: int) -> list[Segment]:
        """The sentence for an event that requests or closes a task, with the task's title. Empty for other records."""
        layout = self.layout
        effect = layout.requested.get(record) or layout.closed.get(record)
        if effect is None:
            return []
        title = Segment(layout.tasks[effect.id], identifier=Identifier("effect", effect.id))
        if record in layout.requested:
            kind = "a person" if effect.is_breakpoint else effect.kind
            return [Segment(f"Asked {kind}: " if kind else "Asked: "), title]
        status, words = task_status(effect)
        outcome = outcome_of(status)
        verb = _VERBS[outcome] if not effect.is_breakpoint else "Answered"
        return [
            Segment(f"{verb}: "),
            title,
            Segment(f" — {one_line(words)}" if words else "", OUTCOMES[outcome].tone),
        ]

    def remarks(self, record: int) -> Iterator[Segment]:
        if effect := self.layout.requested.get(record):
            outcome, time = outcome_of(task_status(effect)[0]), took(elapsed(effect.started, effect.ended))
            yield OUTCOMES[outcome].segment(time or effect.status)
        if stops := self.layout.streaks.get(record):
            yield Segment(f"×{stops:,}", "strong")
        if decision := self.layout.decisions.get(record):
            yield Segment(decision, "dim" if decision == "allow" else "warning")

    def inner(self, record: int, part: int) -> tuple[Segment, list[Segment]]:
        """The sentence and the remarks for a part of a record."""
        inner = self.layout.parts[record, part]
        if isinstance(inner, InnerLine):
            return Segment(inner.summary, "error" if inner.is_error else "plain"), []
        name = f"{inner.method} {inner.path}"
        if inner.id:
            name += f" ({short_id(inner.id)})"
        sentence = Segment(f"{name}: {inner.error}", "error") if inner.error else Segment(name)
        outcome = "" if inner.outcome == "ok" else inner.outcome
        words = [str(inner.status or ""), outcome, took(elapsed(inner.started, inner.ended))]
        return sentence, [state(inner.outcome, " ".join(filter(None, words)))]
