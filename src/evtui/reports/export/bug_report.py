"""Writes a bug report in Markdown: the cause with its quoted proof, the versions, and the marked records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.masking import mask
from evtui.model.facts import Cite
from evtui.reports import markdown
from evtui.reports.blocks import Block, Layers, Paragraph, Proof, Quotation, Section
from evtui.reports.export.contents import Contents
from evtui.text import count, one_line
from evtui.views import phrases

_MOST_ITEMS, _MOST_CITATIONS = 20, 8
_LONGEST_RECORD = 1500


@dataclass(frozen=True, slots=True)
class Subject:
    finding: tuple[str, int] | None = None
    """The scenario and the number of the finding to report. Any other scenario has its root cause."""
    marks: Mapping[int, str] = field(default_factory=dict)
    """The note of each marked record, by its ID."""


def text(contents: Contents, finding: tuple[str, int] | None, notes: Mapping[str, str]) -> str:
    """`notes` has the notes of the marked records, by citation."""
    worst_first = sorted(contents.diagnoses, key=lambda diagnosis: diagnosis.cause is None)
    blocks: list[Block] = [_scenario(each, _chosen(each, finding)) for each in worst_first[:_MOST_ITEMS]]
    blocks += _left_out(worst_first, "scenario")
    if contents.records:
        blocks.append(
            Section("Records", [*_records(contents, notes), *_left_out(contents.records, "record")])
        )
    blocks.append(Paragraph(f"Written by evtui {contents.version}. Secrets are masked."))
    return contents.mask(markdown.render_blocks(blocks))


def _left_out(items: Sequence[object], noun: str) -> list[Block]:
    more = len(items) - _MOST_ITEMS
    return [Paragraph(f"{count(more, f'more {noun}')} left out.")] if more > 0 else []


def _chosen(diagnosis: Diagnosis, finding: tuple[str, int] | None) -> list[Finding]:
    """The finding, after its causes and before its consequences."""
    chosen = (
        diagnosis.findings[finding[1] - 1] if finding and finding[0] == diagnosis.name else diagnosis.cause
    )
    if chosen is None:
        return []
    following = (each for each in chosen.with_consequences() if not phrases.repeats_its_cause(each))
    return list(dict.fromkeys([*chosen.with_causes()[::-1], *following]))[:_MOST_ITEMS]


def _scenario(diagnosis: Diagnosis, findings: Sequence[Finding]) -> Section:
    blocks: list[Block] = [Layers(diagnosis.layers)]
    if versions := _versions(diagnosis):
        blocks.append(Paragraph(versions, label="Versions"))
    for finding in findings:
        details: list[Block] = [Proof(finding.evidence[:_MOST_CITATIONS]), *filter(None, [finding.excerpt])]
        blocks.append(
            Section(
                f"{phrases.title_of(finding, diagnosis)}: {finding.rule}",
                [Paragraph(finding.message), *details, *_advice(finding)],
            )
        )
    return Section(diagnosis.title, blocks, diagnosis.verdict)


def _versions(diagnosis: Diagnosis) -> str:
    harnesses = {
        f"{each.producer.name} {each.version}": None
        for each in diagnosis.scenario.transcripts
        if each.version
    }
    setting = phrases.setting(diagnosis)
    return " · ".join(
        filter(None, [setting, *(name for name in harnesses if name not in setting)][:_MOST_ITEMS])
    )


def _advice(finding: Finding) -> list[Block]:
    return [] if finding.cause else [Paragraph(finding.advice, label="Next")]


def _records(contents: Contents, notes: Mapping[str, str]) -> Iterator[Block]:
    for record in (contents.records or ())[:_MOST_ITEMS]:
        yield Proof([Cite(record)])
        if note := notes.get(Cite(record).location):
            yield Paragraph(mask(note)[0], label="Note")
        yield Quotation(one_line(record.text, _LONGEST_RECORD))
