"""The graph's nodes for a harness's transcript: its state, its tokens, its hooks and its subagents."""

from collections import Counter, defaultdict

from evtui.analysis.agent import tokens
from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier
from evtui.model.agent.session import Session
from evtui.model.hooks.in_transcripts import TranscriptHook
from evtui.store_values import ToolCall
from evtui.text import count, one_line
from evtui.views.graph import node_groups
from evtui.views.graph.nodes import SMALL_GROUP, Node, each, named, state, tally
from evtui.views.hooks.in_transcripts import outcome
from evtui.views.phrases import token_summary
from evtui.views.rows import Segment


def facts(scenario: Scenario, transcript: Session) -> list[Segment]:
    cost = transcript.cost(transcript.id)
    return [
        state(transcript.ending.state),
        Segment(token_summary(tokens.total(tokens.responses(scenario)[transcript])), "dim"),
        Segment("" if cost is None else f"${cost:,.2f}", "dim"),
    ]


def members(scenario: Scenario, transcript: Session, chain: Chain) -> list[Node]:
    """The nodes for the transcript's hooks, subagents and tool calls."""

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

    below: dict[ToolCall | None, list[Node]] = defaultdict(list)
    for agent in transcript.subagents:
        below[agent.parent_call].append(subagent(agent))
    return [
        *_hooks(scenario.transcript_hooks_of[transcript]),
        *below[None],
        *node_groups.tool_calls(transcript, chain, {call: own for call, own in below.items() if call}),
    ]


def _hooks(transcript_hooks: list[TranscriptHook]) -> list[Node]:
    if not transcript_hooks:
        return []
    failures = Counter(invocation.outcome for invocation in transcript_hooks if invocation.lead.has_failed)
    names = Counter(invocation.name for invocation in transcript_hooks).most_common(5)
    group = Node(
        "transcript hooks",
        [Segment(count(len(transcript_hooks), "hook"), "strong")],
        tally(Counter[str](failures)),
        transcript_hooks[0].lead.event.id,
        children=lambda: each(transcript_hooks, _transcript_hook),
        is_open=bool(failures) and len(transcript_hooks) <= SMALL_GROUP,
        summary=[
            Segment(", ".join(f"{name} ×{times:,}" if times > 1 else name for name, times in names), "dim")
        ],
        view="hooks",
        other_records=tuple(
            report.event.id for invocation in transcript_hooks for report in invocation.reports
        ),
    )
    return [group]


def _transcript_hook(invocation: TranscriptHook) -> Node:
    lead = invocation.lead
    return Node(
        str(lead.event.id),
        [Segment(invocation.name)],
        [outcome(lead)],
        lead.event.id,
        aside=one_line(lead.words),
        view="hooks",
        other_records=tuple(report.event.id for report in invocation.reports),
    )
