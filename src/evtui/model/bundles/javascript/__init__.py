"""Evaluates a bundle's guards and checks, which are untrusted JavaScript, in QuickJS.

The engine has no files, network or host objects. Its own time limit does not stop a loop inside a built-in function, so
it runs in a child process, which ends itself if an expression takes too long.
"""

import atexit
import importlib.util
import json
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evtui import values
from evtui.text import one_line
from evtui.values import Json

_WORKER = Path(__file__).with_name("worker.py")
_LONGEST_VALUE = 80


class Read(NamedTuple):
    """A value that an expression read from its variables."""

    path: tuple[str, ...]
    shown: str
    """The value as JSON, shortened. Empty if the field is not there."""
    others: tuple[str, ...]
    """For a field that is not there, the names of the fields that are."""


@dataclass(frozen=True, slots=True)
class Result:
    is_true: bool = False
    error: str = ""
    """What the expression threw."""
    obstacle: str = ""
    """Why the expression could not be evaluated here. The other fields then say nothing about it."""
    may_have_changed: bool = False
    """True if it read a value that may have been something else before it passed through JSON."""
    reads: tuple[Read, ...] = ()
    listed: tuple[tuple[str, ...], ...] = ()
    """The paths of the objects whose keys the expression listed."""


class _Engine:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def ask(self, request: bytes) -> bytes:
        """Returns the answer's line, or no bytes if the process ended."""
        with self._lock:
            process = self._process = self._process or _started()
            assert process.stdin is not None and process.stdout is not None
            answer = b""
            try:
                with suppress(OSError):
                    process.stdin.write(request + b"\n")
                    process.stdin.flush()
                    answer = process.stdout.readline()
            finally:
                if not answer:  # Also after Ctrl-C, when a late answer would be taken for the next one.
                    self._stop()
            return answer

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()


def _started() -> "subprocess.Popen[bytes]":
    package = importlib.util.find_spec("quickjs")
    assert package is not None and package.origin is not None
    # -I keeps the current folder, which may be the evidence, off the import path.
    command = [sys.executable, "-I", "-S", str(_WORKER), str(Path(package.origin).parent.parent)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


_ENGINE = _Engine()


def evaluate(expression: str, variables: Mapping[str, Json]) -> Result:
    """Evaluates an expression as ACM does: as the return value of a function of the variables."""
    request = {"expression": expression, "variables": values.dumps(dict(variables))}
    try:
        answer = json.loads(_ENGINE.ask(json.dumps(request).encode()))
        return Result(
            is_true=answer["isTrue"] is True,
            error=one_line(answer["error"]),
            obstacle=one_line(answer["obstacle"]),
            may_have_changed=answer["mayHaveChanged"] is True,
            reads=tuple(
                Read(_path(path), one_line(shown, _LONGEST_VALUE), _path(others))
                for path, shown, others in answer["reads"]
            ),
            listed=tuple(map(_path, answer["listed"])),
        )
    # An expression can spoil the answer about itself.
    except (ValueError, KeyError, TypeError, AttributeError):
        return Result(obstacle="it exceeds the limits on time and memory")


def _path(keys: list[str]) -> tuple[str, ...]:
    return tuple(one_line(key, 400) if not key.isprintable() else key for key in keys)
