"""All that belongs to one session, and the links that prove it."""

from dataclasses import dataclass, field
from typing import Literal

from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace

Join = Literal["joined", "conflict", "missing", "synthesized"]
"""How the identifiers at the two ends of a link stand to each other."""


@dataclass(frozen=True, slots=True)
class JoinEvidence:
    """A link between records, with its proof."""

    reason: str
    cites: tuple[Cite, ...]
    certain: bool = True
    join: Join = "joined"
    quotation: str = ""
    """The evidence's own words, which follow the reason."""


@dataclass(eq=False)
class Chain:
    sessions: dict[str, Cite]
    """The true ID, from the first layer that has one. A resumed or forked run has several."""
    agent_runs: list[Session] = field(default_factory=list)
    """The accounts of the session, such as a gateway log and a transcript. No two are of one producer."""
    hooks: list[Invocation] = field(default_factory=list)
    runs: list[SdkRun] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    log_evidence: dict[Session, JoinEvidence] = field(default_factory=dict)
    """For each account after the first."""
    hook_evidence: JoinEvidence | None = None
    """Set if the hooks joined by something other than the session ID."""
    run_evidence: dict[SdkRun, JoinEvidence] = field(default_factory=dict)

    @property
    def agent_run(self) -> Session | None:
        """The account that leads it."""
        return next(iter(self.agent_runs), None)

    @property
    def is_launched(self) -> bool:
        """Whether more than the harness's own transcript tells of its agent, as a gateway's log does."""
        return self.agent_run is not None and not self.agent_run.is_transcript

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    @property
    def all_sessions(self) -> list[str]:
        """The true IDs, then those of the other accounts, then those that the hooks saw."""
        found = [*self.sessions]
        found += [session for run in self.agent_runs for session in run.sessions]
        found += [session for hook in self.hooks for session in (hook.raw_session, hook.session)]
        return [session for session in dict.fromkeys(found) if session]

    @property
    def logs_with_another_id(self) -> list[Session]:
        """Those that know the session only by another ID."""
        return [
            run for run in self.agent_runs if run.sessions and self.sessions.keys().isdisjoint(run.sessions)
        ]

    @property
    def run(self) -> SdkRun | None:
        """The newest run that has a process."""
        return next((run for run in reversed(self.runs) if not run.is_bare), None)

    @property
    def is_bare(self) -> bool:
        """Whether it is nothing but run folders that never got a process."""
        return not self.agent_runs and bool(self.runs) and self.run is None
