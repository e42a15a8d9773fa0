"""A replay bundle's run, tasks and tool calls as spans."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.span import Span
from evtui.model.bundles import Bundle, LedgerEntry, Task


def run_span(bundle: Bundle) -> Span:
    return Span(
        "run",
        f"run:{bundle.id}",
        bundle.goal_id,
        bundle.state,
        started=bundle.started,
        ended=bundle.ended,
        record=bundle.cite.record.id if bundle.cite else None,
        title=bundle.goal_id or bundle.id,
    )


def task_span(bundle: Bundle, task: Task) -> Span:
    source = task.entries[-1] if task.entries else task.spec or task.planned
    error = task.ending.error if task.ending and task.state == "failed" else ""
    return Span(
        "task",
        f"task:{bundle.id}/{task.id}",
        task.title or task.id,
        task.state,
        started=task.started,
        ended=task.ended,
        record=source.cite.record.id if source else None,
        field=task.entries[-1].cite.field if task.entries else "",
        parent=f"run:{bundle.id}",
        title=task.title or task.id,
        result="" if task.state == "completed" else error or task.state,
        task=task.id,
        attempt=max(len(task.logged("start")), len(task.tool_errors) + (task.state == "completed"), 1),
        identifier=bundle.task_identifier(task.id),
        other_records=tuple(entry.cite.record.id for entry in task.entries),
        calls=lambda: list(_tool_calls(task)),
        details=partial(_detail_blocks, task, error),
    )


def activity(bundle: Bundle) -> Activity:
    last_seen = max((entry.ts for entry in bundle.ledger if entry.ts), default=None)
    return Activity(
        bundle.identifier,
        replace(run_span(bundle), last_seen=last_seen),
        [replace(task_span(bundle, task), last_seen=last_seen) for task in bundle.tasks.values()],
        prompt=bundle.goal.string("intent|spec.intent|goal.intent") if bundle.goal else "",
    )


def _tool_calls(task: Task) -> Iterator[Span]:
    def without_result(tool: str, entry: LedgerEntry) -> Span:
        return Span(
            "tool_call",
            entry.id,
            tool,
            "pending",
            started=entry.ts,
            ended=None,
            record=entry.cite.record.id,
            field=entry.cite.field,
            title=tool,
            result="no result",
        )

    starts: dict[str, LedgerEntry] = {}
    for entry in task.logged("tool"):
        if (call := entry.call) is None:
            continue
        if call.is_start:
            starts[call.tool] = entry
            continue
        yield replace(
            without_result(call.tool, entry),
            status="error" if call.is_error else "ok",
            started=starts.pop(call.tool, entry).ts,
            ended=entry.ts,
            result=call.error,
        )
    yield from (without_result(tool, entry) for tool, entry in starts.items())


def _detail_blocks(task: Task, error: str) -> list[DetailBlock]:
    found = [
        DetailBlock(
            "Asked", task.title or task.id, value=task.given.data if task.given else None, is_brief=True
        ),
        DetailBlock("Failed", error, form="failure"),
        DetailBlock("Came back", "", value=task.produced.data if task.produced else None),
    ]
    return [block for block in found if not block.is_empty]
