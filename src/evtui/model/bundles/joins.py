"""Whether the parts of a bundle agree with each other."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from evtui import values
from evtui.formats import acm
from evtui.formats.identifiers import Identifier, usable
from evtui.model.bundles import outcomes
from evtui.model.bundles.flaws import Flaw, Inspection
from evtui.model.bundles.parts import GOAL_ID, OWN_ID, Entry, Part, Task, path_in_bundle
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line
from evtui.values import Json

if TYPE_CHECKING:
    from evtui.model.bundles.bundle import Bundle

_PREFIXED_HASH = re.compile("sha256-[0-9a-f]{32,64}")


def compare(bundle: Bundle, found: Inspection) -> None:
    _identifiers(bundle, found)
    _specs(bundle, found)
    _task_ids(bundle, found)
    _results(bundle, found)


def _at(paths: str, *parts: Part | None) -> list[Part]:
    return [found for part in parts if part and (found := part.at(paths))]


def _in_ledger(entries: Iterable[Entry], paths: str) -> list[Part]:
    return _at(
        paths, *(entry.details for entry in entries if values.dig(entry.data.get(entry.details_key), paths))
    )


def _identifiers(bundle: Bundle, found: Inspection) -> None:
    metadata = None if bundle.checkpoint else bundle.metadata
    cards = [*bundle.plan_files, *bundle.specs.values()]
    goals = [
        *_at(GOAL_ID, bundle.goal),
        *_at("goalId|metadata.goalId", metadata),
        *_at("metadata.goalId", *cards),
    ]
    # A ledger that stands alone may hold one goal after another.
    logged = _in_ledger(bundle.ledger, "goalId|nucleus.goalId") if goals else []
    _agree(found, "goal-id", "goal", [*goals, *logged])
    _agree(found, "run-id", "replay_run", _at("runId|metadata.runId", metadata, bundle.trace))
    # A selection that no plan file answers to is a missing plan, unless the statements disagree.
    _agree(found, "plan-id", "plan", bundle.choices)

    own = _at(OWN_ID, bundle.context)
    named = _at("contextRef", metadata, bundle.goal if bundle.goal and bundle.goal.is_card else None)
    planned = [bundle.selected.context_ref] if bundle.selected and bundle.selected.context_ref else []
    # A planner's bare hash is no ID, but a card's reference is.
    if (
        own
        and bundle.context
        and bundle.context.is_card
        and _PREFIXED_HASH.fullmatch(values.as_text(own[0].data))
    ):
        named += [ref for ref in planned if _PREFIXED_HASH.fullmatch(values.as_text(ref.data))]
    _agree(found, "context-ref", "context", [*own, *named])
    if planned:
        _agree(
            found,
            "context-ref",
            "context",
            [*planned, *_in_ledger(_of_plan(bundle), "contextRef|nucleus.contextRef")],
        )


def _of_plan(bundle: Bundle) -> list[Entry]:
    """The entries that the selected plan made. Before a replan, they were another plan's."""
    selections = [index for index, entry in enumerate(bundle.ledger) if entry.type == "PLAN_SELECTED"]
    return bundle.ledger[selections[-1] :] if selections[1:] else bundle.ledger


def _agree(found: Inspection, topic: str, kind: str, statements: list[Part]) -> None:
    by_value = defaultdict(list)
    for statement in statements:
        if value := usable(values.as_text(statement.data)):
            by_value[value].append(statement.cite)
    if len(by_value) > 1:
        sides = sorted(by_value.items(), key=lambda side: len(side[1]))
        said = "; ".join(f"{value} in {_places(cites)}" for value, cites in sides[:4])
        noun = {"replay_run": "run"}.get(kind, kind) if kind != "plan" else "selected plan"
        cites = tuple(cites[0] for _, cites in sides)
        named = tuple(Identifier(kind, value) for value, _ in sides)
        found.flaws.append(
            Flaw("id-mismatch", topic, f"The bundle disagrees on its {noun}: {said}.", cites, named=named)
        )
    for value, cites_of in by_value.items():
        if cites_of[1:]:
            found.compared.setdefault(topic, (f"{value} in {count(len(cites_of), 'place')}", cites_of[0]))


def _places(cites: list[Cite]) -> str:
    files = [cite for cite in cites if cite.record.format is not acm.LEDGER and ".ledger." not in cite.field]
    entries = len(cites) - len(files)
    names = dict.fromkeys(
        cite.field if cite.record.format is acm.CHECKPOINT else path_in_bundle(cite.record) for cite in files
    )
    return listing([*names, *([count(entries, "ledger entry", "ledger entries")] if entries else [])], 3)


