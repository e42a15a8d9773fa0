"""Generate the workloads, run evtui and its peers in turn, and print each target as met or missed."""

import argparse
import os
import platform
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measures import Measures
from benchmarks.process import Samples, Unmeasured
from benchmarks.targets import EARLIER, LARGE_ROWS, ROWS, USUAL_ROWS, Results
from benchmarks.tools import Tools
from benchmarks.workloads import Workloads

WORK = Path(__file__).resolve().with_name("work")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="lnav 0.13 is taken from EVTUI_BENCH_LNAV or PATH. The exit code is 0 if every target is met.",
    )
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=list(USUAL_ROWS), metavar="ROW", help=", ".join(ROWS))
    add("--large", action="store_true", help=f"add {', '.join(LARGE_ROWS)} (needs 6 GB of disk)")
    add("--repeat", type=int, default=5, help="runs of each measure (default: 5)")
    add("--scale", type=float, default=1, help="size of the workloads (default: 1, the full size)")
    add("--earlier", type=Path, metavar="EVTUI", help="an earlier evtui to measure in turn with this one")
    add("--install-peers", action="store_true", help="first install the peers from PyPI in benchmarks/work")
    arguments = parser.parse_args()
    if arguments.repeat < 1 or arguments.scale <= 0:
        parser.error("--repeat and --scale must be above 0")
    return arguments


def collect(measures: dict[str, Callable[[], Samples]], repeat: int) -> Results:
    """Runs every measure once per round, so that a slow period of the machine affects all tools alike."""
    results: Results = {name: {} for name in measures}
    for number in range(1, repeat + 1):
        for name, samples in results.items():
            if isinstance(samples, str):
                continue
            print(f"{number}/{repeat} {name}", file=sys.stderr)
            try:
                for series, values in measures[name]().items():
                    samples.setdefault(series, []).extend(values)
            except Unmeasured as reason:
                results[name] = str(reason)
    return results


def main() -> int:
    arguments = parse_arguments()
    tools, workloads = Tools(WORK), Workloads(WORK, arguments.scale)
    if arguments.install_peers:
        tools.install_peers()
    rows = dict.fromkeys([*arguments.rows, *(LARGE_ROWS if arguments.large else [])])
    targets = [target for row in rows for target in ROWS[row]]
    current, earlier = Measures(tools, workloads), Measures(Tools(WORK, arguments.earlier), workloads)
    measures: dict[str, Callable[[], Samples]] = {}
    for name in (name for target in targets for name in target.measures):
        measures[name] = partial(current.take, name)
        if arguments.earlier and name.startswith("evtui"):
            measures[EARLIER + name] = partial(earlier.take, name)
    results = collect(measures, arguments.repeat)

    cores = len(os.sched_getaffinity(0))
    print(
        f"{cores} cores ({platform.machine()}), Python {platform.python_version()}, scale {arguments.scale:g}"
    )
    print("A ratio is evtui's figure over that line's.\n")
    for target in targets:
        print(*target.report(results), sep="\n")
    return int(any(target.outcome(results) not in ("met", "measured") for target in targets))


if __name__ == "__main__":
    sys.exit(main())
