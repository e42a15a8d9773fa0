"""Runs a plan's schedule again on a bundle's recorded outputs and decisions. No tool or model is called.

ACM runs a plan in passes. In each, a task is ready if every edge into it comes from a task that has run, and has no
guard or a true one. The run ends when a task fails or is denied, or when none is ready.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from evtui.model.bundles.expressions import Evaluation, Evaluator, not_replayed
from evtui.model.bundles.ledger import LedgerEntry
from evtui.model.bundles.parts import Plan, PlanEdge, TaskSpec
from evtui.model.bundles.runs import ReplayRun
from evtui.model.bundles.tasks import Task
from evtui.model.facts import Cite
from evtui.text import listing
from evtui.values import Json

Outcome = Literal["completed", "failed", "denied", "no recording", "undecided", "skipped", "not reached"]
_STARTED = ("completed", "failed", "denied", "running", "no recording")


@dataclass(frozen=True, slots=True)
class Guard:
    edge: PlanEdge
    evaluation: Evaluation
    entry: LedgerEntry | None
    """The last ledger entry with this guard's result."""
    is_taken: bool | None
    """The replayed result, or else the recorded one. None if there is neither."""

    @property
    def contradicts_the_ledger(self) -> bool:
        branch = self.entry.branch if self.entry else None
        return branch is not None and self.evaluation.is_true not in (None, branch.is_taken)


@dataclass(eq=False)
class ReplayedTask:
    id: str
    planned: TaskSpec
    recorded: Task | None
    edges: list[PlanEdge] = field(default_factory=list)
    """The edges into the task."""
    guards: dict[PlanEdge, Guard] = field(default_factory=dict)
    checks: list[Evaluation] = field(default_factory=list)
    outcome: Outcome = "not reached"
    reason: str = ""
    """Why the task has its outcome. For a task that ran, its guards with their values."""
    difference: str = ""
    """What the recording has instead, if the task does not follow it."""

    @property
    def recorded_state(self) -> str:
        return self.recorded.state if self.recorded else "not run"

    @property
    def cite(self) -> Cite:
        return (self.recorded.ending if self.recorded and self.recorded.ending else self.planned).cite

    @property
    def prediction(self) -> str:
        """Such as `it is skipped: outputs.assess.eur > 200, with eur = 120`."""
        if self.outcome in ("completed", "no recording"):
            guards = "; ".join(guard.evaluation.words for guard in self.guards.values())
            return "it runs once, after the tasks that it waits for" + (f": {guards}" if guards else "")
        return f"it {'fails' if self.outcome == 'failed' else f'is {self.outcome}'}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Replay:
    plan: Plan
    tasks: dict[str, ReplayedTask]
    """The tasks that run, in order, and then the others."""
    removed: list[Task]
    """The tasks that ran in the recording, and that the plan does not have."""

    @property
    def differing(self) -> list[str]:
        """The IDs of the tasks at which the replay is not the recording. Empty if it takes the recorded path."""
        return [
            *(task.id for task in self.tasks.values() if task.difference),
            *(task.id for task in self.removed),
        ]

    def was_cut_short_for(self, guard: Guard) -> bool:
        """True if the guard looked for the output of a task that the run stopped before."""
        sought = (self.tasks.get(read.path[1]) for read in guard.evaluation.missing if len(read.path) == 2)
        return any(task and task.outcome not in ("completed", "skipped") for task in sought)

    @property
    def evaluations(self) -> list[Evaluation]:
        guards = (guard.evaluation for task in self.tasks.values() for guard in task.guards.values())
        return [*guards, *(check for task in self.tasks.values() for check in task.checks)]


def replay(bundle: ReplayRun, plan: Plan) -> Replay:
    return _Scheduler(bundle, plan).run()


