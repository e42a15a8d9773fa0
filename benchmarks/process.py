"""Runs a command to completion, and measures its elapsed time, CPU time and peak memory."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Argv = Sequence[str | Path]
Samples = dict[str, list[float]]


class Unmeasured(Exception):
    """A tool is missing or did not do the work, so there is no measurement."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(
    argv: Argv, env: Mapping[str, str], *, prints: int | None = None, exits: Container[int] = (0,)
) -> Cost:
    """Runs a command. `prints` is a number that stdout must contain, as proof that the work was done."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        began = time.perf_counter()
        child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        output, errors = stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace")
    # A Python crash exits 1, as a failing verdict does.
    if child.returncode not in exits or "Traceback (most recent call last)" in errors:
        reason = errors.strip().split("\n")[-1] or output.strip().split("\n")[0]
        raise Unmeasured(f"failed with exit {child.returncode}: {reason[:200]}")
    if prints is not None and str(prints) not in re.findall(r"\d+", output):
        raise Unmeasured(f"failed: printed {output[:80]!r}, not {prints}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
