"""What ACM's specification requires of a bundle beyond the documented minimum."""

from collections.abc import Iterator
from typing import NamedTuple

from evtui.formats import acm
from evtui.model.bundles.runs import ReplayRun
from evtui.model.facts import Cite
from evtui.text import count, listing


class Requirement(NamedTuple):
    topic: str
    title: str
    lack: str
    """What the bundle lacks. Empty if the requirement is met, or if there is nothing for it to apply to."""
    cite: Cite | None


def requirements(bundle: ReplayRun) -> Iterator[Requirement]:
    first = bundle.ledger[0].cite if bundle.ledger else None
    unhashed = sum(entry.digest.state == "absent" for entry in bundle.ledger)
    lack = f"a hash in {count(unhashed, 'entry', 'entries')}" if unhashed else ""
    yield Requirement("hashed-log", "Every ledger entry is hashed", lack, first)
    trace = bundle.trace
    yield Requirement(
        "engine-trace", "Engine trace", "" if trace else "engine-trace/", trace.cite if trace else None
    )
    yield from (_task_io(bundle), _capabilities(bundle), _decisions(bundle), _augmentations(bundle))


def _task_io(bundle: ReplayRun) -> Requirement:
    completed = [task for task in bundle.tasks.values() if task.state == "completed"]
    lacking = listing(task.id for task in completed if not (task.input and task.output))
    cite = next((task.output.cite for task in completed if task.output), None)
    return Requirement(
        "task-io", "Input and output files", lacking and f"those of {lacking} in task-io/", cite
    )


def _capabilities(bundle: ReplayRun) -> Requirement:
    maps = bundle.objects(acm.CAPABILITY_MAP)
    listed = {
        (each.string("name|id"), each.string("version"))
        for part in maps
        for each in part.each("capabilities")
    }
    known = {name for name, _ in listed} | {f"{name}@{version}" for name, version in listed}
    unversioned = {name for name, version in listed if not version}
    used = dict.fromkeys(
        task.capability for task in (bundle.selected.tasks.values() if bundle.selected else ())
    )
    unknown = listing(
        name for name in used if name and name not in known and name.partition("@")[0] not in unversioned
    )
    lack = unknown and f"{unknown} in it" if maps else "capability-map/"
    return Requirement(
        "capability-map", "Capability map with each capability", lack, maps[0].cite if maps else None
    )


def _decisions(bundle: ReplayRun) -> Requirement:
    lacks, cite = [], None
    for is_after, states in ((False, ("completed", "failed", "running")), (True, ("completed",))):
        undecided = []
        for task in (task for task in bundle.tasks.values() if task.state in states):
            records = (*task.logged_decisions, *task.decisions)
            if decided := [
                each for each in records if each.is_after == is_after and each.allowed is not None
            ]:
                cite = cite or decided[0].cite
            else:
                undecided.append(task.id)
        lacks += [f"a decision {'after' if is_after else 'before'} {listing(undecided)}"] if undecided else []
    return Requirement(
        "policy-decisions", "Policy decision before and after each task", ", and ".join(lacks), cite
    )


def _augmentations(bundle: ReplayRun) -> Requirement:
    found = bundle.context.each("augmentations") if bundle.context else []
    lacking = listing(
        each.string("artifact|type") or "one" for each in found if not each.string("digest|hash")
    )
    cite = found[0].cite if found else None
    return Requirement(
        "augmentation-digests", "Digests of augmentations", lacking and f"a digest of {lacking}", cite
    )
