"""The files of one replay bundle or checkpoint, read by role."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from evtui.formats import acm
from evtui.formats.format import Format
from evtui.formats.identifiers import Identifier
from evtui.model.bundles.digests import Verifier
from evtui.model.bundles.gates import PolicyRecord, Verification
from evtui.model.bundles.ledger import NO_DIGEST, Digest, LedgerEntry, Step, read_entry
from evtui.model.bundles.parts import (
    GOAL_ID,
    OWN_ID,
    RUN_ID,
    BundleMetadata,
    BundlePart,
    ContextPacket,
    EngineTrace,
    Goal,
    ModelCall,
    Plan,
    TaskSpec,
)
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.record import Artifact, Record

_Part = TypeVar("_Part", bound=BundlePart)

_IN_CHECKPOINT = {acm.GOAL: "state.goal", acm.CONTEXT: "state.context", acm.PLAN: "state.plan"}
_HOMES = {
    "documented": {
        "goal": "goal/goal-card.yaml",
        "context": "context/context-packet.yaml",
        "plan": "plan/plan-set.yaml",
        "specs": "runtime/task-specs/{task}.yaml",
        "ledger": "ledger/entries.jsonl",
    },
    "spec": {
        "goal": "goal/",
        "context": "context/",
        "plan": "plans/",
        "specs": "task-specs/",
        "ledger": "memory-ledger/",
    },
    "exporter": {
        "goal": "goal/goal.json",
        "context": "context/context.json",
        "plan": "plans/",
        "specs": "task-specs/{task}.json",
        "ledger": "memory-ledger/ledger.jsonl",
    },
    "checkpoint": {
        "goal": "state.goal",
        "context": "state.context",
        "plan": "state.plan",
        "specs": "state.plan",
        "ledger": "state.ledger",
    },
}


class BundleContents:
    def __init__(self, records: Records, root: str, artifacts: Sequence[Artifact]) -> None:
        self.root, self.artifacts = root, artifacts
        self.neighbours = records.artifacts
        """Every file of the bundle's scenario."""
        self._files = Records(records.store, root, artifacts)
        self._verifier = Verifier(records.store, is_export=records.is_export)
        self.checkpoint = next(map(_whole, self._files.documents(acm.CHECKPOINT)), None)

    def parts(self, *formats: Format) -> list[BundlePart]:
        """Every record of these formats that could be read."""
        return [
            _whole(record) for record in self._files.lines(*formats) if record.is_json or not record.problem
        ]

    def objects(self, format: Format) -> list[BundlePart]:
        """The records of a format that are JSON objects, or what a checkpoint has in their place."""
        if self.checkpoint and format in _IN_CHECKPOINT:
            found = self.checkpoint.at(_IN_CHECKPOINT[format])
            return [found] if found and type(found.data) is dict else []
        return [_whole(record) for record in self._files.documents(format)]

    def damaged_files(self, *formats: Format) -> list[Artifact]:
        return [
            file for file in self._files.files(*formats) if file.problem or file.problems or not file.count
        ]

    def _one(self, format: Format, id_paths: str, kind: type[_Part]) -> _Part | None:
        """The first object of a format that has an ID, or the first object if none has.

        A folder may have extra files.
        """
        found = [kind.of(part) for part in self.objects(format)]
        return next((part for part in found if part.string(id_paths)), next(iter(found), None))

    @cached_property
    def metadata(self) -> BundleMetadata | None:
        if self.checkpoint:
            return BundleMetadata.of(self.checkpoint)
        return self._one(acm.METADATA, RUN_ID, BundleMetadata)

    @cached_property
    def goal(self) -> Goal | None:
        return self._one(acm.GOAL, GOAL_ID, Goal)

    @cached_property
    def context(self) -> ContextPacket | None:
        return self._one(acm.CONTEXT, OWN_ID, ContextPacket)

    @cached_property
    def trace(self) -> EngineTrace | None:
        return self._one(acm.ENGINE_TRACE, "runId", EngineTrace)

    @cached_property
    def cite(self) -> Cite | None:
        """The record that best represents the bundle."""
        if part := self.metadata or self.goal:
            return part.cite
        return next((Cite(record) for record in self._files.lines_of(*self.artifacts)), None)

    @cached_property
    def id(self) -> str:
        """The run ID, or the folder's name if there is none."""
        run_ids = (part.string(RUN_ID) for part in (self.metadata, self.trace) if part)
        return next(filter(None, run_ids), self.root.rpartition("/")[2] or "bundle")

    @cached_property
    def goal_id(self) -> str:
        own = self.goal.string(GOAL_ID) if self.goal else ""
        return own or (self.metadata.string("goalId|metadata.goalId") if self.metadata else "")

    @property
    def identifier(self) -> Identifier:
        return Identifier("replay_run", self.id)

    def task_identifier(self, id: str) -> Identifier:
        return Identifier("task", id, self.root or ".")

    def plan_identifier(self, plan: Plan) -> Identifier:
        return Identifier("plan", plan.id, self.root or ".")

    @cached_property
    def layout(self) -> str:
        """`exporter`, `documented`, `spec` or `checkpoint`."""
        if self.checkpoint:
            return "checkpoint"
        folders = {a.path.removeprefix(self.root).lstrip("/").partition("/")[0] for a in self.artifacts}
        if folders & {"runtime", "ledger", "plan", "nucleus"}:
            return "documented"
        return "spec" if any(part and part.is_card for part in (self.metadata, self.goal)) else "exporter"

    def home(self, role: str) -> str:
        """The path at which the bundle's layout keeps the `goal`, `context`, `plan`, `specs` or `ledger`."""
        return _HOMES[self.layout][role]

    def spec_path(self, planned: TaskSpec) -> str:
        """The path at which a planned task's spec is expected."""
        return planned.spec_path or self.home("specs").format(task=planned.string("id"))

    @cached_property
    def ledger(self) -> list[LedgerEntry]:
        """The ledger's entries in the order written, each with its digest checked."""
        parts = self.checkpoint.each("state.ledger") if self.checkpoint else self.objects(acm.LEDGER)
        entries = [read_entry(part, self.sheets) for part in parts]
        self._verifier.verify_entries(entries)
        return entries

    def logged(self, *steps: Step) -> list[LedgerEntry]:
        return [entry for entry in self.ledger if entry.step in steps]

    @cached_property
    def entries_of_selected_plan(self) -> list[LedgerEntry]:
        """The entries before the last replan belong to another plan."""
        selections = [index for index, entry in enumerate(self.ledger) if entry.type == "PLAN_SELECTED"]
        return self.ledger[selections[-1] :] if selections[1:] else self.ledger

    def _last_entry(self, type: str) -> LedgerEntry | None:
        return next((entry for entry in reversed(self.ledger) if entry.type == type), None)

    @property
    def damaged_ledgers(self) -> list[Artifact]:
        return self.damaged_files(acm.LEDGER)

    @property
    def packaging_start(self) -> LedgerEntry | None:
        return self._last_entry("REPLAY_PREPARE")

    @property
    def packaging_end(self) -> LedgerEntry | None:
        return self._last_entry("REPLAY_PACKAGE_CREATED")

    @cached_property
    def plan_files(self) -> list[BundlePart]:
        """The plan documents, each of which is a plan or a plan set."""
        return self.objects(acm.PLAN)

    @cached_property
    def plans(self) -> list[Plan]:
        return [Plan.read(part, file) for file in self.plan_files for part in file.each("plans") or [file]]

    @cached_property
    def choices(self) -> list[BundlePart]:
        """Every field that names the selected plan. After a replan, only the ledger's last selection counts."""
        found = [self.metadata.plan_ref] if self.metadata else []
        found += [file.at("id" if self.checkpoint else "selection.chosenPlanId") for file in self.plan_files]
        entries = self._last_entry("PLAN_SELECTED"), self._last_entry("GOAL_SUMMARY")
        found += [entry.details.at("planId|selected") for entry in entries if entry]
        return [part for part in found if part and type(part.data) is str and part.data]

    @cached_property
    def selected(self) -> Plan | None:
        by_id = {plan.id: plan for plan in self.plans}
        if not self.choices and len(self.plans) == 1:
            return self.plans[0]
        # The ledger's choice is preferred, since only the ledger has digests.
        return next((by_id[choice.data] for choice in reversed(self.choices) if choice.data in by_id), None)

    @property
    def context_ref(self) -> BundlePart | None:
        """The selected plan's reference to the context that it was made for."""
        return self.selected.context_ref if self.selected else None

    @cached_property
    def context_digest(self) -> Digest:
        if not self.context:
            return NO_DIGEST
        reference = self.context_ref.as_text if self.context_ref else ""
        # Only for the runtime's own layouts is it known how a context is hashed.
        is_defined = self.layout in ("exporter", "checkpoint") and not self.context.is_card
        return self._verifier.context_digest(self.context, reference, is_defined=is_defined)

    @cached_property
    def specs(self) -> dict[str, TaskSpec]:
        if self.checkpoint:
            return dict(self.selected.tasks) if self.selected else {}
        found = map(TaskSpec.of, self.objects(acm.TASK_SPEC))
        return {spec.string(OWN_ID) or spec.file_name.partition(".")[0]: spec for spec in found}

    @cached_property
    def sheets(self) -> list[BundlePart]:
        """Verification rulesets."""
        return [
            part for part in self.objects(acm.VERIFICATION) if part.at("checks") and not part.at("taskId")
        ]

    @cached_property
    def policy_records(self) -> list[PolicyRecord]:
        return [PolicyRecord.read(part, part.file_name) for part in self.parts(acm.POLICY)]

    @cached_property
    def verification_records(self) -> list[Verification]:
        return [Verification.read(part, self.sheets) for part in self.parts(acm.VERIFICATION)]

    @property
    def nucleus_records(self) -> list[ModelCall]:
        return [ModelCall.of(part) for part in self.parts(acm.NUCLEUS)]

    @property
    def model_calls(self) -> list[ModelCall]:
        return [*self.nucleus_records, *(ModelCall.of(entry.details) for entry in self.logged("inference"))]

    @property
    def planner_reasons(self) -> list[BundlePart]:
        """The planner's stated reasons for its choice, each text once. The ledger's copies come first."""
        planning = takewhile(lambda entry: entry.type != "PLAN_SELECTED" and not entry.task, self.ledger)
        selection = self._last_entry("PLAN_SELECTED")
        found = [
            *(entry.details.at("reasoning") for entry in planning if entry.step == "inference"),
            selection and selection.details.at("rationale|reason"),
            *(file.at("selection.rationale|selection.reason") for file in self.plan_files),
            *(call.at("reasoning") for call in self.nucleus_records if call.string("type") == "planner"),
        ]
        by_text: dict[str, BundlePart] = {}
        for part in found:
            if part and part.as_text.strip():
                by_text.setdefault(part.as_text, part)
        return list(by_text.values())

    @property
    def attachments(self) -> list[BundlePart]:
        return self.parts(acm.ATTACHMENT)

    @property
    def manifests(self) -> list[BundlePart]:
        """The capability map and the ledger manifest."""
        return self.parts(acm.CAPABILITY_MAP, acm.LEDGER_MANIFEST)

    @property
    def signatures(self) -> list[Cite]:
        """The bundle's checksums and signatures. Of the signed ledger entries, only the first is included."""
        found = [part.cite for part in self.parts(acm.LEDGER_MANIFEST)]
        if self.metadata and (signature := self.metadata.signature):
            found.append(signature.cite)
        return found + [entry.cite.at("signature") for entry in self.ledger if "signature" in entry.data][:1]


def _whole(record: Record) -> BundlePart:
    return BundlePart(Cite(record), record.data if record.is_json else record.text)
