"""The explorer at work: it takes evidence as it arrives, and hands each key to its command in turn."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from evtui.errors import EvtuiError
from evtui.tui.background import Background
from evtui.tui.commands import Commands
from evtui.tui.evidence import Evidence, Reader, Stage
from evtui.tui.inspector import Inspector
from evtui.tui.keys import KEYS
from evtui.tui.look import Look
from evtui.tui.navigator import Navigator
from evtui.tui.opening import Opening
from evtui.tui.panes import Panes
from evtui.tui.status import draw_bars
from evtui.tui.widgets.row_list import RowList
from evtui.views.rows import Span, Tone

if TYPE_CHECKING:
    from evtui.api import Workspace

_T = TypeVar("_T")
_TICK = 0.1
_HOLD = 0.025
_AWAITED = {Stage.LOADING: "loading to end", Stage.LOADED: "the rules", Stage.DIAGNOSED: "the joins"}
_WORKING = (Span("Working… ", "warning"), Span("esc cancels", "dim"))


class Explorer:
    background: Background

    def __init__(self, workspace: "Workspace", opening: Opening, look: Look, *, follow: bool) -> None:
        self.workspace, self.look, self.is_following = workspace, look, follow
        self.evidence = Evidence(workspace, Stage.NOTHING)
        self.marks: set[int | None] = set()
        self.panes = Panes(look, self.marks, self)
        self.navigator, self.inspector = Navigator(self), Inspector(self)
        self.commands = Commands(self)
        self.navigator.place = opening.place(self.evidence)
        self.refusal: EvtuiError | None = None
        """Why the evidence could not be loaded."""
        self.faults: list[Exception] = []
        """The explorer's own errors, which it survives."""
        self.notice = ""
        """Where the evidence was looked for. It stands above the keys until one is pressed."""
        self._has_said_where = False
        self._opening: Opening | None = opening
        self._reader = Reader(workspace, lambda evidence: self.background.call(lambda: self._take(evidence)))
        self._queue: deque[Callable[[], object]] = deque()
        self._awaited: tuple[Stage, Callable[[], object]] | None = None
        self._message: list[Span] = []
        self._slow_ticks = 0
        self._held = ExitStack()

    def start(self) -> None:
        self.background = Background(self.workspace.store, self._fail, self._go_on)
        self.background.start("read", self._read, self._finish_reading)
        self.panes.set_interval(_TICK, self._tick)

    def _read(self) -> Exception | None:
        try:
            self._reader.read()
        except Exception as error:
            return error
        return None

    def _finish_reading(self, error: Exception | None) -> None:
        if error:
            self._refuse(error)
        elif self.is_following:
            self.background.start("follow", self._reader.follow, lambda _: None)

    def _refuse(self, error: Exception) -> None:
        self.refusal = (
            error if isinstance(error, EvtuiError) else EvtuiError(f"cannot load the evidence: {error!r}")
        )
        self.leave()

    def leave(self) -> None:
        self.background.mute()
        self.workspace.store.loader.cancelled.set()
        self.panes.app.exit()

    def stop(self) -> None:
        """After the screen has gone."""
        self._reader.stopped.set()
        self.workspace.close()
        if hasattr(self, "background"):
            self.background.wait()

    def _take(self, evidence: Evidence) -> None:
        self.evidence, navigator, opening = evidence, self.navigator, self._opening
        if navigator.place.scenario not in evidence.scenarios:
            navigator.rename(next(iter(evidence.scenarios), ""))
        if opening and evidence.stage >= Stage.DIAGNOSED:
            self._opening = None
            try:
                place = opening.place(evidence)
            except EvtuiError as error:
                self._refuse(error)
                return
            if place.view != navigator.place.view:
                navigator.restore(place)
            if prefix := opening.identifier:
                self.when(Stage.JOINED, lambda: self.commands.jumps.to_prefix(prefix, opening.view))
        if evidence.stage >= Stage.LOADED and (self.notice or not self._has_said_where):
            self._has_said_where, self.notice = True, self.workspace.where
        if evidence.failure:
            self._awaited = None
            self.say(evidence.failure, "error")
        if self._awaited and evidence.stage >= self._awaited[0]:
            self._queue.append(self._awaited[1])
            self._awaited, self._message = None, []
        self._go_on()

    @property
    def is_settled(self) -> bool:
        """Whether the screen shows the outcome of all that was asked."""
        return (
            (self.evidence.stage == Stage.JOINED or bool(self.evidence.failure))
            and not self._queue
            and self.background.lanes <= {"follow", "ahead"}
        )

    @property
    def _is_slow(self) -> bool:
        """Whether the user has been kept waiting long enough to notice."""
        return self._slow_ticks > 1 and self.background.is_busy("main")

    def work(self, work: Callable[[], _T], done: Callable[[_T], object]) -> None:
        """Rows that come quickly replace the old ones in one frame, with no blank one between."""
        self._slow_ticks = 0
        self._held.enter_context(self.panes.app.batch_update())
        asyncio.get_running_loop().call_later(_HOLD, self._release)
        self.background.start("main", work, done)

    def _release(self) -> None:
        self._held.close()
        self.panes.check_idle()

    def press(self, id: str) -> None:
        key = KEYS[id]
        self._message, self._awaited, self.notice = [], None, ""
        if (self.evidence.stage > Stage.NOTHING and id not in ("help", "theme")) or id == "sql":
            self._opening = None
        # Nobody has to wait for a slow view in order to leave it.
        is_switch = id.startswith(("view", "history")) and self._is_slow and self.evidence.stage >= key.needs
        if is_switch and id == "history:back" and self.navigator.has_rows:
            self.cancel()  # The jump has not left this place yet.
            self._go_on()
        elif key.at_once or (is_switch and not self._queue):
            self._attempt(lambda: self.commands.run(id))
            self._go_on()
        else:
            self.when(key.needs, lambda: self.commands.run(id))

    def when(self, stage: Stage, command: Callable[[], object]) -> None:
        """Run a command in its turn. If the evidence is not far enough along it waits, until another key is pressed."""

        def in_turn() -> None:
            if self.evidence.stage >= stage:
                command()
            elif self.evidence.failure:
                self.say(self.evidence.failure, "error")
            else:
                self._awaited = stage, command
                self.say(f"Waiting for {_AWAITED[self.evidence.stage]}…")

        self._queue.append(in_turn)
        self._go_on()

    def _go_on(self) -> None:
        """Keys that were typed ahead run once the rows that they act on are there."""
        if self.evidence.stage > Stage.NOTHING:
            self.navigator.refresh()
            while self._queue and not self._is_waiting_for_rows():
                self._attempt(self._queue.popleft())
        if not self.background.is_busy("main", "detail"):
            self._release()
        self.redraw_bars()

    def _is_waiting_for_rows(self) -> bool:
        lanes = ["main", "detail", self.panes.active.id or "main"]
        return self.background.is_busy(*lanes) or not self.navigator.has_rows

    def cancel(self) -> bool:
        """Stop what the user is waiting for. False if there is nothing."""
        was_busy = self._is_slow
        if was_busy:
            self._queue.clear()
            self.background.cancel("main")
            self.navigator.give_up("Cancelled. Leave this view and come back to try again.")
            self.say("Cancelled.")
        return was_busy

    def clicked(self, click: RowList.Clicked) -> None:
        self._message, self._opening = [], None
        if click.listing is click.pane.listing:
            self._attempt(lambda: self.commands.moves.click(click.pane, click.index, click.span))
        self._go_on()

    def resized(self, pane: RowList) -> None:
        if self.evidence.stage == Stage.NOTHING:
            return
        if pane is self.panes.detail:
            self.inspector.show_detail()
        elif pane is not self.panes.main:
            self.inspector.show_record()
        self._go_on()

    def run_sql(self, sql: str) -> None:
        self.background.cancel("main")
        self._opening = None
        self.when(Stage.LOADED, lambda: self.commands.searches.run_sql(sql))

    def say(self, text: str, tone: Tone = "plain") -> None:
        """In the footer, until the next key."""
        self._message = [Span(text, tone)]

    def _fail(self, error: Exception) -> None:
        said = str(error)
        if not isinstance(error, EvtuiError):
            self.faults.append(error)
            said = f"evtui could not show this, which is a bug: {error!r}"
        self._queue.clear()
        self.navigator.give_up(said)
        self.say(said, "error")
        self.redraw_bars()

    def _attempt(self, command: Callable[[], object]) -> None:
        try:
            command()
        except Exception as error:
            self._fail(error)

    def _tick(self) -> None:
        was_slow = self._slow_ticks
        self._slow_ticks = self._slow_ticks + 1 if self.background.is_busy("main") else 0
        if was_slow or (self.evidence.stage < Stage.DIAGNOSED and not self.evidence.failure):
            self.redraw_bars()

    def redraw_bars(self) -> None:
        draw_bars(self, self._reader.progress, _WORKING if self._is_slow else self._message)
