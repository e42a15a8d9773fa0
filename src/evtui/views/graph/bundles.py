"""The spine of a replay bundle: its run, goal, context, plans and tasks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from evtui import values
from evtui.formats.identifiers import Identifier
from evtui.model import Cite, Scenario
from evtui.model.bundles import Bundle, Part, Plan, Task
from evtui.text import count, listing, one_line, short_id
from evtui.views.graph.nodes import Edge, Join, Node, each, named, sign, state, tally
from evtui.views.rows import Span

LANES = ("run", "goal", "context", "plan and tasks")
_RUN, _GOAL, _CONTEXT, _PLAN = LANES
_FEW_BUNDLES = 3
_FEW_TASKS = 12
_SAID = 200


def roots(scenario: Scenario) -> list[Node]:
    is_open = False if len(scenario.bundles) > _FEW_BUNDLES else None
    return [replace(_run(bundle), is_open=is_open) for bundle in scenario.bundles]


def _node(
    word: str, identifier: Identifier, cite: Cite, lane: str, edge: Edge | None, facts: Sequence[Span]
) -> Node:
    join: Join = "conflict" if edge and edge.join == "conflict" else "joined"
    name = named(word, identifier) if identifier.value else [Span(word, "strong")]
    own = identifier if identifier.value else None
    return Node(
        identifier.value or word,
        name,
        facts,
        cite.record.id,
        cite.field,
        own,
        lane,
        edge,
        join,
        view="replay",
    )


def _missing(word: str, lane: str, named_by: Part | None, field: str) -> Node:
    label = f"{field} names {short_id(values.as_text(named_by.data))}" if named_by else "nothing names it"
    edge = Edge(label, named_by.cite if named_by else None, "missing", "replay")
    return Node(
        word,
        [Span(f"no {word}", "warning")],
        [Span("not in the bundle", "dim")],
        lane=lane,
        edge=edge,
        join="missing",
    )


def _run(bundle: Bundle) -> Node:
    identifier = Identifier("replay_run", bundle.id)
    part = bundle.metadata or bundle.trace
    facts = [
        state(bundle.state),
        Span("checkpoint" if bundle.checkpoint else f"{bundle.layout} layout", "dim"),
    ]
    record = part.cite.record.id if part else None
    name = named("run", identifier)
    return Node(
        bundle.id, name, facts, record, "", identifier, _RUN, children=lambda: [_goal(bundle)], view="replay"
    )


def _goal(bundle: Bundle) -> Node:
    claim = bundle.metadata.at("goalId|metadata.goalId") if bundle.metadata else None
    if bundle.goal is None:
        node = _missing("goal", _GOAL, claim, "goalId")
    else:
        edge = Edge("in the same bundle", bundle.goal.cite, view="replay")
        if claim and claim.data == bundle.goal_id:
            edge = Edge(claim.cite.field, claim.cite, view="replay")
        elif claim:
            label = (
                f"{claim.cite.field} is {short_id(values.as_text(claim.data))}, but the goal's own id differs"
            )
            edge = Edge(label, claim.cite, "conflict", "replay")
        facts = [Span(one_line(bundle.goal.string("intent|spec.intent|goal.intent|title"), _SAID), "dim")]
        node = _node("goal", Identifier("goal", bundle.goal_id), bundle.goal.cite, _GOAL, edge, facts)
    return replace(node, children=lambda: [_context(bundle)])


def _context(bundle: Bundle) -> Node:
    if bundle.context is None:
        node = _missing(
            "context", _CONTEXT, bundle.selected.context_ref if bundle.selected else None, "contextRef"
        )
    else:
        claim = bundle.context.at("goalId|metadata.goalId")
        edge = Edge(
            claim.cite.field if claim else "in the same bundle", (claim or bundle.context).cite, view="replay"
        )
        identifier = Identifier("context", bundle.context.string("id|metadata.id"))
        node = _node("context", identifier, bundle.context.cite, _CONTEXT, edge, ())
    return replace(node, children=lambda: _plans(bundle))


def _plans(bundle: Bundle) -> list[Node]:
    """The selected one last, with its tasks below it."""
    selected = bundle.selected
    others = [plan for plan in bundle.plans if plan is not selected]
    found = [_plan(bundle, plan, "not selected") for plan in others]
    if selected:
        node = _plan(bundle, selected, "selected")
    else:
        node = _missing("selected plan", _PLAN, next(iter(bundle.choices), None), "planId")
    return [*found, replace(node, children=lambda: _tasks(bundle))]


def _plan(bundle: Bundle, plan: Plan, role: str) -> Node:
    ref = plan.context_ref
    own_ref = bundle.selected.context_ref if bundle.selected else None
    seal = bundle.context_seal.state if ref and own_ref and ref.data == own_ref.data else "absent"
    if ref is None:
        edge = Edge("it has no contextRef", plan.part.cite, "missing", "replay")
    elif seal == "mismatch":
        edge = Edge("contextRef ≠ the context's hash", ref.cite, "conflict", "replay")
    else:
        edge = Edge(
            "contextRef = the context's hash" if seal == "match" else "contextRef", ref.cite, view="replay"
        )
    facts = [
        Span(role, "accent" if plan is bundle.selected else "dim"),
        Span(count(len(plan.tasks), "task"), "dim"),
    ]
    return _node("plan", Identifier("plan", plan.id, bundle.root or "."), plan.part.cite, _PLAN, edge, facts)


def _tasks(bundle: Bundle) -> Sequence[Node]:
    tasks = list(bundle.tasks.values())
    before = defaultdict(list)
    for edge in bundle.selected.edges if bundle.selected else ():
        before[edge.target].append(f"an error in {edge.source}" if edge.on_error else edge.source)

    def members() -> Sequence[Node]:
        return each(tasks, lambda task: _task(bundle, task, before[task.id]))

    if len(tasks) <= _FEW_TASKS:
        return members()
    name = [Span(count(len(tasks), "task"), "strong")]
    return [Node("tasks", name, tally(task.state for task in tasks), children=members, is_open=False)]


def _task(bundle: Bundle, task: Task, before: list[str]) -> Node:
    identifier = Identifier("task", task.id, bundle.root or ".")
    part = task.ending or task.spec or task.planned or task.input or task.output
    lacks = (
        "not in the plan"
        if bundle.selected and not task.planned
        else "no spec"
        if bundle.specs and not task.spec
        else ""
    )
    facts = [
        Span("" if task.state == "completed" else task.state, sign(task.state).tone),
        Span(lacks and f"? {lacks}", "warning"),
        Span(f"after {listing(before, 3)}" if before else ""),
    ]
    name = [sign(task.state), Span(one_line(task.id, 40), identifier=identifier)]
    record, field = (part.cite.record.id, part.cite.field) if part else (None, "")
    return Node(task.id, name, facts, record, field, identifier, aside=one_line(task.title), view="replay")
