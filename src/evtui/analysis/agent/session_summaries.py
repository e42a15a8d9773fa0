"""One summary for each session, from its transcript or else from an agent run's log, such as a gateway's."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui.analysis.agent.tokens import Tokens, responses, total
from evtui.analysis.scenario import Scenario
from evtui.model.agent.session import Session


@dataclass(frozen=True, slots=True)
class SessionSummary:
    id: str
    record: int
    """The ID of the record to cite for the session."""
    harness: str
    started: int | None
    ended: int | None
    model: str = ""
    version: str = ""
    """The harness's version."""
    cwd: str = ""
    parent: str = ""
    relation: str = ""
    """How the session came from `parent`: "subagent", "fork" or "clear"."""
    tokens: Tokens | None = None
    cost: float | None = None


def sessions(scenario: Scenario) -> Iterator[SessionSummary]:
    seen = set()
    for transcript in scenario.transcripts_and_subagents:
        seen.add(transcript.id)
        yield _of_transcript(scenario, transcript)
    for run in scenario.agent_runs:
        for session, cite in run.sessions.items():
            if session not in seen:
                seen.add(session)
                own = [
                    each for each in responses(scenario)[run] if run.session_at(each.usage.record) == session
                ]
                yield SessionSummary(
                    session,
                    cite.record.id,
                    run.adapter,
                    run.started,
                    run.ended,
                    model=run.model,
                    tokens=total(own) if own else None,
                    cost=run.cost(session),
                )


def _of_transcript(scenario: Scenario, transcript: Session) -> SessionSummary:
    parent, relation = transcript.parent_id, "subagent" if transcript.parent_id else ""
    own_responses = responses(scenario)[transcript]
    # Few transcripts state a cost, but a gateway log of the same session may.
    costs = (each.cost(transcript.id) for each in (transcript, *scenario.agent_runs))
    if transcript.origins:
        relation, parent, _ = transcript.origins[0]
    return SessionSummary(
        id=transcript.id,
        record=transcript.cite.record.id,
        harness=transcript.producer.adapter,
        started=transcript.started,
        ended=transcript.ended,
        model=transcript.model,
        version=transcript.version,
        cwd=transcript.cwd,
        parent=parent,
        relation=relation,
        tokens=total(own_responses) if own_responses else None,
        cost=next((cost for cost in costs if cost is not None), None),
    )
