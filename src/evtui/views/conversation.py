"""The record pane for a transcript: replies as text, commands with their output, and edits as a diff."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evtui.model.transcripts.conversation import Passage
from evtui.views.record import Tree
from evtui.views.rows import Row, Tone
from evtui.views.wrapping import blank, heading

_TONES: dict[str, Tone] = {"command": "strong", "failure": "error"}
_DIFF_TONES: dict[str, Tone] = {"+": "ok", "-": "error", "@": "accent", "*": "strong"}


def rows(passages: Sequence[Passage], tree: Tree, width: int) -> Iterator[Row]:
    for number, passage in enumerate(passages):
        key = f"passage:{number}"
        if number:
            yield blank(key)
        title = heading(key, passage.title, width)
        yield replace(title, field=passage.field, selectable=True)
        text = f"$ {passage.text}" if passage.form == "command" else passage.text
        yield from tree.lines(key, passage.field, text, 0, tone_of=partial(_tone, passage.form))


def _tone(form: str, line: str) -> Tone:
    if form == "diff":
        return _DIFF_TONES.get(line[:1], "dim")
    return _TONES.get(form, "plain")
