"""Puts the explorer's parts together, and hands them the evidence as it arrives and what the user does.

Each part knows only those before it: desk, inspector, navigator, turns, commands.
"""

from evtui.api import Workspace
from evtui.browsing import Reader, Snapshot, Stage
from evtui.errors import EvtuiError
from evtui.tui.commands import Commands
from evtui.tui.desk import Desk
from evtui.tui.inspector import Inspector
from evtui.tui.keys import KEYS
from evtui.tui.look import Look
from evtui.tui.navigator import Navigator
from evtui.tui.opening import Opening
from evtui.tui.status import draw_bars
from evtui.tui.turns import Turns
from evtui.tui.widgets.row_list import RowList

_TICK = 0.1


class Explorer:
    def __init__(self, workspace: Workspace, opening: Opening, look: Look) -> None:
        self.workspace = workspace
        reader = Reader(workspace, self._publish)
        self.desk = Desk(reader, Snapshot(workspace, Stage.NOTHING), opening, look, self)
        self._inspector = Inspector(self.desk)
        self._navigator = Navigator(self.desk, self._inspector)
        self.turns = Turns(self.desk, self._navigator)
        self._commands = Commands(self.desk, self._navigator, self.turns)
        self.refusal: EvtuiError | None = None
        """Why the evidence could not be loaded."""
        self._has_given_notice = self._is_loading_text = False

    @property
    def evidence(self) -> Snapshot:
        return self.desk.evidence

    @property
    def is_settled(self) -> bool:
        """Whether the screen shows the outcome of all that was asked."""
        is_read = self.evidence.stage == Stage.JOINED or bool(self.evidence.failure)
        return is_read and not self.turns.has_queue and self.desk.background.lanes <= {"follow", "ahead"}

    def start(self) -> None:
        self.desk.background.attach(on_error=self.turns.fail, on_done=self.turns.go_on)
        self.desk.background.start("read", self._read, self._finish_reading)
        self.desk.panes.set_interval(_TICK, self._tick)

    def stop(self) -> None:
        """After the screen has gone."""
        self.desk.reader.close()
        self.desk.background.wait()

    def _read(self) -> Exception | None:
        try:
            self.desk.reader.read()
        except Exception as error:
            return error
        return None

    def _finish_reading(self, error: Exception | None) -> None:
        if error:
            self._refuse(error)
        elif self.desk.is_following:
            self.desk.background.start("follow", self.desk.reader.follow, lambda _: None)

    def _refuse(self, error: Exception) -> None:
        if not isinstance(error, EvtuiError):
            error = EvtuiError(f"cannot load the evidence: {error!r}")
        self.refusal = error
        self.desk.leave()

    def _publish(self, evidence: Snapshot) -> None:
        """On the reader's thread."""
        self.desk.background.call(lambda: self._take(evidence))

    def _take(self, evidence: Snapshot) -> None:
        desk = self.desk
        desk.whole = evidence
        desk.look.set_apart(evidence.conflicts)
        if desk.place.scenario not in evidence.scenarios:
            self._navigator.rename(evidence.first_scenario)
        if desk.opening and evidence.stage >= Stage.DIAGNOSED:
            try:
                self._open(desk.opening)
            except EvtuiError as error:
                self._refuse(error)
                return
        if evidence.stage >= Stage.LOADED and (desk.notice or not self._has_given_notice):
            self._has_given_notice, desk.notice = True, self.workspace.where
        self.turns.evidence_arrived()

    def _open(self, opening: Opening) -> None:
        self.desk.opening = None
        place = opening.place(self.evidence)
        if (place.view, place.run) != (self.desk.place.view, self.desk.place.run):
            self._navigator.restore(place)
        if prefix := opening.identifier:
            self.turns.when(Stage.JOINED, lambda: self._commands.lookups.to_prefix(prefix, opening.view))

    def press(self, id: str) -> None:
        desk, turns, key = self.desk, self.turns, KEYS[id]
        desk.message, desk.notice = [], ""
        turns.forget_postponed()
        if desk.evidence.stage > Stage.NOTHING and id not in ("help", "theme"):
            desk.opening = None
        # Nobody has to wait for a slow view in order to leave it.
        is_leaving = id.startswith(("view", "history")) and desk.is_slow and desk.evidence.stage >= key.needs
        if is_leaving and id == "history:back" and self._navigator.has_rows:
            turns.now(turns.cancel)  # The jump has not left this place yet.
        elif key.at_once or (is_leaving and not turns.has_queue):
            turns.now(lambda: self._commands.run(id))
        else:
            turns.when(key.needs, lambda: self._commands.run(id))

    def clicked(self, click: RowList.Clicked) -> None:
        self.desk.message, self.desk.opening = [], None
        if click.listing is click.pane.listing:
            self.turns.now(lambda: self._commands.moves.click(click.pane, click.index, click.span))
        else:
            self.turns.go_on()

    def resized(self, pane: RowList) -> None:
        if self.evidence.stage == Stage.NOTHING:
            return
        if pane is self.desk.panes.detail:
            self._inspector.show_detail()
        elif pane is not self.desk.panes.main:
            self._inspector.show_record()
        self.turns.go_on()

    def run_sql(self, sql: str) -> None:
        self.desk.background.cancel("main")
        self.desk.opening = None
        self.turns.when(Stage.LOADED, lambda: self._commands.searches.run_sql(sql))

    def _tick(self) -> None:
        desk = self.desk
        was_waiting = desk.ticks_waited > 0
        desk.ticks_waited = desk.ticks_waited + 1 if desk.background.is_busy("main") else 0
        if desk.evidence.stage >= Stage.DIAGNOSED and not desk.ticks_waited:
            desk.reader.is_drawn.set()
        shows_progress = desk.evidence.stage < Stage.DIAGNOSED and not desk.evidence.failure
        was_loading_text, self._is_loading_text = self._is_loading_text, desk.reader.text_loaded is not None
        if was_waiting or shows_progress or (was_loading_text and desk.message):
            self.redraw_bars()

    def redraw_bars(self) -> None:
        draw_bars(self.desk, self._navigator)
