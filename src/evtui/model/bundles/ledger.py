"""Reads ledger entries into one form from each of the three ledger dialects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evtui import values
from evtui.formats import acm
from evtui.formats.summary import summarise
from evtui.model.bundles.gates import PolicyRecord, Verification, answer
from evtui.model.bundles.parts import BundlePart
from evtui.model.facts import Cite, text
from evtui.values import Json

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

_TYPES: dict[Step, str] = {
    "plan": "PLAN_GENERATED PLAN_SELECTED REPLAN_TRIGGERED",
    "inference": "NUCLEUS_INFERENCE",
    "guard": "GUARD_EVAL GUARD_EVALUATED BRANCH_TAKEN",
    "policy": "POLICY_PRE POLICY_POST POLICY_DECISION",
    "start": "TASK_START TASK_STARTED TASK_RESUMED",
    "tool": "TOOL_CALL",
    "check": "VERIFICATION VERIFICATION_RESULT",
    "end": "TASK_END TASK_SUCCEEDED",
    "error": "ERROR TASK_FAILED",
    "summary": "GOAL_SUMMARY",
    "packaging": "REPLAY_PREPARE REPLAY_PACKAGE_CREATED",
}
_STEPS = {name: step for step, names in _TYPES.items() for name in names.split()}
_CLOSING_INFERENCE = "goal-summary"


@dataclass(frozen=True, slots=True)
class Digest:
    """The result of recomputing a hash."""

    state: Literal["match", "mismatch", "masked", "unverifiable", "absent"]
    function: str = ""
    stored: str = ""
    computed: str = ""
    """For a mismatch, a clause that says what the text does hash to."""


NO_DIGEST = Digest("absent")


@dataclass(frozen=True, slots=True)
class Branch:
    """An edge of the plan, and whether the run took it."""

    source: str
    target: str
    is_taken: bool


class ToolStage(BundlePart):
    """The start, completion or error of one call of a tool."""

    tool = text("tool|envelope.name")
    stage = text("stage")
    error = text("envelope.error.message", cited="envelope.error")

    @property
    def is_start(self) -> bool:
        return self.stage == "start"

    @property
    def is_completion(self) -> bool:
        return self.stage == "complete"

    @property
    def is_error(self) -> bool:
        return self.stage == "error"


@dataclass(slots=True, eq=False)
class LedgerEntry:
    cite: Cite
    data: Json
    id: str
    type: str
    step: Step
    task: str
    details_key: str
    policy: PolicyRecord | None = None
    check: Verification | None = None
    digest: Digest = NO_DIGEST

    @property
    def details(self) -> BundlePart:
        return BundlePart(self.cite.at(self.details_key), self.data.get(self.details_key))

    @property
    def id_cite(self) -> Cite:
        return self.cite.at("id")

    @property
    def ts(self) -> int | None:
        return values.millis(values.dig(self.data, "ts|timestamp"))

    @property
    def summary(self) -> str:
        return summarise(acm.LEDGER, self.type, self.data, self.type)

    @property
    def input(self) -> BundlePart | None:
        return self.details.at("input")

    @property
    def output(self) -> BundlePart | None:
        return self.details.at("output")

    @property
    def error(self) -> str:
        details = self.details
        return ToolStage.of(details).error or details.error

    @property
    def call(self) -> ToolStage | None:
        return ToolStage.of(self.details) if self.step == "tool" else None

    @property
    def branch(self) -> Branch | None:
        if self.step != "guard":
            return None
        details = self.details
        source, _, target = details.string("edge").partition("->")
        # The runtime logs a guard's value, and takes the edge if JavaScript counts that value as true.
        is_truthy = values.dig(details.data, "result") not in (None, False, "")
        is_taken = self.type == "BRANCH_TAKEN" or (
            is_truthy if self.type == "GUARD_EVAL" else answer(details, "result") is True
        )
        return Branch(
            source.strip() or details.string("from"), target.strip() or details.string("to"), is_taken
        )

    @property
    def went_well(self) -> bool | None:
        """True if the entry records a success, False if a failure, and None if it records no outcome."""
        if self.policy:
            return self.policy.allowed
        if self.check:
            return self.check.passed
        if call := self.call:
            return None if call.is_start else not call.is_error
        return {"end": True, "summary": True, "error": False}.get(self.step)


def read_entry(part: BundlePart, sheets: Sequence[BundlePart]) -> LedgerEntry:
    data = part.data
    key = "payload" if "payload" in data and "details" not in data else "details"
    kind = values.string(data, "type")
    task = values.string(data.get(key), "taskId|nucleus.taskId")
    entry = LedgerEntry(
        part.cite,
        data,
        id=values.string(data, "id"),
        type=kind,
        step=_STEPS.get(kind, "other"),
        task="" if task == _CLOSING_INFERENCE else task,
        details_key=key,
    )
    if entry.step == "policy":
        entry.policy = PolicyRecord.read(entry.details, kind)
    elif entry.step == "check":
        entry.check = Verification.read(entry.details, sheets)
    return entry


def is_in_ledger_file(cite: Cite) -> bool:
    """False for a checkpoint's ledger entries, which are fields of the checkpoint's one record."""
    return cite.record.format is acm.LEDGER
