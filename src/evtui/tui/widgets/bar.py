"""A few lines of text whose parts can be clicked: the header, the tabs and the footer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from evtui.tui.theme import Styles
from evtui.views.rows import Segment
from evtui.views.wrapping import measure


class Item(NamedTuple):
    segments: Sequence[Segment]
    key: str = ""
    """The ID of the key that a click on the item presses."""
    is_selected: bool = False


class Bar(Widget):
    ALLOW_SELECT = False

    @dataclass
    class Pressed(Message):
        key: str

    def __init__(self, styles: Styles, id: str) -> None:
        super().__init__(id=id)
        self._styles = styles
        self._lines: Sequence[Sequence[Item]] = [[]]

    def show(self, *lines: Sequence[Item]) -> None:
        if len(lines) != len(self._lines):
            self.styles.height = len(lines)
        if lines != self._lines:
            self._lines = lines
            self.refresh()

    def _items(self, y: int) -> Sequence[Item]:
        return self._lines[y] if y < len(self._lines) else ()

    def render_line(self, y: int) -> Strip:
        base = self.rich_style
        segments = (
            styled
            for item in self._items(y)
            for segment in item.segments
            for styled in self._styles.segments(
                Segment(segment.text) if item.is_selected else segment,
                base + self._styles.selected if item.is_selected else base,
            )
        )
        return Strip(segments).crop_extend(0, self.size.width, base)

    def on_click(self, event: events.Click) -> None:
        end = 0
        for item in self._items(event.y):
            if event.x < (end := end + measure(item.segments)):
                if item.key:
                    self.post_message(self.Pressed(item.key))
                return
