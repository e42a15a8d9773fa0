"""The graph's roots for the agent stack: each chain, and then whatever is in no chain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evtui.analysis.links.branches import runless_sessions
from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Scenario
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.text import count, one_line
from evtui.views.graph import node_groups
from evtui.views.graph.lanes import HOOKS, SDK
from evtui.views.graph.nodes import Node, each, named
from evtui.views.graph.trunk import Trunk, origin_of, sdk_run_node, trace_node
from evtui.views.identifiers import shortened
from evtui.views.rows import Segment

_FEW_CHAINS = 3


def roots(diagnosis: Diagnosis) -> list[Node]:
    scenario = diagnosis.scenario
    chains = [chain for chain in scenario.chains if not origin_of(scenario, chain.agent_run)]
    bare = [chain for chain in chains if chain.is_bare]
    if len(bare) > 1:
        others = [chain for chain in chains if not chain.is_bare]
        return [*_trunks(diagnosis, others), _bare_runs(scenario, bare), *_unjoined(scenario)]
    return [*_trunks(diagnosis, chains), *_unjoined(scenario)]


def sessions_apart(scenario: Scenario) -> int:
    """The number of sessions that are drawn as separate roots."""
    return sum(bool(chain.session) and not origin_of(scenario, chain.agent_run) for chain in scenario.chains)


def _trunks(diagnosis: Diagnosis, chains: list[Chain]) -> list[Node]:
    """The root of each chain. If there are many, each is folded to a line, and those with a failed run are first."""
    if len(chains) <= _FEW_CHAINS:
        return [Trunk(diagnosis.scenario, chain).root() for chain in chains]
    failed_runs = {run.id for run in diagnosis.runs if run.verdict == "fail"}

    def has_no_failed_run(chain: Chain) -> bool:
        return failed_runs.isdisjoint(
            [*(run.id for run in chain.agent_runs), *(run.id for run in chain.runs)]
        )

    newest_first = chains[::-1]
    return [
        Trunk(diagnosis.scenario, chain).folded() for chain in sorted(newest_first, key=has_no_failed_run)
    ]


def _bare_runs(scenario: Scenario, chains: list[Chain]) -> Node:
    runs = [run for chain in chains for run in chain.runs]
    name = [Segment(count(len(runs), "empty bare-run folder"), "dim")]
    return Node(
        "bare", name, lane=SDK, children=lambda: each(runs, partial(sdk_run_node, scenario)), is_open=False
    )


def _unjoined(scenario: Scenario) -> Iterator[Node]:
    """The nodes for the hooks, sessions and traces that are in no chain."""
    joined = scenario.chain_of
    if hooks := [hook for hook in scenario.hooks if hook not in joined and not hook.is_in_journal_only]:
        node = node_groups.hooks(hooks, HOOKS, join="missing")
        yield replace(node, facts=[Segment("no session ID", "warning"), *node.facts])
    yield from _runless_sessions(scenario)
    # A live-stack test's proxy leaves a line of stderr, which joins nothing.
    traces = (trace for trace in scenario.traces if trace.requests or trace.id or not scenario.live_tests)
    yield from (trace_node(trace, None) for trace in traces if trace not in joined)


def _runless_sessions(scenario: Scenario) -> Sequence[Node]:
    def node(session: str) -> Node:
        if lines := scenario.sessions.stop_lines.get(session):
            record, remark = lines[-1].id, f"only in the stop log: {one_line(lines[-1].message, 60)}"
        else:
            record, remark = scenario.sessions.files[session][0].id, "only its file was found"
        identifier = Identifier("session", session)
        facts = [Segment(shortened(remark), "dim")]
        return Node(session, named("session", identifier), facts, record, identifier=identifier)

    sessions = runless_sessions(scenario)
    if len(sessions) <= _FEW_CHAINS:
        return [replace(node(session), lane=SDK) for session in sessions]
    name = [Segment(f"{count(len(sessions), 'session')} without a run", "dim")]
    return [Node("sessions", name, lane=SDK, children=lambda: each(sessions, node), is_open=False)]
