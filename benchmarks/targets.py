"""The targets, and how samples are judged against them."""

import math
import statistics
from dataclasses import dataclass, replace

from benchmarks.explorer import KEY_KINDS
from benchmarks.process import Samples

Results = dict[str, Samples | str]
"""By measure: its samples, or why it has none."""


@dataclass(frozen=True)
class Target:
    """`limit` is a multiple of the `against` measure if there is one, else seconds or megabytes."""

    title: str
    measure: str
    limit: float
    against: str | None = None
    series: str = "time"
    peers: tuple[str, ...] = ()
    percentile: bool = False
    against_series: str | None = None
    """In place of `against`, another series of the same measure."""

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
        return "met" if ours <= self.limit * unit else "missed"

    def report(self, results: Results) -> list[str]:
        against = self.against or self.against_series
        goal = f"{self.limit:g} × {against}" if against else self._show(self.limit)
        lines = [f"{self.outcome(results).upper():<13} {self.title}: at most {goal}"]
        ours = self.figure(results, self.measure)
        for measure in self.measures:
            result, figure = results[measure], self.figure(results, measure)
            if isinstance(result, str) or figure is None:
                text = result if isinstance(result, str) else "no samples"
            else:
                samples = result[self.series]
                text = f"{self._show(figure):>9}  {'95th percentile' if self.percentile else 'median'}"
                text += f" of {len(samples)} ({self._show(min(samples))} to {self._show(max(samples))})"
                if ours is not None and measure != self.measure:
                    text += f"; ratio {ours / figure:.2f}"
            lines.append(f"{'':<16}{measure:<28}{text}")
        return lines

    def _show(self, value: float) -> str:
        if math.isinf(value):
            return "no answer"
        if self.series == "memory":
            return f"{value:.0f} MB"
        return f"{value:.2f} s" if value >= 0.2 else f"{value * 1000:.0f} ms"


def _ten_times(workload: str) -> list[Target]:
    measure = f"evtui check 10 × {workload}"
    return [
        Target(f"ten times {workload}: check", measure, 12, f"evtui check {workload}"),
        Target(f"ten times {workload}: peak memory", measure, 2000, series="memory"),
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
    "query": [Target("log: counting the records", "evtui count", 0.6, "lnav count", peers=("DuckDB count",))],
    "check": [
        Target("log: check", "evtui check log", 0.7, "lnav count"),
        Target(
            "log: peak memory", "evtui check log", 600, series="memory", peers=("lnav count", "DuckDB count")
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
    "joins": [Target("log: s, r and p ready", "evtui joins ready", 1.5, "evtui count")],
    "follow": [
        Target("log: a new line on the screen", "evtui following", 1),
        Target("log: memory gained in 30 appends", "evtui following", 20, series="memory"),
    ],
    "export": [
        Target(f"log: export as {kind}", f"evtui export {kind}", 3, "evtui check log")
        for kind in ("DuckDB", "Parquet")
    ],
    "sessions": [
        Target("sessions: check", "evtui check sessions", 3, "DuckDB sessions"),
        Target("sessions: check", "evtui check sessions", 0.4, "agentsview sessions"),
        Target(
            "sessions: peak memory",
            "evtui check sessions",
            700,
            series="memory",
            peers=("agentsview sessions", "DuckDB sessions"),
        ),
    ],
    "content": [
        Target(f"{name}: words and code", f"evtui check {name}", 1.3, f"evtui check plain {name}")
        for name in ("log", "sessions", "project")
    ],
    "store": [Target("store: check", "evtui check store", 6, "Python reading store")],
    "usual": [Target("usual: check", "evtui check usual", 4, "import duckdb")],
}
LARGE_ROWS = {
    "home": [
        Target("project: with 3.5 GB of other sessions at home", "evtui, full home", 1.5, "evtui, empty home")
    ],
    "sessions-10x": _ten_times("sessions"),
    "store-10x": _ten_times("store"),
    "matrix": [Target("100 scenarios against one", "evtui check 100 scenarios", 20, "evtui check usual")],
}
ROWS = USUAL_ROWS | LARGE_ROWS
