"""The record pane for a transcript or a task: replies as text, commands with their output, and edits as a diff."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evtui.analysis.agent.details import DetailBlock
from evtui.text import count
from evtui.views.record import Tree
from evtui.views.rows import Folds, Row, Segment, Tone
from evtui.views.wrapping import blank, heading

_CRAMPED_HEIGHT = 5
_TONES: dict[str, Tone] = {"command": "strong", "failure": "error"}
_DIFF_TONES: dict[str, Tone] = {"+": "ok", "-": "error", "@": "accent", "*": "strong"}


def rows(
    detail_blocks: Sequence[DetailBlock], tree: Tree, width: int, folds: Folds, *, brief: int
) -> Iterator[Row]:
    """Yields each block under a heading. A long block with `is_brief` shows only `brief` lines until it is unfolded."""
    for number, block in enumerate(detail_blocks):
        key = f"block:{number}"
        if number and brief > _CRAMPED_HEIGHT:
            yield blank(key)
        lines = list(_lines(block, tree, key))
        is_long = block.is_brief and len(lines) > brief + 1
        is_open = folds.is_open(key) if is_long else None
        more = [Segment(count(len(lines) - brief, "more line"), "dim")] if is_open is False else []
        title = heading(key, block.title, width, more, expanded=is_open)
        yield replace(title, field=block.field, selectable=True)
        yield from lines[:brief] if is_open is False else lines


def _lines(block: DetailBlock, tree: Tree, key: str) -> Iterator[Row]:
    if block.text:
        text = f"$ {block.text}" if block.form == "command" else block.text
        yield from tree.lines(key, block.field, text, 0, tone_of=partial(_tone, block.form))
    if block.has_value:
        # Paths inside the block's value are not fields of the record.
        yield from (replace(row, field="") for row in tree.rows(block.value, key=f"{key}:value"))


def _tone(form: str, line: str) -> Tone:
    if form == "diff":
        return _DIFF_TONES.get(line[:1], "dim")
    return _TONES.get(form, "plain")
