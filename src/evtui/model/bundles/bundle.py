"""One replay bundle or checkpoint, read by role."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from evtui import values
from evtui.formats import acm
from evtui.formats.export import EXPORT_MANIFEST
from evtui.formats.format import Format
from evtui.formats.identifiers import Identifier
from evtui.model.bundles import integrity, ledger, outcomes
from evtui.model.bundles.flaws import Flaw, Inspection
from evtui.model.bundles.parts import GOAL_ID, NO_SEAL, OWN_ID, Edge, Entry, Part, Plan, Seal, Task
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.store import Artifact, Record

_IN_CHECKPOINT = {acm.GOAL: "state.goal", acm.CONTEXT: "state.context", acm.PLAN: "state.plan"}
_SUCCESS = ("success", "succeeded", "completed")


class Bundle:
    def __init__(self, records: Records, root: str, artifacts: Sequence[Artifact]) -> None:
        self.root, self.artifacts = root, artifacts
        self.neighbours = records.artifacts
        """Every file of its scenario."""
        self.earlier: list[Bundle] = []
        """The checkpoints of the same run that this one supersedes."""
        self._files = Records(records.store, root, artifacts)
        self._verifier = ledger.Verifier(records.store, is_export=bool(records.files(EXPORT_MANIFEST)))
        self.checkpoint = next(map(_whole, self._files.documents(acm.CHECKPOINT)), None)

    def parts(self, *formats: Format) -> list[Part]:
        """Every record of these formats that could be read."""
        return [
            _whole(record) for record in self._files.lines(*formats) if record.is_json or not record.problem
        ]

    def damaged_files(self, *formats: Format) -> list[Artifact]:
        return [
            file for file in self._files.files(*formats) if file.problem or file.problems or not file.count
        ]

    def is_damaged(self, format: Format) -> bool:
        return bool(self.damaged_files(format))

    @cached_property
    def cite(self) -> Cite | None:
        """The record that best stands for the bundle."""
        if part := self.metadata or self.goal:
            return part.cite
        return next((Cite(record) for record in self._files.store.records_of(self.artifacts)), None)

    def _objects(self, format: Format) -> list[Part]:
        if self.checkpoint and format in _IN_CHECKPOINT:
            found = self.checkpoint.at(_IN_CHECKPOINT[format])
            return [found] if found and type(found.data) is dict else []
        return [_whole(record) for record in self._files.documents(format)]

    def _one(self, format: Format, id_paths: str) -> Part | None:
        """A folder may hold other files beside the one that has an ID."""
        found = self._objects(format)
        return next((part for part in found if part.string(id_paths)), next(iter(found), None))

    @cached_property
    def metadata(self) -> Part | None:
        return self.checkpoint or self._one(acm.METADATA, "runId|metadata.runId")

    @cached_property
    def goal(self) -> Part | None:
        return self._one(acm.GOAL, GOAL_ID)

    @cached_property
    def context(self) -> Part | None:
        return self._one(acm.CONTEXT, OWN_ID)

    @cached_property
    def trace(self) -> Part | None:
        return self._one(acm.ENGINE_TRACE, "runId")

    @cached_property
    def id(self) -> str:
        """Its run ID, or else its folder."""
        named = [part.string("runId|metadata.runId") for part in (self.metadata, self.trace) if part]
        return next(filter(None, named), self.root.rpartition("/")[2] or "bundle")

    @property
    def identifier(self) -> Identifier:
        return Identifier("replay_run", self.id)

    def task_identifier(self, id: str) -> Identifier:
        return Identifier("task", id, self.root or ".")

    @cached_property
    def goal_id(self) -> str:
        named = [self.goal.string(GOAL_ID)] if self.goal else []
        named += [self.metadata.string("goalId|metadata.goalId")] if self.metadata else []
        return next(filter(None, named), "")

    @cached_property
    def layout(self) -> str:
        """`exporter`, `documented`, `spec` or `checkpoint`."""
        if self.checkpoint:
            return "checkpoint"
        folders = {a.path.removeprefix(self.root).lstrip("/").partition("/")[0] for a in self.artifacts}
        if folders & {"runtime", "ledger", "plan", "nucleus"}:
            return "documented"
        return "spec" if any(part and part.is_card for part in (self.metadata, self.goal)) else "exporter"

    @cached_property
    def ledger(self) -> list[Entry]:
        """In the order written, each with its digest checked."""
        parts = self.checkpoint.each("state.ledger") if self.checkpoint else self._objects(acm.LEDGER)
        entries = ledger.entries(parts)
        self._verifier.seal_entries(entries)
        return entries

    @cached_property
    def plan_files(self) -> list[Part]:
        """Each a plan, or a plan set."""
        return self._objects(acm.PLAN)

    @cached_property
    def plans(self) -> list[Plan]:
        return [_plan(part, file) for file in self.plan_files for part in file.each("plans") or [file]]

    @cached_property
    def choices(self) -> list[Part]:
        """Each statement of which plan was selected. After a replan only the ledger's last counts."""
        said = [self.metadata.at("planId|metadata.planId")] if self.metadata else []
        said += [file.at("id" if self.checkpoint else "selection.chosenPlanId") for file in self.plan_files]
        for kind in ("PLAN_SELECTED", "GOAL_SUMMARY"):
            last = [entry for entry in self.ledger if entry.type == kind][-1:]
            said += [entry.details.at("planId|selected") for entry in last]
        return [part for part in said if part and type(part.data) is str and part.data]

    @cached_property
    def selected(self) -> Plan | None:
        by_id = {plan.id: plan for plan in self.plans}
        if not self.choices and len(self.plans) == 1:
            return self.plans[0]
        # The ledger's word goes first, since only it has a digest.
        return next((by_id[choice.data] for choice in reversed(self.choices) if choice.data in by_id), None)

    @cached_property
    def context_seal(self) -> Seal:
        if not self.context:
            return NO_SEAL
        ref = self.selected.context_ref if self.selected else None
        # Only the runtime's own code says how a context is hashed.
        is_defined = self.layout in ("exporter", "checkpoint") and not self.context.is_card
        return self._verifier.context_seal(
            self.context, values.as_text(ref.data) if ref else "", is_defined=is_defined
        )

    @cached_property
    def specs(self) -> dict[str, Part]:
        if self.checkpoint:
            return dict(self.selected.tasks) if self.selected else {}
        return {
            part.string(OWN_ID) or part.cite.record.artifact.name.partition(".")[0]: part
            for part in self._objects(acm.TASK_SPEC)
        }

    @cached_property
    def sheets(self) -> list[Part]:
        """Verification rulesets."""
        return [
            part for part in self._objects(acm.VERIFICATION) if part.at("checks") and not part.at("taskId")
        ]

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The selected plan's in its order, then any other that left a trace."""
        tasks = {id: Task(id, part) for id, part in (self.selected.tasks if self.selected else {}).items()}

        def task(id: str) -> Task:
            return tasks.get(id) or (tasks.setdefault(id, Task(id)) if id else Task(id))

        for entry in self.ledger:
            if entry.task:
                task(entry.task).entries.append(entry)
        for part in self.parts(acm.TASK_INPUT):
            task(_named(part)).input = part
        for part in self.parts(acm.TASK_OUTPUT):
            task(_named(part)).output = part
        if self.checkpoint:
            for id, output in values.mapping(self.checkpoint.data, "state.outputs").items():
                task(id).output = Part(self.checkpoint.cite.at(f"state.outputs.{id}"), output)
        for part in self._objects(acm.POLICY):
            made = outcomes.decision(part, part.cite.record.artifact.name)
            task(part.string("taskId|input.taskId|task.id|input.task.id") or _named(part)).decisions.append(
                made
            )
        for part in self._objects(acm.VERIFICATION):
            task(part.string("taskId")).checks.append(outcomes.check(part, self.sheets))
        for part in self.trace.each("tasks") if self.trace else ():
            task(part.string("taskId|id")).traced = part
        for id, spec in self.specs.items():
            if id in tasks or not self.selected:
                task(id).spec = spec
        outcomes.settle(tasks, self.selected, self.ledger, self.traced_success)
        return tasks

    @property
    def traced_status(self) -> str:
        return self.trace.string("status") if self.trace else ""

    @property
    def traced_success(self) -> bool:
        return self.traced_status in _SUCCESS

    @cached_property
    def run_error(self) -> Entry | None:
        """An error or a denial that belongs to no task, after which the run got no further."""
        steps = ("error", "policy", "start", "end", "summary")
        last = next((entry for entry in reversed(self.ledger) if entry.step in steps), None)
        if last is None or last.task:
            return None
        is_denial = last.step == "policy" and outcomes.decision(last.details, last.type).allowed is False
        return last if last.step == "error" or is_denial else None

    @cached_property
    def failed_tasks(self) -> list[Task]:
        """Those that stopped the run."""
        return [t for t in self.tasks.values() if t.state in ("failed", "denied") and not t.recovered]

    @cached_property
    def state(self) -> str:
        """`completed`, `failed` or `unfinished`."""
        if self.failed_tasks or self.run_error or self.traced_status == "failed":
            return "failed"
        last = next((e for e in reversed(self.ledger) if e.step in ("start", "summary")), None)
        if self.traced_success or (last and last.step == "summary"):
            return "completed"
        done = all(task.state in ("completed", "skipped") for task in self.tasks.values())
        return (
            "completed"
            if done and self.tasks and self.selected and self.traced_status != "partial"
            else "unfinished"
        )

    @property
    def started(self) -> int | None:
        return next((entry.ts for entry in self.ledger if entry.ts), None)

    @property
    def ended(self) -> int | None:
        """Packaging comes after the run, and is no part of it."""
        if self.state == "unfinished":
            return None
        entries = (entry for entry in reversed(self.ledger) if entry.step != "packaging")
        return next((entry.ts for entry in entries if entry.ts), None)

    @cached_property
    def _inspection(self) -> Inspection:
        return integrity.inspect(self)

    @property
    def flaws(self) -> list[Flaw]:
        return self._inspection.flaws

    @property
    def compared(self) -> dict[str, tuple[str, Cite]]:
        """The joins that had two sides to compare."""
        return self._inspection.compared


