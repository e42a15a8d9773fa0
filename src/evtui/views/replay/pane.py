"""The Replay pane: a bundle as a tree by role, whatever its layout, and its ledger to step through."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from evtui import values
from evtui.audit.bundle_contents import gaps
from evtui.diagnosis.results import Diagnosis
from evtui.formats import acm
from evtui.formats.identifiers import Identifier
from evtui.model import Cite
from evtui.model.bundles import Bundle, Entry, Part, Plan
from evtui.model.bundles.flaws import Flaw
from evtui.model.bundles.parts import path_in_bundle
from evtui.model.bundles.presence import LACKS
from evtui.text import count, listing, one_line, short_id
from evtui.views.replay.ledger import ledger_node, packaging_nodes, steps
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    MISSING,
    OPEN,
    PLAIN,
    Node,
    draw,
    entry_label,
    entry_nodes,
    flaw_nodes,
    remarks,
    role,
)
from evtui.views.replay.tasks import Tasks, planned_nodes, preview
from evtui.views.rows import Row, Span, Tone
from evtui.views.wrapping import note

_STATES: dict[str, tuple[Span, Tone]] = {
    "completed": (GOOD, "ok"),
    "failed": (BAD, "error"),
    "unfinished": (OPEN, "warning"),
}
_MOST_FLAWS = 20


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    found = diagnosis.scenario.bundles
    if not found:
        return note("none", "There is no ACM replay bundle or checkpoint in this evidence.", width)
    if len(found) == 1:
        tree = _Tree(found[0])
        return list(draw([tree.run(), *tree.roles()], width, toggled))
    return list(draw([_Tree(bundle).root() for bundle in found], width, toggled))


def ledger(diagnosis: Diagnosis, width: int) -> list[Row]:
    """Each entry's record is also in the tree. In a checkpoint all share one record, so its task is the guide."""
    found = enumerate(diagnosis.scenario.bundles)
    return [row for number, bundle in found for row in steps(bundle, f"ledger {number}", width)]


def _cites(found: Sequence[Entry | Part]) -> list[Cite]:
    return [each.cite for each in found]


