"""A replay bundle's run and its tasks."""

from collections.abc import Iterator
from functools import partial

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.spans.activity import Activity, Doing, Outcome
from evtui.analysis.spans.scenario_spans import replay_task_span
from evtui.analysis.spans.span import Interval
from evtui.model.bundles import Bundle
from evtui.model.bundles.ledger import LedgerEntry
from evtui.model.bundles.tasks import Task

_OUTCOMES: dict[str, Outcome] = {
    "completed": "ok",
    "running": "open",
    "unfinished": "open",
    "skipped": "idle",
    "not run": "idle",
}


def of_bundle(bundle: Bundle) -> Activity:
    last = max((entry.ts for entry in bundle.ledger if entry.ts), default=None)
    return Activity(
        bundle.identifier,
        name=bundle.goal_id or bundle.id,
        prompt=bundle.goal.string("intent|spec.intent|goal.intent") if bundle.goal else "",
        state=bundle.state,
        outcome=_OUTCOMES.get(bundle.state, "failed"),
        started=bundle.started,
        ended=bundle.ended or last,
        record=bundle.cite.record.id if bundle.cite else None,
        tasks=[_task(bundle, task, last) for task in bundle.tasks.values()],
    )


def _task(bundle: Bundle, task: Task, last: int | None) -> Doing:
    error = task.ending.error if task.ending and task.state == "failed" else ""
    return Doing(
        replay_task_span(bundle, task),
        title=task.title or task.id,
        outcome=_OUTCOMES.get(task.state, "failed"),
        words="" if task.state == "completed" else error or task.state,
        attempt=max(len(task.logged("start")), len(task.tool_errors) + (task.state == "completed"), 1),
        task=task.id,
        until=last,
        field=task.entries[-1].cite.field if task.entries else "",
        identifier=bundle.task_identifier(task.id),
        also=tuple(entry.cite.record.id for entry in task.entries),
        steps=lambda: list(_calls(task)),
        detail_blocks=partial(_detail_blocks, task, error),
    )


def _calls(task: Task) -> Iterator[Doing]:
    starts: dict[str, LedgerEntry] = {}
    for entry in task.logged("tool"):
        if (call := entry.call) is None:
            continue
        if call.is_start:
            starts[call.tool] = entry
            continue
        began = starts.pop(call.tool, entry)
        span = Interval(began.ts, entry.ts, kind="tool_call", id=entry.id, record=entry.cite.record.id)
        outcome: Outcome = "failed" if call.is_error else "ok"
        yield Doing(span, str(call.tool), outcome, words=str(call.error), field=entry.cite.field)
    for tool, entry in starts.items():
        span = Interval(entry.ts, None, kind="tool_call", id=entry.id, record=entry.cite.record.id)
        yield Doing(span, str(tool), "open", words="no result", field=entry.cite.field)


def _detail_blocks(task: Task, error: str) -> list[DetailBlock]:
    found = [
        DetailBlock(
            "Asked", task.title or task.id, value=task.given.data if task.given else None, is_brief=True
        ),
        DetailBlock("Failed", error, form="failure"),
        DetailBlock("Came back", "", value=task.produced.data if task.produced else None),
    ]
    return [block for block in found if not block.is_empty]
