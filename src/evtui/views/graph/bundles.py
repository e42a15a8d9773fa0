"""The trunk of the graph for a replay bundle: its run, goal, context, plans and tasks."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from evtui.analysis.links.chains import Join
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier
from evtui.model.bundles import Bundle, BundlePart, Plan, PlanEdge, Task
from evtui.model.bundles.replay import ReplayedTask
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line, short_id
from evtui.views.graph import rails
from evtui.views.graph.nodes import Edge, Node, each, named, state, symbol, tally
from evtui.views.rows import Segment

LANES = ("run", "goal", "context", "plan and tasks")
_RUN, _GOAL, _CONTEXT, _PLAN = LANES
_GUARD = {True: "guard true", False: "guard false", None: "guard"}
_FEW_BUNDLES = 3
_FEW_TASKS = 12
_LONGEST_INTENT = 200


def roots(scenario: Scenario) -> list[Node]:
    is_open = False if len(scenario.bundles) > _FEW_BUNDLES else None
    return [replace(_run(bundle), is_open=is_open) for bundle in scenario.bundles]


def _node(identifier: Identifier, cite: Cite, lane: str, edge: Edge, facts: Sequence[Segment] = ()) -> Node:
    word = identifier.kind
    return Node(
        identifier.value or word,
        named(word, identifier) if identifier.value else [Segment(word, "strong")],
        facts,
        record=cite.record.id,
        field=cite.field,
        identifier=identifier if identifier.value else None,
        lane=lane,
        edge=edge,
        join="conflict" if edge.join == "conflict" else "joined",
        view="replay",
    )


def _edge(label: str, proof: Cite | None, join: Join = "joined") -> Edge:
    return Edge(label, proof, join, view="replay")


def _missing(word: str, lane: str, reference: BundlePart | None, lead: str) -> Node:
    if reference:
        edge = _edge(f"{lead} {short_id(reference.as_text)}", reference.cite, "missing")
    else:
        edge = _edge("nothing names it", None, "missing")
    name = [Segment(f"no {word}", "warning")]
    return Node(word, name, [Segment("not in the bundle", "dim")], lane=lane, edge=edge, join="missing")


def _run(bundle: Bundle) -> Node:
    part = bundle.metadata or bundle.trace
    layout = "checkpoint" if bundle.checkpoint else f"{bundle.layout} layout"
    return Node(
        bundle.id,
        named("run", bundle.identifier),
        [state(bundle.state), Segment(layout, "dim")],
        record=part.cite.record.id if part else None,
        identifier=bundle.identifier,
        lane=_RUN,
        children=lambda: [replace(_goal(bundle), children=lambda: [_context(bundle)])],
        view="replay",
    )


def _goal(bundle: Bundle) -> Node:
    reference = bundle.metadata.goal_ref if bundle.metadata else None
    if (goal := bundle.goal) is None:
        return _missing("goal", _GOAL, reference, "goalId names")
    if reference is None:
        edge = _edge("in the same bundle", goal.cite)
    elif reference.as_text == bundle.goal_id:
        edge = _edge(reference.cite.field, reference.cite)
    else:
        label = f"{reference.cite.field} is {short_id(reference.as_text)}, but the goal's own id differs"
        edge = _edge(label, reference.cite, "conflict")
    facts = [Segment(one_line(goal.intent, _LONGEST_INTENT), "dim")]
    return _node(Identifier("goal", bundle.goal_id), goal.cite, _GOAL, edge, facts)


def _context(bundle: Bundle) -> Node:
    if context := bundle.context:
        reference = context.goal_ref
        edge = (
            _edge(reference.cite.field, reference.cite)
            if reference
            else _edge("in the same bundle", context.cite)
        )
        node = _node(Identifier("context", context.id), context.cite, _CONTEXT, edge)
    else:
        node = _missing("context", _CONTEXT, bundle.context_ref, "contextRef names")
    return replace(node, children=lambda: _plans(bundle))


def _plans(bundle: Bundle) -> list[Node]:
    """The nodes for the plans. The selected plan comes last, with its tasks below it."""
    selected = bundle.selected
    others = [plan for plan in bundle.plans if plan is not selected]
    found = [_plan(bundle, plan, "rejected") for plan in others]
    if selected:
        node = _plan(bundle, selected, "selected")
    else:
        node = _missing("selected plan", _PLAN, next(iter(bundle.choices), None), "planId names")
    return [*found, replace(node, children=lambda: _tasks(bundle))]


def _plan(bundle: Bundle, plan: Plan, role: str) -> Node:
    facts = [
        Segment(role, "accent" if plan is bundle.selected else "dim"),
        Segment(count(len(plan.tasks), "task"), "dim"),
    ]
    return _node(bundle.plan_identifier(plan), plan.cite, _PLAN, _edge_from_context(bundle, plan), facts)


def _edge_from_context(bundle: Bundle, plan: Plan) -> Edge:
    if (reference := plan.context_ref) is None:
        return _edge("it has no contextRef", plan.cite, "missing")
    # Only the selected plan's reference was compared with the context's hash.
    is_checked = bundle.context_ref and bundle.context_ref.as_text == reference.as_text
    if is_checked and bundle.context_digest.state == "mismatch":
        return _edge("contextRef ≠ the context's hash", reference.cite, "conflict")
    if is_checked and bundle.context_digest.state == "match":
        return _edge("contextRef = the context's hash", reference.cite)
    return _edge(reference.cite.field.rpartition(".")[2], reference.cite)


def _tasks(bundle: Bundle) -> Sequence[Node]:
    replayed = bundle.replayed.tasks if bundle.replayed else {}
    edges = bundle.selected.edges if bundle.selected else []
    tasks = [bundle.tasks[id] for id in dict.fromkeys([*_in_order(bundle), *bundle.tasks])]

    def is_taken(edge: PlanEdge) -> bool:
        source, target = bundle.tasks[edge.source], bundle.tasks[edge.target]
        guard = replayed[target.id].guards.get(edge) if target.id in replayed else None
        has_run = not {source.state, target.state} & {"skipped", "not run"}
        return has_run and (guard is None or guard.is_taken is not False or guard.contradicts_the_ledger)

    def members() -> Sequence[Node]:
        drawn = rails.draw({task.id: symbol(task.state) for task in tasks}, edges, is_taken) if edges else {}
        return each(tasks, lambda task: _task(bundle, task, replayed.get(task.id), drawn.get(task.id)))

    if len(tasks) <= _FEW_TASKS:
        return members()
    name = [Segment(count(len(tasks), "task"), "strong")]
    return [Node("tasks", name, tally(task.state for task in tasks), children=members, is_open=False)]


def _in_order(bundle: Bundle) -> list[str]:
    """The plan's tasks, each after those that it waits for, and otherwise in the plan's order."""
    if (plan := bundle.selected) is None or plan.cycle:
        return []
    position = {id: number for number, id in enumerate(plan.tasks)}
    sorter = TopologicalSorter[str](dict.fromkeys(plan.tasks, ()))
    for edge in plan.edges:
        if edge.source in position and edge.target in position and not edge.on_error:
            sorter.add(edge.target, edge.source)
    sorter.prepare()
    ready: list[tuple[int, str]] = []
    found = []
    while sorter.is_active():
        for id in sorter.get_ready():
            heappush(ready, (position[id], id))
        found.append(heappop(ready)[1])
        sorter.done(found[-1])
    return found


def _task(bundle: Bundle, task: Task, replayed: ReplayedTask | None, lines: rails.Rails | None) -> Node:
    identifier = bundle.task_identifier(task.id)
    part = task.ending or task.spec or task.planned or task.input or task.output
    edges = replayed.edges if replayed else []
    before = [f"an error in {edge.source}" if edge.on_error else edge.source for edge in edges]
    is_clear = lines is not None and len(edges) == 1 and not edges[0].on_error
    guards = [guard.evaluation for guard in replayed.guards.values()] if replayed else []
    facts = [
        Segment("" if task.state == "completed" else task.state, symbol(task.state).tone),
        Segment(_missing_part(bundle, task), "warning"),
        Segment(f"after {listing(before, 3)}" if before and not is_clear else ""),
        *(Segment(f"{_GUARD[guard.is_true]}: {guard.words}", "dim") for guard in guards),
    ]
    name = Segment(one_line(task.id, 40), identifier=identifier)
    return Node(
        task.id,
        [name] if lines else [symbol(task.state), name],
        facts,
        record=part.cite.record.id if part else None,
        field=part.cite.field if part else "",
        identifier=identifier,
        aside="" if guards else one_line(task.title),
        view="replay",
        rails=lines,
    )


def _missing_part(bundle: Bundle, task: Task) -> str:
    if bundle.selected and not task.planned:
        return "? not in the plan"
    return "? no spec" if bundle.specs and not task.spec else ""
