"""The Replay pane: a replay bundle as a tree by role, whatever its layout, and its ledger to step through."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from evtui.audit.bundle_contents import gaps
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.model.bundles import Bundle, BundlePart, Flaw, LedgerEntry, Plan
from evtui.model.bundles.ledger import Step
from evtui.model.bundles.parts import ContextPacket, path_in_bundle
from evtui.text import count, listing, one_line, short_id
from evtui.views.replay import phrases
from evtui.views.replay.ledger import entry_rows, ledger_node, packaging_nodes
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    MISSING,
    PLAIN,
    ReplayNode,
    cites,
    draw,
    entry_label,
    entry_nodes,
    flaw_nodes,
    preview,
    remarks,
    role,
)
from evtui.views.replay.phrases import STATE_APPEARANCES
from evtui.views.replay.tasks import TaskNodes, planned_nodes
from evtui.views.rows import Folds, Row, Segment
from evtui.views.wrapping import note

_MOST_FLAWS = 20


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    found = diagnosis.scenario.bundles
    if not found:
        return note("none", "There is no ACM replay bundle or checkpoint in this evidence.", width)
    trees = [_BundleTree(bundle) for bundle in found]
    nodes = [trees[0].run(), *trees[0].roles()] if len(trees) == 1 else [tree.root() for tree in trees]
    return list(draw(nodes, width, Folds(toggled)))


def ledger(diagnosis: Diagnosis, width: int) -> list[Row]:
    """Returns a row for each ledger entry, which is matched to the tree by its record.

    In a checkpoint all entries share one record, so they are matched by task.
    """
    found = enumerate(diagnosis.scenario.bundles)
    return [row for number, bundle in found for row in entry_rows(bundle, f"ledger {number}", width)]


class _BundleTree:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        replay = bundle.replayed
        self._fails_replay = bool(
            replay and (replay.differing or any(e.is_broken for e in replay.evaluations))
        )
        is_faulty = self._fails_replay or any(not flaw.is_absence for flaw in bundle.flaws)
        self._symbol = BAD if is_faulty else STATE_APPEARANCES[bundle.state].segment()

    @cached_property
    def _tasks(self) -> TaskNodes:
        return TaskNodes(self._bundle)

    def _flaws(self, *topics: str) -> list[Flaw]:
        """Returns the flaws on these topics that no task's node shows."""
        flaws = [flaw for flaw in self._bundle.flaws if flaw.topic in topics]
        return [flaw for flaw in flaws if flaw.task not in self._bundle.tasks][:_MOST_FLAWS]

    def _entries(self, step: Step) -> list[LedgerEntry]:
        """Returns the ledger entries of this kind that belong to no task."""
        return [entry for entry in self._bundle.logged(step) if not entry.task]

    def _run_node(self, key: str) -> ReplayNode:
        bundle = self._bundle
        label = [
            role("Run"),
            Segment(bundle.id, "plain", bundle.identifier),
            Segment(f"  {bundle.state}", self._symbol.tone),
            *remarks(
                "checkpoint" if bundle.checkpoint else f"{bundle.layout} layout",
                count(len(bundle.earlier), "earlier checkpoint") if bundle.earlier else "",
            ),
        ]
        return ReplayNode(key, self._symbol, label, bundle.cite, identifier=bundle.identifier)

    def root(self) -> ReplayNode:
        """Returns the run's node for evidence with several bundles, with the roles as its children."""
        bundle = self._bundle
        is_open = bundle.state == "failed"
        return replace(
            self._run_node(bundle.root),
            children=self.roles,
            is_open=is_open,
            folded_cites=cites(bundle.ledger),
        )

    def run(self) -> ReplayNode:
        """Returns the run's node for evidence with one bundle, where the roles are its siblings."""
        children = flaw_nodes(self._flaws("run-id", "fields"))
        if error := self._bundle.run_error:
            children.insert(0, ReplayNode("why", BAD, entry_label(error), error.cite, wraps=True))
        return replace(self._run_node("run"), children=(lambda: children) if children else None, is_open=True)

    def roles(self) -> list[ReplayNode]:
        return [
            self._goal(),
            self._context(),
            *self._plans(),
            self._nucleus(),
            self._ledger(),
            *self._extras(),
        ]

    def _absent(self, name: str, topic: str) -> ReplayNode:
        if flaws := self._flaws(topic):
            label = [role(name), Segment("missing", "warning"), *remarks(flaws[0].missing_part)]
            return ReplayNode(topic, MISSING, label, flaws[0].cites[0])
        return ReplayNode(
            topic,
            MISSING,
            [role(name), Segment("unreadable", "warning"), *remarks("its file cannot be read")],
        )

    def _goal(self) -> ReplayNode:
        if (goal := self._bundle.goal) is None:
            return self._absent("Goal", "goal")
        flaws, identifier = self._flaws("goal-id"), Identifier("goal", self._bundle.goal_id)
        return ReplayNode(
            "goal",
            BAD if flaws else GOOD,
            [
                role("Goal"),
                Segment(identifier.value, "plain", identifier),
                Segment(f"  {one_line(goal.intent, 400)}"),
            ],
            goal.cite,
            identifier=identifier,
            children=(lambda: flaw_nodes(flaws)) if flaws else None,
            is_open=True,
            other_cites=cites(self._entries("summary")),
        )

    def _context(self) -> ReplayNode:
        bundle = self._bundle
        if (context := bundle.context) is None:
            return self._absent("Context", "context")
        flaws, identifier = self._flaws("context-ref", "context-hash"), Identifier("context", context.id)
        state = bundle.context_digest.state
        digest = {"match": "hash matches", "absent": ""}.get(state, f"hash {state}")
        label = [role("Context"), Segment(short_id(context.id), "plain", identifier)]
        label += remarks(digest, count(context.fact_count, "fact"))
        symbol = GOOD
        if "context" in (lacking := gaps(bundle)):
            label.append(Segment(f"  lacks {listing(lacking['context'])}", "warning"))
            symbol = MISSING
        return ReplayNode(
            "context",
            BAD if flaws else symbol,
            label,
            context.cite,
            identifier=identifier,
            children=lambda: [*flaw_nodes(flaws), *_sections(context), *_files(bundle.attachments)],
            is_open=bool(flaws),
            folded_cites=cites(bundle.attachments),
        )

    def _plans(self) -> Iterator[ReplayNode]:
        bundle = self._bundle
        for number, (text, cite) in enumerate(phrases.planner_reasons(bundle)):
            yield ReplayNode(f"planner {number}", PLAIN, [role("Planner"), Segment(text)], cite, wraps=True)
        yield from (self._alternative(plan) for plan in bundle.plans if plan is not bundle.selected)
        if bundle.selected:
            yield self._selected(bundle.selected)
        else:
            yield self._absent("Plan", "plan")
            yield from map(self._tasks.node, bundle.tasks.values())
        if replay := bundle.replayed:
            symbol = BAD if self._fails_replay else GOOD
            label = [role("Replay"), Segment(phrases.conclusion(replay))]
            yield ReplayNode("replay", symbol, label, replay.plan.cite, wraps=True)

    def _selected(self, plan: Plan) -> ReplayNode:
        tasks, identifier = list(self._bundle.tasks.values()), self._bundle.plan_identifier(plan)
        flaws, states = self._flaws("plan-id", "task-ids"), Counter(task.state for task in tasks)
        tally = ", ".join(f"{number:,} {self._tasks.word(state)}" for state, number in states.items())
        label = [
            role("Plan"),
            Segment(plan.id, "plain", identifier),
            Segment("  selected", "accent"),
            *remarks(tally, phrases.rationale(plan)),
        ]
        has_mismatch = any(flaw.task and not flaw.is_absence for flaw in self._bundle.flaws)
        return ReplayNode(
            "selected",
            BAD
            if flaws or has_mismatch or self._fails_replay
            else STATE_APPEARANCES[self._bundle.state].segment(),
            label,
            plan.cite,
            identifier=identifier,
            children=lambda: [*flaw_nodes(flaws), *map(self._tasks.node, tasks)],
            is_open=True,
            folded_cites=[cite for task in tasks for cite in self._tasks.records(task)],
            other_cites=cites(self._entries("plan")),
            wraps=True,
        )

    def _alternative(self, plan: Plan) -> ReplayNode:
        identifier = self._bundle.plan_identifier(plan)
        choice = "rejected" if self._bundle.selected else ""
        label = [role("Plan"), Segment(plan.id, "plain", identifier)]
        label += remarks(choice, phrases.outline(plan), phrases.rationale(plan))
        children = (lambda: planned_nodes(self._bundle, plan)) if plan.tasks else None
        key = f"plan {self._bundle.plans.index(plan)}"
        return ReplayNode(key, IDLE, label, plan.cite, identifier=identifier, children=children, wraps=True)

    def _nucleus(self) -> ReplayNode:
        calls, records = self._bundle.logged("inference"), self._bundle.nucleus_records
        files = count(len({record.cite.record.path for record in records}), "file")
        logged = count(len(calls), "model call") if calls else "no calls logged"
        if records:
            symbol = GOOD
            label = [Segment(logged), *remarks(files)] if calls else [Segment(files)]
        elif self._bundle.checkpoint:
            symbol, label = PLAIN, [Segment(logged)]
        else:
            symbol, label = MISSING, [Segment(logged), Segment("  files missing", "warning")]
        return ReplayNode(
            "nucleus",
            symbol,
            [role("Nucleus"), *label],
            next(iter(cites([*records, *calls])), None),
            children=(lambda: [*entry_nodes(calls), *_files(records)]) if calls or records else None,
            folded_cites=cites([*self._entries("inference"), *records]),
        )

    def _ledger(self) -> ReplayNode:
        bundle = self._bundle
        if not bundle.ledger and (self._flaws("ledger") or bundle.damaged_ledgers):
            return self._absent("Ledger", "ledger")
        placed = {"inference": True, "packaging": True, "summary": bundle.goal, "plan": bundle.selected}
        guards = {entry for task in bundle.tasks.values() for entry in self._tasks.guards(task)}
        unplaced = [e for e in bundle.ledger if not e.task and e not in guards and not placed.get(e.step)]
        return ledger_node(bundle, self._flaws("sequence", "ledger-digests"), unplaced)

    def _extras(self) -> Iterator[ReplayNode]:
        bundle = self._bundle
        if trace := bundle.trace:
            symbol = GOOD if trace.has_succeeded else PLAIN
            label = [role("Trace"), Segment(trace.status), *remarks(trace.engine)]
            yield ReplayNode("trace", BAD if trace.has_failed else symbol, label, trace.cite)
        owned = {part for task in bundle.tasks.values() for part in task.file_records}
        records = [*bundle.policy_records, *bundle.verification_records, *bundle.manifests]
        if others := [part for part in records if part not in owned]:
            files = _files(others)
            label = [role("Other"), Segment(count(len(files), "file")), *remarks("rulesets and manifests")]
            yield ReplayNode(
                "other", PLAIN, label, others[0].cite, children=lambda: files, folded_cites=cites(others)
            )
        yield from packaging_nodes(bundle)


def _sections(context: ContextPacket) -> Iterator[ReplayNode]:
    sections = {
        "facts": context.facts,
        "sources": context.sources,
        "assumptions": context.assumptions,
        "augmentations": context.augmentations,
        "provenance": context.provenance,
    }
    for name, part in sections.items():
        heading = Segment(f"{name:<14}", "strong")
        if part:
            yield ReplayNode(name, PLAIN, [heading, preview(part)], part.cite)
        elif name not in ("assumptions", "augmentations"):
            yield ReplayNode(name, MISSING, [heading, Segment("missing", "warning")])


def _files(parts: Sequence[BundlePart]) -> list[ReplayNode]:
    by_path: dict[str, list[BundlePart]] = {}
    for part in parts:
        by_path.setdefault(part.cite.record.path, []).append(part)
    nodes = []
    for path, found in by_path.items():
        record = found[0].cite.record
        summary = count(len(found), "record") if len(found) > 1 else one_line(record.summary)
        label = [Segment(path_in_bundle(record)), *remarks(summary)]
        nodes.append(ReplayNode(f"file {path}", PLAIN, label, found[0].cite, folded_cites=cites(found)))
    return nodes
