"""The palette, which finds an identifier by its first or last characters, and a run, task or command by name."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import ModalScreen
from textual.widgets import Input

from evtui.browsing import Named, Stage
from evtui.formats.identifiers import KIND_NAMES
from evtui.store_values import Known
from evtui.text import count, one_line
from evtui.tui.keys import KEYS, Key
from evtui.tui.ui_state import UiState
from evtui.tui.widgets.row_list import RowList
from evtui.views.listing import StaticListing
from evtui.views.rows import Row, Segment
from evtui.views.wrapping import measure, note, pad, printable_line, squeeze

_KIND_WIDTH = 15
_MOST_SUGGESTIONS = 6
_LONGEST_PLACE = 34
_MOST_LINES = 16


class Palette(ModalScreen[str | Known | Named | None]):
    """Is dismissed with the chosen key ID, identifier, run or task, or with None if cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", priority=True),
        Binding("down,tab,ctrl+n", "move('down')", priority=True),
        Binding("up,shift+tab,ctrl+p", "move('up')", priority=True),
        Binding("pagedown", "move('page_down')", priority=True),
        Binding("pageup", "move('page_up')", priority=True),
    ]

    def __init__(self, ui: UiState, text: str) -> None:
        super().__init__()
        self._ui = ui
        self._input = Input(
            printable_line(text),
            "A run, a task, a command, or the start of an identifier",
            select_on_focus=False,
        )
        self._input.cursor_blink = False
        self._list = RowList(ui.styles, "choices")
        self._list.can_focus, self._list.appears_focused = False, True
        self._choices: list[str | Known | Named] = []
        self._is_submitted = False

    def compose(self) -> ComposeResult:
        yield Container(self._input, self._list, id="palette")

    def on_row_list_width_changed(self) -> None:
        self._look_up()

    def on_input_changed(self) -> None:
        self._look_up()

    def _look_up(self) -> None:
        text, evidence = self._input.value.strip(), self._ui.evidence

        def find() -> tuple[list[Known], list[Named]]:
            known = evidence.identifiers(text) if evidence.stage >= Stage.JOINED else []
            return (known, evidence.named(text)) if text else (known[:_MOST_SUGGESTIONS], [])

        self._ui.background.cancel("palette")
        self._ui.background.start("palette", find, lambda found: self._show(text, *found))

    def _show(self, text: str, found: list[Known], name_matches: list[Named]) -> None:
        words, width = text.lower().split(), self._list.row_width
        keys = [
            key for key in KEYS.values() if all(word in f"{key.label} {key.about}".lower() for word in words)
        ]
        keys.sort(key=lambda key: not key.label.lower().startswith(text.lower()))
        # Names rank above identifiers because they lead to a run, but an identifier typed in full ranks first.
        exact = [
            known for known in found if known.identifier.value == text and known.identifier.kind != "task"
        ]
        others = [known for known in found if known not in exact]
        called = [key for key in keys if text and key.label.lower() == text.lower()]
        rest = [key for key in keys if key not in called]
        self._choices = [
            *exact,
            *(key.id for key in called),
            *name_matches,
            *others,
            *(key.id for key in rest),
        ]
        lines = [*map(self._identifier, exact), *map(_command, called), *map(_run_or_task, name_matches)]
        lines += [*map(self._identifier, others), *map(_command, rest)]
        rows = [
            Row(str(n), (*pad(left, width - measure(right)), *right)) for n, (left, right) in enumerate(lines)
        ]
        evidence, nothing = self._ui.evidence, "Nothing matches."
        if evidence.stage < Stage.JOINED:
            nothing = evidence.failure or "Identifiers can be found once the joins are worked out."
        self._list.show(StaticListing(rows or note("nothing", nothing, width)))
        self._list.styles.height = min(len(self._list.listing), _MOST_LINES)
        if self._is_submitted:
            self._choose(self._list.cursor)

    def _identifier(self, known: Known) -> tuple[list[Segment], list[Segment]]:
        identifier = known.identifier
        where = f"  {known.scenario}" if len(self._ui.evidence.scenarios) > 1 else ""
        value = Segment(identifier.value, "synthesized" if known.synthesized else "plain", identifier)
        left = [Segment(KIND_NAMES[identifier.kind].ljust(_KIND_WIDTH), "dim"), value, Segment(where, "dim")]
        return left, [Segment(f" {count(known.records, 'record')}", "dim")]

    def action_move(self, how: str) -> None:
        self._list.move(how)

    def on_input_submitted(self) -> None:
        self._is_submitted = True
        if not self._ui.background.is_busy("palette"):
            self._choose(self._list.cursor)

    def on_row_list_clicked(self, event: RowList.Clicked) -> None:
        self._choose(event.index)

    def _choose(self, index: int | None) -> None:
        self._is_submitted = False
        if index is not None and self.is_current:
            self.dismiss(self._choices[index])


def _run_or_task(named: Named) -> tuple[list[Segment], list[Segment]]:
    left = [Segment(named.kind.ljust(_KIND_WIDTH), "dim"), Segment(one_line(named.name))]
    return left, [Segment(f" {squeeze(named.where, _LONGEST_PLACE)}", "dim")]


def _command(key: Key) -> tuple[list[Segment], list[Segment]]:
    return [Segment(key.about)], [Segment(f" {key.names[0]}", "heading")]
