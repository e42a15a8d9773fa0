"""Decides how each task ended, from the ledger or, where its dialect does not log that, from the files."""

from collections import defaultdict
from collections.abc import Sequence

from evtui.model.bundles.ledger import LedgerEntry
from evtui.model.bundles.parts import Plan
from evtui.model.bundles.tasks import Task, TaskState


def set_states(
    tasks: dict[str, Task], plan: Plan | None, ledger: Sequence[LedgerEntry], succeeded: bool
) -> None:
    """Sets each task's `state`, `ending` and `recovered`. `succeeded` is True if the engine trace reports success."""
    for task in tasks.values():
        for entry in task.entries:
            if state := _state_after(entry, task.state):
                task.state, task.ending = state, entry.details
        if task.state in ("not run", "running"):
            _from_files(task, succeeded)
    recovered_from = _before_summary(ledger)
    if plan:
        _skip_guarded(tasks, plan, ledger, succeeded)
    if plan and succeeded:
        completed = {task.id for task in tasks.values() if task.state == "completed"}
        recovered_from |= {edge.source for edge in plan.edges if edge.on_error and edge.target in completed}
    for task in tasks.values():
        task.recovered = task.has_failed and task.id in recovered_from


def _before_summary(ledger: Sequence[LedgerEntry]) -> set[str]:
    """The tasks whose every entry precedes the summary that closes the run."""
    last_summary = max((index for index, entry in enumerate(ledger) if entry.step == "summary"), default=-1)
    last_entries = {entry.task: index for index, entry in enumerate(ledger)}
    return {task for task, index in last_entries.items() if index < last_summary}


def _state_after(entry: LedgerEntry, state: TaskState) -> TaskState | None:
    """The task's state after a ledger entry, or None if the entry does not change it."""
    if entry.step == "start" or (entry.step == "tool" and state == "not run"):
        return "running"
    if entry.step == "end":
        return "completed"
    if entry.step == "error":
        return None if state == "denied" else "failed"
    if state == "completed":
        return None
    if entry.check and entry.check.passed is False:
        return "failed"
    if entry.policy and entry.policy.decides_start and not entry.policy.allowed:
        return "denied"
    if entry.policy and entry.policy.allowed and state == "denied":
        return "not run"
    return None


def _from_files(task: Task, succeeded: bool) -> None:
    before = [decision for decision in task.decisions if decision.decides_start]
    traced = task.traced_state
    if traced != "completed" and before and not before[-1].allowed and not task.output:
        task.state, task.ending = "denied", before[-1]
    elif traced != "completed" and task.checks and task.checks[-1].passed is False:
        task.state, task.ending = "failed", task.checks[-1]
    elif traced:
        task.state, task.ending = traced, task.traced
    elif task.output:
        task.state, task.ending = "completed", task.output
    elif succeeded and task.checks and task.checks[-1].passed:
        task.state, task.ending = "completed", task.checks[-1]


def _skip_guarded(tasks: dict[str, Task], plan: Plan, ledger: Sequence[LedgerEntry], succeeded: bool) -> None:
    """Marks a task as skipped if a guard on an edge into it is false, and likewise the tasks that follow it."""
    last = {(branch.source, branch.target): entry for entry in ledger if (branch := entry.branch)}
    skipped = [
        (branch.target, entry.details)
        for entry in last.values()
        if (branch := entry.branch) and not branch.is_taken
    ]
    branched = {source for (source, _), entry in last.items() if entry.type == "BRANCH_TAKEN"}
    following: dict[str, list[str]] = defaultdict(list)
    for edge in plan.edges:
        following[edge.source].append(edge.target)
        is_unneeded = edge.on_error and edge.source in tasks and tasks[edge.source].state == "completed"
        # The spec's dialect logs only the branches that were taken.
        has_branched = succeeded or edge.source in branched
        if is_unneeded or (has_branched and edge.guard and (edge.source, edge.target) not in last):
            skipped.append((edge.target, edge))
    for id, reason in skipped:
        if id in tasks and tasks[id].state == "not run":
            tasks[id].state, tasks[id].ending = "skipped", reason
            skipped += [(target, reason) for target in following[id]]
