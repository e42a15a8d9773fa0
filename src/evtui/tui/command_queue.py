"""Runs commands in the order of their key presses, each once the evidence and the rows that it needs are ready."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from evtui.browsing import Stage
from evtui.errors import EvtuiError
from evtui.tui.navigator import Navigator
from evtui.tui.status import draw_bars
from evtui.tui.ui_state import UiState

Command = Callable[[], object]

_AWAITED = {Stage.LOADING: "loading to end", Stage.LOADED: "the rules", Stage.DIAGNOSED: "the joins"}


class _Postponed(NamedTuple):
    until: Stage
    command: Command


class CommandQueue:
    def __init__(self, ui: UiState, navigator: Navigator) -> None:
        self._ui, self._navigator = ui, navigator
        self.internal_errors: list[Exception] = []
        """Unexpected exceptions, which are bugs in evtui. The explorer reports them and keeps running."""
        self._queue: deque[Command] = deque()
        self._postponed: _Postponed | None = None

    @property
    def has_pending(self) -> bool:
        return bool(self._queue)

    def run_now(self, command: Command) -> None:
        """Runs a command at once, ahead of the queued commands."""
        self._attempt(command)
        self.run_pending()

    def enqueue(self, stage: Stage, command: Command) -> None:
        """Queues a command. It waits for the evidence to reach `stage`, unless another key is pressed first."""
        ui = self._ui

        def run_or_postpone() -> None:
            if ui.evidence.stage >= stage:
                command()
            elif ui.evidence.failure:
                ui.say(ui.evidence.failure, "error")
            else:
                self._postponed = _Postponed(stage, command)
                ui.say(f"Waiting for {_AWAITED[ui.evidence.stage]}…")

        self._queue.append(run_or_postpone)
        self.run_pending()

    def forget_postponed(self) -> None:
        self._postponed = None

    def evidence_arrived(self) -> None:
        ui = self._ui
        if ui.evidence.failure:
            self._postponed = None
            ui.say(ui.evidence.failure, "error")
        if self._postponed and ui.evidence.stage >= self._postponed.until:
            self._queue.append(self._postponed.command)
            self._postponed, ui.message = None, []
        self.run_pending()

    def run_pending(self) -> None:
        """Runs queued commands for as long as the rows that they act on are ready, then redraws the bars."""
        ui = self._ui
        if ui.evidence.stage > Stage.NOTHING:
            self._navigator.refresh()
            while self._queue and not self._is_waiting_for_rows():
                self._attempt(self._queue.popleft())
        if not ui.background.is_busy("main", "detail"):
            ui.resume_drawing()
        draw_bars(ui, self._navigator)

    def _is_waiting_for_rows(self) -> bool:
        jobs = ["main", "detail", self._ui.panes.active.id or "main"]
        return self._ui.background.is_busy(*jobs) or not self._navigator.has_rows

    def cancel(self) -> bool:
        """Cancels the slow job that the user is waiting for. Returns False if there is no such job."""
        if not self._ui.is_slow:
            return False
        self._queue.clear()
        self._ui.background.cancel("main")
        self._navigator.give_up("Cancelled. Leave this view and come back to try again.")
        self._ui.say("Cancelled.")
        return True

    def fail(self, error: Exception) -> None:
        reason = str(error)
        if not isinstance(error, EvtuiError):
            self.internal_errors.append(error)
            reason = f"evtui could not show this, which is a bug: {error!r}"
        self._queue.clear()
        self._navigator.give_up(reason)
        self._ui.say(reason, "error")
        draw_bars(self._ui, self._navigator)

    def _attempt(self, command: Command) -> None:
        try:
            command()
        except Exception as error:
            self.fail(error)
