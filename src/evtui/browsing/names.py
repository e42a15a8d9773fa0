"""Runs and tasks, found by their names."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from evtui.views.rows import Link

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


class Named(NamedTuple):
    kind: str
    name: str
    where: str
    link: Link


def named(diagnoses: "Iterable[Diagnosis]", text: str) -> Iterator[Named]:
    """Those whose name has every word. Runs come first, and the newest first."""
    from evtui.analysis.scope import top_runs
    from evtui.analysis.spans.run_activity import activity_of
    from evtui.views.run.phrases import attempt, began

    def fits(name: str) -> bool:
        return all(word in name.lower() for word in text.lower().split())

    runs = [
        (diagnosis.name, activity_of(diagnosis.scenario, run))
        for diagnosis in diagnoses
        for run in reversed(top_runs(diagnosis.scenario))
    ]
    for scenario, run in runs:
        if fits(f"{run.name} {run.prompt}"):
            kind = "session" if run.noun == "turn" else "run"
            link = Link(scenario=scenario, run=run.identifier.value)
            yield Named(kind, run.name, f"{run.state}, {began(run.started)}", link)
    for scenario, run in runs:
        for task in run.every_task:
            if fits(f"{task.title} {task.task}"):
                id = run.identifier.value
                link = Link("run", task.span.record, task.field, scenario, identifier=task.identifier, run=id)
                yield Named(
                    run.noun,
                    f"{task.title} {attempt(task)}".rstrip(),
                    f"{run.name}, {began(run.started)}",
                    link,
                )
