"""The things that a replay bundle is made of."""

from dataclasses import dataclass, field
from typing import Literal

from evtui import values
from evtui.formats import acm
from evtui.formats.summary import summarise
from evtui.model.facts import Cite
from evtui.store import Record
from evtui.values import Json

GOAL_ID = "id|metadata.id|goal.id"
OWN_ID = "id|metadata.id"


def path_in_bundle(record: Record) -> str:
    return record.path.removeprefix(record.artifact.home or "").lstrip("/")


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """A value and its place: a whole record, or a field of one, as everything in a checkpoint is."""

    cite: Cite
    data: Json

    def at(self, paths: str) -> "Part | None":
        """The first of the paths that is present."""
        for path in paths.split("|"):
            if (found := values.dig(self.data, path)) is not None:
                return Part(self.cite.at(path), found)
        return None

    def each(self, path: str) -> "list[Part]":
        """The objects in an array."""
        found = enumerate(values.items(self.data, path))
        return [Part(self.cite.at(f"{path}.{index}"), item) for index, item in found if type(item) is dict]

    def string(self, paths: str) -> str:
        return values.string(self.data, paths)

    @property
    def is_card(self) -> bool:
        """Whether it has the spec's shape rather than the exporter's."""
        return type(self.data) is dict and "apiVersion" in self.data


@dataclass(frozen=True, slots=True)
class Seal:
    """What came of recomputing a hash."""

    state: Literal["match", "mismatch", "masked", "unverifiable", "absent"]
    function: str = ""
    stored: str = ""
    computed: str = ""


NO_SEAL = Seal("absent")

Step = Literal[
    "plan",
    "inference",
    "guard",
    "policy",
    "start",
    "tool",
    "check",
    "end",
    "error",
    "summary",
    "packaging",
    "other",
]


@dataclass(slots=True, eq=False)
class Entry:
    """A ledger entry, in any dialect."""

    cite: Cite
    id: str
    type: str
    step: Step
    task: str
    details_key: str
    data: Json
    seal: Seal = NO_SEAL

    @property
    def details(self) -> Part:
        return Part(self.cite.at(self.details_key), self.data.get(self.details_key))

    @property
    def ts(self) -> int | None:
        return values.millis(values.dig(self.data, "ts|timestamp"))

    @property
    def summary(self) -> str:
        return summarise(acm.LEDGER, self.type, self.data, self.type)


@dataclass(frozen=True, slots=True, eq=False)
class Edge:
    part: Part
    source: str
    target: str
    guard: str
    on_error: bool


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    part: Part
    id: str
    context_ref: Part | None
    tasks: dict[str, Part]
    edges: tuple[Edge, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    """A policy record. A request alone decides nothing."""

    part: Part
    allowed: bool | None
    reason: str
    is_after: bool
    """Made once the task had run, which does not stop the run."""


@dataclass(frozen=True, slots=True, eq=False)
class Check:
    """A verification result."""

    part: Part
    passed: bool | None
    expressions: tuple[str, ...]
    """For a failed one, only those that may have failed."""


TaskState = Literal["completed", "failed", "denied", "running", "skipped", "not run"]


@dataclass(eq=False)
class Task:
    id: str
    planned: Part | None = None
    """Its copy in the selected plan."""
    spec: Part | None = None
    input: Part | None = None
    output: Part | None = None
    traced: Part | None = None
    decisions: list[Decision] = field(default_factory=list)
    """From the policy files; the ledger's are among `entries`."""
    checks: list[Check] = field(default_factory=list)
    """From the verification files."""
    entries: list[Entry] = field(default_factory=list)
    state: TaskState = "not run"
    ending: Part | None = None
    """What shows its state."""
    recovered: bool = False
    """Whether the run went on to its end although this task failed."""

    @property
    def title(self) -> str:
        named = (part.string("title|capabilityRef|capability") for part in (self.planned, self.spec) if part)
        return next(filter(None, named), "")

    @property
    def filed(self) -> list[Part]:
        """Its records in the policy and verification files."""
        return [*(made.part for made in self.decisions), *(check.part for check in self.checks)]

    @property
    def last_try(self) -> list[Entry]:
        """Its entries since it last started: a resumed run starts a task again."""
        starts = [index for index, entry in enumerate(self.entries) if entry.step == "start"]
        return self.entries[starts[-1] if starts else 0 :]

    @property
    def started(self) -> int | None:
        """When it first started, if the ledger tells."""
        return next((entry.ts for entry in self.entries if entry.step in ("start", "tool")), None)

    @property
    def ended(self) -> int | None:
        """The time of the entry that shows how it ended."""
        if self.ending is None or self.state not in ("completed", "failed", "denied"):
            return None
        return next((entry.ts for entry in self.entries if entry.details.cite == self.ending.cite), None)

    @property
    def tool_errors(self) -> list[Entry]:
        """The only trace of retries."""
        return [e for e in self.last_try if e.step == "tool" and e.details.string("stage") == "error"]
