"""Groups a chain's parts by session ID, and gives the evidence that links each part to its parent in the graph."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from evtui.analysis.links.chains import Chain, Join, JoinEvidence
from evtui.analysis.scenario import Scenario
from evtui.formats import sdk_cli
from evtui.formats.agents.agent_mux import GATEWAY
from evtui.formats.hook_mappings import is_derived
from evtui.formats.identifiers import is_synthesized_run_id
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace
from evtui.text import short_id

_MOST_CALLS = 100


@dataclass
class ChainParts:
    """The parts of a chain that share one session ID, or that have none."""

    session_logs: list[Session] = field(default_factory=list)
    hooks: list[Invocation] = field(default_factory=list)
    runs: list[SdkRun] = field(default_factory=list)


class Branches:
    def __init__(self, scenario: Scenario, chain: Chain) -> None:
        self._scenario, self._chain = scenario, chain
        transcripts = (session_log for session_log in chain.agent_runs if session_log.is_transcript)
        self._origins = {origin.session for transcript in transcripts for origin in transcript.origins}
        found: dict[str, ChainParts] = defaultdict(ChainParts)
        for session_log in chain.agent_runs[1:]:
            found[self._group_id(list(session_log.sessions))].session_logs.append(session_log)
        for hook in chain.hooks:
            if not hook.is_in_journal_only:
                seen = hook.session if hook.event or hook.log else hook.session or hook.raw_session
                found[self._group_id([seen])].hooks.append(hook)
        for run in chain.runs:
            owner = self._group_id(list(self._owners(run)))
            found["" if owner in self._origins else owner].runs.append(run)
        self.unnamed = found.pop("", ChainParts())
        self.own = found.pop(chain.session, ChainParts())
        self.others = dict(found)
        """The parts that use a session ID other than the chain's, by that ID."""

    def _group_id(self, sessions: list[str]) -> str:
        if any(session in self._chain.sessions for session in sessions):
            return self._chain.session
        return next(iter(sessions), "")

    def _owners(self, run: SdkRun) -> dict[str, Cite]:
        """Returns the sessions that the run is bound to, except one whose binding was refused."""
        refused = run.binding.session_cite if run.binding and run.binding.error else None
        return {session: cite for session, cite in self._scenario.bound[run].items() if cite != refused}

    def other_evidence(self, session: str) -> JoinEvidence:
        """Returns where an ID in `others` comes from, and why its parts belong to this chain anyway."""
        chain, branch = self._chain, self.others[session]
        for hook in branch.hooks:
            if hook.event and hook.payload and hook.payload.session not in ("", session):
                reason = f"raw.{hook.payload.session_key} ≠ {hook.session_cite.field}"
                return JoinEvidence(reason, (hook.session_cite,), join="conflict")
        proof: JoinEvidence | None
        if branch.session_logs:
            cite, proof = branch.session_logs[0].sessions[session], chain.log_evidence[branch.session_logs[0]]
        elif branch.hooks:
            cite, proof = branch.hooks[0].session_cite, chain.hook_evidence
        else:
            cite, proof = self._owners(branch.runs[0])[session], chain.run_evidence.get(branch.runs[0])
        # If the agent has no session ID, this ID has nothing to conflict with.
        if not chain.sessions:
            return _without_id_match(place(cite), cite, proof, "joined")
        return _without_id_match(f"{place(cite)} ≠ the session above", cite, proof, "conflict")

    def log_evidence_for(self, run: Session) -> JoinEvidence:
        if cite := self._best_cite(run.sessions):
            return JoinEvidence(cite.field, (cite,))
        proof = self._chain.log_evidence.get(run)
        return _without_id_match(
            "no event names a session", proof.cites[0] if proof else run.cite, proof, "missing"
        )

    def run_evidence_for(self, run: SdkRun) -> JoinEvidence:
        owners = self._owners(run)
        earlier = next((owner for owner in owners if owner in self._origins), None)
        if earlier and self._chain.sessions.keys().isdisjoint(owners):
            reason = f"still bound to {short_id(earlier)}"
            return _without_id_match(reason, owners[earlier], self._chain.run_evidence.get(run), "conflict")
        if cite := self._best_cite(owners):
            return JoinEvidence(place(cite), (cite,))
        proof, binding = self._chain.run_evidence.get(run), run.binding
        if binding and binding.session:
            binding_error = binding.error.partition(". ")[0]
            return JoinEvidence(
                "not bound; run:create said", (binding.error_cite,), join="missing", quotation=binding_error
            )
        if binding:
            return _without_id_match("session.sessionId is empty", binding.session_cite, proof, "missing")
        return _without_id_match(
            "it names no session", proof.cites[0] if proof else run.cite, proof, "missing"
        )

    def _best_cite(self, sessions: dict[str, Cite]) -> Cite | None:
        """Returns the citation of the chain's own ID in `sessions`, or else of the first ID."""
        return next((sessions[each] for each in (*self._chain.sessions, *sessions) if each in sessions), None)


