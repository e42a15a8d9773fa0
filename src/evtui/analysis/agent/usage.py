"""Where a run's tokens went: by turn and by subagent, with the size of the context and its compactions."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from evtui.analysis.agent.tokens import Response, Tokens, responses, total
from evtui.analysis.scenario import Run, Scenario
from evtui.analysis.scope import with_children
from evtui.model.agent.session import Session
from evtui.model.sdk.runs import SdkRun


class Share(NamedTuple):
    kind: Literal["turn", "subagent", "compaction"]
    title: str
    """The first prompt of the turn or the subagent."""
    record: int
    ts: int
    tokens: Tokens = Tokens()
    context: int = 0
    """The input tokens of its last response, cached or not. For a compaction, those of the next response."""


def sessions_of(scenario: Scenario, run: Run) -> list[Session]:
    """The sessions that worked on a run. A transcript replaces a gateway's log of the same session."""
    chains = [chain for chain in scenario.chains if run in chain.agent_runs or run in chain.runs]
    found = [[log for log in chain.agent_runs if log.is_transcript] or chain.agent_runs for chain in chains]
    return [session for sessions in found for session in sessions]


def responses_of(scenario: Scenario, run: Run, session: Session) -> list[Response]:
    """A session's own responses. One that worked on several SDK runs has only those during this run's tasks."""
    every, top = responses(scenario).get(session, []), session
    while top.parent:
        top = top.parent
    chain = scenario.scope.whole.chain_of.get(top) if scenario.scope else scenario.chain_of.get(top)
    if (
        isinstance(run, SdkRun)
        and chain
        and sum(not (each.is_bare or each.parent) for each in chain.runs) > 1
    ):
        own = with_children(run)
        return [response for response in every if response.run in own]
    return every


def tokens_of(scenario: Scenario, run: Run) -> Tokens:
    agents = (agent for session in sessions_of(scenario, run) for agent in session.with_subagents())
    return total(response for agent in agents for response in responses_of(scenario, run, agent))


def context_sizes(session: Session, own: Sequence[Response]) -> list[int]:
    """Empty unless the log is a harness's own file. Streams and gateways add up the many requests of a turn."""
    return [response.tokens.sent for response in own] if session.producer.home else []


def shares(scenario: Scenario, run: Run, session: Session) -> list[Share]:
    """In order of time."""
    own = responses_of(scenario, run, session)
    found = [*_turns(session, own), *_compactions(session, own)]
    for agent in list(session.with_subagents())[1:]:
        if used := responses_of(scenario, run, agent):
            title = agent.first_prompt.words if agent.first_prompt else agent.id
            last = context_sizes(agent, used[-1:])
            found.append(
                Share("subagent", title, agent.cite.record.id, agent.started or 0, total(used), sum(last))
            )
    return sorted(found, key=lambda share: share.ts)


def _turns(session: Session, own: Sequence[Response]) -> Iterator[Share]:
    prompts = session.events("prompt")
    starts = [prompt.record for prompt in prompts]
    by_turn: dict[int, list[Response]] = {}
    for response in own:
        by_turn.setdefault(bisect_right(starts, response.usage.record) - 1, []).append(response)
    words = {event.id: event.words for event in session.read([prompts[n] for n in by_turn if n >= 0])}
    for number, used in by_turn.items():
        record, ts = (
            (prompts[number].record, prompts[number].ts) if number >= 0 else (used[0].usage.record, 0)
        )
        title = words.get(record, "Before any recorded prompt")
        yield Share("turn", title, record, ts or 0, total(used), sum(context_sizes(session, used[-1:])))


def _compactions(session: Session, own: Sequence[Response]) -> Iterator[Share]:
    records = [response.usage.record for response in own]
    for row in session.events("compaction") if own else ():
        following = own[bisect_right(records, row.record) :][:1]
        if row.record > records[0] and (following or row.record > records[-1]):
            yield Share(
                "compaction", "", row.record, row.ts or 0, context=sum(context_sizes(session, following))
            )
