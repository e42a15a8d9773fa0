"""Measures of the explorer, in a real terminal."""

import os
import shutil
import time
from itertools import cycle
from pathlib import Path

from benchmarks.gateway_log import FILTER, FIRST_TEXT, SEARCH
from benchmarks.process import Argv, Samples
from benchmarks.terminal import Terminal
from benchmarks.tools import Tools
from builder.files import compact

ESCAPE, PAGE_DOWN = "\x1b", "\x1b[6~"
KEY_ROUND = [
    *[("move", "j")] * 4,
    ("jump", "o"),
    ("back", "["),
    ("move", "k"),
    *[("page", PAGE_DOWN)] * 3,
    ("end", "G"),
    ("end", "g"),
    *[("switch view", key) for key in "124567"],
    ("", ESCAPE),  # Out of the SQL editor, which would take the next key as text.
    ("switch view", "3"),
]
WHILE_LOADING = [*KEY_ROUND[:8], *KEY_ROUND[10:]]
"""With one page, since the rows that show until then fill only two."""
KEY_KINDS = list(dict.fromkeys(kind for kind, _ in KEY_ROUND if kind))
KEY_ROUNDS = 3
APPENDS, WARM_UP = 40, 10


def on_timeline(tools: Tools, log: Path, *options: str) -> Argv:
    return tools.evtui(log, "--view", "timeline", *options)


def first_rows(tools: Tools, argv: Argv, text: str) -> Samples:
    with Terminal(argv, tools.env) as terminal:
        return {"time": [terminal.first_shows(text)]}


def in_project(tools: Tools, project: Path, home: Path) -> Samples:
    """Plain `evtui`, until the table of runs shows."""
    with Terminal(tools.evtui(), tools.env | {"HOME": str(home)}, folder=project) as terminal:
        return {"time": [terminal.first_shows("Started")]}


def overview(tools: Tools, sessions: Path) -> Samples:
    with Terminal(tools.evtui(sessions), tools.env) as terminal:
        return {"time": [terminal.first_shows("Started")], "cpu": [terminal.cpu_seconds()]}


def joins_ready(tools: Tools, log: Path) -> Samples:
    """`s` is pressed at once, and waits until it can be answered."""
    with Terminal(on_timeline(tools, log), tools.env) as terminal:
        terminal.first_shows(FIRST_TEXT)
        terminal.type("s")
        return {"time": [terminal.first_shows("session=")]}


def keys(tools: Tools, log: Path) -> Samples:
    """One launch for keys on a loaded log, and one for keys during as long as that load took."""
    samples: Samples = {}
    with Terminal(on_timeline(tools, log), tools.env) as terminal:
        terminal.first_shows(FIRST_TEXT)
        loading = terminal.until_idle()
        for kind, key in KEY_ROUND * KEY_ROUNDS:
            _press(terminal, kind, key, samples, kind)
        for kind, key, needle in (("search", "/", SEARCH), ("filter", "f", FILTER)):
            terminal.type("g")
            terminal.type(key)
            samples[kind] = [terminal.press(needle.word + "\r", shows=needle.witness, timeout=30)]
    with Terminal(on_timeline(tools, log), tools.env) as terminal:
        terminal.first_shows(FIRST_TEXT)
        for kind, key in cycle(WHILE_LOADING):
            if time.perf_counter() - terminal.began > loading:
                break
            _press(terminal, kind, key, samples, "loading")
    return samples


def _press(terminal: Terminal, kind: str, key: str, samples: Samples, name: str) -> None:
    if kind:
        samples.setdefault(name, []).append(terminal.press(key))
    else:
        terminal.type(key)


def following(tools: Tools, log: Path, events: int) -> Samples:
    """From a write until its line is on the screen; the last is a crash, until the header has it."""
    copy = Path(shutil.copy(log, tools.work / "home"))
    with copy.open("rb+") as file:
        # Without its last line, the run is still going.
        file.seek(-4096, os.SEEK_END)
        file.truncate(file.tell() + file.read().rindex(b"\n", 0, -1) + 1)
    appended = [({"type": "user_message", "text": f"Note {n}."}, f"Note {n}.") for n in range(APPENDS)]
    appended.append(({"type": "run.finalized", "exitReason": "crashed", "exitCode": 1}, "✗ crashed"))
    times, memory = [], []
    with Terminal(on_timeline(tools, copy, "--follow"), tools.env) as terminal:
        terminal.first_shows("following")
        terminal.until_idle()
        terminal.type("G")
        for seq, (event, text) in enumerate(appended, events):
            terminal.settle(quiet=0.2, limit=2)
            written = time.perf_counter()
            entry = {"seq": seq, "ts": round(time.time() * 1000), "source": "gateway", "event": event}
            with copy.open("a", encoding="utf-8") as file:
                file.write(f"{compact(entry)}\n")
            times.append(terminal.began + terminal.first_shows(text, timeout=60) - written)
            memory.append(terminal.megabytes)
    copy.unlink()
    return {"time": times, "memory": [memory[-2] - memory[WARM_UP]]}
