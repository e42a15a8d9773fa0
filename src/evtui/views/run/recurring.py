"""The causes and the tasks that keep coming back across a project's runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evtui.text import count, one_line
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.run.table import ListedRun
from evtui.views.wrapping import blank, clip, heading, note

_MOST_ROWS = 8


def rows(runs: Sequence[ListedRun], scenario: str, width: int, folds: Folds) -> Iterator[Row]:
    """`runs` are newest first, and a row leads to the newest run that it counts."""
    counted: dict[tuple[str, str], list[tuple[ListedRun, str]]] = defaultdict(list)
    for run in runs:
        if run.cause and not run.activity.questions:
            counted["cause", run.cause.fingerprint].append((run, run.reason))
        tasks = run.activity.every_task if run.activity.noun == "task" else ()
        failing = {
            task.task or task.name: task for task in tasks if task.outcome == "failed" or task.attempt > 1
        }
        for name, task in failing.items():
            counted["task", name].append((run, f"task {task.title} failed or was tried again"))
    recurring = sorted(
        ((key, own) for key, own in counted.items() if own[1:]), key=lambda pair: -len(pair[1])
    )
    if not recurring:
        return
    is_open = folds.is_open("recurring", by_default=True)
    yield blank("recurring")
    yield heading("recurring", "Keeps coming back", width, expanded=is_open)
    for (kind, name), own in recurring[:_MOST_ROWS] if is_open else ():
        newest, words = own[0]
        segments = (
            Segment(f"  {len(own):,} of {count(len(runs), newest.noun)}  ", "strong"),
            Segment(one_line(words)),
        )
        link = Link(scenario=scenario, run=newest.activity.identifier.value)
        yield Row(f"recurring:{kind}:{name}", clip(segments, width), link=link)
    if is_open and recurring[_MOST_ROWS:]:
        yield from note("recurring:more", f"and {len(recurring) - _MOST_ROWS:,} more", width, indent=2)
