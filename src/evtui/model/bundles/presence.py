"""Finds the parts and fields that a bundle lacks. Unreadable files are damage, and are not reported here."""

from collections.abc import Iterator, Sequence

from evtui import values
from evtui.formats import acm
from evtui.formats.format import Format
from evtui.model.bundles.flaws import Flaw
from evtui.model.bundles.parts import GOAL_ID, OWN_ID, BundlePart
from evtui.model.bundles.runs import ReplayRun
from evtui.model.facts import Cite
from evtui.text import listing

# For each part: the fields that a replay needs, then the other fields that its type requires.
_FLAT_FIELDS = {
    "metadata": ("", "version createdAt runId goalId contextRef planId"),
    "goal": ("id intent", ""),
    "context": ("id facts", ""),
    "plan": ("id tasks", "contextRef capabilityMapVersion edges"),
    "spec": ("id capabilityRef|capability", ""),
}
_CARD_FIELDS = {
    "metadata": ("", "metadata.goalId metadata.runId metadata.generatedAt contents checksum"),
    "goal": (
        f"{GOAL_ID} intent|goal.intent",
        "actors constraints acceptance policy_context context_required",
    ),
    "context": (f"{OWN_ID} facts", "metadata.version sources"),
    "plan": ("plans", "metadata.goalId contextRef selection.chosenPlanId"),
    "spec": (f"{OWN_ID} capabilityRef", "input idemKey retryPolicy"),
}
_ENTRY_FIELDS = ("id", "ts|timestamp", "type", "details|payload")


def absences(bundle: ReplayRun) -> Iterator[Flaw]:
    if (anchor := bundle.cite) is None:
        return
    parts = list(_parts(bundle, anchor))
    yield from parts
    yield from _unpaired(bundle)
    yield from _fields(bundle)
    if not bundle.metadata and not bundle.damaged_files(acm.METADATA):
        yield Flaw("field-missing", "fields", "The bundle has no metadata.json.", (anchor,), is_minor=True)
    if not parts:
        yield from _listed_files(bundle)


def _parts(bundle: ReplayRun, anchor: Cite) -> Iterator[Flaw]:
    def lacking(topic: str, what: str, format: Format, cite: Cite = anchor) -> Iterator[Flaw]:
        if not bundle.damaged_files(format):
            missing_part = f"{what} ({bundle.home(topic)})"
            yield Flaw(
                "part-missing", topic, f"The bundle lacks {missing_part}.", (cite,), missing_part=missing_part
            )

    if not bundle.goal:
        yield from lacking("goal", f"its goal {bundle.goal_id}".rstrip(), acm.GOAL)
    if not bundle.context:
        yield from lacking("context", "its context", acm.CONTEXT)
    if not bundle.selected and (choices := bundle.choices):
        yield from lacking("plan", f"its selected plan {choices[0].data}", acm.PLAN, choices[0].cite)
    elif not bundle.selected:
        what = "a record of which plan was selected" if bundle.plans else "its plan"
        yield from lacking("plan", what, acm.PLAN)
    # A checkpoint may be taken before anything is logged.
    if not bundle.ledger and not (bundle.checkpoint and bundle.checkpoint.at("state.ledger")):
        yield from lacking("ledger", "its ledger", acm.LEDGER)
    unreadable = {artifact.name.partition(".")[0] for artifact in bundle.damaged_files(acm.TASK_SPEC)}
    for task in bundle.tasks.values():
        if bundle.selected and task.planned and not task.spec and task.id not in unreadable:
            path = bundle.spec_path(task.planned)
            ran = ", although it ran" if task.state in ("completed", "failed") else ""
            message = f"Task {task.id} of the selected plan {bundle.selected.id} has no spec ({path}){ran}."
            yield Flaw("part-missing", "specs", message, (task.planned.cite,), task.id)


def _unpaired(bundle: ReplayRun) -> Iterator[Flaw]:
    """Reports tasks that lack an input or output file. Only `task-io/` has inputs, and outputs are optional."""
    unreadable = {a.ids.get("task") for a in bundle.damaged_files(acm.TASK_INPUT, acm.TASK_OUTPUT)}
    has_outputs = any(task.output for task in bundle.tasks.values()) and not bundle.checkpoint
    for task in bundle.tasks.values():
        if task.id in unreadable or (task.input and task.output):
            continue
        if part := task.input or task.output:
            # Outside the exporter, a task that did not finish may have left only its input.
            is_exempt = task.input and task.state != "completed"
            if part.cite.record.artifact.folder.endswith("task-io") and not is_exempt:
                has, lacks = ("input", "output") if task.input else ("output", "input")
                message = f"Task {task.id} has an {has} file but no task-io/{task.id}.{lacks}.json."
                yield Flaw("part-missing", "results", message, (part.cite,), task.id)
        elif has_outputs and task.state == "completed" and task.ending:
            message = f"Task {task.id} completed, but its output is not in the bundle."
            yield Flaw("field-missing", "fields", message, (task.ending.cite,), task.id, is_minor=True)


def _fields(bundle: ReplayRun) -> Iterator[Flaw]:
    parts: list[tuple[str, BundlePart | None]] = [] if bundle.checkpoint else [("metadata", bundle.metadata)]
    parts += [("goal", bundle.goal), ("context", bundle.context)]
    parts += [("plan", file) for file in bundle.plan_files]
    parts += [("spec", spec) for spec in bundle.specs.values()]
    for role, part in parts:
        if part:
            is_card = part.is_card or (role == "plan" and part.at("plans"))
            needed, others = (_CARD_FIELDS if is_card else _FLAT_FIELDS)[role]
            yield from _lacking(part, needed.split(), is_minor=False)
            yield from _lacking(part, others.split(), is_minor=True)
    for entry in bundle.ledger:
        if not (entry.id and entry.type and entry.details_key in entry.data) or entry.ts is None:
            yield from _lacking(BundlePart(entry.cite, entry.data), _ENTRY_FIELDS, is_minor=False)


def _lacking(part: BundlePart, fields: Sequence[str], *, is_minor: bool) -> Iterator[Flaw]:
    if names := [
        field_paths.partition("|")[0]
        for field_paths in fields
        if values.dig(part.data, field_paths) in (None, "")
    ]:
        record = part.cite.record
        line = f":{record.line}" if record.artifact.count > 1 else ""
        place = part.cite.field or part.file_name + line
        message = f"{place} lacks the required {'fields' if names[1:] else 'field'} {listing(names, 8)}."
        yield Flaw("field-missing", "fields", message, (part.cite,), is_minor=is_minor)


def _listed_files(bundle: ReplayRun) -> Iterator[Flaw]:
    """Reports the files that the manifest lists and the bundle lacks. Not folders, since archives drop empty ones."""
    if contents := bundle.metadata and bundle.metadata.at("contents"):
        names = {artifact.name.lower() for artifact in bundle.neighbours}
        for field, path in values.leaves(contents.data):
            name = path.rpartition("/")[2] if isinstance(path, str) else ""
            if "." in name and name.lower() not in names:
                message = f"The manifest lists {path}, which is not in the bundle."
                yield Flaw("field-missing", "fields", message, (contents.cite.at(field),), is_minor=True)
