"""What a timeline says beside a record's own sentence, from the joins and the findings."""

from collections import defaultdict
from collections.abc import Iterator

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.model.activity.sdk_runs import outcome_of
from evtui.model.intervals import Interval
from evtui.model.timeline.story import InnerLine, Story
from evtui.text import duration, one_line, short_id
from evtui.views.findings.marks import mark
from evtui.views.graph.nodes import state
from evtui.views.looks import OUTCOMES
from evtui.views.rows import Span

_VERBS = {"ok": "Done", "failed": "Failed", "idle": "Cancelled", "open": "Closed"}


def took(interval: Interval) -> str:
    return "" if interval.duration is None else duration(interval.duration)


class Commentary:
    def __init__(self, diagnosis: Diagnosis) -> None:
        self.story = Story(diagnosis.scenario)
        self._cited: dict[tuple[int, int], list[Finding]] = defaultdict(list)
        for finding in diagnosis.findings:
            if finding.role == "note":
                continue
            for citation in finding.evidence:
                key = citation.record, self.story.part_at(citation.record, citation.field)
                self.story.unfold(*key)
                if finding not in self._cited[key]:
                    self._cited[key].append(finding)

    def marks(self, record: int, part: int) -> list[Span]:
        """The first finding that cites it."""
        return [mark(self._cited[record, part][:1])] if (record, part) in self._cited else []

    def sentence(self, record: int) -> list[Span]:
        """For a task's events, by its title. Nothing for any other."""
        story = self.story
        effect = story.requested.get(record) or story.closed.get(record)
        if effect is None:
            return []
        title = Span(story.tasks[effect.id], identifier=Identifier("effect", effect.id))
        if record in story.requested:
            kind = "a person" if effect.is_breakpoint else effect.kind
            return [Span(f"Asked {kind}: " if kind else "Asked: "), title]
        outcome, words = outcome_of(effect)
        verb = _VERBS[outcome] if not effect.is_breakpoint else "Answered"
        return [
            Span(f"{verb}: "),
            title,
            Span(f" — {one_line(words)}" if words else "", OUTCOMES[outcome].tone),
        ]

    def remarks(self, record: int) -> Iterator[Span]:
        if effect := self.story.requested.get(record):
            outcome, time = outcome_of(effect)[0], took(Interval(effect.started, effect.ended))
            yield OUTCOMES[outcome].span(time or effect.status)
        if stops := self.story.streaks.get(record):
            yield Span(f"×{stops:,}", "strong")
        if decision := self.story.decisions.get(record):
            yield Span(decision, "dim" if decision == "allow" else "warning")

    def inner(self, record: int, part: int) -> tuple[Span, list[Span]]:
        """The sentence and the remarks for a part of a record."""
        inner = self.story.parts[record, part]
        if isinstance(inner, InnerLine):
            return Span(inner.summary, "error" if inner.is_error else "plain"), []
        name = f"{inner.method} {inner.path}"
        if inner.id:
            name += f" ({short_id(inner.id)})"
        sentence = Span(f"{name}: {inner.error}", "error") if inner.error else Span(name)
        outcome = "" if inner.outcome == "ok" else inner.outcome
        words = [str(inner.status or ""), outcome, took(Interval(inner.started, inner.ended))]
        return sentence, [state(inner.outcome, " ".join(filter(None, words)))]
