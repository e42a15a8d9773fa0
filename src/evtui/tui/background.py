"""Work off the screen's thread. Each lane has one current job, and an overtaken job's answer is dropped."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from typing import TypeVar

from evtui.errors import Cancelled

_T = TypeVar("_T")
_PATIENCE = 0.5


class Background:
    """Its threads are daemons, unlike Textual's workers, so that quitting never waits for one."""

    _loop: asyncio.AbstractEventLoop
    _context: Context

    def __init__(self, interrupt: Callable[[threading.Thread], None]) -> None:
        self._interrupt = interrupt
        self._current: dict[str, threading.Thread] = {}
        self._threads: set[threading.Thread] = set()
        self._is_stopped = False

    def attach(self, *, on_error: Callable[[Exception], None], on_done: Callable[[], None]) -> None:
        """On the screen's thread, once it runs and before any job starts."""
        self._on_error, self._on_done = on_error, on_done
        self._loop, self._context = asyncio.get_running_loop(), copy_context()

    def is_busy(self, *lanes: str) -> bool:
        return any(lane in self._current for lane in lanes)

    @property
    def lanes(self) -> set[str]:
        return set(self._current)

    def start(
        self, lane: str, work: Callable[[], _T], done: Callable[[_T], object], delay: float = 0
    ) -> None:
        """`done` runs on the screen's thread. A job that is overtaken within its `delay` never starts."""

        def finish(outcome: Callable[[], object]) -> None:
            self._threads.discard(thread)
            if self._current.get(lane) is thread:
                del self._current[lane]
                outcome()
                self._on_done()

        def run() -> None:
            try:
                if delay:
                    time.sleep(delay)
                if self._current.get(lane) is not thread:
                    raise Cancelled
                result = work()
            except Cancelled:
                self.call(lambda: finish(lambda: None))
            except Exception as error:
                failure = error
                self.call(lambda: finish(lambda: self._on_error(failure)))
            else:
                self.call(lambda: finish(lambda: done(result)))

        thread = self._current[lane] = threading.Thread(target=run, name=f"evtui-{lane}", daemon=True)
        self._threads.add(thread)
        thread.start()

    def call(self, callback: Callable[[], object]) -> None:
        """Run something on the screen's thread, from any other."""

        def guarded() -> None:
            try:
                if not self._is_stopped:
                    callback()
            except Exception as error:
                self._on_error(error)

        with suppress(RuntimeError):  # The loop closed, because the user quit.
            self._loop.call_soon_threadsafe(guarded, context=self._context)

    def drop(self, lane: str) -> None:
        """Let the job finish, since what it builds may serve again, but ignore its answer."""
        self._current.pop(lane, None)

    def cancel(self, lane: str) -> None:
        if (thread := self._current.pop(lane, None)) and thread.is_alive():
            self._interrupt(thread)

    def mute(self) -> None:
        self._is_stopped = True

    def wait(self) -> None:
        """After the workspace closed: a thread that is still inside DuckDB when Python exits would abort it."""
        deadline = time.monotonic() + _PATIENCE
        for thread in list(self._threads):
            thread.join(max(deadline - time.monotonic(), 0))
