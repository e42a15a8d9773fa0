"""Checks that the parts of a bundle agree with each other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from evtui import values
from evtui.formats import acm
from evtui.formats.identifiers import Identifier, usable
from evtui.model.bundles.flaws import Comparison, Flaw, Inspection
from evtui.model.bundles.ledger import LedgerEntry, is_in_ledger_file
from evtui.model.bundles.parts import GOAL_ID, OWN_ID, RUN_ID, BundlePart, path_in_bundle
from evtui.model.bundles.runs import ReplayRun
from evtui.model.bundles.tasks import Task
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line
from evtui.values import Json

_PREFIXED_HASH = re.compile("sha256-[0-9a-f]{32,64}")
_NOUNS = {"replay_run": "run", "plan": "selected plan"}


@dataclass(frozen=True, slots=True)
class _Difference:
    """A dotted path, and each side's value there."""

    path: str
    ours: str
    theirs: str


@dataclass(frozen=True, slots=True)
class _RecordedTwice:
    """A result that is both in a file and in a ledger entry."""

    what: str
    file: BundlePart
    in_file: Json
    entry: LedgerEntry
    in_entry: Json


def compare(bundle: ReplayRun, found: Inspection) -> None:
    _identifiers(bundle, found)
    _specs(bundle, found)
    _task_ids(bundle, found)
    _results(bundle, found)


def _at(field_paths: str, *parts: BundlePart | None) -> list[BundlePart]:
    return [found for part in parts if part and (found := part.at(field_paths))]


def _in_ledger(entries: Iterable[LedgerEntry], field_paths: str) -> list[BundlePart]:
    stating = (entry for entry in entries if values.dig(entry.data.get(entry.details_key), field_paths))
    return _at(field_paths, *(entry.details for entry in stating))


def _identifiers(bundle: ReplayRun, found: Inspection) -> None:
    metadata = None if bundle.checkpoint else bundle.metadata
    cards = [*bundle.plan_files, *bundle.specs.values()]
    goals = [
        *_at(GOAL_ID, bundle.goal),
        *_at("goalId|metadata.goalId", metadata),
        *_at("metadata.goalId", *cards),
    ]
    # A ledger without a goal document may cover several goals in turn.
    logged = _in_ledger(bundle.ledger, "goalId|nucleus.goalId") if goals else []
    _check_agreement(found, "goal-id", "goal", [*goals, *logged])
    _check_agreement(found, "run-id", "replay_run", _at(RUN_ID, metadata, bundle.trace))
    # If all records agree on a plan that has no file, that is reported as a missing plan and not here.
    _check_agreement(found, "plan-id", "plan", bundle.choices)

    own = _at(OWN_ID, bundle.context)
    references = _at("contextRef", metadata, bundle.goal if bundle.goal and bundle.goal.is_card else None)
    planned = bundle.context_ref
    # Compare the plan's `contextRef` with a card's ID only when both have the `sha256-` prefix.
    is_card = bundle.context and bundle.context.is_card
    if (
        is_card
        and own
        and planned
        and all(_PREFIXED_HASH.fullmatch(ref.as_text) for ref in (own[0], planned))
    ):
        references.append(planned)
    _check_agreement(found, "context-ref", "context", [*own, *references])
    if planned:
        logged = _in_ledger(_entries_of_selected_plan(bundle), "contextRef|nucleus.contextRef")
        _check_agreement(found, "context-ref", "context", [planned, *logged])


def _entries_of_selected_plan(bundle: ReplayRun) -> list[LedgerEntry]:
    """The ledger entries of the selected plan. Entries before the last replan belong to another plan."""
    selections = [index for index, entry in enumerate(bundle.ledger) if entry.type == "PLAN_SELECTED"]
    return bundle.ledger[selections[-1] :] if selections[1:] else bundle.ledger


def _check_agreement(found: Inspection, topic: str, kind: str, statements: list[BundlePart]) -> None:
    by_value = defaultdict(list)
    for statement in statements:
        if value := usable(statement.as_text):
            by_value[value].append(statement.cite)
    if len(by_value) > 1:
        sides = sorted(by_value.items(), key=lambda side: len(side[1]))
        versions = "; ".join(f"{value} in {_places(cites)}" for value, cites in sides[:4])
        message = f"The bundle disagrees on its {_NOUNS.get(kind, kind)}: {versions}."
        firsts = tuple(cites[0] for _, cites in sides)
        identifiers = tuple(Identifier(kind, value) for value, _ in sides)
        found.flaws.append(Flaw("id-mismatch", topic, message, firsts, identifiers=identifiers))
    for value, cites in by_value.items():
        if len(cites) > 1:
            found.compared.setdefault(topic, Comparison(f"{value} in {count(len(cites), 'place')}", cites[0]))


