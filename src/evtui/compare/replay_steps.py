"""Extracts a replay bundle's inputs and steps, in the same form for every bundle layout."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.analysis.scenario import Scenario
from evtui.compare import steps
from evtui.compare.steps import Change, State, Step, StepKind, changes
from evtui.model.bundles import Bundle, BundlePart, LedgerEntry, Plan, PlanEdge, Task
from evtui.model.bundles.parts import TaskSpec
from evtui.model.bundles.reasons import declared_checks
from evtui.model.incidental import comparable_expression, without_generated
from evtui.text import count, listing

_STATES: dict[str, State] = {
    "completed": "ok",
    "skipped": "ok",
    "chosen": "ok",
    "given": "ok",
    "not asked": "ok",
    "allowed": "ok",
    "produced": "ok",
    "passed": "ok",
    "failed": "failed",
    "denied": "failed",
}


def input_changes(good: Scenario, bad: Scenario) -> Iterator[Change]:
    """Yields the changed fields of the goals and the contexts, with the bundles paired in order."""
    for ours, theirs in zip(good.bundles, bad.bundles, strict=False):
        before, after = _inputs(ours), _inputs(theirs)
        for name in [name for name in before if name in after]:
            old, new = before[name], after[name]
            # Another layout may simply have no place for a section.
            if (old and new) or ours.layout == theirs.layout:
                yield from changes(
                    *(part.leaves(name) if part else {} for part in (old, new)), is_output=False
                )


def _inputs(bundle: Bundle) -> dict[str, BundlePart | None]:
    documents = {"goal": bundle.goal, "context": bundle.context}
    return {
        f"{role} {name}": part
        for role, each in documents.items()
        if each
        for name, part in each.sections.items()
    }


def of_both(good: Scenario, bad: Scenario) -> tuple[list[Step], list[Step]]:
    """Returns each side's steps. A planner renames tasks in every run, so they are aligned by capability."""
    bundles = [*good.bundles, *bad.bundles]
    plans = [bundle.selected for bundle in bundles]
    by_capability = all(plan and all(map(_capability, plan.tasks.values())) for plan in plans)
    # Each layout has its own way to write guards, checks and limits.
    is_alike = len({bundle.layout.replace("checkpoint", "exporter") for bundle in bundles}) == 1

    def of(scenario: Scenario) -> list[Step]:
        return [step for bundle in scenario.bundles for step in _steps(bundle, by_capability, is_alike)]

    return of(good), of(bad)


def _steps(bundle: Bundle, by_capability: bool, is_alike: bool) -> Iterator[Step]:
    aliases = _aliases(bundle.selected) if by_capability and bundle.selected else {}
    guarded: dict[str, list[PlanEdge]] = defaultdict(list)
    if bundle.selected:
        yield _plan(bundle.selected, aliases)
        for edge in bundle.selected.edges:
            guarded[edge.target] += [edge] if edge.guard else []
    for task in bundle.tasks.values():
        expressions = (_guards(guarded[task.id], task, aliases), _checks(bundle, task)) if is_alike else ()
        policy = _policy(bundle, task, has_limits=is_alike)
        for step in (*expressions, _input(task), policy, _output(task), _verification(task), _task(task)):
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
    shape = {f"task {'for ' if id in aliases else ''}{_alias(id, aliases)}": "planned" for id in plan.tasks}
    shape |= {
        f"{_alias(edge.source, aliases)} → {_alias(edge.target, aliases)}": "an edge for errors"
        if edge.on_error
        else "an edge"
        for edge in plan.edges
    }
    detail = f"{plan.id}, {count(len(plan.tasks), 'task')}"
    return replace(_step(steps.PLAN, "", "chosen", plan, detail), fields=shape)


def _expressions(
    kind: StepKind, task: Task, proof: BundlePart, texts: Sequence[str], aliases: dict[str, str]
) -> Step:
    compared = sorted(comparable_expression(text, lambda id: _alias(id, aliases)) for text in texts)
    return replace(_step(kind, task.id, "; ".join(texts), proof), state="ok", compared="; ".join(compared))


def _guards(edges: Sequence[PlanEdge], task: Task, aliases: dict[str, str]) -> Step | None:
    return (
        _expressions(steps.GUARD, task, edges[0], [edge.guard for edge in edges], aliases) if edges else None
    )


def _checks(bundle: Bundle, task: Task) -> Step | None:
    spec, checks = task.spec or task.planned, declared_checks(bundle, task)
    return _expressions(steps.CHECKS, task, spec, checks, {}) if spec and checks else None


def _input(task: Task) -> Step | None:
    given = task.given or (task.planned.input if task.planned else None)
    if given is None and (task.planned is None or task.planned.spec_path):
        return None
    step = _step(steps.INPUT, task.id, "given", given or task.planned, given.as_text if given else "nothing")
    return replace(step, fields=given.leaves("input") if given and given.as_text != "{}" else {})


def _policy(bundle: Bundle, task: Task, *, has_limits: bool) -> Step | None:
    logged = [record for record in task.logged_decisions if record.allowed is not None]
    decisions = logged or [record for record in task.decisions if record.allowed is not None]
    # Only the last decision before the task ran, and the last one after, count.
    final = list({decision.is_after: decision for decision in decisions}.values())
    if denial := next((decision for decision in final if not decision.allowed), None):
        return _step(steps.POLICY, task.id, "denied", denial, denial.reason)
    if not final:
        # The runtime logs every decision, so there its absence is a fact.
        is_unasked = bundle.is_of_the_runtime and task.logged("start")
        return _step(steps.POLICY, task.id, "not asked", task.logged("start")[0]) if is_unasked else None
    limits = final[0].limits if has_limits else None
    return replace(
        _step(steps.POLICY, task.id, "allowed", final[0]), fields=limits.leaves("limits") if limits else {}
    )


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
