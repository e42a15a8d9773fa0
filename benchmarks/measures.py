"""The measures: each runs one tool on one workload and returns named series of samples."""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import explorer, process
from benchmarks.gateway_log import FIRST_TEXT
from benchmarks.process import Argv, Samples, Unmeasured
from benchmarks.tools import Tools
from benchmarks.workloads import Workloads

PEER_ROW = "gateway"
"""Text on both the first and the last screen of the log (a `source`), since peers open at either end."""

DUCKDB_SESSIONS = """
import sys, duckdb
duckdb.connect().execute(
    "CREATE TABLE rows AS FROM read_json(?, format='newline_delimited', ignore_errors=true, columns={type: 'VARCHAR',"
    " timestamp: 'VARCHAR', sessionId: 'VARCHAR', message: 'JSON', toolUseResult: 'JSON', data: 'JSON'})",
    [sys.argv[1] + "/*/*.jsonl"])
"""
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

SOUGHT = {"a word": "timeout", "a common word": "error", "a regular expression": "/time.?out/"}


def _twice(measure: Callable[[], Samples]) -> Samples:
    """Returns the samples of a second run, after a first run has filled the cache."""
    measure()
    return measure()


class Measures:
    def __init__(self, tools: Tools, workloads: Workloads) -> None:
        self.tools, self.workloads = tools, workloads
        log, store, project, sessions = workloads.log, workloads.store, workloads.project, workloads.sessions

        def transcripts() -> Path:
            return sessions() / ".claude/projects"

        # The log has realistic secrets, so its verdict is FAIL.
        self.by_name: dict[str, Callable[[], Samples]] = {
            "evtui first rows": lambda: explorer.first_rows(
                tools, explorer.on_timeline(tools, log()), FIRST_TEXT
            ),
            "Toolong first rows": lambda: explorer.first_rows(tools, tools.toolong(log()), PEER_ROW),
            "VisiData first rows": lambda: explorer.first_rows(tools, tools.visidata(log()), PEER_ROW),
            "lnav first rows": lambda: explorer.first_rows(tools, tools.lnav(log()), PEER_ROW),
            "evtui count": lambda: self._count(
                tools.evtui("query", "SELECT count(*) FROM records", log(), "--format", "csv")
            ),
            "lnav count": lambda: self._count(
                tools.lnav("-n", "-c", ";SELECT count(*) FROM agent_log", "-c", ":write-csv-to -", log())
            ),
            "DuckDB count": lambda: self._count(tools.python(BARE_DUCKDB, log())),
            "evtui check log": lambda: self._check(log(), exits=(1,)),
            "evtui check log, cached": lambda: _twice(lambda: self._check(log(), exits=(1,))),
            "evtui joins ready": lambda: explorer.joins_ready(tools, log()),
            "evtui keys": lambda: explorer.keys(tools, log()),
            "evtui following": lambda: explorer.following(tools, log(), workloads.events()),
            "evtui export DuckDB": lambda: self._export("tables.duckdb"),
            "evtui export Parquet": lambda: self._export("tables"),
            "evtui check sessions": lambda: self._check(sessions()),
            "evtui check sessions, cached": lambda: _twice(lambda: self._check(sessions())),
            **{f"evtui search for {kind}": partial(self._search, terms) for kind, terms in SOUGHT.items()},
            "evtui overview": lambda: explorer.overview(tools, sessions()),
            "evtui overview, cached": lambda: _twice(lambda: explorer.overview(tools, sessions())),
            "DuckDB sessions": lambda: self._cost(tools.python(DUCKDB_SESSIONS, transcripts())),
            "agentsview sessions": lambda: self._cost(
                tools.agentsview(transcripts()), prints=len(list(transcripts().glob("*/*.jsonl")))
            ),
            "evtui check project": lambda: self._check(project()),
            "evtui check project, cached": lambda: _twice(lambda: self._check(project())),
            "evtui, full home": lambda: explorer.in_project(tools, project(), sessions(10)),
            "evtui, empty home": lambda: explorer.in_project(tools, project(), tools.work / "home"),
            "evtui check store": lambda: self._check(store()),
            "Python reading store": lambda: self._cost(tools.python(READ_FILES, store())),
            "evtui check 1,000 tasks": lambda: self._check(workloads.long_run(1000), exits=(1,)),
            "evtui check 5,000 tasks": lambda: self._check(workloads.long_run(5000), exits=(1,)),
            "evtui check usual": lambda: self._check(workloads.usual()),
            "evtui history": lambda: self._cost(tools.evtui("history", *workloads.nights())),
            "evtui history, a third": lambda: self._cost(tools.evtui("history", *workloads.nights()[2::3])),
            "evtui history of reports": lambda: self._cost(
                tools.evtui("history", *map(self._report, workloads.nights()))
            ),
            "import duckdb": lambda: self._cost(tools.python("import duckdb")),
            # Among so many sessions, a few may end after a failed edit, and so are incomplete.
            "evtui check 10 × sessions": lambda: self._check(sessions(10), exits=(0, 1)),
            "evtui check 10 × store": lambda: self._check(store(10)),
            "evtui check 100 scenarios": lambda: self._check(workloads.matrix(100), exits=(1,)),
        }

    def take(self, name: str) -> Samples:
        """Empties evtui's cache, then runs the named measure."""
        self._empty_folder(self.tools.cache)
        return self.by_name[name]()

    def _cost(self, argv: Argv, prints: int | None = None, exits: tuple[int, ...] = (0,)) -> Samples:
        cost = process.run(argv, self.tools.env, prints=prints, exits=exits)
        return {"time": [cost.seconds], "cpu": [cost.cpu_seconds], "memory": [cost.megabytes]}

    def _search(self, terms: str) -> Samples:
        return _twice(lambda: self._cost(self.tools.evtui("search", terms, self.workloads.sessions())))

    def _count(self, argv: Argv) -> Samples:
        return self._cost(argv, self.workloads.events())

    def _check(self, path: Path, exits: tuple[int, ...] = (0,)) -> Samples:
        temporary = self._empty_folder(self.tools.temporary)
        samples = self._cost(self.tools.evtui("check", path), exits=exits)
        if left := [entry.name for entry in temporary.iterdir()]:
            raise Unmeasured(f"failed: left {left[0]} in the temporary folder")
        return samples

    def _report(self, night: Path) -> Path:
        saved = self.tools.work / "reports" / night.parent.name / f"{night.name}.json"
        if not saved.exists():
            argv = self.tools.evtui("check", night, "--format", "json")
            report = subprocess.run(
                list(map(str, argv)), env=self.tools.env, capture_output=True, check=False
            ).stdout
            saved.parent.mkdir(parents=True, exist_ok=True)
            saved.write_bytes(report)
        return saved

    def _export(self, name: str) -> Samples:
        out = self._empty_folder(self.tools.work / "exports") / name
        return self._cost(self.tools.evtui("export", self.workloads.log(), "--out", out))

    def _empty_folder(self, folder: Path) -> Path:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder
