"""The SQL editor."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea


class SqlEditor(TextArea):
    @dataclass
    class Submitted(Message):
        sql: str

    def __init__(self) -> None:
        super().__init__(id="editor", highlight_cursor_line=False, placeholder="SELECT … FROM records")
        self.cursor_blink = False
        self.border_title = "Statement"

    def put(self, sql: str) -> None:
        if sql != self.text.strip():
            self.text = sql
            self.move_cursor(self.document.end)

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """No statement starts with a digit or a bracket, so in an empty editor those still change the view."""
        is_navigation = not self.text and character is not None and character in "01234567[]?"
        return not is_navigation and super().check_consume_key(key, character)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop().prevent_default()
            if event.key == "enter":
                self.post_message(self.Submitted(self.text.strip()))
            else:
                self.insert("\n")
