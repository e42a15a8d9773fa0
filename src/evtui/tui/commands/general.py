"""Cancelling, the theme, help and quitting."""

from dataclasses import replace

from evtui.browsing import Stage
from evtui.tui.commands.group import CommandGroup
from evtui.tui.routes import EMPTY
from evtui.tui.theme import DARK, LIGHT


class General(CommandGroup):
    def escape(self) -> None:
        if self.panes.is_typing:
            self.command_queue.cancel()
            self.panes.activate(self.panes.active)
        elif not self.command_queue.cancel():
            self.command_queue.enqueue(Stage.LOADING, self._undo_one)

    def _undo_one(self) -> None:
        """Undoes the first that applies: the zoom, a side pane's focus, the search, the filter, the stream."""
        panes, here = self.panes, self.navigator.here()
        if panes.is_zoomed:
            self.inspector.zoom()
        elif panes.active is not panes.main:
            panes.activate(panes.main)
        elif panes.main.highlighted and panes.main.row and panes.main.row.key != EMPTY:
            panes.highlight([])
        elif here.query and not self.ui.view.has_editor:
            self.navigator.change(replace(here, query=""))
        elif here.stream:
            self.navigator.change(replace(here, stream=""))

    def theme(self) -> None:
        app = self.panes.app
        if not app.no_color:
            theme = LIGHT if app.current_theme.dark else DARK
            self.ui.styles.use(theme)
            app.theme = theme.name
            self.panes.repaint()

    def help(self) -> None:
        from evtui.tui.help import Help

        self.panes.app.push_screen(Help(self.ui))

    def quit(self) -> None:
        self.ui.quit()
