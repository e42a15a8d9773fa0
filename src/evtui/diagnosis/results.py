"""The Diagnosis type and its parts: everything that is concluded about one scenario."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from evtui.analysis.links.chains import Chain
from evtui.analysis.links.hops import Hop, first_break
from evtui.analysis.not_judged import NotJudged, not_judged
from evtui.analysis.scenario import RunScope, Scenario
from evtui.audit.items import Audit
from evtui.diagnosis.findings import Finding
from evtui.rules.rule import Observation, Rule, Verdict


@dataclass(frozen=True, slots=True)
class RunVerdict:
    id: str
    kind: str
    """`agent_run`, `sdk_run` or `replay_run`."""
    verdict: Verdict
    state: str
    """The run's own word for how it ended."""
    name: str
    """An SDK run's Babysitter process, an agent run's adapter, or a replay bundle's goal."""
    cause: int | None
    """The ID of the finding that is this run's root cause."""
    is_bare: bool = False
    created: int | None = None
    harness: str = ""
    version: str = ""
    record: int | None = None
    last_task: str = ""
    is_child: bool = False
    """This field and the five above it are set only for an SDK run."""

    @property
    def display_state(self) -> str:
        """Such as `stalled after run-unit-tests`."""
        return f"stalled after {self.last_task}" if self.state == "stalled" and self.last_task else self.state


@dataclass(frozen=True, slots=True)
class LayerOutcome:
    layer: str
    """`test`, `gateway`, `agent`, `hooks`, `SDK`, `transport` or `replay`."""
    status: Literal["ok", "failed", "warning", "open", "stub", "idle"]
    word: str
    """Such as `completed`, `waiting` or `2 of 3 cut`."""
    extent: str = ""
    """The amount of evidence for the layer, such as `1 run, 2 effects`."""


@dataclass(frozen=True, slots=True)
class Facts:
    adapter: str = ""
    model: str = ""
    versions: dict[str, str] = field(default_factory=dict)


class SessionChain(NamedTuple):
    chain: Chain
    hops: list[Hop]

    @property
    def first_break(self) -> Hop | None:
        return first_break(self.hops)


def session_chains(scenario: Scenario) -> list[SessionChain]:
    """The chains in which at least one hop has a session ID."""
    every = (SessionChain(chain, scenario.hops(chain)) for chain in scenario.chains)
    return [each for each in every if any(hop.value for hop in each.hops)]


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
    session_chains: list[SessionChain]
    is_audited: bool
    """True if the scenario claims to be a test, or the user asked for the audit."""
    observed: tuple[tuple[Rule, Observation], ...] = ()
    """The observations that the findings were made from."""

    @property
    def scope(self) -> RunScope | None:
        """The run that the diagnosis is narrowed to. None for a whole scenario."""
        return self.scenario.scope

    @property
    def title(self) -> str:
        return f"{self.name}, run {self.scope.run.id}" if self.scope else self.name

    @property
    def shown_audit(self) -> Audit:
        """The audit items to show: all if the scenario is audited, and otherwise only a replay bundle's checks."""
        return self.audit if self.is_audited else Audit(items=self.audit.bundle_items)

    @property
    def warnings(self) -> int:
        return sum(finding.severity == "warning" for finding in self.findings)

    @cached_property
    def not_judged(self) -> tuple[NotJudged, ...]:
        return tuple(not_judged(self.scenario))

    @property
    def name(self) -> str:
        return self.scenario.name

    @cached_property
    def unrelated_causes(self) -> dict[int, int]:
        """Maps each run's root cause, by its ID, to a number from 1. Empty unless the runs have different causes."""
        if self.cause is None or self.scenario.claims_to_be_test or self.scenario.agent_runs:
            return {}
        causes = sorted({run.cause for run in self.runs if run.cause})
        return {id: place for place, id in enumerate(causes, 1)} if len(causes) > 1 else {}

    @property
    def cause(self) -> Finding | None:
        """The root cause. A scenario that passes has none."""
        return self.findings[0] if self.findings and self.verdict != "pass" else None

    @cached_property
    def chains_at_fault(self) -> list[SessionChain]:
        """The chains that a session warning or error is about. If any of them has a break, only those that have one."""
        faults = (f for f in self.findings if f.failure_class == "session_correlation" and f.role != "note")
        blamed = {subject.value for finding in faults for subject in finding.subjects}
        at_fault = [each for each in self.session_chains if not blamed.isdisjoint(_own_ids(each.chain))]
        return [each for each in at_fault if each.first_break] or at_fault


def _own_ids(chain: Chain) -> list[str]:
    """The chain's session and run IDs. An ID that only its hooks have is left out, since it may be inherited."""
    return [*chain.sessions, *(run.id for run in (chain.agent_run, *chain.runs) if run)]
