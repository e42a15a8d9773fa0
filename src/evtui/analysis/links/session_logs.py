"""Joins the logs that different producers kept of the same session."""

from collections import defaultdict
from collections.abc import Sequence

from evtui.analysis.links.chains import Chain, JoinEvidence
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.store_values import ToolCall
from evtui.text import count

_DISTINCTIVE_LENGTH = 12


def is_distinctive(tool_call: str) -> bool:
    """True if an ID is long enough to join on. Mocks use `call_1`, `call_2` and so on in every session."""
    return len(tool_call) >= _DISTINCTIVE_LENGTH


def call_cites(run: Session, call: ToolCall) -> list[Cite]:
    """Cites the field in which the session log names the tool call."""
    event = run.event(call.call or call.result)
    return [event.tool_call.cite] if event else []


def naming_the_same(calls: Sequence[ToolCall]) -> str:
    if len(calls) == 1:
        return f"both sides name tool call {calls[0].id}"
    return f"both sides name the same {count(len(calls), 'tool call')}, such as {calls[0].id}"


def chains_of(agent_runs: Sequence[Session]) -> list[Chain]:
    """Returns one chain per session log, except that logs of one session from different producers share a chain."""
    by_producer = defaultdict(list)
    for run in agent_runs:
        by_producer[run.producer.name].append(run)
    chains: list[Chain] = []
    for runs in by_producer.values():
        left = _join_by_calls(_join_by_session(runs, chains), chains)
        chains += [Chain(dict(run.sessions), [run]) for run in left]
    return chains


def _lacks(chain: Chain, run: Session) -> bool:
    return all(session_log.producer.name != run.producer.name for session_log in chain.agent_runs)


def _add(chain: Chain, run: Session, evidence: JoinEvidence) -> None:
    chain.agent_runs.append(run)
    chain.log_evidence[run] = evidence
    chain.sessions = chain.sessions or dict(run.sessions)


def _join_by_session(runs: list[Session], chains: list[Chain]) -> list[Session]:
    """Adds logs to the chains with the same session ID, and returns the logs that joined none.

    One transcript may join several chains, one for each gateway run that resumed its session.
    """
    naming: dict[str, dict[Chain, Cite]] = defaultdict(dict)
    for chain in chains:
        for session_log in chain.agent_runs:
            for session, cite in session_log.sessions.items():
                naming[session].setdefault(chain, cite)
    joined = set()
    for run in runs:
        for session, own in run.sessions.items():
            for chain, theirs in naming[session].items():
                if _lacks(chain, run):
                    _add(chain, run, JoinEvidence(f"both sides name session {session}", (own, theirs)))
                    joined.add(run)
    return [run for run in runs if run not in joined]


def _join_by_calls(runs: list[Session], chains: list[Chain]) -> list[Session]:
    """Adds logs to the chains with the same tool call IDs, and returns the logs that joined none."""
    if not runs:
        return []
    others = (chain for chain in chains if chain.is_launched and _lacks(chain, runs[0]))
    chain_of = {session_log: chain for chain in others for session_log in chain.agent_runs}
    callers = {
        call.id: session_log
        for session_log in reversed(chain_of)
        for call in session_log.tool_calls()
        if is_distinctive(call.id)
    }
    if not callers:
        return runs
    left = []
    for run in runs:
        shared = [call for call in run.tool_calls() if call.id in callers]
        other = next((callers[call.id] for call in shared if _lacks(chain_of[callers[call.id]], run)), None)
        if other:
            _add(
                chain_of[other],
                run,
                _join_evidence(run, other, [call for call in shared if callers[call.id] is other]),
            )
        else:
            left.append(run)
    return left


def _join_evidence(run: Session, other: Session, calls: list[ToolCall]) -> JoinEvidence:
    (theirs,) = other.tool_calls([calls[0].id])
    return JoinEvidence(naming_the_same(calls), (*call_cites(run, calls[0]), *call_cites(other, theirs)))
