"""Builds the explorer's parts, and passes them each new snapshot and the user's input.

Each part uses only the parts before it: UI state, inspector, navigator, command queue, commands.
"""

from collections.abc import Mapping, Sequence

from evtui.browsing import Reader, Snapshot, Stage
from evtui.errors import EvtuiError
from evtui.tui.command_queue import CommandQueue
from evtui.tui.commands import Commands
from evtui.tui.inspector import Inspector
from evtui.tui.keys import KEYS
from evtui.tui.navigator import Navigator
from evtui.tui.opening import Opening
from evtui.tui.status import draw_bars
from evtui.tui.theme import Styles
from evtui.tui.ui_state import UiState
from evtui.tui.widgets.row_list import RowList
from evtui.workspace import Workspace

_TICK_SECONDS = 0.1


class Explorer:
    def __init__(self, workspace: Workspace, opening: Opening, styles: Styles) -> None:
        self.workspace = workspace
        reader = Reader(workspace, self._publish)
        self.ui = UiState(reader, Snapshot(workspace, Stage.NOTHING), opening, styles, self)
        self._inspector = Inspector(self.ui)
        self._navigator = Navigator(self.ui, self._inspector)
        self.command_queue = CommandQueue(self.ui, self._navigator)
        self._commands = Commands(self.ui, self._navigator, self.command_queue)
        self.load_error: EvtuiError | None = None
        """The error that made the explorer quit, if the evidence could not be loaded or opened as asked."""
        self._has_given_notice = self._is_loading_text = False

    @property
    def evidence(self) -> Snapshot:
        return self.ui.evidence

    @property
    def is_settled(self) -> bool:
        """True if loading has ended, and no command or job is pending except following and reading ahead."""
        is_read = self.evidence.stage == Stage.JOINED or bool(self.evidence.failure)
        return (
            is_read and not self.command_queue.has_pending and self.ui.background.jobs <= {"follow", "ahead"}
        )

    def start(self) -> None:
        self.ui.background.attach(on_error=self.command_queue.fail, on_done=self.command_queue.run_pending)
        self.ui.background.start("read", self._read, self._finish_reading)
        self.ui.panes.set_interval(_TICK_SECONDS, self._tick)

    def stop(self) -> None:
        """Closes the workspace and waits for the threads. Call after the app has exited."""
        self.ui.reader.close()
        self.ui.background.wait()

    def _read(self) -> Exception | None:
        try:
            self.ui.reader.read()
        except Exception as error:
            return error
        return None

    def _finish_reading(self, error: Exception | None) -> None:
        if error:
            self._quit_with(error)
        elif self.ui.is_following:
            self.ui.background.start("follow", self.ui.reader.follow, lambda _: None)

    def _quit_with(self, error: Exception) -> None:
        if not isinstance(error, EvtuiError):
            error = EvtuiError(f"cannot load the evidence: {error!r}")
        self.load_error = error
        self.ui.quit()

    def _publish(self, evidence: Snapshot) -> None:
        """Passes a snapshot from the reader's thread to the UI thread."""
        self.ui.background.call(lambda: self._use_snapshot(evidence))

    def _use_snapshot(self, evidence: Snapshot) -> None:
        ui = self.ui
        ui.whole = evidence
        ui.styles.distinguish(evidence.conflicts)
        if ui.place.scenario not in evidence.scenarios:
            self._navigator.rename_scenario(evidence.first_scenario)
        if ui.opening and evidence.stage >= Stage.DIAGNOSED:
            try:
                self._open(ui.opening)
            except EvtuiError as error:
                self._quit_with(error)
                return
        if evidence.stage >= Stage.LOADED and (ui.notice or not self._has_given_notice):
            self._has_given_notice, ui.notice = True, self.workspace.where
        self.command_queue.evidence_arrived()

    def _open(self, opening: Opening) -> None:
        self.ui.opening = None
        place = opening.place(self.evidence)
        if (place.view, place.run) != (self.ui.place.view, self.ui.place.run):
            self._navigator.restore(place)
        if prefix := opening.identifier:
            self.command_queue.enqueue(
                Stage.JOINED, lambda: self._commands.lookups.to_prefix(prefix, opening.view)
            )

    def press(self, id: str) -> None:
        ui, command_queue, key = self.ui, self.command_queue, KEYS[id]
        ui.message, ui.notice = [], ""
        command_queue.forget_postponed()
        if ui.evidence.stage > Stage.NOTHING and id not in ("help", "theme"):
            ui.opening = None
        # Keys that leave a slow view do not wait for its rows.
        is_leaving = id.startswith(("view", "history")) and ui.is_slow and ui.evidence.stage >= key.needs
        if is_leaving and id == "history:back" and self._navigator.has_rows:
            command_queue.run_now(command_queue.cancel)  # The old rows still show, so cancelling goes back.
        elif key.skips_queue or (is_leaving and not command_queue.has_pending):
            command_queue.run_now(lambda: self._commands.run(id))
        else:
            command_queue.enqueue(key.needs, lambda: self._commands.run(id))

    def clicked(self, click: RowList.Clicked) -> None:
        self.ui.message, self.ui.opening = [], None
        if click.listing is click.pane.listing:
            self.command_queue.run_now(
                lambda: self._commands.moves.click(click.pane, click.index, click.segment)
            )
        else:
            self.command_queue.run_pending()

    def resized(self, pane: RowList) -> None:
        if self.evidence.stage == Stage.NOTHING:
            return
        if pane is self.ui.panes.detail:
            self._inspector.show_detail()
        elif pane is not self.ui.panes.main:
            self._inspector.show_record()
        self.command_queue.run_pending()

    def run_sql(self, sql: str) -> None:
        self.ui.background.cancel("main")
        self.ui.opening = None
        self.command_queue.enqueue(Stage.LOADED, lambda: self._commands.searches.run_sql(sql))

    def sql_columns(self) -> Mapping[str, Sequence[str]]:
        return self.evidence.remember("columns", lambda: self.workspace.tables.column_names)

    def _tick(self) -> None:
        ui = self.ui
        was_waiting = ui.ticks_waited > 0
        ui.ticks_waited = ui.ticks_waited + 1 if ui.background.is_busy("main") else 0
        if ui.evidence.stage >= Stage.DIAGNOSED and not ui.ticks_waited:
            ui.reader.is_drawn.set()
        shows_progress = ui.evidence.stage < Stage.DIAGNOSED and not ui.evidence.failure
        was_loading_text, self._is_loading_text = self._is_loading_text, ui.reader.text_loaded is not None
        if was_waiting or shows_progress or (was_loading_text and ui.message):
            self.redraw_bars()

    def redraw_bars(self) -> None:
        draw_bars(self.ui, self._navigator)
