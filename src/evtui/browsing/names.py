"""Finds runs and tasks by name."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from evtui.views.rows import Link

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


class Named(NamedTuple):
    """A run, session, task or turn whose name matches a search."""

    kind: str
    name: str
    where: str
    link: Link


def find_by_name(diagnoses: "Iterable[Diagnosis]", text: str) -> Iterator[Named]:
    """Yields the runs, and then the tasks, whose name has every word of `text`. A scenario's newest run is first."""
    from evtui.analysis.scope import top_runs
    from evtui.analysis.spans.scenario_spans import activity_of
    from evtui.views.run.phrases import attempt, start_time

    def fits(name: str) -> bool:
        return all(word in name.lower() for word in text.lower().split())

    runs = [
        (diagnosis.name, activity_of(diagnosis.scenario, run))
        for diagnosis in diagnoses
        for run in reversed(top_runs(diagnosis.scenario))
    ]
    for scenario, activity in runs:
        if fits(f"{activity.run.title} {activity.prompt}"):
            kind = "session" if activity.noun == "turn" else "run"
            link = Link(scenario=scenario, run=activity.identifier.value)
            yield Named(
                kind, activity.run.title, f"{activity.run.status}, {start_time(activity.run.started)}", link
            )
    for scenario, activity in runs:
        for task in activity.every_task:
            if fits(f"{task.title} {task.task}"):
                id = activity.identifier.value
                link = Link("run", task.record, task.field, scenario, identifier=task.identifier, run=id)
                yield Named(
                    activity.noun,
                    f"{task.title} {attempt(task)}".rstrip(),
                    f"{activity.run.title}, {start_time(activity.run.started)}",
                    link,
                )
