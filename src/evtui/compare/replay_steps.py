"""What a replayed run was given and the steps that it took, the same whatever the bundle's layout."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from evtui import values
from evtui.compare import steps
from evtui.compare.incidental import without_ids
from evtui.compare.steps import State, Step
from evtui.model import Scenario
from evtui.model.bundles import Bundle, Part, Plan, Task, outcomes
from evtui.text import count, listing
from evtui.values import Json

_GOAL_SECTIONS = ("intent", "constraints", "acceptance")
_CONTEXT_SECTIONS = ("facts", "assumptions")
_STATES: dict[str, State] = {
    "completed": "ok",
    "skipped": "ok",
    "passed": "ok",
    "failed": "failed",
    "denied": "failed",
}


def inputs(scenario: Scenario) -> dict[str, dict[str, Json]]:
    """The fields of the goal and the context, by section."""
    found = {}
    for bundle in scenario.bundles[:1]:
        parts = (("goal", bundle.goal, _GOAL_SECTIONS), ("context", bundle.context, _CONTEXT_SECTIONS))
        for name, part, sections in parts:
            for section in sections:
                # A goal card words its intent one level down.
                if part and (
                    value := part.at(f"{section}.summary|{section}" if section == "intent" else section)
                ):
                    found[f"{name} {section}"] = dict(values.leaves(value.data, f"{name} {section}"))
    return found


def names_capabilities(scenario: Scenario) -> bool:
    plans = [bundle.selected for bundle in scenario.bundles]
    return all(plan and all(map(_capability, plan.tasks.values())) for plan in plans)


def of(scenario: Scenario, *, by_capability: bool) -> Iterator[Step]:
    """A planner names its plans and tasks anew each time, so a task is best known by what it does."""
    for bundle in scenario.bundles:
        aliases = _aliases(bundle.selected if by_capability else None)
        if bundle.selected:
            yield _plan(bundle.selected, aliases)
        for task in bundle.tasks.values():
            yield from (replace(step, alias=_alias(task.id, aliases)) for step in _task(task, bundle))
        ending = bundle.run_error or (bundle.ledger[-1] if bundle.ledger else bundle.metadata)
        state = _STATES.get(bundle.state, "open")
        yield Step("replay", steps.RUN, "", bundle.state, state, ending.cite if ending else None)


def _capability(task: Part) -> str:
    return task.string("capabilityRef|capability").partition("@")[0]


def _aliases(plan: Plan | None) -> dict[str, str]:
    uses: Counter[str] = Counter()
    found = {}
    for id, task in plan.tasks.items() if plan else ():
        uses[capability := _capability(task)] += 1
        found[id] = capability if uses[capability] == 1 else f"{capability} {uses[capability]}"
    return found


def _alias(task: str, aliases: dict[str, str]) -> str:
    return aliases.get(task) or without_ids(task)


def _plan(plan: Plan, aliases: dict[str, str]) -> Step:
    shape = {f"task {_alias(id, aliases)}": "planned" for id in plan.tasks}
    shape |= {
        f"{_alias(edge.source, aliases)} → {_alias(edge.target, aliases)}": "an edge" for edge in plan.edges
    }
    said = f"{plan.id}, {count(len(plan.tasks), 'task')}"
    return Step("replay", steps.PLAN, "", "chosen", "ok", plan.part.cite, said, fields=shape)


def _task(task: Task, bundle: Bundle) -> Iterator[Step]:
    name, entries = task.id, task.last_try
    logged = [
        outcomes.decision(entry.details, entry.type) for entry in task.entries if entry.step == "policy"
    ]
    decisions = [made for made in logged if made.allowed is not None]
    decisions = decisions or [made for made in task.decisions if made.allowed is not None]
    # The last word before the task ran, and the last one after.
    if standing := list({made.is_after: made for made in decisions}.values()):
        made = next((made for made in standing if not made.allowed), standing[0])
        if made.allowed:
            yield Step("replay", steps.POLICY, name, "allowed", "ok", made.part.cite)
        else:
            yield Step("replay", steps.POLICY, name, "denied", "failed", made.part.cite, made.reason)
    if output := _output(task):
        fields = dict(values.leaves(output.data, "output"))
        yield Step("replay", steps.OUTPUT, name, "produced", "ok", output.cite, fields=fields)
    checks = task.checks or [outcomes.check(e.details, bundle.sheets) for e in entries if e.step == "check"]
    if failed := next(
        (check for check in checks if check.passed is False and task.state != "completed"), None
    ):
        yield Step(
            "replay",
            steps.VERIFICATION,
            name,
            "failed",
            "failed",
            failed.part.cite,
            listing(failed.expressions),
        )
    elif checks and checks[-1].passed is not None:
        outcome = "passed" if checks[-1].passed else "failed"
        yield Step("replay", steps.VERIFICATION, name, outcome, _STATES[outcome], checks[-1].part.cite)
    shown = task.ending or task.planned
    said = task.ending.string("message|error.message|error") if task.ending and task.state == "failed" else ""
    yield Step(
        "replay",
        steps.TASK,
        name,
        task.state,
        _STATES.get(task.state, "open"),
        shown.cite if shown else None,
        said,
    )


def _output(task: Task) -> Part | None:
    ended = (entry.details.at("output") for entry in reversed(task.entries) if entry.step == "end")
    return task.output or next(ended, None)
