"""Renders the report for a CI job summary or a bug report."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.diagnosis.findings import Finding
from evtui.model.facts import Cite
from evtui.reports.blocks import (
    Block,
    FindingBlock,
    Fold,
    Layers,
    LeftOut,
    Members,
    Paragraph,
    Proof,
    Quotation,
    Section,
    Table,
)
from evtui.reports.layout import Layout
from evtui.reports.result import CheckResult
from evtui.rules.fixes import Choice
from evtui.text import count, one_line
from evtui.views import excerpt, phrases, symbols
from evtui.views.rows import Segment

_EMOJI = {"error": "❌", "warning": "⚠️", "dim": "⏭️", "ok": "✅"}
"""Markdown has no colour, so each tone has an emoji."""
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+#=]|(?<=^\d)[.)]")
# GitHub links these even when they are escaped, and notifies whoever is named. It leaves code alone.
_CODE_OR_LINK = re.compile(r"`([^`]+)`|(\S*(?:://|www\.|@|#\d)\S*)", re.IGNORECASE)
LARGEST = 1024 * 1024
_LIST_LENGTHS = (None, 1000, 300, 150, 100, 60, 30, 10, 3, 1, 0)


def render(result: CheckResult) -> str:
    """Lists are cut until the text fits GitHub's limit for a job summary. GitHub shows nothing of a larger one."""
    for most in _LIST_LENGTHS:
        text = render_blocks(Layout(result, most).whole())
        if len(text.encode()) < LARGEST:
            break
    return text


def render_blocks(blocks: Sequence[Block]) -> str:
    return _blocks(blocks, level=2) + "\n"


def _blocks(blocks: Sequence[Block], level: int) -> str:
    """Renders the blocks, with headings of the given level."""
    return "\n\n".join(part for block in blocks for part in _block(block, level) if part)


def _block(block: Block, level: int) -> Iterator[str]:
    match block:
        case Section() if block.summary:
            summary = f"{block.title}: {block.summary}" if block.shows_summary else block.summary
            yield _details(summary, _blocks(block.unfolded, level + 1))
        case Section():
            verdict = ""
            if block.verdict:
                verdict = (
                    f"{_EMOJI[symbols.VERDICTS[block.verdict].tone]} {block.verdict.upper()} {block.caveat}"
                )
            yield f"{'#' * level} {verdict.rstrip()}{': ' if verdict else ''}{_text(block.title)}"
            yield _blocks(block.blocks, level + 1)
        case Fold():
            yield _details(block.summary, _blocks(block.blocks, level))
        case LeftOut():
            rest = count(block.number, f"more {block.noun}")
            yield f"_Left out to stay under 1 MiB: {rest}. `evtui check --format json` has everything._"
        case Paragraph():
            text = f"**{_text(block.text)}**" if block.tone == "strong" else _text(block.text)
            yield f"**{_text(block.label)}:** {text}" if block.label else text
        case Layers():
            yield " · ".join(_text(phrases.layer_in_words(each)) for each in block.outcomes)
        case FindingBlock():
            yield from _finding(block, level)
        case Proof():
            yield "\n".join(
                f"- {_cell_code(cite.location)} {_text(phrases.quotation(cite))}" for cite in block.cites
            )
        case Quotation():
            # No run of backticks in the text is long enough to close the fence.
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
            yield f"{fence}text\n{block.text}\n{fence}"
        case Excerpt():
            yield _text(excerpt.title(block))
            # No line of an excerpt can close the fence, since each begins with its margin.
            yield "\n".join(["```text", *excerpt.as_text(block), "```"])
        case Choice():
            yield f"{_text(block.label)}:"
            # No command can close the fence, since each begins with a program's name.
            yield "\n".join(["```sh", *block.commands, "```"])
        case Members():
            rows = (
                (
                    _text(each.name),
                    _text(each.about),
                    _message(each.finding, each.tags, 300) if each.finding else "",
                )
                for each in block.members
            )
            yield _table((block.noun.title(), "Setting", "Cause"), rows)
        case Table() if not any(row.cite for row in block.rows):
            yield _table(block.columns, (list(map(_cell, row.cells)) for row in block.rows))
        case Table():
            cells = ([*map(_cell, row.cells), _citation(row.cite)] for row in block.rows)
            yield _table((*block.columns, "Record"), cells)


def _finding(block: FindingBlock, level: int) -> Iterator[str]:
    """A cause has a heading and its details. A consequence or a note is a list item, plus any source lines."""
    finding, message = block.finding, _message(block.finding, block.tags)
    if finding.role == "cause":
        yield f"{'#' * level} {block.title}: {symbols.class_name(finding.failure_class)}"
        yield from (message, _blocks(block.blocks, level))
    else:
        yield f"- **So:** {message}" if finding.cause else f"- {message}"
        yield _blocks([each for each in block.blocks if isinstance(each, Excerpt)], level)


def _message(finding: Finding, tags: Sequence[str], longest: int = 2000) -> str:
    label = ", ".join([f"`{finding.rule}`", finding.severity, *tags])
    return f"{_text(one_line(finding.message, longest))} ({label})"


def _cell(cell: Segment) -> str:
    return _cell_code(cell.text) if cell.identifier else _text(cell.text)


def _citation(cite: Cite | None) -> str:
    return " ".join(_cell_code(part) for part in (cite.location, cite.field) if part) if cite else ""


def _details(summary: str, content: str) -> str:
    return f"<details><summary>{_entities(one_line(summary, 400))}</summary>\n\n{content}\n\n</details>"


def _entities(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _text(text: str) -> str:
    """Evidence as literal text, in a paragraph or a table cell."""
    parts = _CODE_OR_LINK.split(one_line(text, 2000))
    return "".join(
        _cell_code(part) if index % 3 else _entities(_MARKUP.sub(r"\\\g<0>", part))
        for index, part in enumerate(parts)
        if part
    )


def _cell_code(text: str) -> str:
    """Text that could break a code span in a table or in some renderers becomes entities in a `code` element."""
    flat = one_line(text, 2000)
    if not re.search(r"[`|<\\]", flat):
        return f"`{flat}`"
    return "<code>" + re.sub(r"[^\w ./,-]|_", lambda found: f"&#{ord(found[0])};", flat) + "</code>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
