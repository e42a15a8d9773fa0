"""Checks that the parts of a bundle agree with each other."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from evtui import values
from evtui.formats import acm
from evtui.formats.identifiers import Identifier, usable
from evtui.masking import MASK
from evtui.model.bundles.copies import FACTS, Copies, Fact
from evtui.model.bundles.flaws import Comparison, Flaw, Inspection
from evtui.model.bundles.ledger import is_in_ledger_file
from evtui.model.bundles.parts import BundlePart, path_in_bundle
from evtui.model.bundles.runs import ReplayRun
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line
from evtui.values import Json

_LONGEST_VALUE = 120
_MOST_VERSIONS = 20


class _Difference(NamedTuple):
    """A dotted path, and each side's value there."""

    path: str
    ours: str
    theirs: str


def compare(bundle: ReplayRun, found: Inspection) -> None:
    # A record that is missing from a broken ledger says nothing new.
    is_ledger_whole = not bundle.damaged_ledgers and all(flaw.topic != "sequence" for flaw in found.flaws)
    compared: Counter[str] = Counter()
    for fact in FACTS:
        for copies in fact.copies(bundle):
            parts = [part for part in copies.parts if not fact.identifier or usable(part.as_text)]
            if (
                copies.lacking
                and is_ledger_whole
                and not bundle.damaged_files(copies.lacking.cite.record.format)
            ):
                found.flaws.append(_lacking(fact, copies, copies.lacking.cite))
            elif len(parts) > 1:
                compared[fact.topic] += 1
                detail = f"{parts[0].as_text} in {count(len(parts), 'place')}"
                detail = detail if fact.identifier else count(compared[fact.topic], "value")
                found.compared[fact.topic] = Comparison(detail, parts[0].cite)
                found.flaws += filter(None, [_disagreement(fact, copies, parts)])
    _task_ids(bundle, found)


def _subject(fact: Fact, copies: Copies) -> str:
    owner = copies.of or (f"task {copies.task}" if copies.task else "")
    return f"The {fact.name} of {owner}" if owner else f"The bundle's {fact.name}"


def _lacking(fact: Fact, copies: Copies, other: Cite) -> Flaw:
    cite = copies.parts[0].cite
    places = f"in {_places([cite])}, but not in {_file(other)}"
    message = f"{_subject(fact, copies)} is {places}, which has those of other tasks."
    return Flaw(
        "copies-differ", fact.topic, message, (other, cite), copies.task, certain=False, is_minor=True
    )


def _disagreement(fact: Fact, copies: Copies, parts: Sequence[BundlePart]) -> Flaw | None:
    """Shows both values. The one with fewer copies comes first, since it is more likely the one that was changed."""
    versions: list[list[BundlePart]] = []
    for part in parts:
        if same := next((each for each in versions if not _first_difference(part.data, each[0].data)), None):
            same.append(part)
        elif len(versions) < _MOST_VERSIONS:
            versions.append([part])
    odd, *others = sorted(versions, key=len)
    if not others or not (difference := _first_difference(odd[0].data, others[-1][0].data)):
        return None
    sides = [[part.cite for part in side] for side in (odd, others[-1])]
    message = (
        f"{_subject(fact, copies)} is recorded two ways: {difference.path or 'it'} is {difference.ours} in "
        f"{_places(sides[0])}, but {difference.theirs} in {_places(sides[1])}."
    )
    cites = tuple(_narrowed(side[0], difference.path) for side in sides)
    named = tuple(Identifier(fact.identifier, each[0].as_text) for each in (odd, *others) if fact.identifier)
    return Flaw(fact.kind, fact.topic, message, cites, copies.task, identifiers=named)


def _narrowed(cite: Cite, path: str) -> Cite:
    return cite.at(path) if path and cite.record.get(cite.at(path).field) is not None else cite


def _is_of_the_ledger(cite: Cite) -> bool:
    return is_in_ledger_file(cite) or ".ledger." in cite.field


def _file(cite: Cite) -> str:
    return "the ledger" if _is_of_the_ledger(cite) else path_in_bundle(cite.record)


def _places(cites: Sequence[Cite]) -> str:
    entries = list(filter(_is_of_the_ledger, cites))
    names = [
        cite.field if cite.record.format is acm.CHECKPOINT else path_in_bundle(cite.record)
        for cite in cites
        if not _is_of_the_ledger(cite)
    ]
    ids = [cite.record.string("id") for cite in entries[:3] if is_in_ledger_file(cite)]
    if len(ids) == len(entries) < 3 and all(ids):
        names += ids
    else:
        names.append(count(len(entries), "ledger entry", "ledger entries"))
    return listing(dict.fromkeys(names), 4)


def _first_difference(ours: Json, theirs: Json) -> _Difference | None:
    if type(ours) is str and ours == theirs:
        return None
    left, right = dict(values.leaves(ours)), dict(values.leaves(theirs))
    for path in left | right:
        in_ours, in_theirs = (
            values.dumps(side[path]) if path in side else "nothing" for side in (left, right)
        )
        one, other = left.get(path), right.get(path)
        is_same_number = {type(one), type(other)} == {int, float} and one == other
        # A secret may be masked in one copy only, where its field has a name that suggests one.
        is_masked_once = (MASK in in_ours) != (MASK in in_theirs) and path in left and path in right
        if in_ours != in_theirs and not is_same_number and not is_masked_once:
            return _Difference(path, *_from_the_difference(in_ours, in_theirs))
    return None


def _from_the_difference(ours: str, theirs: str) -> tuple[str, str]:
    """Shortens two texts so that the place where they first differ stays in view."""
    same = next(n for n, (one, other) in enumerate(zip_longest(ours, theirs)) if one != other)
    start = same - _LONGEST_VALUE // 2 if same > _LONGEST_VALUE - 20 else 0
    lead = "…" if start else ""
    return one_line(lead + ours[start:], _LONGEST_VALUE), one_line(lead + theirs[start:], _LONGEST_VALUE)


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
    for entry in bundle.entries_of_selected_plan:
        if entry.task not in plan.tasks:
            check(entry.task, f"Ledger entry {entry.id}", entry.details)
    # After a replan, the files also have the tasks of the earlier plan, which the ledger then names.
    for task in bundle.tasks.values():
        for part in filter(None, [*task.file_records, task.traced]) if not task.entries else ():
            check(task.id, path_in_bundle(part.cite.record), part)
    found.flaws += unknown.values()
    found.compared["task-ids"] = Comparison(count(len(plan.tasks), "task"), plan.cite)
