"""The identifiers that a live-stack result claims, most of which its runner made up."""

from evtui.formats.identifiers import Identifier, usable
from evtui.model import Cite, Scenario
from evtui.model.runner.live import LiveTest
from evtui.text import one_line
from evtui.values import strings
from evtui.views.graph.nodes import Edge, Node, named, state
from evtui.views.graph.spine import GATEWAY, HOOKS, SDK, TRANSPORT
from evtui.views.rows import Span

_TEST = "test"
_CLAIMS = {
    "agentMuxRunId": (GATEWAY, "run", "agent_run"),
    "agentMuxSessionId": (GATEWAY, "session", "session"),
    "hookEventId": (HOOKS, "hook", ""),
    "hookMuxEventId": (HOOKS, "event", ""),
    "babysitterRunId": (SDK, "SDK run", "sdk_run"),
    "babysitterEffectId": (SDK, "effect", "effect"),
    "transportTraceId": (TRANSPORT, "trace", "trace"),
}


def lanes(scenario: Scenario) -> list[str]:
    claimed = (_CLAIMS[key][0] for test in scenario.live_tests for key in _keys(test))
    return list(dict.fromkeys([_TEST, *claimed]))


def roots(scenario: Scenario) -> list[Node]:
    return [_test(test) for test in scenario.live_tests]


def _keys(test: LiveTest) -> list[str]:
    """The identifiers that it has, and those that it says it lacks."""
    lacking = strings(test.record.data, "missingTraceIds")
    return [key for key in _CLAIMS if key in lacking or usable(test.record.string(f"evidence.{key}"))]


def _test(test: LiveTest) -> Node:
    claims = [_claim(test, key) for key in _keys(test)]
    ended = Node(
        "none", [Span("It ended before it recorded any identifier.")], record=test.record.id, join="missing"
    )
    facts = [state(test.status or "unknown"), Span(one_line(test.id, 60), "dim")]
    name = [Span("live-stack test", "strong")]
    return Node(
        test.id, name, facts, test.record.id, "status", lane=_TEST, children=lambda: claims or [ended]
    )


def _claim(test: LiveTest, key: str) -> Node:
    lane, word, kind = _CLAIMS[key]
    field = f"evidence.{key}"
    value = usable(test.record.string(field))
    if not value:
        edge = Edge(f"{key} was not found", Cite(test.record, "missingTraceIds"), "missing")
        return Node(key, [Span(f"no {word} ID", "warning")], lane=lane, edge=edge, join="missing")
    edge = Edge(field, Cite(test.record, field), "synthesized" if test.is_synthesized(key) else "joined")
    is_made_up = edge.join == "synthesized"
    identifier = Identifier(kind, value)
    name = named(word, identifier, edge.join)
    if is_made_up or not kind:
        # It joins nothing, so it is no link.
        name = [Span(span.text, span.tone) for span in name]
    facts = [Span("made up by the runner", "synthesized") if is_made_up else Span("")]
    own = identifier if name[-1].identifier else None
    return Node(key, name, facts, test.record.id, field, own, lane, edge, edge.join, is_marked=False)
