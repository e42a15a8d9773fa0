"""The grid of lanes by nights, from which a cell opens its night or a comparison."""

from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from evtui.compare.history import History, Lane, Night
from evtui.tui import bars
from evtui.tui.app import ThemedApp
from evtui.tui.widgets.bar import Bar, Item
from evtui.tui.widgets.row_list import RowList
from evtui.views.history import LEGEND, Grid
from evtui.views.listing import StaticListing
from evtui.views.rows import Row, Segment
from evtui.views.wrapping import note, paragraph, squeeze

_MOVES = {
    "j,down": "down",
    "k,up": "up",
    "g,home": "first",
    "G,end": "last",
    "pagedown": "page_down",
    "pageup": "page_up",
}
_HINTS = (
    ("↑↓", "lane", ""),
    ("←→", "night", ""),
    ("enter", "open", "open"),
    ("c", "compare with the last good night", "compare"),
    ("q", "quit", "quit"),
)


class Choice(NamedTuple):
    lane: Lane
    nights: tuple[Night, ...]
    """One night, or a good one and a bad one."""


class HistoryApp(ThemedApp[Choice]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(keys, f"move('{how}')", priority=True) for keys, how in _MOVES.items()),
        Binding("h,left", "across(-1)"),
        Binding("l,right", "across(1)"),
        Binding("enter", "open"),
        Binding("c", "compare"),
        Binding("q", "quit"),
    ]

    def __init__(self, history: History, start: Choice | None = None) -> None:
        super().__init__()
        self._grid, self._lanes, self._nights = Grid(history), history.lanes, history.nights
        self._lane, self._night = (
            (start.lane, start.nights[-1]) if start else (self._lanes[0], self._nights[-1])
        )
        self._header, self._footer = Bar(self.tones, "header"), Bar(self.tones, "footer")
        self._main, self._detail = RowList(self.tones, "main"), RowList(self.tones, "cell")

    def compose(self) -> ComposeResult:
        yield self._header
        yield Container(Container(self._main, self._detail, id="view"), id="body")
        yield self._footer

    def on_row_list_width_changed(self) -> None:
        self._draw()

    def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        if click.pane is self._main:
            self._lane = self._lanes[click.index - 1]
            self._draw()

    async def on_bar_pressed(self, event: Bar.Pressed) -> None:
        await self.run_action(event.key)

    def _draw(self, message: str = "") -> None:
        grid, lane, width = self._grid, self._lane, self._main.row_width
        self._header.show(
            [Item([Segment(f" {grid.headline}", "strong")])], [Item([Segment(f" {grid.period}", "dim")])]
        )
        rows = [*grid.rows(width, (lane, self._night)), *note("legend", LEGEND, width, indent=0)]
        for number, sentence in enumerate(grid.warnings):
            rows += note(f"warning:{number}", sentence, width, "warning", 0)
        self._main.show(StaticListing(rows), self._lanes.index(lane) + 1, stay=True)
        self._main.set_title("History")
        name = squeeze(lane.name, width // 3)
        details = [
            line
            for label, text in [
                *([] if name == lane.name else [("Lane", lane.name)]),
                *grid.night_of(lane, self._night),
            ]
            for line in paragraph(
                Row(label, (Segment(f"{label}: ", "strong"), Segment(text)), selectable=False), width, most=3
            )
        ]
        self._detail.show(StaticListing(details))
        self._detail.set_title(name, grid.state(lane))
        hints = [bars.hint(*hint) for hint in _HINTS]
        self._footer.show(
            *(bars.message([Segment(message, "warning")], self.size.width) if message else [hints])
        )

    def action_move(self, how: str) -> None:
        self._main.move(how)
        self._lane = self._lanes[(self._main.cursor or 1) - 1]
        self._draw()

    def action_across(self, step: int) -> None:
        self._night = self._nights[min(max(self._nights.index(self._night) + step, 0), len(self._nights) - 1)]
        self._draw()

    def action_open(self) -> None:
        self._choose(self._night)

    def action_compare(self) -> None:
        if self._night in self._lane.results and (good := self._lane.last_good_before(self._night)):
            self._choose(good, self._night)
        else:
            self._draw("Comparing needs a night in which this lane ran, and a good one before it.")

    def _choose(self, *nights: Night) -> None:
        if self._night not in self._lane.results:
            self._draw("This lane did not run in this night.")
        elif saved := [night.name for night in nights if not night.evidence]:
            self._draw(f"{saved[0]} is a saved report, which has no evidence to open.")
        else:
            self.exit(Choice(self._lane, nights))
