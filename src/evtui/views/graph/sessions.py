"""What a harness's transcript adds to the graph: its state, its tokens, its hooks and its subagents."""

from collections import Counter

from evtui.formats.identifiers import Identifier
from evtui.model import Scenario
from evtui.model.agent.session import Session
from evtui.model.sessions.chains import Chain
from evtui.model.transcripts import tokens
from evtui.model.transcripts.firings import Firing
from evtui.text import count, one_line
from evtui.views.graph import fans
from evtui.views.graph.nodes import SMALL_FAN, Node, each, named, spent, state, tally
from evtui.views.hooks.firings import outcome
from evtui.views.rows import Span


def facts(scenario: Scenario, transcript: Session) -> list[Span]:
    cost = transcript.cost(transcript.id)
    return [
        state(transcript.ending.state),
        Span(spent(tokens.total(tokens.responses(scenario)[transcript])), "dim"),
        Span("" if cost is None else f"${cost:,.2f}", "dim"),
    ]


def members(scenario: Scenario, transcript: Session, chain: Chain) -> list[Node]:
    """Its hooks, subagents and tool calls."""

    def subagent(agent: Session) -> Node:
        identifier = Identifier("session", agent.id)
        prompt = agent.first_prompt
        return Node(
            agent.id,
            named("subagent", identifier),
            facts(scenario, agent),
            record=prompt.id if prompt else agent.cite.record.id,
            identifier=identifier,
            children=lambda: members(scenario, agent, chain),
            is_open=False if agent.tool_calls() or agent.subagents else None,
            aside=one_line(prompt.words) if prompt else "",
        )

    subagents = list(each(transcript.subagents, subagent))
    return [*_hooks(scenario.firings_of[transcript]), *subagents, *fans.tool_calls(transcript, chain)]


def _hooks(firings: list[Firing]) -> list[Node]:
    if not firings:
        return []
    trouble = Counter(firing.outcome for firing in firings if firing.lead.has_failed)
    names = Counter(firing.name for firing in firings).most_common(5)
    fan = Node(
        "firings",
        [Span(count(len(firings), "hook"), "strong")],
        tally(Counter[str](trouble)),
        firings[0].lead.event.id,
        children=lambda: each(firings, _firing),
        is_open=bool(trouble) and len(firings) <= SMALL_FAN,
        summary=[
            Span(", ".join(f"{name} ×{times:,}" if times > 1 else name for name, times in names), "dim")
        ],
        view="hooks",
        also=tuple(report.event.id for firing in firings for report in firing.reports),
    )
    return [fan]


def _firing(firing: Firing) -> Node:
    lead = firing.lead
    return Node(
        str(lead.event.id),
        [Span(firing.name)],
        [outcome(lead)],
        lead.event.id,
        aside=one_line(lead.words),
        view="hooks",
        also=tuple(report.event.id for report in firing.reports),
    )