def _places(cites: list[Cite]) -> str:
    files = [cite for cite in cites if not is_in_ledger_file(cite) and ".ledger." not in cite.field]
    names = [
        cite.field if cite.record.format is acm.CHECKPOINT else path_in_bundle(cite.record) for cite in files
    ]
    if entries := len(cites) - len(files):
        names.append(count(entries, "ledger entry", "ledger entries"))
    return listing(dict.fromkeys(names), 3)


def _first_difference(ours: Json, theirs: Json) -> _Difference | None:
    left, right = dict(values.leaves(ours)), dict(values.leaves(theirs))
    for path in left | right:
        in_ours = values.dumps(left[path]) if path in left else "nothing"
        in_theirs = values.dumps(right[path]) if path in right else "nothing"
        types = {type(left.get(path)), type(right.get(path))}
        is_same_number = types == {int, float} and left[path] == right[path]
        if in_ours != in_theirs and not is_same_number:
            return _Difference(path, one_line(in_ours, 60), one_line(in_theirs, 60))
    return None


def _specs(bundle: ReplayRun, found: Inspection) -> None:
    if bundle.checkpoint:
        return
    compared = []
    for task in bundle.tasks.values():
        if not (task.spec and task.planned):
            continue
        compared.append(task.spec.cite)
        if difference := _spec_difference(task.spec, task.planned):
            message = (
                f"The spec of task {task.id} differs from the plan: "
                f"{difference.path} is {difference.ours}, not {difference.theirs}."
            )
            cites = (task.spec.cite.at(difference.path), task.planned.cite.at(difference.path))
            found.flaws.append(Flaw("spec-differs", "spec-copy", message, cites, task.id))
    if compared:
        found.compared["spec-copy"] = Comparison(count(len(compared), "spec"), compared[0])


def _spec_difference(spec: BundlePart, planned: BundlePart) -> _Difference | None:
    if not (spec.is_card or planned.at("inputRef")):
        return _first_difference(spec.data, planned.data)
    # A plan set refers to its specs, and repeats only the capability.
    key = "capabilityRef"
    return _first_difference({key: spec.data.get(key)}, {key: planned.data[key]}) if planned.at(key) else None


def _task_ids(bundle: ReplayRun, found: Inspection) -> None:
    plan = bundle.selected
    if plan is None or (listed := plan.at("tasks")) is None:
        return
    unknown: dict[str, Flaw] = {}

    def check(id: str, where: str, part: BundlePart) -> None:
        if id and id not in plan.tasks and id not in unknown:
            message = f"{where} names task {id}, which the selected plan {plan.id} does not have."
            unknown[id] = Flaw("unknown-task", "task-ids", message, (part.cite, listed.cite), id)

    for edge in plan.edges:
        check(edge.source, "An edge", edge)
        check(edge.target, "An edge", edge)
    for entry in _entries_of_selected_plan(bundle):
        if entry.task not in plan.tasks:
            check(entry.task, f"Ledger entry {entry.id}", entry.details)
    found.flaws += unknown.values()
    found.compared["task-ids"] = Comparison(count(len(plan.tasks), "task"), plan.cite)


def _results(bundle: ReplayRun, found: Inspection) -> None:
    results = [(task, result) for task in bundle.tasks.values() for result in _recorded_twice(task)]
    for task, result in results:
        if difference := _first_difference(result.in_file, result.in_entry):
            file, path = result.file, difference.path
            message = (
                f"The {result.what} of task {task.id} is recorded two ways: {path or 'it'} is {difference.ours} in "
                f"{file.cite.field or file.file_name}, but {difference.theirs} in {result.entry.id}."
            )
            cites = (
                file.cite.at(path) if file is task.output and path else file.cite,
                result.entry.details.cite,
            )
            found.flaws.append(Flaw("result-differs", "results", message, cites, task.id))
    if results:
        _, first = results[0]
        found.compared["results"] = Comparison(count(len(results), "result"), first.file.cite)


def _recorded_twice(task: Task) -> Iterator[_RecordedTwice]:
    """Pairs files with ledger entries. Several decisions or checks are skipped, since they cannot be matched up."""
    outputs = [(entry, output) for entry in task.logged("end") if (output := entry.output)]
    if task.output and outputs:
        entry, output = outputs[-1]
        yield _RecordedTwice("output", task.output, task.output.data, entry, output.data)
    gates = [entry for entry in task.entries if entry.policy and entry.policy.decides_start]
    decisions = [decision for decision in task.decisions if decision.decides_start]
    if len(decisions) == len(gates) == 1:
        decision, entry = decisions[0], gates[0]
        yield _RecordedTwice(
            "policy decision", decision, {"allow": decision.allowed}, entry, {"allow": entry.went_well}
        )
    checks = task.logged("check")
    if len(task.checks) == len(checks) == 1:
        check, entry = task.checks[0], checks[0]
        if None not in (check.passed, entry.went_well):
            yield _RecordedTwice(
                "verification", check, {"passed": check.passed}, entry, {"passed": entry.went_well}
            )
