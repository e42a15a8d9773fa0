"""The SQL editor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from evtui.tui.keys import KEYS
from evtui.tui.widgets.bar import Bar
from evtui.tui.widgets.recall import Recall
from evtui.views.sql import completion

_LEAVING = {key.keys.split()[0]: id for id, key in KEYS.items() if id.startswith(("view", "history", "help"))}


class SqlEditor(TextArea):
    @dataclass
    class Submitted(Message):
        sql: str

    def __init__(self, columns: Callable[[], Mapping[str, Sequence[str]]]) -> None:
        self._columns, self._earlier = columns, Recall()
        super().__init__(id="editor", highlight_cursor_line=False, placeholder="SELECT … FROM records")
        self.cursor_blink = False

    def on_resize(self) -> None:
        self.border_title = "Statement" if self.styles.border_left[0] else " Statement "

    def put(self, sql: str) -> None:
        if sql != self.text.strip():
            self.text = sql
            self.move_cursor(self.document.end)

    def update_suggestion(self) -> None:
        before = self.get_text_range((0, 0), self.cursor_location)
        is_at_a_word_end = not self.text[len(before) : len(before) + 1].isalnum()
        self.suggestion = (
            completion(before, self.text, self._columns()) if before and is_at_a_word_end else ""
        )

    def on_text_area_selection_changed(self) -> None:
        self.update_suggestion()

    def on_key(self, event: events.Key) -> None:
        # No statement starts with a digit or a bracket, so in an empty editor those keys still navigate.
        if not self.text and (id := _LEAVING.get(event.key)):
            event.stop().prevent_default()
            self.post_message(Bar.Pressed(id))
        elif event.key == "tab" and self.suggestion:
            event.stop().prevent_default()
            self.insert(self.suggestion)
        elif (event.key == "up" and self.cursor_at_first_line) or (
            event.key == "down" and self.cursor_at_last_line
        ):
            event.stop().prevent_default()
            self.put(self._earlier.step(-1 if event.key == "up" else 1, self.text))
        elif event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop().prevent_default()
            if event.key == "enter":
                self._earlier.add(self.text.strip())
                self.post_message(self.Submitted(self.text.strip()))
            else:
                self.insert("\n")
