"""The documents that a replay bundle is made of, in the exporter's shape or the spec's."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Self

from evtui import values
from evtui.model.facts import Cite, text
from evtui.record import Record
from evtui.values import Json

GOAL_ID = "id|metadata.id|goal.id"
OWN_ID = "id|metadata.id"
RUN_ID = "runId|metadata.runId"
_SUCCESS = ("success", "succeeded", "completed")


def path_in_bundle(record: Record) -> str:
    return record.path.removeprefix(record.artifact.home or "").lstrip("/")


@dataclass(frozen=True, slots=True, eq=False)
class BundlePart:
    """A JSON value with its citation: a whole record, or a field of one, as every part of a checkpoint is."""

    cite: Cite
    data: Json

    error = text("message|error.message|error|reason")

    @classmethod
    def of(cls, part: "BundlePart") -> Self:
        return cls(part.cite, part.data)

    def at(self, field_paths: str) -> "BundlePart | None":
        """The part at the first of the paths that is present."""
        for path in field_paths.split("|"):
            if (found := values.dig(self.data, path)) is not None:
                return BundlePart(self.cite.at(path), found)
        return None

    def each(self, path: str) -> "list[BundlePart]":
        """The objects in the array at a path."""
        found = enumerate(values.items(self.data, path))
        return [BundlePart(self.cite.at(f"{path}.{n}"), item) for n, item in found if type(item) is dict]

    def string(self, field_paths: str) -> str:
        return values.string(self.data, field_paths)

    def leaves(self, name: str) -> dict[str, Json]:
        """Every scalar in the part, by its dotted path with `name` as the prefix."""
        return dict(values.leaves(self.data, name))

    @property
    def as_text(self) -> str:
        return values.as_text(self.data)

    @property
    def file_name(self) -> str:
        return self.cite.record.artifact.name

    @property
    def is_card(self) -> bool:
        """True if the part has the spec's shape (with `apiVersion`) and not the exporter's."""
        return type(self.data) is dict and "apiVersion" in self.data


class InnerPart:
    """A descriptor for a nested part. Its value is None if none of the paths is present."""

    def __init__(self, field_paths: str) -> None:
        self._paths = field_paths

    def __get__(self, holder: BundlePart, owner: type | None = None) -> BundlePart | None:
        return holder.at(self._paths)


class BundleMetadata(BundlePart):
    """The metadata file, the manifest, or a checkpoint as a whole."""

    goal_ref = InnerPart("goalId|metadata.goalId")
    plan_ref = InnerPart("planId|metadata.planId")
    signature = InnerPart("checksum|signature")


class Goal(BundlePart):
    id = text(GOAL_ID)
    intent = text("intent.summary|intent|goal.intent.summary|goal.intent|spec.intent|title")
    policy_sheet = InnerPart("policy_context.policy_sheet")

    @property
    def sections(self) -> dict[str, BundlePart | None]:
        return {
            "intent": self.at("intent.summary|intent"),
            **{name: self.at(name) for name in ("constraints", "acceptance", "actors", "policy_context")},
        }


class ContextPacket(BundlePart):
    id = text(OWN_ID)
    goal_ref = InnerPart("goalId|metadata.goalId")
    facts = InnerPart("facts")
    sources = InnerPart("sources")
    assumptions = InnerPart("assumptions")
    augmentations = InnerPart("augmentations")
    provenance = InnerPart("provenance")

    @property
    def sections(self) -> dict[str, BundlePart | None]:
        return {name: self.at(name) for name in ("facts", "assumptions", "constraints_inherited")}

    @property
    def fact_count(self) -> int:
        return len(values.mapping(self.data, "facts"))

    @property
    def has_source_digests(self) -> bool:
        sources = self.each("sources")
        return bool(sources) and all(source.string("digest") for source in sources)


class EngineTrace(BundlePart):
    engine = text("engine")
    status = text("status")

    @property
    def has_succeeded(self) -> bool:
        return self.status in _SUCCESS

    @property
    def has_failed(self) -> bool:
        return self.status == "failed"


class ModelCall(BundlePart):
    """A record of the nucleus's files, or the details of an inference in the ledger."""

    prompt = InnerPart("promptDigest|prompt|content")
    response = InnerPart("response|reasoning|completion|toolCalls|decision")
    seed = InnerPart("seed|llmCall.seed")


class TaskSpec(BundlePart):
    """A task as it was planned, in a file of its own or in a plan."""

    title = text("title|capabilityRef|capability")
    capability = text("capabilityRef|capability")
    spec_path = text("inputRef")
    input = InnerPart("input")

    @property
    def checks(self) -> list[str]:
        return values.strings(self.data, "verification")

    @property
    def work(self) -> tuple[str, Json]:
        """What the task's output depends on."""
        return self.capability, values.dig(self.data, "input")

    @property
    def declares_checks(self) -> bool:
        return bool(values.items(self.data, "verification|verificationRefs"))


class PlanEdge(BundlePart):
    source = text("from")
    target = text("to")
    guard = text("guard")

    @property
    def on_error(self) -> bool:
        return self.at("onError|on_error") is not None


@dataclass(frozen=True, slots=True, eq=False)
class Plan(BundlePart):
    context_ref: BundlePart | None
    tasks: dict[str, TaskSpec]
    edges: list[PlanEdge]

    id = text("id")
    rationale = text("rationale")

    @property
    def cycle(self) -> list[str]:
        """The tasks of one cycle, with the first again at the end. An edge for errors may lead back by design."""
        before: dict[str, list[str]] = defaultdict(list)
        for edge in self.edges:
            before[edge.target] += [] if edge.on_error else [edge.source]
        try:
            TopologicalSorter(before).prepare()
        except CycleError as error:
            return list(error.args[1])
        return []

    @classmethod
    def read(cls, part: BundlePart, file: BundlePart) -> Self:
        """`file` is the enclosing document, since a plan set names the context once for all its plans."""
        return cls(
            part.cite,
            part.data,
            context_ref=part.at("contextRef") or file.at("contextRef"),
            tasks={task.string("id"): TaskSpec.of(task) for task in part.each("tasks") if task.string("id")},
            edges=[PlanEdge.of(edge) for edge in part.each("edges")],
        )
