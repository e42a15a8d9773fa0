"""The graph's nodes for the identifiers that a live-stack result claims, most of which its runner made up."""

from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier, usable
from evtui.model.runner.live import IdName, LiveTest
from evtui.text import one_line
from evtui.views.graph.lanes import GATEWAY, HOOKS, SDK, TRANSPORT
from evtui.views.graph.nodes import Edge, Node, named, state
from evtui.views.rows import Segment


class _Claimed(NamedTuple):
    lane: str
    word: str
    kind: str = ""
    """The kind of identifier. It is empty if no other record could have this ID."""


_TEST = "test"
_CLAIMS = {
    IdName.AGENT_RUN: _Claimed(GATEWAY, "run", "agent_run"),
    IdName.SESSION: _Claimed(GATEWAY, "session", "session"),
    IdName.HOOK: _Claimed(HOOKS, "hook"),
    IdName.HOOK_EVENT: _Claimed(HOOKS, "event"),
    IdName.SDK_RUN: _Claimed(SDK, "SDK run", "sdk_run"),
    IdName.EFFECT: _Claimed(SDK, "effect", "effect"),
    IdName.TRACE: _Claimed(TRANSPORT, "trace", "trace"),
}


def lanes(scenario: Scenario) -> list[str]:
    claimed = (_CLAIMS[key].lane for test in scenario.live_tests for key in _keys(test))
    return list(dict.fromkeys([_TEST, *claimed]))


def roots(scenario: Scenario) -> list[Node]:
    return [_test(test) for test in scenario.live_tests]


def _keys(test: LiveTest) -> list[IdName]:
    """The names of the IDs that the test reports, and of those that it lists as missing."""
    return [key for key in _CLAIMS if key in test.missing_ids.value or usable(test.reported(key))]


def _test(test: LiveTest) -> Node:
    record = test.cite.record.id
    claims = [_claim(test, key) for key in _keys(test)]
    ended = Node(
        "none", [Segment("It ended before it recorded any identifier.")], record=record, join="missing"
    )
    facts = [state(test.status or "unknown"), Segment(one_line(test.id, 60), "dim")]
    name = [Segment("live-stack test", "strong")]
    return Node(
        test.id, name, facts, record, test.status.cite.field, lane=_TEST, children=lambda: claims or [ended]
    )


def _claim(test: LiveTest, key: IdName) -> Node:
    claimed, value = _CLAIMS[key], test.reported(key)
    if not usable(value):
        edge = Edge(f"{key} was not found", test.missing_ids.cite, "missing")
        name = [Segment(f"no {claimed.word} ID", "warning")]
        return Node(key, name, lane=claimed.lane, edge=edge, join="missing")
    is_made_up = test.is_synthesized(key)
    edge = Edge(value.cite.field, value.cite, "synthesized" if is_made_up else "joined")
    identifier = Identifier(claimed.kind, value)
    name = named(claimed.word, identifier, edge.join)
    joins_nothing = is_made_up or not claimed.kind
    return Node(
        key,
        [Segment(segment.text, segment.tone) for segment in name] if joins_nothing else name,
        [Segment("made up by the runner", "synthesized")] if is_made_up else [],
        record=value.cite.record.id,
        field=value.cite.field,
        identifier=None if joins_nothing else identifier,
        lane=claimed.lane,
        edge=edge,
        join=edge.join,
        is_marked=False,
    )
