"""Checks that a bundle's ledger and context are complete and unmodified."""

import re
from collections.abc import Iterator
from itertools import pairwise

from evtui import values
from evtui.formats import acm
from evtui.model.bundles import joins, presence
from evtui.model.bundles.flaws import Comparison, Flaw, Inspection
from evtui.model.bundles.ledger import LedgerEntry, is_in_ledger_file
from evtui.model.bundles.parts import BundlePart, path_in_bundle
from evtui.model.bundles.runs import ReplayRun
from evtui.model.bundles.tasks import Task
from evtui.text import count

_COUNTED = re.compile(r"([A-Za-z]+[-_])([0-9]{1,9})")


def inspect(bundle: ReplayRun) -> Inspection:
    found = Inspection([*presence.absences(bundle), *_digests(bundle), *_context(bundle)])
    numbered = _numbered(bundle.ledger)
    found.flaws += _order(numbered)
    # A damaged line would explain a missing entry, so gaps are reported only in an undamaged ledger.
    if not bundle.damaged_ledgers:
        gaps = list(_gaps(numbered))
        found.flaws += [*_cut_start(bundle.ledger, numbered), *gaps]
        if bundle.ledger and not gaps and not bundle.checkpoint:
            found.flaws += _cut_end(bundle)
    if numbered:
        (start, first), (_, last) = numbered[0], numbered[-1]
        earlier = "; earlier entries were cleared or removed" if start > 1 else ""
        found.compared["sequence"] = Comparison(f"{first.id} to {last.id}{earlier}", first.cite)
    joins.compare(bundle, found)
    return found


def _digests(bundle: ReplayRun) -> Iterator[Flaw]:
    hashed = sum(entry.digest.state in ("match", "mismatch", "masked") for entry in bundle.ledger)
    for entry in bundle.ledger:
        what = entry.type + (f" of task {entry.task}" if entry.task else "")
        if hashed and entry.digest.state in ("absent", "unverifiable"):
            lacks = "no digest" if entry.digest.state == "absent" else "no digest that can be checked"
            others = count(hashed, "other entry", "other entries")
            message = f"{entry.id or 'An entry'} ({what}) has {lacks}, unlike {others}."
            yield Flaw(
                "digest-missing", "ledger-digests", message, (entry.cite,), task=entry.task, entry=entry.id
            )
        if (digest := entry.digest).state == "mismatch":
            message = (
                f"Digest mismatch in {entry.id} ({what}): it stores {digest.stored}, but {digest.computed}."
            )
            cites = (entry.cite.at("digest"),)
            yield Flaw("digest-mismatch", "ledger-digests", message, cites, task=entry.task, entry=entry.id)


def _context(bundle: ReplayRun) -> Iterator[Flaw]:
    if bundle.context and (digest := bundle.context_digest).state == "mismatch":
        ref = bundle.context_ref
        by_plan = ref is not None and ref.data == digest.stored
        holder = f"plan {bundle.selected.id} was made for" if bundle.selected and by_plan else "its ID states"
        message = f"The context does not hash to {digest.stored}, which {holder}: {digest.computed}."
        # A custom planner or builder may hash a context differently, but then both would hardly give this hash.
        certain = by_plan and bundle.context.id == f"sha256-{digest.stored}"
        cites = (bundle.context.cite, ref.cite) if ref and by_plan else (bundle.context.cite,)
        yield Flaw("context-changed", "context-hash", message, cites, certain=certain)


def _numbered(ledger: list[LedgerEntry]) -> list[tuple[int, LedgerEntry]]:
    """Pairs each entry with the number in its ID. Empty unless all IDs share one counter, as a host may use UUIDs."""
    ids = [(_COUNTED.fullmatch(entry.id), entry) for entry in ledger if entry.id]
    if len({found and found[1] for found, _ in ids}) != 1:
        return []
    return [(int(found[2]), entry) for found, entry in ids if found]


def _entry_id(entry: LedgerEntry, number: int) -> str:
    """The ID that the entry with this number would have in `entry`'s ledger."""
    prefix = entry.id.rstrip("0123456789")
    digits = entry.id.removeprefix(prefix)
    return f"{prefix}{number:0{len(digits) if digits.startswith('0') else 1}}"


