"""The targets, and how samples are judged against them."""

import math
import statistics
from dataclasses import dataclass, replace

from benchmarks.explorer import KEY_KINDS
from benchmarks.measures import SOUGHT
from benchmarks.process import Samples

Results = dict[str, Samples | str]
"""For each measure, its samples or the reason why it has none."""
EARLIER = "earlier "


@dataclass(frozen=True)
class Target:
    """An upper limit on one series of one measure.

    `limit` is a multiple of the `against` measure if there is one, else seconds or megabytes.
    Without a limit, the figures are only reported.
    """

    title: str
    measure: str
    limit: float | None = None
    against: str | None = None
    series: str = "time"
    peers: tuple[str, ...] = ()
    percentile: bool = False
    against_series: str | None = None
    """Another series of the same measure to compare with, in place of `against`."""

    @property
    def measures(self) -> list[str]:
        return [self.measure, *([self.against] if self.against else []), *self.peers]

    def figure(self, results: Results, measure: str) -> float | None:
        result = results[measure]
        samples = [] if isinstance(result, str) else sorted(result.get(self.series, []))
        if not samples:
            return None
        return samples[math.ceil(0.95 * len(samples)) - 1] if self.percentile else statistics.median(samples)

    def outcome(self, results: Results) -> str:
        ours = self.figure(results, self.measure)
        unit = self.figure(results, self.against) if self.against else 1
        if self.against_series:
            unit = replace(self, series=self.against_series).figure(results, self.measure)
        if ours is None or unit is None:
            return "not measured"
        if self.limit is None:
            return "measured"
        return "met" if ours <= self.limit * unit else "missed"

    def report(self, results: Results) -> list[str]:
        against = self.against or self.against_series
        title = f"{self.title}, CPU time" if self.series == "cpu" else self.title
        if self.limit is not None:
            title += (
                f": at most {self.limit:g} × {against}" if against else f": at most {self._show(self.limit)}"
            )
        lines = [f"{self.outcome(results).upper():<13} {title}"]
        earlier = [EARLIER + self.measure] if EARLIER + self.measure in results else []
        ours = self.figure(results, self.measure)
        for measure in [*self.measures, *earlier]:
            result, figure = results[measure], self.figure(results, measure)
            if isinstance(result, str) or figure is None:
                text = result if isinstance(result, str) else "no samples"
            else:
                samples = result[self.series]
                text = f"{self._show(figure):>9}  {'95th percentile' if self.percentile else 'median'}"
                text += f" of {len(samples)} ({self._show(min(samples))} to {self._show(max(samples))})"
                if ours is not None and measure != self.measure:
                    text += f"; ratio {ours / figure:.2f}"
            lines.append(f"{'':<16}{measure:<38}{text}")
        return lines

    def _show(self, value: float) -> str:
        if math.isinf(value):
            return "no answer"
        if self.series == "memory":
            return f"{value:.0f} MB"
        return f"{value:.2f} s" if value >= 0.2 else f"{value * 1000:.0f} ms"


def _ten_times(workload: str, megabytes: int) -> list[Target]:
    measure = f"evtui check 10 × {workload}"
    return [
        Target(f"ten times {workload}: check", measure, 12, f"evtui check {workload}"),
        Target(f"ten times {workload}: peak memory", measure, megabytes, series="memory"),
    ]


def _in_cpu_time(title: str, measure: str, limit: float | None, against: str, *peers: str) -> list[Target]:
    """A target on CPU time, and a second one that only reports the elapsed time."""
    return [
        Target(title, measure, limit, against, series="cpu", peers=peers),
        Target(title, measure, None, against, peers=peers),
    ]


USUAL_ROWS = {
    "first-rows": [
        Target(
            "log: launch to first rows",
            "evtui first rows",
            1,
            "Toolong first rows",
            peers=("VisiData first rows", "lnav first rows"),
        )
    ],
    "query": _in_cpu_time("log: counting the records", "evtui count", 0.6, "lnav count", "DuckDB count"),
    "check": [
        *_in_cpu_time("log: check", "evtui check log", 1.3, "lnav count"),
        *_in_cpu_time("log: check from the cache", "evtui check log, cached", None, "lnav count"),
        Target(
            "log: peak memory", "evtui check log", 300, series="memory", peers=("lnav count", "DuckDB count")
        ),
    ],
    "keys": [
        *(
            Target(f"log: {kind}", "evtui keys", 0.05, series=kind, percentile=True)
            for kind in KEY_KINDS
            if kind != "jump"
        ),
        Target("log: jump", "evtui keys", 2, series="jump", percentile=True, against_series="move"),
        Target("log: keys while loading", "evtui keys", 0.1, series="loading", percentile=True),
        *(
            Target(f"log: {kind} to first hit", "evtui keys", 0.5, series=kind)
            for kind in ("search", "filter")
        ),
    ],
    "joins": [Target("log: s, r and p ready", "evtui joins ready", None, "lnav count")],
    "follow": [
        Target("log: a new line on the screen", "evtui following", 1),
        Target("log: memory gained in 30 appends", "evtui following", 20, series="memory"),
    ],
    "export": [
        Target(f"log: export as {kind}", f"evtui export {kind}", None, "DuckDB count")
        for kind in ("DuckDB", "Parquet")
    ],
    "sessions": [
        *_in_cpu_time("sessions: check", "evtui check sessions", 4, "DuckDB sessions", "agentsview sessions"),
        *_in_cpu_time(
            "sessions: check from the cache", "evtui check sessions, cached", 1.5, "DuckDB sessions"
        ),
        Target(
            "sessions: peak memory",
            "evtui check sessions",
            300,
            series="memory",
            peers=("agentsview sessions", "DuckDB sessions"),
        ),
    ],
    "search": [
        target
        for kind in SOUGHT
        for target in _in_cpu_time(
            f"sessions: search for {kind}, from the cache", f"evtui search for {kind}", 2, "DuckDB sessions"
        )
    ],
    "history": [
        Target("nights: history of 30, against 10", "evtui history", 3.3, "evtui history, a third"),
        Target("nights: peak memory", "evtui history", 400, series="memory"),
        Target("nights: history from saved reports", "evtui history of reports", 3, "evtui check usual"),
    ],
    "overview": [
        *_in_cpu_time("sessions: launch to the overview", "evtui overview", 3, "DuckDB sessions"),
        *_in_cpu_time(
            "sessions: the overview from the cache", "evtui overview, cached", 1.5, "DuckDB sessions"
        ),
    ],
    "project": [
        Target(f"project: check{cached}", f"evtui check project{cached}", series=series)
        for cached in ("", ", cached")
        for series in ("cpu", "time")
    ],
    "store": [Target("store: check", "evtui check store", None, "Python reading store")],
    "tasks": [
        Target("5,000 tasks: check", "evtui check 5,000 tasks", 5, "evtui check 1,000 tasks", series="cpu")
    ],
    "usual": [Target("usual: check", "evtui check usual", 4, "import duckdb")],
}
LARGE_ROWS = {
    "home": [
        Target("project: with 3.5 GB of other sessions at home", "evtui, full home", 1.5, "evtui, empty home")
    ],
    "sessions-10x": _ten_times("sessions", 700),
    "store-10x": _ten_times("store", 2000),
    "matrix": [Target("100 scenarios against one", "evtui check 100 scenarios", 20, "evtui check usual")],
}
ROWS = USUAL_ROWS | LARGE_ROWS
