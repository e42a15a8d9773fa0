"""Writes a bug report in Markdown: the cause with its quoted proof, the versions, and the marked records."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.model.facts import Cite
from evtui.reports import markdown
from evtui.reports.blocks import Block, Layers, Paragraph, Proof, Quotation, Section
from evtui.reports.export.contents import Contents
from evtui.text import count, one_line
from evtui.views import phrases

_MOST_ITEMS, _MOST_CITATIONS = 20, 8
_LONGEST_RECORD = 1500


def write(contents: Contents, out: Path) -> str:
    out.write_bytes(text(contents).encode())
    return f"a bug report on {contents.extent}, masked"


def text(contents: Contents, finding: int | None = None) -> str:
    """`finding` is the number of the one finding to report. Otherwise it is each scenario's root cause."""
    worst_first = sorted(contents.diagnoses, key=lambda diagnosis: diagnosis.cause is None)
    blocks: list[Block] = [
        _scenario(each, _chosen(contents, each, finding)) for each in worst_first[:_MOST_ITEMS]
    ]
    blocks += _left_out(worst_first, "scenario")
    if contents.records:
        blocks.append(Section("Records", [*_records(contents), *_left_out(contents.records, "record")]))
    blocks.append(Paragraph(f"Written by evtui {contents.version}. Secrets are masked."))
    return contents.mask(markdown.render_blocks(blocks))


def _left_out(items: Sequence[object], noun: str) -> list[Block]:
    more = len(items) - _MOST_ITEMS
    return [Paragraph(f"{count(more, f'more {noun}')} left out.")] if more > 0 else []


def _chosen(contents: Contents, diagnosis: Diagnosis, number: int | None) -> list[Finding]:
    """The finding after its causes. A root cause comes with what followed from it."""
    picked = [record.id for record in contents.records or ()]
    citing = (
        each for each in diagnosis.findings if picked and {c.record.id for c in each.evidence} == set(picked)
    )
    chosen = diagnosis.findings[number - 1] if number else next(citing, diagnosis.cause)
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


def _records(contents: Contents) -> Iterator[Block]:
    for record in (contents.records or ())[:_MOST_ITEMS]:
        yield Proof([Cite(record)])
        if note := contents.notes.get(Cite(record).location):
            yield Paragraph(note, label="Note")
        yield Quotation(one_line(record.text, _LONGEST_RECORD))
