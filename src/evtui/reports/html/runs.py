"""Renders the runs for the HTML page, each with its tasks on a waterfall."""

from collections.abc import Iterator

from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.span import Span
from evtui.diagnosis.results import Diagnosis
from evtui.reports.html.markup import Content, Element, fold, omission, table
from evtui.reports.html.records import PageRecords
from evtui.text import count, one_line, short_id
from evtui.views import symbols
from evtui.views.run import phrases
from evtui.views.run.scale import Scale
from evtui.views.run.table import ListedRun, listed_runs

_MOST_TASKS = 1500
_MOST_LINKS = 100
_WIDTH = 1000


def section(diagnosis: Diagnosis, records: PageRecords, share: float) -> Iterator[Content]:
    """Renders each run that has tasks. If there are too many tasks, the runs with a finding are kept first."""
    runs = [run for run in listed_runs(diagnosis) if run.activity.tasks]
    tasks_left, links_left, kept = int(_MOST_TASKS * share), int(_MOST_LINKS * share), {}
    for run in sorted(runs, key=lambda run: run.cause is None):
        if tasks_left > 0:
            kept[run.activity] = list(
                _run(
                    run.activity, records if links_left > 0 else None, most=tasks_left, most_links=links_left
                )
            )
            tasks_left, links_left = (
                tasks_left - len(run.activity.every_task),
                links_left - len(run.activity.every_task),
            )
    for run in runs:
        if run.activity in kept:
            yield fold(_summary(run), kept[run.activity], is_open=len(runs) == 1)
    yield omission(len(runs) - len(kept), "run")


def _summary(run: ListedRun) -> Element:
    activity = run.activity
    facts = [
        phrases.start_time(activity.run.started),
        phrases.took(activity.run.duration),
        count(len(activity.tasks), activity.noun),
    ]
    return Element(
        "span.parts",
        Element(f"span.{run.appearance.tone}", f"{run.appearance.symbol} {activity.run.status}"),
        Element("strong", one_line(activity.run.title)),
        Element("code.dim", short_id(activity.identifier.value)),
        Element("span.dim", " · ".join(filter(None, facts))),
    )


def _run(activity: Activity, records: PageRecords | None, *, most: int, most_links: int) -> Iterator[Content]:
    scale = Scale(activity)
    if activity.prompt:
        yield Element("p", f"“{one_line(activity.prompt, 600)}”")
    words = [words for _, words in phrases.shares(activity)] + [phrases.compressed(scale)]
    yield Element("p.dim", " · ".join(filter(None, words)))
    listed = [pair for task in activity.tasks for pair in _with_depth(task, 0)]
    rows = (
        _row(task, depth, scale, records if number < most_links else None)
        for number, (task, depth) in enumerate(listed[:most])
    )
    yield Element("div.tasks", table((activity.noun.title(), "Outcome", "Attempt", "Took", "When"), rows))
    yield omission(len(listed) - most, activity.noun)


def _with_depth(task: Span, depth: int) -> Iterator[tuple[Span, int]]:
    yield task, depth
    for subtask in task.subtasks:
        yield from _with_depth(subtask, depth + 1)


def _row(task: Span, depth: int, scale: Scale, records: PageRecords | None) -> list[Content]:
    appearance, title = symbols.OUTCOMES[task.outcome], "↳ " * depth + one_line(task.title)
    return [
        records.link(task.record, title) if records else title,
        Element(f"span.{appearance.tone}", f"{appearance.symbol} {one_line(task.result, 120)}"),
        phrases.attempt(task),
        phrases.took(task.duration),
        _bar(task, scale),
    ]


def _bar(task: Span, scale: Scale) -> Content:
    """The task's bar. It is an SVG, because the page's content security policy allows no inline style."""
    if not scale or (times := task.times) is None:
        return None

    def rectangle(classes: str, start: int, end: int) -> Element:
        cells = scale.cells(start, end, _WIDTH)
        return Element(f"rect.{classes}", x=str(cells.start), width=str(max(len(cells), 4)), height="1")

    waits = (rectangle("wait", *wait) for wait in scale.waits)
    bar = rectangle(f"{symbols.bar_tone(task.outcome)}.by-{task.time_category}", *times)
    return Element("svg.bar", bar, waits, viewBox=f"0 0 {_WIDTH} 1", preserveAspectRatio="none")
