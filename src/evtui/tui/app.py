"""The Textual app, which connects the explorer to the terminal."""

import os
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import Screen

from evtui.tui.explorer import Explorer
from evtui.tui.opening import Opening
from evtui.tui.theme import DARK, LIGHT, Styles, initial_theme
from evtui.workspace import Workspace


class ExplorerApp(App[None]):
    TITLE = "evtui"
    CSS_PATH = "explorer.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "quit", priority=True)]

    def __init__(self, workspace: Workspace, opening: Opening) -> None:
        # Under NO_COLOR, Textual draws greys unless `ansi_color` is set.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]
        theme = initial_theme()
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = theme.name
        self.explorer = Explorer(workspace, opening, Styles(theme, has_colour=not self.no_color))

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return dict(DARK.variables)

    def get_default_screen(self) -> Screen[None]:
        return self.explorer.ui.panes

    async def action_quit(self) -> None:
        self.explorer.ui.quit()
