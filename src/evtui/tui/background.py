"""Runs jobs off the UI thread. A job replaces any running job of the same name, whose result is then dropped."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from typing import TypeVar

from evtui.errors import Cancelled

_T = TypeVar("_T")
_MOST_SECONDS_TO_WAIT = 0.5


class Background:
    """Uses daemon threads, unlike Textual's workers, so that quitting never waits for a job."""

    _loop: asyncio.AbstractEventLoop
    _context: Context

    def __init__(self, interrupt: Callable[[threading.Thread], None]) -> None:
        self._interrupt = interrupt
        self._current: dict[str, threading.Thread] = {}
        self._threads: set[threading.Thread] = set()
        self._is_stopped = False

    def attach(self, *, on_error: Callable[[Exception], None], on_done: Callable[[], None]) -> None:
        """Call on the UI thread, once its event loop runs and before any job starts."""
        self._on_error, self._on_done = on_error, on_done
        self._loop, self._context = asyncio.get_running_loop(), copy_context()

    def is_busy(self, *jobs: str) -> bool:
        return any(job in self._current for job in jobs)

    @property
    def jobs(self) -> set[str]:
        return set(self._current)

    def start(self, job: str, work: Callable[[], _T], done: Callable[[_T], object], delay: float = 0) -> None:
        """Runs `work` on a new thread, then `done` on the UI thread. A job replaced within `delay` never runs."""

        def finish(outcome: Callable[[], object]) -> None:
            self._threads.discard(thread)
            if self._current.get(job) is thread:
                del self._current[job]
                outcome()
                self._on_done()

        def run() -> None:
            try:
                if delay:
                    time.sleep(delay)
                if self._current.get(job) is not thread:
                    raise Cancelled
                result = work()
            except Cancelled:
                self.call(lambda: finish(lambda: None))
            except Exception as error:
                failure = error
                self.call(lambda: finish(lambda: self._on_error(failure)))
            else:
                self.call(lambda: finish(lambda: done(result)))

        thread = self._current[job] = threading.Thread(target=run, name=f"evtui-{job}", daemon=True)
        self._threads.add(thread)
        thread.start()

    def call(self, callback: Callable[[], object]) -> None:
        """Schedules a callback on the UI thread, from any other thread."""

        def guarded() -> None:
            try:
                if not self._is_stopped:
                    callback()
            except Exception as error:
                self._on_error(error)

        with suppress(RuntimeError):  # The loop closed, because the user quit.
            self._loop.call_soon_threadsafe(guarded, context=self._context)

    def drop(self, job: str) -> None:
        """Ignores a job's result but lets the job finish, since what it caches may be used later."""
        self._current.pop(job, None)

    def cancel(self, job: str) -> None:
        if (thread := self._current.pop(job, None)) and thread.is_alive():
            self._interrupt(thread)

    def stop_callbacks(self) -> None:
        self._is_stopped = True

    def wait(self) -> None:
        """Waits briefly for all threads, since a thread still inside DuckDB at exit would abort Python.

        Call after the workspace has closed.
        """
        deadline = time.monotonic() + _MOST_SECONDS_TO_WAIT
        for thread in list(self._threads):
            thread.join(max(deadline - time.monotonic(), 0))
