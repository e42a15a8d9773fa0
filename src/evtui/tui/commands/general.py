"""Cancelling, the theme, help and quitting."""

from dataclasses import replace

from evtui.tui.commands.group import Group
from evtui.tui.evidence import Stage
from evtui.tui.look import DARK, LIGHT


class General(Group):
    def escape(self) -> None:
        if self.panes.is_typing:
            self.explorer.cancel()
            self.panes.activate(self.panes.active)
        elif not self.explorer.cancel():
            self.explorer.when(Stage.LOADING, self._undo_one)

    def _undo_one(self) -> None:
        panes, here = self.panes, self.navigator.here()
        if panes.is_zoomed:
            self.explorer.commands.moves.zoom()
        elif panes.active is not panes.main:
            panes.activate(panes.main)
        elif panes.main.sought and panes.main.row and panes.main.row.key != "empty":
            self.explorer.commands.searches.light("")
        elif here.query and here.view != "sql":
            self.navigator.change(replace(here, query=""))
        elif here.stream:
            self.navigator.change(replace(here, stream=""))

    def theme(self) -> None:
        app = self.panes.app
        if not app.no_color:
            theme = LIGHT if app.current_theme.dark else DARK
            self.explorer.look.use(theme)
            app.theme = theme.name
            self.panes.repaint()

    def help(self) -> None:
        from evtui.tui.help import Help

        self.panes.app.push_screen(Help(self.explorer))

    def quit(self) -> None:
        self.explorer.leave()
