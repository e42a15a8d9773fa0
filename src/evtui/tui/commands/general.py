"""Cancelling, the theme, help and quitting."""

from dataclasses import replace

from evtui.browsing import Stage
from evtui.tui.commands.group import CommandGroup
from evtui.tui.look import DARK, LIGHT
from evtui.tui.routes import EMPTY


class General(CommandGroup):
    def escape(self) -> None:
        if self.panes.is_typing:
            self.turns.cancel()
            self.panes.activate(self.panes.active)
        elif not self.turns.cancel():
            self.turns.when(Stage.LOADING, self._undo_one)

    def _undo_one(self) -> None:
        panes, here = self.panes, self.navigator.here()
        if panes.is_zoomed:
            self.inspector.zoom()
        elif panes.active is not panes.main:
            panes.activate(panes.main)
        elif panes.main.sought and panes.main.row and panes.main.row.key != EMPTY:
            panes.highlight([])
        elif here.query and not self.desk.view.has_editor:
            self.navigator.change(replace(here, query=""))
        elif here.stream:
            self.navigator.change(replace(here, stream=""))

    def theme(self) -> None:
        app = self.panes.app
        if not app.no_color:
            theme = LIGHT if app.current_theme.dark else DARK
            self.desk.look.use(theme)
            app.theme = theme.name
            self.panes.repaint()

    def help(self) -> None:
        from evtui.tui.help import Help

        self.panes.app.push_screen(Help(self.desk))

    def quit(self) -> None:
        self.desk.leave()
