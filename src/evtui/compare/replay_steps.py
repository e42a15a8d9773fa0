"""Extracts a replay bundle's inputs and steps, in the same form for every bundle layout."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from evtui.analysis.scenario import Scenario
from evtui.compare import steps
from evtui.compare.steps import State, Step, StepKind
from evtui.model.bundles import BundlePart, LedgerEntry, Plan, Task
from evtui.model.bundles.parts import TaskSpec
from evtui.model.incidental import without_generated
from evtui.text import count, listing
from evtui.values import Json

_STATES: dict[str, State] = {
    "completed": "ok",
    "skipped": "ok",
    "chosen": "ok",
    "allowed": "ok",
    "produced": "ok",
    "passed": "ok",
    "failed": "failed",
    "denied": "failed",
}


def inputs(scenario: Scenario) -> dict[str, dict[str, Json]]:
    """Returns the fields of the first bundle's goal and context, by section."""
    if not scenario.bundles:
        return {}
    goal, context = scenario.bundles[0].goal, scenario.bundles[0].context
    sections: dict[str, BundlePart | None] = {}
    if goal:
        sections |= {f"goal {name}": part for name, part in goal.sections.items()}
    if context:
        sections |= {"context facts": context.facts, "context assumptions": context.assumptions}
    return {name: part.leaves(name) for name, part in sections.items() if part}


def names_capabilities(scenario: Scenario) -> bool:
    plans = [bundle.selected for bundle in scenario.bundles]
    return all(plan and all(map(_capability, plan.tasks.values())) for plan in plans)


def of(scenario: Scenario, *, by_capability: bool) -> Iterator[Step]:
    """Yields the bundles' steps. A planner renames tasks in every run, so `by_capability` aligns by capability."""
    for bundle in scenario.bundles:
        aliases = _aliases(bundle.selected) if by_capability and bundle.selected else {}
        if bundle.selected:
            yield _plan(bundle.selected, aliases)
        for task in bundle.tasks.values():
            for step in (_policy(task), _output(task), _verification(task), _task(task)):
                if step:
                    yield replace(step, alias=_alias(task.id, aliases))
        ending = bundle.run_error or (bundle.ledger[-1] if bundle.ledger else bundle.metadata)
        yield _step(steps.RUN, "", bundle.state, ending)


def _step(
    kind: StepKind, name: str, outcome: str, proof: BundlePart | LedgerEntry | None, detail: str = ""
) -> Step:
    cite = proof.cite if proof else None
    return Step("replay", kind, name, outcome, _STATES.get(outcome, "open"), cite=cite, detail=detail)


def _capability(task: TaskSpec) -> str:
    """Returns the task's capability without its version."""
    return task.capability.partition("@")[0]


def _aliases(plan: Plan) -> dict[str, str]:
    uses: Counter[str] = Counter()
    found = {}
    for id, task in plan.tasks.items():
        capability = _capability(task)
        uses[capability] += 1
        found[id] = capability if uses[capability] == 1 else f"{capability} {uses[capability]}"
    return found


def _alias(task: str, aliases: dict[str, str]) -> str:
    return aliases.get(task) or without_generated(task)


def _plan(plan: Plan, aliases: dict[str, str]) -> Step:
    shape = {f"task {_alias(id, aliases)}": "planned" for id in plan.tasks}
    shape |= {
        f"{_alias(edge.source, aliases)} → {_alias(edge.target, aliases)}": "an edge" for edge in plan.edges
    }
    detail = f"{plan.id}, {count(len(plan.tasks), 'task')}"
    return replace(_step(steps.PLAN, "", "chosen", plan, detail), fields=shape)


def _policy(task: Task) -> Step | None:
    logged = [record for record in task.logged_decisions if record.allowed is not None]
    decisions = logged or [record for record in task.decisions if record.allowed is not None]
    # Only the last decision before the task ran, and the last one after, count.
    final = list({decision.is_after: decision for decision in decisions}.values())
    if denial := next((decision for decision in final if not decision.allowed), None):
        return _step(steps.POLICY, task.id, "denied", denial, denial.reason)
    return _step(steps.POLICY, task.id, "allowed", final[0]) if final else None


def _output(task: Task) -> Step | None:
    if (output := task.produced) is None:
        return None
    return replace(_step(steps.OUTPUT, task.id, "produced", output), fields=output.leaves("output"))


def _verification(task: Task) -> Step | None:
    checks = task.checks or [entry.check for entry in task.last_try if entry.check]
    failed = next((check for check in checks if check.passed is False), None)
    if failed and task.state != "completed":
        return _step(steps.VERIFICATION, task.id, "failed", failed, listing(failed.expressions))
    if checks and checks[-1].passed is not None:
        return _step(steps.VERIFICATION, task.id, "passed" if checks[-1].passed else "failed", checks[-1])
    return None


def _task(task: Task) -> Step:
    error = task.ending.error if task.ending and task.state == "failed" else ""
    return _step(steps.TASK, task.id, task.state, task.ending or task.planned, error)
