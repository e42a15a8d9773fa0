"""Runs a program in a real pseudo-terminal and times its output."""

import math
import os
import select
import subprocess
import termios
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from benchmarks.process import Argv, Unmeasured
from benchmarks.screen import Screen

SIZE = (48, 160)
FRAME_GAP = 0.002
"""A pause in the output of this many seconds ends a frame."""
REPAINT_LETTERS = 5
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62;22c"}
"""Replies to the queries for cursor position and device attributes, which lnav waits for."""


class Terminal:
    """A running program. Each timing ends at a frame's last byte, which excludes parsing the frame."""

    def __init__(self, argv: Argv, env: Mapping[str, str], *, folder: Path | None = None) -> None:
        self.screen = Screen()
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, SIZE)
        self.began = self._painted = time.perf_counter()
        self._child = subprocess.Popen(argv, env=env, cwd=folder, preexec_fn=lambda: os.login_tty(slave))
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()
        os.close(self._master)

    def first_shows(self, text: str, timeout: float = 120) -> float:
        """Seconds from launch until the text is on the screen."""
        if not self._wait(lambda: text in self.screen.text(), timeout):
            raise Unmeasured(f"failed: did not show {text!r} within {timeout:.0f} s")
        return self._painted - self.began

    def press(self, keys: str, *, shows: str | None = None, timeout: float = 3) -> float:
        """Seconds until `shows` is on the screen or, without it, until a repaint; infinity if never."""
        self.settle()
        earlier = dict(self.screen.cells)

        def answered() -> bool:
            return (
                shows in self.screen.text()
                if shows
                else self.screen.letters_changed(earlier) >= REPAINT_LETTERS
            )

        pressed = time.perf_counter()
        os.write(self._master, keys.encode())
        return self._painted - pressed if self._wait(answered, timeout) else math.inf

    def type(self, keys: str) -> None:
        """Send keys without timing them. The pause keeps a lone escape apart from the next key."""
        os.write(self._master, keys.encode())
        self._wait(lambda: False, 0.3)

    def settle(self, quiet: float = 0.06, limit: float = 0.5) -> None:
        """Reads the previous key's late frames, so that they do not count for the next key."""
        deadline = time.perf_counter() + limit
        while time.perf_counter() < deadline and self._read_frame(quiet):
            pass

    def until_idle(self, timeout: float = 300) -> float:
        """Seconds from launch until the program's CPU use falls below 10%."""
        while (now := time.perf_counter()) - self.began < timeout:
            used = self.cpu_seconds()
            self._wait(lambda: False, 0.5)
            if self.cpu_seconds() - used < 0.05:
                return now - self.began
        raise Unmeasured(f"failed: still busy after {timeout:.0f} s")

    @property
    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self._child.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_seconds(self) -> float:
        """The CPU time of the program and of its child processes that have ended."""
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def _wait(self, done: Callable[[], bool], timeout: float) -> bool:
        deadline = time.perf_counter() + timeout
        while (left := deadline - time.perf_counter()) > 0:
            if self._read_frame(left) and done():
                return True
        return False

    def _read_frame(self, timeout: float) -> bool:
        frame = b""
        while (
            len(frame) < 1 << 20 and select.select([self._master], [], [], FRAME_GAP if frame else timeout)[0]
        ):
            try:
                frame += os.read(self._master, 1 << 16)
            except OSError:
                self.screen.feed(frame)
                last = self.screen.text().strip().rpartition("\n")[2]
                raise Unmeasured(f"failed with exit {self._child.wait()}: {last[:200]}") from None
            self._painted = time.perf_counter()
        for question, answer in ANSWERS.items():
            os.write(self._master, answer * frame.count(question))
        self.screen.feed(frame)
        return bool(frame)