class _Scheduler:
    def __init__(self, bundle: ReplayRun, plan: Plan) -> None:
        self._bundle, self._plan, self._evaluator = bundle, plan, Evaluator()
        self._is_changed = plan is not bundle.selected
        self._tasks = {id: ReplayedTask(id, spec, bundle.tasks.get(id)) for id, spec in plan.tasks.items()}
        self._following: dict[str, list[ReplayedTask]] = defaultdict(list)
        for edge in plan.edges:
            if target := self._tasks.get(edge.target):
                target.edges.append(edge)
                self._following[edge.source].append(target)
        self._entries = {(branch.source, branch.target): e for e in bundle.ledger if (branch := e.branch)}
        recorded_edges = bundle.selected.edges if bundle.selected else ()
        self._recorded_guards = {(edge.source, edge.target, edge.guard) for edge in recorded_edges}
        self._ran: dict[str, ReplayedTask] = {}
        self._by_task: dict[str, dict[str, Json]] = {"outputs": {}, "policy": {}}
        self._unrecorded: list[str] = []

    def run(self) -> Replay:
        has_ended = self._run_passes()
        self._explain_the_rest(has_ended=has_ended)
        self._compare()
        others = {id: task for id, task in self._tasks.items() if id not in self._ran}
        recorded = self._bundle.tasks.values()
        removed = [
            task
            for task in recorded
            if task.planned and task.id not in self._tasks and task.state in _STARTED
        ]
        return Replay(self._plan, self._ran | others, removed)

    def _run_passes(self) -> bool:
        """Returns True if the run went on until no task was ready."""
        position = {id: number for number, id in enumerate(self._tasks)}
        candidates = list(self._tasks.values())
        while ready := [task for task in candidates if self._is_ready(task)]:
            for task in ready:
                if not self._run_task(task):
                    return False
            waiting = (task for task in candidates if any(map(self._may_change, task.guards.values())))
            following = (each for task in ready for each in self._following[task.id])
            pending = {task for task in (*waiting, *following) if task.id not in self._ran}
            candidates = sorted(pending, key=lambda task: position[task.id])
        return True

    def _may_change(self, guard: Guard) -> bool:
        """True if the guard looked for a task that had not run, or at all of them."""
        result = guard.evaluation.result
        has_listed = any(len(path) == 1 for path in result.listed)
        return has_listed or any(
            len(read.path) == 2 and read.path[1] in self._tasks for read in guard.evaluation.missing
        )

    def _is_ready(self, task: ReplayedTask) -> bool:
        if all(self._is_taken(task, edge) for edge in task.edges):
            return True
        # Other engines may join exclusive branches, and log too little to say how.
        has_run = task.recorded_state in _STARTED and not (self._bundle.is_of_the_runtime or self._is_changed)
        return has_run and any(self._is_taken(task, edge) for edge in task.edges)

    def _is_taken(self, task: ReplayedTask, edge: PlanEdge) -> bool:
        source = self._ran.get(edge.source)
        if source is None or (source.outcome == "failed" and not edge.on_error):
            return False
        # ACM's runtime treats an edge for errors like any other, and other hosts take it only after one.
        if edge.on_error and not edge.guard and task.recorded and task.recorded.planned:
            return task.recorded_state in _STARTED or self._bundle.state != "completed"
        if not edge.guard:
            return True
        if edge not in task.guards or self._may_change(task.guards[edge]):
            task.guards[edge] = self._guard(task, edge)
        return bool(task.guards[edge].is_taken)

    def _guard(self, task: ReplayedTask, edge: PlanEdge) -> Guard:
        context = self._bundle.context.data if self._bundle.context else None
        evaluation = self._evaluator.guard(edge.guard, context, self._by_task, self._unrecorded)
        is_foreign = evaluation.error.startswith(("SyntaxError", "ReferenceError"))
        is_as_recorded = (edge.source, edge.target, edge.guard) in self._recorded_guards
        entry = self._entries.get((edge.source, edge.target)) if is_as_recorded else None
        branch = entry.branch if entry else None
        if is_foreign and (not self._bundle.is_of_the_runtime or (branch and branch.is_taken)):
            evaluation = not_replayed(edge.guard, "it is in the host's own language")
        elif branch:
            evaluation = evaluation.unless_changed_by_json(branch.is_taken)
        is_taken = evaluation.is_true
        has_new_inputs = any(self._ran[id].outcome == "no recording" for id in self._unrecorded)
        if is_taken is None and is_as_recorded and not has_new_inputs:
            is_taken = branch.is_taken if branch else self._was_taken(task, edge)
        return Guard(edge, evaluation, entry, is_taken)

    def _was_taken(self, task: ReplayedTask, edge: PlanEdge) -> bool | None:
        """What the recording shows of a guard that the ledger does not log."""
        if task.recorded_state in _STARTED:
            return True
        source = self._bundle.tasks.get(edge.source)
        return False if self._bundle.state == "completed" and source and source.state == "completed" else None

    def _run_task(self, task: ReplayedTask) -> bool:
        """Returns True if the run goes on after the task."""
        self._ran[task.id] = task
        task.outcome, reason = self._outcome(task)
        task.reason = "; ".join(
            filter(None, [reason, *(guard.evaluation.words for guard in task.guards.values())])
        )
        recorded = task.recorded if task.outcome != "no recording" else None
        if recorded and (decision := recorded.start_decision):
            self._by_task["policy"][task.id] = decision.data
        if task.outcome == "completed" and recorded and (output := recorded.last_output):
            self._by_task["outputs"][task.id] = output.data
        elif task.outcome in ("completed", "no recording"):
            self._unrecorded.append(task.id)
        if task.outcome == "no recording":
            return self._is_changed or self._bundle.state != "unfinished"
        return task.outcome == "completed" or bool(recorded and recorded.recovered)

    def _outcome(self, task: ReplayedTask) -> tuple[Outcome, str]:
        recorded = task.recorded
        if recorded is None or recorded.state not in ("completed", "failed", "denied"):
            return "no recording", "it would run, and the bundle has no result of it"
        if recorded.planned and recorded.planned.work != task.planned.work:
            return "no recording", "it would run, with another capability or input than the recorded one"
        if recorded.state == "denied":
            return "denied", "as recorded"
        decisions = [each for each in recorded.logged_decisions if each.decides_start]
        if self._bundle.is_of_the_runtime and decisions and not decisions[-1].allowed:
            return "denied", "the last policy decision before its start refuses it"
        if recorded.state == "failed" and not recorded.has_failed_a_check:
            return "failed", "as recorded"
        output, expressions = recorded.last_output, task.planned.checks
        planned = recorded.planned.checks if recorded.planned else []
        is_as_recorded = recorded.planned is not None and planned == expressions
        for each in expressions:
            is_new = each not in planned and self._bundle.is_of_the_runtime
            if output is None:
                task.checks.append(not_replayed(each, "the output is not recorded"))
            elif each in planned and recorded.state == "completed":
                task.checks.append(self._evaluator.check(each, output.data).unless_changed_by_json(True))
            else:
                task.checks.append(self._evaluator.check(each, output.data, is_javascript=is_new))
        if is_as_recorded and not (recorded.checks or recorded.logged_checks):
            return "completed", ""  # This host ran no checks.
        if failed := [check for check in task.checks if check.is_true is False]:
            return "failed", f"its check is false: {failed[0].words}"
        unknown = [check for check in task.checks if check.is_true is None]
        if unknown and not is_as_recorded:
            return "no recording", f"its check has no result: {unknown[0].words}"
        if recorded.state == "failed" and is_as_recorded and (unknown or not expressions):
            return "failed", "as recorded"
        return "completed", ""

    def _explain_the_rest(self, *, has_ended: bool) -> None:
        """Gives an outcome to each task that did not run: first by its own guards, and then by the tasks before it."""
        decided = []
        for task in self._tasks.values():
            closed = [guard for guard in task.guards.values() if not guard.is_taken]
            if closed and task.id not in self._ran:
                guard = min(closed, key=lambda each: each.is_taken is None)
                task.outcome = "undecided" if guard.is_taken is None else "skipped"
                task.reason = guard.evaluation.words
                decided.append(task)
        for source in decided:  # The list grows during the loop.
            for task in self._following[source.id]:
                if task.outcome == "not reached":
                    task.outcome = source.outcome
                    task.reason = f"it needs {source.id}, which is {source.outcome}"
                    decided.append(task)
        for task in self._tasks.values():
            if task.outcome == "not reached" and has_ended:
                needed = listing(edge.source for edge in task.edges if edge.source not in self._ran)
                task.outcome, task.reason = "skipped", f"it waits for {needed or 'an error'}"
            elif task.outcome == "not reached":
                task.reason = f"the run stops at {next(reversed(self._ran))}"

    def _compare(self) -> None:
        order = {task: number for number, task in enumerate(dict.fromkeys(self._starts()))}
        endings = Counter(
            entry.task for entry in self._bundle.entries_of_selected_plan if entry.step == "end"
        )
        is_unfinished = self._bundle.state == "unfinished" and not self._is_changed
        for task in self._tasks.values():
            state = task.recorded_state
            if is_unfinished and state in ("not run", "running"):
                continue
            is_newly_broken = any(
                guard.evaluation.is_broken
                and (edge.source, edge.target, edge.guard) not in self._recorded_guards
                for edge, guard in task.guards.items()
            )
            if is_newly_broken:
                task.difference = f"{state}, with a guard that was not broken in this way"
            elif task.outcome in ("skipped", "not reached"):
                task.difference = state if state in _STARTED else ""
            elif endings[task.id] > 1 and self._bundle.is_of_the_runtime and not self._is_changed:
                task.difference = f"completed {endings[task.id]} times"
            elif task.outcome != state:
                task.difference = state
            elif later := [
                e.source for e in task.edges if order.get(e.source, -1) > order.get(task.id, len(order))
            ]:
                task.difference = f"{state} before {later[0]}"

    def _starts(self) -> Iterator[str]:
        return (entry.task for entry in self._bundle.logged("start"))
