"""Every session once, from its transcript or else from a gateway's log."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui.model.scenario import Scenario
from evtui.model.transcripts.tokens import Tokens, cost_of, responses, total
from evtui.model.transcripts.transcript import Transcript


@dataclass(frozen=True, slots=True)
class SessionFacts:
    id: str
    record: int
    harness: str
    started: int | None
    ended: int | None
    model: str = ""
    version: str = ""
    cwd: str = ""
    parent: str = ""
    relation: str = ""
    tokens: Tokens | None = None
    cost: float | None = None


def sessions(scenario: Scenario) -> Iterator[SessionFacts]:
    seen = set()
    for transcript in scenario.transcribed:
        seen.add(transcript.id)
        yield _of_transcript(scenario, transcript)
    for run in scenario.agent_runs:
        for session, cite in run.sessions.items():
            if session not in seen:
                seen.add(session)
                model = str(run.index.model) if run.index else ""
                yield SessionFacts(session, cite.record.id, run.adapter, run.started, run.ended, model=model)


def _of_transcript(scenario: Scenario, transcript: Transcript) -> SessionFacts:
    parent, relation = transcript.parent_id, "subagent" if transcript.parent_id else ""
    counted = responses(scenario)[transcript]
    if transcript.origins:
        relation, parent, _ = transcript.origins[0]
    return SessionFacts(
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
        tokens=total(counted) if counted else None,
        cost=cost_of(transcript),
    )
