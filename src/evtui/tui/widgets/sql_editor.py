"""The SQL editor."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from evtui.tui.keys import KEYS
from evtui.tui.widgets.bar import Bar

_LEAVING = {key.keys.split()[0]: id for id, key in KEYS.items() if id.startswith(("view", "history", "help"))}


class SqlEditor(TextArea):
    @dataclass
    class Submitted(Message):
        sql: str

    def __init__(self) -> None:
        super().__init__(id="editor", highlight_cursor_line=False, placeholder="SELECT … FROM records")
        self.cursor_blink = False

    def on_resize(self) -> None:
        self.border_title = "Statement" if self.styles.border_left[0] else " Statement "

    def put(self, sql: str) -> None:
        if sql != self.text.strip():
            self.text = sql
            self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        # No statement starts with a digit or a bracket, so in an empty editor those keys still navigate.
        if not self.text and (id := _LEAVING.get(event.key)):
            event.stop().prevent_default()
            self.post_message(Bar.Pressed(id))
        elif event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop().prevent_default()
            if event.key == "enter":
                self.post_message(self.Submitted(self.text.strip()))
            else:
                self.insert("\n")
