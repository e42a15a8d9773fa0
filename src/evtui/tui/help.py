"""The help screen: a description of the focused pane, then every key."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from evtui.tui import bars
from evtui.tui.keys import GROUPS, KEYS, MOUSE
from evtui.tui.registry import TERMS
from evtui.tui.ui_state import UiState
from evtui.tui.widgets.row_list import RowList
from evtui.views.listing import StaticListing
from evtui.views.rows import Row, Segment
from evtui.views.wrapping import blank, heading, note, paragraph

_PANES = {
    "record": (
        "Record",
        "The selected record, with the cited field marked. JSON inside a string is unfolded, and long text keeps its "
        "line breaks. Enter on an identifier lists every record that names it. Secrets are masked until you press R.",
    ),
    "joins": (
        "Joins",
        "The identifiers that the selected record names, its partners, and the findings that cite it. "
        "The letters s, r and p show where those keys lead from any pane.",
    ),
}
_KEY_WIDTH = 17


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,f1", "dismiss", priority=True),
        *(
            Binding(key.keys.replace(" ", ","), f"move('{id.partition(':')[2]}')", priority=True)
            for id, key in KEYS.items()
            if id.startswith("move:")
        ),
        Binding("space", "move('page_down')", priority=True),
    ]

    def __init__(self, ui: UiState) -> None:
        super().__init__()
        self._ui = ui
        self._list = RowList(ui.styles, "help")

    def compose(self) -> ComposeResult:
        self._list.set_title("Help", "j and k scroll, esc closes")
        yield self._list

    def on_row_list_width_changed(self) -> None:
        self._list.show(StaticListing(list(self._rows(self._list.row_width))))

    def action_move(self, how: str) -> None:
        self._list.move(how)

    def _rows(self, width: int) -> Iterator[Row]:
        ui, view = self._ui, self._ui.view
        title, about = _PANES.get(ui.panes.active.id or "", (view.title, view.about))
        yield heading("pane", title, width)
        yield from note("about", about, width, "plain")
        if facts := bars.scenario_facts(ui.evidence, ui.place):
            yield from (blank("setting"), *note("setting", f"This scenario: {' · '.join(facts)}", width))
        sections = {
            name: {" ".join(key.names[:2]): key.about for key in keys} for name, keys in GROUPS.items()
        }
        for name, entries in (sections | {"Search and filter terms": TERMS}).items():
            yield from (blank(name), heading(name, name, width))
            for keys, does in entries.items():
                row = Row(f"{name} {keys}", (Segment(does.replace("`", "")),), selectable=False)
                yield from paragraph(row, width, [Segment(f" {keys:{_KEY_WIDTH}}", "accent")])
        yield from (
            blank("mouse"),
            heading("mouse", "Mouse", width),
            *note("mouse text", MOUSE, width, "plain"),
        )
