"""Everything that is concluded about one scenario."""

from dataclasses import dataclass, field
from typing import Literal

from evtui.audit.items import Audit
from evtui.diagnosis.findings import Finding
from evtui.model import Scenario
from evtui.model.sessions.chains import Chain
from evtui.model.sessions.hops import Hop
from evtui.rules.rule import Verdict


@dataclass(frozen=True, slots=True)
class RunVerdict:
    id: str
    kind: str
    """`agent_run`, `sdk_run` or `replay_run`."""
    verdict: Verdict
    state: str
    """The run's own word for how it ended."""
    name: str
    """Its process, adapter or goal."""
    cause: int | None
    """The ID of the finding that is this run's root cause."""
    is_bare: bool = False
    created: int | None = None
    harness: str = ""
    version: str = ""
    record: int | None = None
    """Only an SDK run has these four."""


@dataclass(frozen=True, slots=True)
class LayerOutcome:
    layer: str
    """`test`, `gateway`, `hooks`, `SDK`, `transport` or `replay`."""
    status: Literal["ok", "failed", "open", "stub"]
    word: str
    """Such as `completed`, `waiting` or `2 of 3 cut`."""
    extent: str = ""
    """How much evidence it rests on, such as `1 run, 2 effects`."""


@dataclass(frozen=True, slots=True)
class Facts:
    adapter: str = ""
    model: str = ""
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    scenario: Scenario
    verdict: Verdict
    findings: tuple[Finding, ...]
    runs: tuple[RunVerdict, ...]
    layers: tuple[LayerOutcome, ...]
    """Only the layers that were captured."""
    audit: Audit
    facts: Facts
    session_chains: tuple[tuple[Chain, list[Hop]], ...]
    """Each session that has an ID at some hop."""
    is_audited: bool
    """Whether it claims to be a test, or the user asked for the audit."""

    @property
    def shown_audit(self) -> Audit:
        """A person's own runs are held to no checklist. A replay bundle always has its own checks."""
        return self.audit if self.is_audited else Audit(items=self.audit.bundle_items)

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def cause(self) -> Finding | None:
        """The root cause. A scenario that passes has none."""
        return self.findings[0] if self.findings and self.verdict != "pass" else None
