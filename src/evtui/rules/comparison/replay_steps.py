"""What a replayed run was given and the steps that it took, the same whatever the bundle's layout."""

from collections.abc import Iterator

from evtui import values
from evtui.model import Scenario
from evtui.model.bundles import Bundle, Part, Task, outcomes
from evtui.rules.comparison import steps
from evtui.rules.comparison.incidental import without_ids
from evtui.rules.comparison.steps import State, Step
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


def of(scenario: Scenario) -> Iterator[Step]:
    for bundle in scenario.bundles:
        yield from _plan(bundle)
        for task in bundle.tasks.values():
            yield from _task(task, bundle)
        ending = bundle.run_error or (bundle.ledger[-1] if bundle.ledger else bundle.metadata)
        state = _STATES.get(bundle.state, "open")
        yield Step("replay", steps.RUN, "", bundle.state, state, ending.cite if ending else None)


def _plan(bundle: Bundle) -> Iterator[Step]:
    """A plan's ID may be generated, so plans are told apart by their tasks and edges."""
    if plan := bundle.selected:
        edges = sorted(without_ids(f"{edge.source}→{edge.target}") for edge in plan.edges)
        shape = {"tasks": sorted(map(without_ids, plan.tasks)), "edges": edges}
        for id, task in plan.tasks.items():
            if capability := task.string("capabilityRef|capability"):
                shape[f"{without_ids(id)} capability"] = [capability.partition("@")[0]]
        said = f"{plan.id}, {count(len(plan.tasks), 'task')}"
        yield Step("replay", steps.PLAN, "", "chosen", "ok", plan.part.cite, said, fields=shape)


def _task(task: Task, bundle: Bundle) -> Iterator[Step]:
    name, entries = without_ids(task.id), task.last_try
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
        "replay", steps.TASK, name, task.state, _STATES.get(task.state, "open"), shown and shown.cite, said
    )


def _output(task: Task) -> Part | None:
    ended = (entry.details.at("output") for entry in reversed(task.entries) if entry.step == "end")
    return task.output or next(ended, None)
