"""Each measure runs one tool once, and gives samples by name."""

import shutil
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from benchmarks import process
from benchmarks.process import Argv, Unmeasured
from benchmarks.terminal import Terminal
from benchmarks.tools import Tools
from benchmarks.workloads import FILTER, FIRST_TEXT, SEARCH, Workloads

Samples = dict[str, list[float]]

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
KEY_KINDS = list(dict.fromkeys(kind for kind, _ in KEY_ROUND if kind))
KEY_ROUNDS = 3
PEER_ROW = "gateway"
"""The `source` of some row on the first screen and on the last: peers open at either end."""

BARE_DUCKDB = """
import sys, duckdb
db = duckdb.connect()
db.execute(
    "CREATE TABLE log AS FROM read_json(?, format='newline_delimited',"
    " columns={seq: 'BIGINT', ts: 'BIGINT', source: 'VARCHAR', event: 'JSON'})", [sys.argv[1]])
print(db.execute("SELECT count(*) FROM log").fetchone()[0])
"""
READ_FILES = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            file.read()
"""


class Measures:
    def __init__(self, tools: Tools, workloads: Workloads) -> None:
        self.tools, self.workloads = tools, workloads
        log, store = workloads.log, workloads.store
        self.by_name: dict[str, Callable[[], Samples]] = {
            "evtui first rows": lambda: self._first_rows(self._explorer(), FIRST_TEXT),
            "Toolong first rows": lambda: self._first_rows(tools.toolong(log()), PEER_ROW),
            "VisiData first rows": lambda: self._first_rows(tools.visidata(log()), PEER_ROW),
            "lnav first rows": lambda: self._first_rows(tools.lnav(log()), PEER_ROW),
            "evtui count": lambda: self._count(
                tools.evtui("query", "SELECT count(*) FROM records", log(), "--format", "csv")
            ),
            "lnav count": lambda: self._count(
                tools.lnav("-n", "-c", ";SELECT count(*) FROM agent_log", "-c", ":write-csv-to -", log())
            ),
            "DuckDB count": lambda: self._count(tools.python(BARE_DUCKDB, log())),
            "evtui check log": lambda: self._check(log()),
            "evtui keys": self._keys,
            "evtui check store": lambda: self._check(store()),
            "Python reading store": lambda: self._cost(tools.python(READ_FILES, store())),
            "evtui check usual": lambda: self._check(workloads.usual()),
            "import duckdb": lambda: self._cost(tools.python("import duckdb")),
            "evtui check 10 × log": lambda: self._check(log(10)),
            "evtui check 10 × store": lambda: self._check(store(10)),
            "evtui check 100 scenarios": lambda: self._check(workloads.matrix(100), verdict=1),
        }

    def _explorer(self) -> Argv:
        return self.tools.evtui(self.workloads.log(), "--view", "timeline")

    def _first_rows(self, argv: Argv, text: str) -> Samples:
        with Terminal(argv, self.tools.env) as terminal:
            return {"time": [terminal.first_shows(text)]}

    def _cost(self, argv: Argv, prints: int | None = None, exit_code: int = 0) -> Samples:
        cost = process.run(argv, self.tools.env, prints=prints, exits=(exit_code,))
        return {"time": [cost.seconds], "memory": [cost.megabytes]}

    def _count(self, argv: Argv) -> Samples:
        return self._cost(argv, self.workloads.events())

    def _check(self, path: Path, verdict: int = 0) -> Samples:
        temporary = self.tools.temporary
        shutil.rmtree(temporary)
        temporary.mkdir()
        samples = self._cost(self.tools.evtui("check", path), exit_code=verdict)
        if left := [entry.name for entry in temporary.iterdir()]:
            raise Unmeasured(f"failed: left {left[0]} in the temporary folder")
        return samples

    def _keys(self) -> Samples:
        """One launch for keys on a loaded log, and one for keys during as long as that load took."""
        samples: Samples = {}
        with Terminal(self._explorer(), self.tools.env) as terminal:
            terminal.first_shows(FIRST_TEXT)
            loading = terminal.until_idle()
            for kind, key in KEY_ROUND * KEY_ROUNDS:
                _press(terminal, kind, key, samples, kind)
            for kind, key, needle in (("search", "/", SEARCH), ("filter", "f", FILTER)):
                terminal.type("g")
                terminal.type(key)
                samples[kind] = [terminal.press(needle.word + "\r", shows=needle.witness, timeout=30)]
        with Terminal(self._explorer(), self.tools.env) as terminal:
            terminal.first_shows(FIRST_TEXT)
            for kind, key in cycle(KEY_ROUND):
                if time.perf_counter() - terminal.began > loading:
                    break
                _press(terminal, kind, key, samples, "loading")
        return samples


def _press(terminal: Terminal, kind: str, key: str, samples: Samples, name: str) -> None:
    if kind:
        samples.setdefault(name, []).append(terminal.press(key))
    else:
        terminal.type(key)
