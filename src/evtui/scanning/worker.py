"""The scan in a second process, since much of it is Python and would compete with indexing for the GIL.

`multiprocessing` would import the caller's main module again, which breaks a script that uses evtui's API.
"""

import pickle
import subprocess
import sys
import threading
from contextlib import suppress

from evtui.scanning.scanner import Scanner
from evtui.scanning.suspects import suspects

Contents = list[tuple[bytes, bool]]
"""Blocks of lines, each with whether its lines should be JSON."""


class Worker:
    def __init__(self, scanner: Scanner) -> None:
        """Starts the process. Raises OSError."""
        # With -P, no module is taken from the current folder, which may be evidence.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._compiled, self._lock = scanner.compiled, threading.Lock()

    def suspects(self, contents: Contents) -> list[set[int]] | None:
        """Returns the suspect lines of each block, or None if the process has ended."""
        assert self._process.stdin and self._process.stdout
        with self._lock, suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            compiled, self._compiled = self._compiled, []
            pickle.dump((compiled, contents), self._process.stdin)
            self._process.stdin.flush()
            found: list[set[int]] = pickle.load(self._process.stdout)
            return found
        return None

    def close(self) -> None:
        self._process.kill()
        with self._lock, suppress(OSError), self._process:
            pass


def scan(scanner: Scanner, contents: Contents) -> list[set[int]]:
    return [
        suspects(lines, scanner.match(lines, is_json=is_json), is_json=is_json) for lines, is_json in contents
    ]


def _serve() -> None:
    """Answers scan requests until the parent process closes the pipe or dies."""
    compiled, contents = pickle.load(sys.stdin.buffer)
    scanner = Scanner(compiled)
    while True:
        pickle.dump(scan(scanner, contents), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        _, contents = pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    _serve()