def _without_id_match(reason: str, cite: Cite, proof: JoinEvidence | None, join: Join) -> JoinEvidence:
    """Returns evidence for a link that the session ID does not support, with any other proof appended."""
    if proof is None:
        return JoinEvidence(reason, (cite,), join=join)
    return JoinEvidence(f"{reason}; yet {proof.reason}", (cite, *proof.cites), proof.certain, join)


def hooks_evidence(hooks: Sequence[Invocation]) -> JoinEvidence:
    """Returns the join evidence for hooks that have the chain's own session ID."""
    hook = next((hook for hook in hooks if hook.event), hooks[0])
    reason = hook.session_cite.field or "sessionId"
    if hook.event and hook.payload and hook.payload.session:
        reason = f"raw.{hook.payload.session_key} = {reason}"
    return JoinEvidence(reason, (hook.session_cite,))


def unnamed_hooks_evidence(hooks: Sequence[Invocation]) -> JoinEvidence:
    cite = hooks[0].session_cite
    return JoinEvidence(f"{cite.field} is null", (cite,), join="missing")


def names_another_run(trace: Trace, run: Session) -> bool:
    """True if the trace names a different gateway run. Traces use agent-mux run IDs, which other producers lack."""
    return run.producer.name == GATEWAY.name and trace.agent_run not in ("", run.id)


def trace_evidence(trace: Trace, run: Session) -> JoinEvidence:
    by_run, by_session = trace.agent_run_cite, trace.session_cite
    if is_synthesized_run_id(trace.agent_run):
        return JoinEvidence(f"{by_run.field or 'its run ID'} was made up", (by_run,), join="synthesized")
    if names_another_run(trace, run):
        reason = f"{by_run.field or 'its file name'} names run {short_id(trace.agent_run)}"
        return JoinEvidence(reason, (by_run,), join="conflict")
    if trace.session and run.sessions and trace.session not in run.sessions:
        return JoinEvidence(
            f"{by_session.field} names session {short_id(trace.session)}", (by_session,), join="conflict"
        )
    if trace.session:
        return JoinEvidence(by_session.field, (by_session,))
    if trace.agent_run == run.id:
        return JoinEvidence(f"{by_run.field or 'its file'} names the run above", (by_run,))
    calls = run.tool_calls([id for request in trace.requests for id in request.tool_calls][:_MOST_CALLS])
    for request in trace.requests:
        if calls and calls[0].id in request.tool_calls:
            return JoinEvidence("toolCallIds", (request.tool_calls_cite,))
    return JoinEvidence("it names no run; this is the only one", (trace.cite,), certain=False, join="missing")


def place(cite: Cite) -> str:
    """Names a session ID field for display, with its format where the field's name alone is ambiguous."""
    format, name = cite.record.format, cite.field or "sessionId"
    if name.endswith("session.sessionId") or format is sdk_cli.CLI_RUN_CREATE:
        return "session.sessionId from run:create"
    if format.layer in ("agent-mux", "hooks"):
        return name
    return f"{name} in the {format.name.replace('-', ' ')}"


def maker_of(scenario: Scenario, session: str) -> str:
    """Returns `adapter` or `runner` for a session ID that one of them synthesized, else ""."""
    if is_derived(session):
        return "adapter"
    return "runner" if any(test.trace_id == session for test in scenario.live_tests) else ""


def runless_sessions(scenario: Scenario) -> list[str]:
    """Returns the session IDs that appear only in the stop log or a session file."""
    joined = {session for chain in scenario.chains for session in chain.all_sessions}
    joined.update(session for sessions in scenario.bound.values() for session in sessions)
    session_ids = dict.fromkeys([*scenario.sessions.stop_lines, *scenario.sessions.files])
    return [session for session in session_ids if session and session not in joined]
