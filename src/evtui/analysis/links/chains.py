"""A chain: the session logs, hooks, SDK runs and traces of one session, with the evidence that joins them."""

from dataclasses import dataclass, field
from typing import Literal

from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace

Join = Literal["joined", "conflict", "missing", "synthesized"]
"""How the identifiers at the two ends of a link compare."""


@dataclass(frozen=True, slots=True)
class JoinEvidence:
    """The reason why records are linked, and the citations that prove it."""

    reason: str
    cites: tuple[Cite, ...]
    certain: bool = True
    join: Join = "joined"
    quotation: str = ""
    """Text quoted from a record, to show after the reason."""


@dataclass(eq=False)
class Chain:
    sessions: dict[str, Cite]
    """The true session IDs, from the first layer that has any. A resumed or forked run has several."""
    agent_runs: list[Session] = field(default_factory=list)
    """The session logs, such as a gateway log and a transcript. Each is from a different producer."""
    hooks: list[Invocation] = field(default_factory=list)
    runs: list[SdkRun] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    log_evidence: dict[Session, JoinEvidence] = field(default_factory=dict)
    """The join evidence for each session log after the first."""
    hook_evidence: JoinEvidence | None = None
    """Set if the hooks were joined by something other than the session ID."""
    run_evidence: dict[SdkRun, JoinEvidence] = field(default_factory=dict)

    @property
    def agent_run(self) -> Session | None:
        """The first session log, which represents the chain."""
        return next(iter(self.agent_runs), None)

    @property
    def is_launched(self) -> bool:
        """True if the first session log is a launcher's, such as a gateway log, and not a harness transcript."""
        return self.agent_run is not None and not self.agent_run.is_transcript

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    @property
    def all_sessions(self) -> list[str]:
        """Every session ID in the chain: the true IDs, then those in other session logs, then those in hooks."""
        found = [*self.sessions]
        found += [session for run in self.agent_runs for session in run.sessions]
        found += [session for hook in self.hooks for session in (hook.raw_session, hook.session)]
        return [session for session in dict.fromkeys(found) if session]

    @property
    def logs_with_another_id(self) -> list[Session]:
        """The session logs that have session IDs, but none of the true ones."""
        return [
            run for run in self.agent_runs if run.sessions and self.sessions.keys().isdisjoint(run.sessions)
        ]

    @property
    def run(self) -> SdkRun | None:
        """The newest SDK run that has a process."""
        return next((run for run in reversed(self.runs) if not run.is_bare), None)

    @property
    def is_bare(self) -> bool:
        """True if the chain has no session log, and only run folders that never got a process."""
        return not self.agent_runs and bool(self.runs) and self.run is None
