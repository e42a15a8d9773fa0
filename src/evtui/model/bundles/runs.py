"""The outcome of a bundle's run and of its tasks."""

from functools import cached_property

from evtui import values
from evtui.formats import acm
from evtui.model.bundles import outcomes
from evtui.model.bundles.contents import BundleContents
from evtui.model.bundles.ledger import LedgerEntry
from evtui.model.bundles.parts import BundlePart
from evtui.model.bundles.tasks import Task


class ReplayRun(BundleContents):
    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The selected plan's tasks in plan order, then any other task that the bundle has records of."""
        planned = self.selected.tasks if self.selected else {}
        tasks = {id: Task(id, spec) for id, spec in planned.items()}

        def task(id: str) -> Task:
            if id not in tasks:
                tasks[id] = Task(id)
            return tasks[id]

        for entry in self.ledger:
            task(entry.task).entries.append(entry)
        for part in self.parts(acm.TASK_INPUT):
            task(_task_in_path(part)).input = part
        for part in self.parts(acm.TASK_OUTPUT):
            task(_task_in_path(part)).output = part
        if self.checkpoint:
            for id, output in values.mapping(self.checkpoint.data, "state.outputs").items():
                task(id).output = BundlePart(self.checkpoint.cite.at(f"state.outputs.{id}"), output)
        for decision in self.policy_records:
            if type(decision.data) is dict:
                id = decision.string("taskId|input.taskId|task.id|input.task.id") or _task_in_path(decision)
                task(id).decisions.append(decision)
        for check in self.verification_records:
            task(check.string("taskId")).checks.append(check)
        if self.trace:
            for part in self.trace.each("tasks"):
                task(part.string("taskId|id")).traced = part
        for id, spec in self.specs.items():
            if id in tasks or not self.selected:
                task(id).spec = spec
        tasks.pop("", None)  # This placeholder collected the records that name no task.
        outcomes.set_states(tasks, self.selected, self.ledger, self.is_traced_success)
        return tasks

    @cached_property
    def is_of_the_runtime(self) -> bool:
        """True if ACM's own runtime wrote the ledger. Only its schedule and its language for guards are known."""
        types = {entry.type for entry in self.ledger}
        is_logged = "PLAN_SELECTED" in types and not types.isdisjoint(
            {"TASK_START", "POLICY_PRE", "GUARD_EVAL", "GOAL_SUMMARY"}
        )
        return is_logged and self.layout in ("exporter", "checkpoint")

    @property
    def is_traced_success(self) -> bool:
        return self.trace is not None and self.trace.has_succeeded

    @cached_property
    def run_error(self) -> LedgerEntry | None:
        """The ledger's error or denial that belongs to no task and after which the run got no further."""
        last = next(reversed(self.logged("error", "policy", "start", "end", "summary")), None)
        return last if last and not last.task and last.went_well is False else None

    @cached_property
    def failed_tasks(self) -> list[Task]:
        """The tasks whose failure stopped the run."""
        return [task for task in self.tasks.values() if task.has_failed and not task.recovered]

    @cached_property
    def state(self) -> str:
        """`completed`, `failed` or `unfinished`."""
        if self.failed_tasks or self.run_error or (self.trace and self.trace.has_failed):
            return "failed"
        last = next(reversed(self.logged("start", "summary")), None)
        if self.is_traced_success or (last and last.step == "summary"):
            return "completed"
        if not (self.selected and self.tasks) or (self.trace and self.trace.status == "partial"):
            return "unfinished"
        is_done = all(task.state in ("completed", "skipped") for task in self.tasks.values())
        return "completed" if is_done else "unfinished"

    @property
    def started(self) -> int | None:
        return next((entry.ts for entry in self.ledger if entry.ts), None)

    @property
    def ended(self) -> int | None:
        """The time of the last ledger entry, except for packaging, which comes after the run. None if unfinished."""
        if self.state == "unfinished":
            return None
        entries = (entry for entry in reversed(self.ledger) if entry.step != "packaging")
        return next((entry.ts for entry in entries if entry.ts), None)


def _task_in_path(part: BundlePart) -> str:
    return part.cite.record.artifact.ids.get("task", "")