def _whole(record: Record) -> Part:
    return Part(Cite(record), record.data if record.is_json else record.text)


def _named(part: Part) -> str:
    return part.cite.record.artifact.ids.get("task", "")


def _plan(part: Part, file: Part) -> Plan:
    edges = (
        Edge(
            edge,
            edge.string("from"),
            edge.string("to"),
            edge.string("guard"),
            bool(edge.at("onError|on_error")),
        )
        for edge in part.each("edges")
    )
    tasks = {task.string("id"): task for task in part.each("tasks") if task.string("id")}
    return Plan(part, part.string("id"), part.at("contextRef") or file.at("contextRef"), tasks, tuple(edges))


def read(records: Records) -> list[Bundle]:
    """One for each run: its bundle, or else its latest checkpoint."""
    homes = defaultdict(list)
    for format, artifacts in records.by_format.items():
        for artifact in artifacts if format.layer == "replay" else ():
            homes[artifact.home or ""].append(artifact)
    found = [Bundle(records, root, artifacts) for root, artifacts in sorted(homes.items())]
    bundles = [bundle for bundle in found if bundle.artifacts[0].format is not acm.CHECKPOINT]
    by_run = {bundle.id: bundle for bundle in bundles}
    checkpoints = [bundle for bundle in found if bundle.checkpoint]
    for checkpoint in sorted(checkpoints, key=_progress, reverse=True):
        if (later := by_run.setdefault(checkpoint.id, checkpoint)) is checkpoint:
            bundles.append(checkpoint)
        else:
            later.earlier.insert(0, checkpoint)
    return bundles


def _progress(bundle: Bundle) -> tuple[int, int]:
    data = bundle.checkpoint and bundle.checkpoint.data
    return values.millis(values.dig(data, "ts")) or 0, len(values.items(data, "state.ledger"))
