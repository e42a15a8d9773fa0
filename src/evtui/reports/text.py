"""Renders the report for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import click

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.diagnosis.matrix import is_matrix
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
    Section,
    Table,
)
from evtui.reports.layout import Layout
from evtui.reports.result import CheckResult
from evtui.rules.fixes import Choice
from evtui.text import count, one_line, printable
from evtui.views import excerpt, phrases, symbols
from evtui.views.rows import Row, Segment, Tone

_COLOURS = {"error": "red", "warning": "yellow", "ok": "green"}
_DEEPEST_INDENT = 4
_NARROWEST_TEXT = 20
_SHOW_HINT = "`evtui show FILE:LINE PATH` opens a citation, and `evtui check --verbose` prints more."
_MATRIX_HINT = "A cause that repeats is shown once. `evtui check --verbose` prints every finding."


def render(result: CheckResult, *, width: int = 100, verbose: bool = False, audit: bool = False) -> str:
    """The text has colour codes, which `click.echo` removes where they do not belong."""
    blocks = Layout(result, is_verbose=verbose, lists_audit=audit).whole()
    if is_matrix(result.diagnoses) and not verbose:
        blocks.append(Paragraph(_MATRIX_HINT, "dim"))
    elif not verbose and any(diagnosis.cause for diagnosis in result.diagnoses):
        blocks.append(Paragraph(_SHOW_HINT, "dim"))
    return render_blocks(blocks, width=width, verbose=verbose)


def render_blocks(blocks: Sequence[Block], *, width: int, verbose: bool = False) -> str:
    renderer = _Renderer(width, verbose)
    lines: list[str] = []
    for block in blocks:
        lines += ["", *renderer.block(block, 0)] if isinstance(block, Paragraph) else renderer.block(block, 0)
    return "\n".join(lines).strip("\n") + "\n"


def render_rows(rows: Iterable[Row]) -> str:
    """Renders the rows of a pane. They cannot be unfolded here, so their fold marks are blank."""

    def styled(segment: Segment) -> str:
        return (
            " " * len(segment.text)
            if segment.text.strip() in ("▸", "▾")
            else _styled(segment.text, segment.tone)
        )

    return "".join("".join(map(styled, row.segments)).rstrip() + "\n" for row in rows)


def _styled(text: str, tone: Tone = "plain", *, bold: bool = False) -> str:
    text = printable(text).replace("\n", "\\n")
    if tone == "plain" and not bold:
        return text
    return click.style(
        text, fg=_COLOURS.get(tone), dim=tone == "dim" or None, bold=bold or tone == "strong" or None
    )


@dataclass
class _Renderer:
    width: int
    verbose: bool

    def blocks(self, blocks: Sequence[Block], indent: int) -> list[str]:
        return [line for block in blocks for line in self.block(block, indent)]

    def block(self, block: Block, indent: int) -> Iterator[str]:
        margin = " " * indent
        match block:
            case Section():
                yield from self._section(block)
            case Fold() if self.verbose:
                yield from self.blocks(block.blocks, indent)
            case Fold() if block.hidden:
                yield margin + _styled(f"and {block.hidden:,} more (--verbose)", "dim")
            case LeftOut():
                yield margin + _styled(f"and {count(block.number, f'more {block.noun}')}", "dim")
            case Paragraph(tone="strong"):
                yield from (_styled(line, "strong") for line in self._wrap(block.text, ""))
            case Paragraph():
                lines = self._wrap(block.text, margin + (f"{block.label}: " if block.label else ""))
                yield from (_styled(line, block.tone) for line in lines)
            case Layers() if block.outcomes:
                yield margin + "   ".join(one_line(phrases.layer_in_words(each)) for each in block.outcomes)
            case FindingBlock():
                yield from self._finding(block)
            case Proof():
                yield from (line for cite in block.cites for line in self._proof(cite, margin))
            case Excerpt():
                yield margin + excerpt.title(block)
                for start, text, is_at_fault in excerpt.lines(block):
                    yield margin + _styled((start + text).rstrip(), "error" if is_at_fault else "plain")
            case Choice():
                yield f"{margin}{block.label}, from the project's folder:"
                # A command is never wrapped, so that it can be pasted.
                yield from (f"{margin}  {click.style(command, bold=True)}" for command in block.commands)
            case Members():
                yield from (line for member in block.members for line in self._member(member))
            case Table():
                yield from self._table(block)

    def _proof(self, cite: Cite, margin: str) -> list[str]:
        """The citation and what it holds, on one line if both fit."""
        place, value = f"{margin}  {cite.location}", phrases.quotation(cite)
        if len(place) + len(value) + 2 <= self.width:
            return [f"{_styled(place, 'dim')}  {_styled(value)}".rstrip()]
        return [_styled(place, "dim"), *map(_styled, self._wrap(value, f"{margin}    "))]

    def _wrap(self, text: str, lead: str) -> list[str]:
        """An ID or a path is never broken, so that it can be copied and searched for."""
        return textwrap.wrap(
            one_line(text, 2000),
            max(self.width, len(lead) + _NARROWEST_TEXT),
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            break_long_words=False,
            break_on_hyphens=False,
        )

    def _section(self, section: Section) -> list[str]:
        """Renders a section. One without a verdict is left out if it has no lines."""
        body = self.blocks(section.unfolded if self.verbose else section.blocks, 2)
        if section.shows_summary and not body:
            return ["", *self._wrap(section.summary, f"{section.title}: ")]
        if section.shows_summary:
            body[:0] = self._wrap(section.summary, "  ")
        if section.verdict is None:
            title = [_styled(line, "strong") for line in self._wrap(section.title, "")]
            return ["", *title, *body] if body else []
        verdict = _styled(section.verdict.upper(), symbols.VERDICTS[section.verdict].tone, bold=True)
        caveat = f"  {_styled(section.caveat, 'warning', bold=True)}" if section.caveat else ""
        return ["", f"{verdict}  {_styled(section.title, 'strong')}{caveat}", *body]

    def _finding(self, block: FindingBlock) -> Iterator[str]:
        finding, severity = block.finding, symbols.SEVERITIES[block.finding.severity]
        tags = _styled(", ".join([finding.rule, *block.tags]), "dim")
        label = f"{_styled(severity.word, severity.tone, bold=True)} {tags}"
        if finding.role == "cause":
            indent = 2
            yield from (
                "",
                f"{_styled(block.title, 'strong')}: {symbols.class_name(finding.failure_class)}  {label}",
            )
        elif finding.role == "consequence":
            indent = 2 * min(len(finding.with_causes()), _DEEPEST_INDENT + 1)
            yield f"{' ' * (indent - 2)}└ So: {label}"
        else:
            indent = 4
            yield f"  {label}"
        yield from self._wrap(finding.message, " " * indent)
        yield from self.blocks(block.blocks, indent)

    def _member(self, member: Member) -> Iterator[str]:
        about = f"  {_styled(one_line(member.about), 'dim')}" if member.about else ""
        yield f"  {one_line(member.name)}{about}"
        if member.finding and not member.is_repeat:
            yield from self._wrap(member.finding.message, "    ")
        yield from self.blocks(member.advice, 4)

    def _table(self, table: Table) -> Iterator[str]:
        """The columns are aligned, and the last one wraps."""
        kept = [number for number, name in enumerate(table.columns) if name != table.optional_column]
        rows = [[row.cells[number] for number in kept] for row in table.rows]
        widths = [max(len(one_line(cell.text)) for cell in column) + 2 for column in zip(*rows, strict=True)]
        for *first, last in rows:
            lead = "  " + "".join(
                one_line(cell.text).ljust(width) for cell, width in zip(first, widths, strict=False)
            )
            tone: Tone = first[0].tone if first[0].tone in ("error", "dim") else "plain"
            yield from (_styled(line, tone) for line in self._wrap(last.text, lead) or [lead.rstrip()])