class _Tree:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    @cached_property
    def _tasks(self) -> Tasks:
        return Tasks(self._bundle)

    def _flaws(self, *topics: str) -> list[Flaw]:
        """Those that no task's node shows."""
        tasks = self._bundle.tasks
        return [flaw for flaw in self._bundle.flaws if flaw.topic in topics and flaw.task not in tasks][
            :_MOST_FLAWS
        ]

    def _entries(self, *steps: str) -> list[Entry]:
        return [entry for entry in self._bundle.ledger if entry.step in steps and not entry.task]

    def _run_label(self) -> list[Span]:
        bundle = self._bundle
        return [
            role("Run"),
            Span(bundle.id, "plain", Identifier("replay_run", bundle.id)),
            Span(f"  {bundle.state}", _STATES[bundle.state][1]),
            *remarks(
                "checkpoint" if bundle.checkpoint else f"{bundle.layout} layout",
                count(len(bundle.earlier), "earlier checkpoint") if bundle.earlier else "",
            ),
        ]

    def root(self) -> Node:
        bundle = self._bundle
        named, held = Identifier("replay_run", bundle.id), _cites(bundle.ledger)
        sign, is_open = _STATES[bundle.state][0], bundle.state == "failed"
        return Node(bundle.root, sign, self._run_label(), bundle.cite, named, self.roles, is_open, held)

    def run(self) -> Node:
        bundle = self._bundle
        said = []
        if error := bundle.run_error:
            said = [Node("why", BAD, entry_label(error), error.cite, wraps=True)]
        children = [*said, *flaw_nodes(self._flaws("run-id", "fields"))]
        named = Identifier("replay_run", bundle.id)
        sign = _STATES[bundle.state][0]
        return Node(
            "run", sign, self._run_label(), bundle.cite, named, (lambda: children) if children else None, True
        )

    def roles(self) -> list[Node]:
        return [
            self._goal(),
            self._context(),
            *self._plans(),
            self._nucleus(),
            self._ledger(),
            *self._extras(),
        ]

    def _absent(self, name: str, topic: str) -> Node:
        flaws = self._flaws(topic)
        said = flaws[0].message.removeprefix(LACKS).rstrip(".") if flaws else "its file cannot be read"
        label = [role(name), Span("missing" if flaws else "unreadable", "warning"), *remarks(said)]
        return Node(topic, MISSING, label, flaws[0].cites[0] if flaws else None)

    def _goal(self) -> Node:
        if (goal := self._bundle.goal) is None:
            return self._absent("Goal", "goal")
        flaws, named = self._flaws("goal-id"), Identifier("goal", self._bundle.goal_id)
        intent = goal.string("intent.summary|intent|goal.intent.summary|goal.intent")
        label = [role("Goal"), Span(named.value, "plain", named), Span(f"  {one_line(intent, 400)}")]
        held = _cites(self._entries("summary"))
        children = (lambda: flaw_nodes(flaws)) if flaws else None
        return Node("goal", BAD if flaws else GOOD, label, goal.cite, named, children, True, (), held)

    def _context(self) -> Node:
        bundle = self._bundle
        if (context := bundle.context) is None:
            return self._absent("Context", "context")
        flaws, named = (
            self._flaws("context-ref", "context-hash"),
            Identifier("context", context.string("id|metadata.id")),
        )
        seal = {"match": "hash matches", "absent": ""}.get(
            bundle.context_seal.state, f"hash {bundle.context_seal.state}"
        )
        facts = count(len(values.mapping(context.data, "facts")), "fact")
        label = [role("Context"), Span(short_id(named.value), "plain", named), *remarks(seal, facts)]
        if lacking := gaps(bundle).get("context"):
            label.append(Span(f"  lacks {listing(lacking)}", "warning"))
        attached = bundle.parts(acm.ATTACHMENT)

        def children() -> list[Node]:
            nodes = flaw_nodes(flaws)
            for key in ("facts", "sources", "assumptions", "augmentations", "provenance"):
                if part := context.at(key):
                    nodes.append(
                        Node(key, PLAIN, [Span(f"{key:<14}", "strong"), Span(preview(part.data))], part.cite)
                    )
                elif key in ("facts", "sources", "provenance"):
                    nodes.append(
                        Node(key, MISSING, [Span(f"{key:<14}", "strong"), Span("missing", "warning")])
                    )
            return [*nodes, *_files(attached)]

        return Node(
            "context",
            BAD if flaws else MISSING if lacking else GOOD,
            label,
            context.cite,
            named,
            children,
            bool(flaws),
            _cites(attached),
        )

    def _plans(self) -> Iterator[Node]:
        bundle = self._bundle
        if bundle.selected:
            yield self._selected(bundle.selected)
        else:
            yield self._absent("Plan", "plan")
            yield from map(self._tasks.node, bundle.tasks.values())
        yield from (self._alternative(plan) for plan in bundle.plans if plan is not bundle.selected)

    def _selected(self, plan: Plan) -> Node:
        tasks, named = (
            list(self._bundle.tasks.values()),
            Identifier("plan", plan.id, self._bundle.root or "."),
        )
        flaws, states = self._flaws("plan-id", "task-ids"), Counter(task.state for task in tasks)
        tally = ", ".join(f"{number:,} {self._tasks.word(state)}" for state, number in states.items())
        label = [role("Plan"), Span(plan.id, "plain", named), Span("  selected", "accent"), *remarks(tally)]
        return Node(
            "selected",
            BAD if flaws else _STATES[self._bundle.state][0],
            label,
            plan.part.cite,
            named,
            lambda: [*flaw_nodes(flaws), *map(self._tasks.node, tasks)],
            is_open=True,
            holds=[cite for task in tasks for cite in self._tasks.records(task)],
            stands_for=_cites(self._entries("plan")),
        )

    def _alternative(self, plan: Plan) -> Node:
        named = Identifier("plan", plan.id, self._bundle.root or ".")
        chosen = "not selected" if self._bundle.selected else ""
        said = remarks(chosen, count(len(plan.tasks), "task"), one_line(plan.part.string("rationale")))
        children = (lambda: planned_nodes(self._bundle, plan)) if plan.tasks else None
        key = f"plan {self._bundle.plans.index(plan)}"
        return Node(
            key, IDLE, [role("Plan"), Span(plan.id, "plain", named), *said], plan.part.cite, named, children
        )

    def _nucleus(self) -> Node:
        bundle = self._bundle
        calls, files = (
            [entry for entry in bundle.ledger if entry.step == "inference"],
            bundle.parts(acm.NUCLEUS),
        )
        names = {part.cite.record.path for part in files}
        lack = [] if files or bundle.checkpoint else [Span("  files missing", "warning")]
        said = (
            count(len(calls), "model call")
            if calls
            else count(len(names), "file")
            if files
            else "no calls logged"
        )
        label = [
            role("Nucleus"),
            Span(said),
            *lack,
            *remarks(count(len(names), "file") if calls and files else ""),
        ]
        return Node(
            "nucleus",
            MISSING if lack else GOOD if files else PLAIN,
            label,
            next(iter(_cites([*files, *calls])), None),
            children=(lambda: [*entry_nodes(calls), *_files(files)]) if calls or files else None,
            holds=_cites([*self._entries("inference"), *files]),
        )

    def _ledger(self) -> Node:
        bundle = self._bundle
        if not bundle.ledger and (self._flaws("ledger") or bundle.is_damaged(acm.LEDGER)):
            return self._absent("Ledger", "ledger")
        placed = {"inference": True, "packaging": True, "summary": bundle.goal, "plan": bundle.selected}
        guards = {entry for task in bundle.tasks.values() for entry in self._tasks.guards(task)}
        loose = [e for e in bundle.ledger if not e.task and e not in guards and not placed.get(e.step)]
        return ledger_node(bundle, self._flaws("sequence", "ledger-digests"), loose)

    def _extras(self) -> Iterator[Node]:
        bundle = self._bundle
        if trace := bundle.trace:
            status = bundle.traced_status
            sign = GOOD if bundle.traced_success else BAD if status == "failed" else PLAIN
            yield Node(
                "trace", sign, [role("Trace"), Span(status), *remarks(trace.string("engine"))], trace.cite
            )
        owned = {part.cite for task in bundle.tasks.values() for part in task.filed}
        others = bundle.parts(acm.POLICY, acm.VERIFICATION, acm.CAPABILITY_MAP, acm.LEDGER_MANIFEST)
        if others := [part for part in others if part.cite not in owned]:
            files = _files(others)
            label = [role("Other"), Span(count(len(files), "file")), *remarks("rulesets and manifests")]
            yield Node("other", PLAIN, label, others[0].cite, children=lambda: files, holds=_cites(others))
        yield from packaging_nodes(bundle)


def _files(parts: Sequence[Part]) -> list[Node]:
    by_path: dict[str, list[Part]] = {}
    for part in parts:
        by_path.setdefault(part.cite.record.path, []).append(part)
    nodes = []
    for path, found in by_path.items():
        record = found[0].cite.record
        said = count(len(found), "record") if found[1:] else one_line(record.summary)
        label = [Span(path_in_bundle(record)), *remarks(said)]
        nodes.append(Node(f"file {path}", PLAIN, label, found[0].cite, holds=_cites(found)))
    return nodes
