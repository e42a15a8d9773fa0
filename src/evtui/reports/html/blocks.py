"""Renders the blocks of a report as HTML."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.reports.blocks import (
    Block,
    FindingBlock,
    Fold,
    Layers,
    LeftOut,
    Member,
    Members,
    Paragraph,
    Proof,
    Quotation,
    Section,
    Table,
    TableRow,
)
from evtui.reports.html.markup import Content, Element, fold, omission, table
from evtui.reports.html.records import PageRecords
from evtui.rules.fixes import Choice
from evtui.text import one_line
from evtui.views import excerpt, phrases, symbols
from evtui.views.identifiers import linked
from evtui.views.wrapping import squeeze


def badge(section: Section) -> Element | None:
    if section.verdict is None:
        return None
    tone = symbols.VERDICTS[section.verdict].tone
    return Element(f"span.badge.is-{tone}", f"{section.verdict.upper()} {section.caveat}".rstrip())


@dataclass
class Renderer:
    records: PageRecords
    anchors: Mapping[str, str]
    """The ID of each scenario's element, by the scenario's name."""

    def blocks(self, blocks: Sequence[Block]) -> list[Content]:
        return list(map(self._block, blocks))

    def body(self, section: Section) -> list[Content]:
        if section.summary:
            return [fold(section.summary, self.blocks(section.unfolded))]
        return self.blocks(section.blocks)

    def _block(self, block: Block) -> Content:
        match block:
            case Section():
                return Element("h3", badge(block), block.title), self.body(block)
            case Fold():
                return fold(block.summary, self.blocks(block.blocks))
            case LeftOut():
                return omission(block.number, block.noun)
            case Paragraph():
                label = Element("strong", f"{block.label}: ") if block.label else None
                return Element(f"p.{block.tone}", label, _prose(block.text))
            case Layers():
                items = (
                    Element(f"li.{symbols.OUTCOMES[each.status].tone}", phrases.layer_in_words(each))
                    for each in block.outcomes
                )
                return Element("ul.layers", items)
            case FindingBlock():
                return self._finding(block)
            case Proof():
                return Element("ul.evidence", self._proof(block.cites))
            case Quotation():
                return Element("pre", block.text)
            case Excerpt():
                lines = (
                    (Element("span.dim", margin), Element("mark", text) if is_at_fault else text, "\n")
                    for margin, text, is_at_fault in excerpt.lines(block)
                )
                return Element("p", excerpt.title(block)), Element("pre.pane", lines)
            case Choice():
                heading = Element("p", Element("strong", block.label), ", from the project's folder:")
                return heading, Element("pre.fix", "\n".join(block.commands))
            case Members():
                return Element("ul.members", map(self._member, block.members))
            case Table():
                return table((*block.columns, "Record"), map(self._row, block.rows))

    def _finding(self, block: FindingBlock) -> Element:
        finding = block.finding
        tags = [symbols.class_name(finding.failure_class), finding.severity, *block.tags]
        if finding.cause:
            tags.append(f"follows from #{finding.cause.id}")
        title = Element("span", Element("strong", f"#{finding.id} {block.title}"), " · ", " · ".join(tags))
        return Element(
            f"article.finding.is-{symbols.SEVERITIES[finding.severity].tone}.{finding.role}",
            Element("p.tags", title, Element("code", finding.rule)),
            Element("p.message", _prose(finding.message, finding.identifiers)),
            self.blocks(block.blocks),
        )

    def _proof(self, cites: Sequence[Cite]) -> Iterator[Element]:
        """One item for each record, with the values that are cited in it."""
        for record, group in groupby(cites, lambda cite: cite.record.id):
            own = list(group)
            values = [
                Element(
                    "code.value", (Element(f"span.{each.tone}", each.text) for each in phrases.value_at(cite))
                )
                for cite in own
                if self.records.may_show(record)
            ]
            yield Element(
                "li", self.records.link_if_admitted(record, Element("code", own[0].location)), values
            )

    def _member(self, member: Member) -> Element:
        anchor, finding = self.anchors.get(member.scenario), member.finding
        name = (
            Element("a.strong", member.name, href=f"#{anchor}") if anchor else Element("strong", member.name)
        )
        return Element(
            "li",
            Element("span.parts", name, Element("span.dim", member.about)),
            Element("p", _prose(one_line(finding.message, 400), finding.identifiers)) if finding else None,
            self.blocks(member.advice),
        )

    def _row(self, row: TableRow) -> list[Content]:
        first, *rest = row.cells
        cells: list[Content] = [Element(f"span.name.{first.tone}", first.text)]
        cells += (
            Element(f"code.name.{cell.tone}", cell.text)
            if cell.identifier
            else _prose(one_line(cell.text, 800))
            for cell in rest
        )
        if row.cite is None:
            return [*cells, None]
        record = row.cite.record
        name = Element(
            "code.name", f"{squeeze(record.path.rpartition('/')[2], 40)}:{record.line}", title=record.path
        )
        return [*cells, self.records.link(record.id, name, row.cite.field)]


def _prose(text: str, identifiers: Sequence[Identifier] = ()) -> Content:
    """Identifiers and text between backticks are set as code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return [
        Element("code.id", segment.text) if number % 2 or segment.identifier else segment.text
        for number, part in enumerate(parts)
        for segment in linked(part, identifiers)
    ]
