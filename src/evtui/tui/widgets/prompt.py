"""The line at the bottom that asks for a search, a filter or a file name."""

from collections import defaultdict
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input

from evtui.tui.widgets.recall import Recall
from evtui.views.wrapping import printable_line


class PromptLine(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "recall(-1)"), Binding("down", "recall(1)")]

    def __init__(self) -> None:
        super().__init__(id="prompt", select_on_focus=False)
        self.cursor_blink = self.display = False
        self.answer: Callable[[str], object] = print
        self._earlier: dict[str, Recall] = defaultdict(Recall)
        self._topic = ""

    def ask(
        self, topic: str, title: str, value: str, placeholder: str, answer: Callable[[str], object]
    ) -> None:
        self._topic, self.answer = topic, answer
        self._earlier[topic].add("")
        self.border_title, self.placeholder = Content(f" {printable_line(title)} "), placeholder
        self._put(value)
        self.display = True

    def _put(self, value: str) -> None:
        self.value = printable_line(value)
        self.cursor_position = len(self.value)

    def remember(self) -> None:
        self._earlier[self._topic].add(self.value.strip())

    def action_recall(self, direction: int) -> None:
        self._put(self._earlier[self._topic].step(direction, self.value))
