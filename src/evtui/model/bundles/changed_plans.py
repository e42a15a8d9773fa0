"""Reads a plan that the user wants to try in place of a bundle's own."""

from evtui import values
from evtui.model.bundles.parts import BundlePart, Plan
from evtui.values import Json


def changed_plan(document: Json, recorded: Plan) -> Plan:
    """Of a plan set, the chosen plan is read. Raises ValueError."""
    # The plan is no record of the evidence, so it borrows the citation of the plan that it replaces.
    file = BundlePart(recorded.cite, document)
    chosen = file.string("selection.chosenPlanId")
    parts = [part for part in file.each("plans") or [file] if not chosen or part.string("id") == chosen]
    if len(parts) != 1:
        raise ValueError("selection.chosenPlanId must name one of the plans")
    plan = Plan.read(parts[0], file)
    if problem := _problem(plan):
        raise ValueError(problem)
    return plan


def _problem(plan: Plan) -> str:
    """Says what a replay would otherwise pass over in silence."""
    if not plan.tasks:
        return "not a plan: it needs `tasks`, each with an `id`"
    if len(plan.tasks) != len(values.items(plan.data, "tasks")):
        return "each task needs an `id` of its own"
    if (edges := plan.at("edges")) and (
        not isinstance(edges.data, list) or len(edges.data) != len(plan.edges)
    ):
        return "`edges` must be a list of objects with `from` and `to`"
    for task in plan.tasks.values():
        if (checks := task.at("verification")) and checks.data != task.checks:
            return f"the `verification` of task {task.string('id')} must be a list of strings"
    for number, edge in enumerate(plan.edges, 1):
        if edge.source not in plan.tasks or edge.target not in plan.tasks:
            return f"edge {number} must join two tasks of the plan, and goes from “{edge.source}” to “{edge.target}”"
        if (guard := edge.at("guard")) and not isinstance(guard.data, str):
            return f"the guard of edge {number} must be a string"
    return f"its tasks wait for each other: {' → '.join(plan.cycle)}" if plan.cycle else ""
