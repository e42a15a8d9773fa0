"""The explorer's screen: its panes, how they are arranged, and which has the keyboard."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container as Box
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input

from evtui.tui.keys import KEYS
from evtui.tui.theme import Styles
from evtui.tui.widgets.bar import Bar
from evtui.tui.widgets.prompt import PromptLine
from evtui.tui.widgets.row_list import RowList

if TYPE_CHECKING:
    from evtui.tui.widgets.sql_editor import SqlEditor

_WHILE_TYPING = ("escape", "palette", "help", "pane")
_MOST_JOINS = 14


class Listener(Protocol):
    def start(self) -> None: ...
    def press(self, key: str) -> None: ...
    def clicked(self, click: RowList.Clicked) -> None: ...
    def resized(self, pane: RowList) -> None: ...
    def run_sql(self, sql: str) -> None: ...
    def sql_columns(self) -> Mapping[str, Sequence[str]]: ...
    def redraw_bars(self) -> None: ...


class Panes(Screen[None]):
    # With priority, each key is handled before the next is read, so typing ahead reaches the right pane.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key.keys.replace(" ", ","), f"press('{key.id}')", key.about, priority=True, id=key.id)
        for key in KEYS.values()
    ]
    AUTO_FOCUS = "#main"

    def __init__(self, styles: Styles, marks: Container[int | None], listener: Listener) -> None:
        super().__init__(id="panes")
        self._listener = listener
        self.header, self.footer = Bar(styles, "header"), Bar(styles, "footer")
        self.main, self.detail = RowList(styles, "main", marks), RowList(styles, "detail")
        self.record, self.joins = RowList(styles, "record"), RowList(styles, "joins")
        self.lists = {pane.id: pane for pane in (self.main, self.detail, self.record, self.joins)}
        self.prompt = PromptLine()
        self.editor: SqlEditor | None = None
        self.active = self.main
        """The list that keys act on."""
        self.is_zoomed = False
        self._has_detail = self._has_editor = False
        self._has_side = True
        self.hides_joins_if_narrow = False
        """True if, on a narrow screen, the joins pane is hidden to give the record more room."""
        self._fit: tuple[str, int | None] | None = None
        self._joins_height: int | None = None
        self._view = Box(self.main, self.detail, id="view")
        self._side = Box(self.record, self.joins, id="side")

    def compose(self) -> ComposeResult:
        yield self.header
        yield Box(self._view, self._side, id="body")
        yield self.prompt
        yield self.footer

    def on_mount(self) -> None:
        self._listener.start()

    @property
    def is_typing(self) -> bool:
        return self.focused is not None and not isinstance(self.focused, RowList)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (
            self.editor
            and self.focused is self.editor
            and self.editor.suggestion
            and parameters == ("pane:next",)
        ):
            return False  # Tab takes the suggestion.
        return action != "press" or not self.is_typing or str(parameters[0]).startswith(_WHILE_TYPING)

    def action_press(self, key: str) -> None:
        self._listener.press(key)

    def lay_out(
        self, *, detail: bool | None = None, editor: bool | None = None, side: bool | None = None
    ) -> None:
        """Shows or hides the panes that only some views have. None leaves a pane as it is."""
        self._has_detail = self._has_detail if detail is None else detail
        self._has_editor = self._has_editor if editor is None else editor
        self._has_side = self._has_side if side is None else side
        if self._has_editor and self.editor is None:
            from evtui.tui.widgets.sql_editor import SqlEditor

            self.editor = SqlEditor(self._listener.sql_columns)
            self._view.mount(self.editor, before=self.main)
        if self.active not in self._available:
            self.activate_unless_prompting(self.main)
        shown = [self.active] if self.is_zoomed else self._available
        for pane in self.lists.values():
            pane.display = pane in shown
        self._view.display = self.main in shown or self.detail in shown
        self._side.display = self.record in shown or self.joins in shown
        if self.editor:
            self.editor.display = self._has_editor and self.main in shown
        self._side.set_class(self.is_zoomed, "-whole")
        self._side.set_class(self._has_detail, "-short")
        self.fit_joins()

    def fit_main(self, rows: int | None, share: int) -> None:
        """Sets the main pane's share of the height. Above a detail pane, it is no taller than its rows need."""
        is_shared = self._has_detail and not self.is_zoomed
        fit = f"{share}fr", rows + self.main.gutter.height if is_shared and rows else None
        # Setting either style lays out and redraws the whole screen, even if the value is the same.
        if fit != self._fit:
            self._fit = self.main.styles.height, self.main.styles.max_height = fit

    @property
    def is_narrow(self) -> bool:
        """True if the record pane is below the view instead of beside it."""
        return self.has_class("-narrow")

    def fit_joins(self) -> None:
        """Makes the joins pane only as tall as its rows, when it is under the record pane."""
        needed = min(max(len(self.joins.listing), 1) + 2, _MOST_JOINS)
        most = None if self.is_narrow or self.is_zoomed else needed
        if most != self._joins_height:
            self._joins_height = self.joins.styles.height = most

    @property
    def _available(self) -> list[RowList]:
        panes = [self.main, self.detail] if self._has_detail else [self.main]
        if not self._has_side:
            return panes
        if self.is_narrow and self.hides_joins_if_narrow:
            return [*panes, self.record]
        return [*panes, self.record, self.joins]

    def activate(self, pane: RowList) -> None:
        was, self.active, self.prompt.display = self.active, pane, False
        self.footer.display = True
        if self.is_zoomed and pane is not was:
            self.lay_out()
        self.set_focus(pane, scroll_visible=False)

    def activate_unless_prompting(self, pane: RowList) -> None:
        """Activates a pane, but an open prompt keeps the keyboard so that typed letters do not run commands."""
        if self.prompt.display:
            self.active = pane
        else:
            self.activate(pane)

    def cycle(self, direction: int) -> None:
        panes = self._available
        self.activate(
            self.main if self.is_typing else panes[(panes.index(self.active) + direction) % len(panes)]
        )

    def edit_sql(self) -> None:
        self.activate(self.main)
        self.lay_out(detail=False, editor=True)
        self.set_focus(self.editor, scroll_visible=False)

    def ask(
        self, topic: str, title: str, answer: Callable[[str], object], value: str = "", hint: str = ""
    ) -> None:
        self.prompt.ask(topic, title, value, hint, answer)
        self.footer.display = False
        self.set_focus(self.prompt, scroll_visible=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.prompt.remember()
        self.activate(self.active)
        self.prompt.answer(event.value.strip())

    def on_sql_editor_submitted(self, event: "SqlEditor.Submitted") -> None:
        self._listener.run_sql(event.sql)

    def on_bar_pressed(self, event: Bar.Pressed) -> None:
        self._listener.press(event.key)

    def on_row_list_clicked(self, event: RowList.Clicked) -> None:
        self._listener.clicked(event)

    def on_row_list_width_changed(self, event: RowList.WidthChanged) -> None:
        self._listener.resized(event.pane)

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, RowList):
            self.activate(self.focused)
        self._listener.redraw_bars()

    def on_resize(self, event: events.Resize) -> None:
        self._listener.redraw_bars()

    def highlight(self, words: Sequence[str]) -> None:
        for pane in self.lists.values():
            pane.highlighted = words
            pane.refresh()

    def repaint(self) -> None:
        for widget in self.query(Widget):
            widget.refresh()
