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
    ("", ESCAPE),  # Leaves the SQL editor, which would take the next key as text.
    ("switch view", "3"),
]
WHILE_LOADING = [*KEY_ROUND[:8], *KEY_ROUND[10:]]
"""`KEY_ROUND` with only one page-down, since the rows shown during loading fill only two pages."""
KEY_KINDS = list(dict.fromkeys(kind for kind, _ in KEY_ROUND if kind))
KEY_ROUNDS = 3
APPENDS, WARM_UP = 40, 10


def on_timeline(tools: Tools, log: Path, *options: str) -> Argv:
    return tools.evtui(log, "--view", "timeline", *options)


def first_rows(tools: Tools, argv: Argv, text: str) -> Samples:
    with Terminal(argv, tools.env) as terminal:
        return {"time": [terminal.first_shows(text)]}


def in_project(tools: Tools, project: Path, home: Path) -> Samples:
    """The time until `evtui`, started in a project with no arguments, shows the table of runs."""
    with Terminal(tools.evtui(), tools.env | {"HOME": str(home)}, folder=project) as terminal:
        return {"time": [terminal.first_shows("Started")]}


def overview(tools: Tools, sessions: Path) -> Samples:
    with Terminal(tools.evtui(sessions), tools.env) as terminal:
        return {"time": [terminal.first_shows("Started")], "cpu": [terminal.cpu_seconds()]}


def joins_ready(tools: Tools, log: Path) -> Samples:
    """The time from launch until the `s` key, pressed when the first rows show, has filtered by session."""
    with Terminal(on_timeline(tools, log), tools.env) as terminal:
        terminal.first_shows(FIRST_TEXT)
        terminal.type("s")
        return {"time": [terminal.first_shows("session=")]}


def keys(tools: Tools, log: Path) -> Samples:
    """Key latencies from two launches: one after the log has loaded, and one while it is loading."""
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
    """The time from each append until it shows, and the memory growth after the warm-up.

    The last append is a crash, which is timed until the header shows it.
    """
    copy = Path(shutil.copy(log, tools.work / "home"))
    with copy.open("rb+") as file:
        # Remove the last line, so that the run appears to be in progress.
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