def _first_difference(ours: Json, theirs: Json) -> tuple[str, str, str] | None:
    """A dotted path, and each side's value there."""
    left, right = dict(values.leaves(ours)), dict(values.leaves(theirs))
    for path in left | right:
        pair = [values.dumps(side[path]) if path in side else "nothing" for side in (left, right)]
        is_same_number = {type(left.get(path)), type(right.get(path))} == {int, float} and left[
            path
        ] == right[path]
        if pair[0] != pair[1] and not is_same_number:
            return path, one_line(pair[0], 60), one_line(pair[1], 60)
    return None


def _specs(bundle: Bundle, found: Inspection) -> None:
    pairs = [
        (t, t.planned, t.spec)
        for t in bundle.tasks.values()
        if t.planned and t.spec and not bundle.checkpoint
    ]
    for task, planned, spec in pairs:
        # A plan set refers to its specs, and repeats only the capability.
        is_reference = spec.is_card or planned.at("inputRef")
        shared = ["capabilityRef"] if is_reference and planned.at("capabilityRef") else []
        ours, theirs = (
            {key: p.data.get(key) for key in shared} if is_reference else p.data for p in (spec, planned)
        )
        if difference := _first_difference(ours, theirs):
            path, in_spec, in_plan = difference
            message = f"The spec of task {task.id} differs from the plan: {path} is {in_spec}, not {in_plan}."
            cites = (spec.cite.at(path), planned.cite.at(path))
            found.flaws.append(Flaw("spec-differs", "spec-copy", message, cites, task.id))
    if pairs:
        found.compared["spec-copy"] = count(len(pairs), "spec"), pairs[0][2].cite


def _task_ids(bundle: Bundle, found: Inspection) -> None:
    if (plan := bundle.selected) is None or not plan.part.at("tasks"):
        return
    named = [(end, "An edge", edge.part.cite) for edge in plan.edges for end in (edge.source, edge.target)]
    named += [
        (entry.task, f"Ledger entry {entry.id}", entry.details.cite)
        for entry in _of_plan(bundle)
        if entry.task not in plan.tasks
    ]
    strangers: dict[str, Flaw] = {}
    for id, where, cite in named:
        if id and id not in plan.tasks and id not in strangers:
            message = f"{where} names task {id}, which the selected plan {plan.id} does not have."
            strangers[id] = Flaw("unknown-task", "task-ids", message, (cite, plan.part.cite.at("tasks")), id)
    found.flaws += strangers.values()
    found.compared["task-ids"] = count(len(plan.tasks), "task"), plan.part.cite


def _results(bundle: Bundle, found: Inspection) -> None:
    pairs = [(task, *pair) for task in bundle.tasks.values() for pair in _recorded_twice(task)]
    for task, what, (file, in_file), (entry, in_entry) in pairs:
        if difference := _first_difference(in_file, in_entry):
            path, ours, theirs = difference
            message = (
                f"The {what} of task {task.id} is recorded two ways: {path or 'it'} is {ours} in "
                f"{file.cite.field or file.cite.record.artifact.name}, but {theirs} in {entry.id}."
            )
            cites = (file.cite.at(path) if what == "output" and path else file.cite, entry.details.cite)
            found.flaws.append(Flaw("result-differs", "results", message, cites, task.id))
    if pairs:
        found.compared["results"] = count(len(pairs), "result"), pairs[0][2][0].cite


def _recorded_twice(task: Task) -> Iterator[tuple[str, tuple[Part, Json], tuple[Entry, Json]]]:
    """Each result that has a file and a ledger entry, as each of them has it."""
    ends = [entry for entry in task.entries if entry.step == "end" and entry.details.at("output")]
    if task.output and ends:
        yield "output", (task.output, task.output.data), (ends[-1], ends[-1].details.data["output"])
    gates = [(e, outcomes.decision(e.details, e.type)) for e in task.entries if e.step == "policy"]
    gates = [(entry, made) for entry, made in gates if not made.is_after and made.allowed is not None]
    filed = [made for made in task.decisions if not made.is_after and made.allowed is not None]
    if len(filed) == len(gates) == 1:
        entry, made = gates[0]
        yield (
            "policy decision",
            (filed[0].part, {"allow": filed[0].allowed}),
            (entry, {"allow": made.allowed}),
        )
    checks = [
        (entry, outcomes.check(entry.details).passed) for entry in task.entries if entry.step == "check"
    ]
    if len(task.checks) == len(checks) == 1 and None not in (task.checks[0].passed, checks[0][1]):
        entry, passed = checks[0]
        yield (
            "verification",
            (task.checks[0].part, {"passed": task.checks[0].passed}),
            (entry, {"passed": passed}),
        )