def _order(numbered: list[tuple[int, LedgerEntry]]) -> Iterator[Flaw]:
    first: dict[int, LedgerEntry] = {}
    for (before, earlier), (number, entry) in pairwise([*numbered[:1], *numbered]):
        if (other := first.setdefault(number, entry)) is not entry:
            message = f"The ledger has {entry.id} twice."
        elif number < before:
            other = earlier
            message = f"The ledger is out of order: {entry.id} comes after {earlier.id}."
        else:
            continue
        yield Flaw(
            "ledger-order", "sequence", message, (entry.cite.at("id"), other.cite.at("id")), entry.task
        )


def _gaps(numbered: list[tuple[int, LedgerEntry]]) -> Iterator[Flaw]:
    for (before, earlier), (number, entry) in pairwise(sorted(numbered, key=lambda pair: pair[0])):
        if number > before + 1:
            lost = _entry_id(earlier, before + 1)
            if number > before + 2:
                lost += f" to {_entry_id(earlier, number - 1)}"
            message = f"The ledger lacks {lost}: {earlier.id} is followed by {entry.id}."
            yield Flaw("ledger-gap", "sequence", message, (entry.cite.at("id"), earlier.cite.at("id")))


def _cut_start(ledger: list[LedgerEntry], numbered: list[tuple[int, LedgerEntry]]) -> Iterator[Flaw]:
    """Reports a missing start. A cleared ledger also starts late, but still has the plan's selection."""
    types = {entry.type for entry in ledger}
    is_late = bool(numbered) and min(number for number, _ in numbered) > 1
    if is_late and "TASK_START" in types and "PLAN_SELECTED" not in types:
        message = f"The ledger begins at {ledger[0].id}, after the plan's selection."
        yield Flaw("ledger-cut", "sequence", message, (ledger[0].cite.at("id"),))


def _unlogged(bundle: ReplayRun) -> Iterator[tuple[Task, BundlePart]]:
    """Yields the tasks whose ending is only in a file, although the ledger's dialect logs such endings."""
    types = {entry.type for entry in bundle.ledger}
    is_runtime = bundle.layout == "exporter" and "ts" in bundle.ledger[0].data
    logs_ends = is_runtime or bool(bundle.logged("start", "end"))
    for task in bundle.tasks.values():
        if task.planned and task.ending and not is_in_ledger_file(task.ending.cite):
            # A host that dies logs no error, and the adapters log no denial or verification.
            was_stopped_by_gate = task.ending in task.file_records and is_runtime and "PLAN_SELECTED" in types
            # The adapters log no guards either, so a task that only the trace calls completed may have been skipped.
            is_done = task.state == "completed" and (task.output or "PLAN_SELECTED" in types)
            if was_stopped_by_gate or (logs_ends and is_done):
                yield task, task.ending


def _cut_end(bundle: ReplayRun) -> Iterator[Flaw]:
    """Reports entries missing from the ledger's end. They leave no gap, so only other files can show the loss."""
    ledger, last = bundle.ledger, bundle.ledger[-1]
    has_summary = bool(bundle.logged("summary"))
    has_logged_failure = any(
        task.ending and is_in_ledger_file(task.ending.cite) for task in bundle.failed_tasks
    )
    is_closed = has_summary or has_logged_failure
    for task, ending in _unlogged(bundle):
        name = path_in_bundle(ending.cite.record)
        if not is_closed:
            message = f"The ledger ends at {last.id}, before the end of task {task.id}, which {name} records."
            yield Flaw("ledger-cut", "sequence", message, (last.cite, ending.cite))
            return
        if ending is task.output:
            message = f"Task {task.id} has an output ({name}), but it never ended in the ledger."
            yield Flaw("result-differs", "results", message, (ending.cite, last.cite), task.id)
    total = next((part.at("entryCount") for part in bundle.parts(acm.LEDGER_MANIFEST)), None)
    if total and (values.whole(total.data) or 0) > len(ledger):
        message = (
            f"The ledger has {count(len(ledger), 'entry', 'entries')}, but its manifest counts {total.data}."
        )
        yield Flaw("ledger-cut", "sequence", message, (last.cite, total.cite), certain=False)
    elif bundle.state == "completed" and bundle.is_of_the_runtime and not has_summary:
        message = f"The ledger ends at {last.id}, without the GOAL_SUMMARY that closes a successful run."
        cites = (last.cite, bundle.trace.status.cite) if bundle.trace else (last.cite,)
        yield Flaw("ledger-cut", "sequence", message, cites, certain=False)
