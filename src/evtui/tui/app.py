"""The Textual app, which connects the explorer to the terminal."""

import os
import sys
from pathlib import Path
from typing import ClassVar, TypeVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import Screen

from evtui.tui.explorer import Explorer
from evtui.tui.opening import Opening
from evtui.tui.theme import DARK, LIGHT, Styles, initial_theme
from evtui.workspace import Workspace

_Result = TypeVar("_Result")


class ThemedApp(App[_Result]):
    TITLE = "evtui"
    CSS_PATH = Path(__file__).with_name("explorer.tcss")
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "quit", priority=True)]

    def __init__(self) -> None:
        # Under NO_COLOR, Textual draws greys unless `ansi_color` is set.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]
        theme = initial_theme()
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = theme.name
        self.tones = Styles(theme, has_colour=not self.no_color)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return dict(DARK.variables)

    def run_on_stdout(self) -> _Result | None:
        # Textual draws on the original stderr, which the user may have sent to a file.
        stderr = sys.__stderr__
        sys.__stderr__ = sys.__stdout__  # type: ignore[misc]
        try:
            return self.run()
        finally:
            sys.__stderr__ = stderr  # type: ignore[misc]


class ExplorerApp(ThemedApp[None]):
    def __init__(self, workspace: Workspace, opening: Opening) -> None:
        super().__init__()
        self.explorer = Explorer(workspace, opening, self.tones)

    def get_default_screen(self) -> Screen[None]:
        return self.explorer.ui.panes

    async def action_quit(self) -> None:
        self.explorer.ui.quit()
