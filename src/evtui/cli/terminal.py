"""Terminal input and output for commands: results on stdout, progress on stderr, signals and the keyboard."""

import os
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Protocol

import click

from evtui.errors import EvtuiError

_PIPED_WIDTH = 110
_PIPED_ROWS_WIDTH, _NARROWEST_ROWS = 160, 60
_WIDEST_PROSE = 120
_LONG_WORK_SECONDS = 0.7
_LINES_PER_WRITE = 500


class PipeClosed(Exception):
    """The reader of stdout closed the pipe. Not an OSError, which click would turn into exit code 1."""


class _Progress(Protocol):
    @property
    def fraction(self) -> float | None: ...

    @property
    def words(self) -> str: ...


def screen_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def prose_width() -> int:
    return min(screen_width() or _PIPED_WIDTH, _WIDEST_PROSE)


def rows_width() -> int:
    return max(screen_width() or _PIPED_ROWS_WIDTH, _NARROWEST_ROWS)


def write(pieces: Iterable[str]) -> None:
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    remaining = iter(pieces)
    try:
        while text := "".join(islice(remaining, _LINES_PER_WRITE)):
            click.echo(
                (text if has_colour else click.unstyle(text)).encode(errors="backslashreplace"), nl=False
            )
    except BrokenPipeError:
        raise PipeClosed from None
    except OSError as error:
        raise EvtuiError(f"cannot write the result: {error.strerror}") from None


@contextmanager
def progress_bar(title: str = "Reading") -> Iterator[Callable[[_Progress], None]]:
    """Yields a function to report progress to. A bar appears only on a terminal, and only if the work is long."""
    latest: list[_Progress] = []
    done = threading.Event()

    def report(progress: _Progress) -> None:
        latest[:] = [progress]

    drawing = threading.Thread(target=_draw, args=(title, latest, done), daemon=True)
    if sys.stderr.isatty():
        drawing.start()
    try:
        yield report
    finally:
        done.set()
        if drawing.is_alive():
            drawing.join()


def _draw(title: str, latest: list[_Progress], done: threading.Event) -> None:
    if done.wait(_LONG_WORK_SECONDS):
        return
    from rich import console, progress

    columns = (
        progress.BarColumn(30),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}"),
    )
    with progress.Progress(
        *columns,
        console=console.Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=None)
        while not done.wait(0.1):
            for now in latest[:]:
                total = None if now.fraction is None else 1  # Without a total, the bar pulses.
                bar.update(task, total=total, completed=now.fraction, description=now.words)
            bar.refresh()


@contextmanager
def on_signal(interrupt: Callable[[], None]) -> Iterator[None]:
    """Calls `interrupt` from another thread when a signal arrives.

    Python's own handlers would wait for DuckDB, which does not check for signals while it streams a result.
    """
    listening, waking = socket.socketpair()
    waking.setblocking(False)

    def listen() -> None:
        with listening:
            while listening.recv(1):
                interrupt()

    threading.Thread(target=listen, daemon=True).start()
    previous = signal.set_wakeup_fd(waking.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        waking.close()


def take_keyboard_from_stdin() -> None:
    """If evidence is piped in, moves the pipe off descriptor 0 so that the explorer can read keys there."""
    if sys.stdin.isatty():
        return
    try:
        keyboard = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        raise EvtuiError("the explorer needs a keyboard; use `evtui check -` for a report") from None
    sys.stdin = os.fdopen(os.dup(0))
    os.dup2(keyboard, 0)
