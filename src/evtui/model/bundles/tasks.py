"""A task of a replayed run, with everything that the bundle records of it."""

from dataclasses import dataclass, field
from typing import Literal

from evtui.model.bundles.gates import PolicyRecord, Verification
from evtui.model.bundles.ledger import LedgerEntry, Step
from evtui.model.bundles.parts import BundlePart, TaskSpec

TaskState = Literal["completed", "failed", "denied", "running", "skipped", "not run"]
_TRACED: dict[str, TaskState] = {
    "completed": "completed",
    "success": "completed",
    "succeeded": "completed",
    "failed": "failed",
}


@dataclass(eq=False)
class Task:
    id: str
    planned: TaskSpec | None = None
    """The task's copy in the selected plan."""
    spec: TaskSpec | None = None
    input: BundlePart | None = None
    output: BundlePart | None = None
    traced: BundlePart | None = None
    decisions: list[PolicyRecord] = field(default_factory=list)
    """The decisions in the policy files. The ledger's are in `logged_decisions`."""
    checks: list[Verification] = field(default_factory=list)
    """The results in the verification files. The ledger's are in `logged_checks`."""
    entries: list[LedgerEntry] = field(default_factory=list)
    state: TaskState = "not run"
    ending: BundlePart | None = None
    """The evidence for `state`."""
    recovered: bool = False
    """True if the run continued to its end although this task failed."""

    @property
    def title(self) -> str:
        return next((spec.title for spec in (self.planned, self.spec) if spec and spec.title), "")

    @property
    def traced_state(self) -> TaskState | None:
        """The state that the engine's trace gives the task, if that is an ending."""
        return _TRACED.get(self.traced.string("status")) if self.traced else None

    @property
    def has_failed(self) -> bool:
        return self.state in ("failed", "denied")

    @property
    def file_records(self) -> list[BundlePart]:
        """The task's records in the policy and verification files."""
        return [*self.decisions, *self.checks]

    def logged(self, *steps: Step) -> list[LedgerEntry]:
        return [entry for entry in self.entries if entry.step in steps]

    @property
    def logged_decisions(self) -> list[PolicyRecord]:
        return [entry.policy for entry in self.entries if entry.policy]

    @property
    def logged_checks(self) -> list[Verification]:
        return [entry.check for entry in self.entries if entry.check]

    @property
    def last_try(self) -> list[LedgerEntry]:
        """The ledger entries since the task last started. A resumed run starts a task again."""
        starts = [index for index, entry in enumerate(self.entries) if entry.step == "start"]
        return self.entries[starts[-1] if starts else 0 :]

    @property
    def tool_errors(self) -> list[LedgerEntry]:
        """The failed tool calls of the last try, which are the only evidence of retries."""
        return [entry for entry in self.last_try if (call := entry.call) and call.is_error]

    @property
    def given(self) -> BundlePart | None:
        """The task's input: from its input file, the ledger or its spec, in that order of preference."""
        logged = next(filter(None, (entry.input for entry in self.logged("start"))), None)
        return self.input or logged or (self.spec.input if self.spec else None)

    @property
    def produced(self) -> BundlePart | None:
        """The task's output: from its output file if there is one, otherwise from the ledger."""
        return self.output or next(filter(None, (end.output for end in reversed(self.logged("end")))), None)

    @property
    def last_output(self) -> BundlePart | None:
        """The output of the last try. The ledger's copy is preferred, since it has a digest. After a failed check,
        only the policy's record has one.
        """
        logged = [entry.output for entry in self.last_try]
        return next(
            filter(None, [*logged[::-1], self.output, *(each.output for each in self.decisions[::-1])]), None
        )

    @property
    def start_decision(self) -> BundlePart | None:
        """The policy's last decision on the task's start, as guards see it."""
        decisions = [decision.at("decision") for decision in self.logged_decisions if decision.decides_start]
        return decisions[-1] if decisions else None

    @property
    def has_failed_a_check(self) -> bool:
        logged = [entry.check for entry in self.last_try if entry.check]
        return any(check.passed is False for check in logged or self.checks[-1:])

    @property
    def started(self) -> int | None:
        """The time at which the task first started, if the ledger has it."""
        return next((entry.ts for entry in self.logged("start", "tool")), None)

    @property
    def ended(self) -> int | None:
        """The time of the ledger entry that shows how the task ended."""
        if self.ending is None or self.state not in ("completed", "failed", "denied"):
            return None
        return next((entry.ts for entry in self.entries if entry.details.cite == self.ending.cite), None)
