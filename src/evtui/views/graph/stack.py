"""The graph's roots for the agent stack: each chain, and then whatever joins none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.model import Scenario
from evtui.model.sessions.chains import Chain
from evtui.text import count, one_line
from evtui.views.graph import fans as graph_fans
from evtui.views.graph.nodes import Node, each, named
from evtui.views.graph.spine import (
    GATEWAY,
    HOOKS,
    SDK,
    TRANSPORT,
    Spine,
    is_in_journal_only,
    sdk_run_node,
    trace_node,
)
from evtui.views.rows import Span
from evtui.views.wrapping import shortened

_FEW_CHAINS = 3


def lanes(scenario: Scenario) -> list[str]:
    has_hooks = any(not is_in_journal_only(hook) for hook in scenario.hooks)
    present = {
        GATEWAY: scenario.agent_runs,
        HOOKS: has_hooks,
        SDK: scenario.sdk_runs,
        TRANSPORT: scenario.traces,
    }
    return [lane for lane, found in present.items() if found] or [SDK]


def roots(diagnosis: Diagnosis) -> list[Node]:
    """Where there are many chains, each folds to a line, and those in trouble come first."""
    scenario = diagnosis.scenario
    bare = [chain for chain in scenario.chains if _is_bare(chain)]
    bare = bare if len(bare) > 1 else []
    chains = [chain for chain in scenario.chains if not (bare and _is_bare(chain))]
    if len(chains) <= _FEW_CHAINS:
        found = [Spine(scenario, chain).root() for chain in chains]
    else:
        troubled = {run.id for run in diagnosis.runs if run.verdict == "fail"}

        def is_well(chain: Chain) -> bool:
            return not any(run and run.id in troubled for run in (chain.agent_run, *chain.runs))

        chains.reverse()
        found = [Spine(scenario, chain).folded() for chain in sorted(chains, key=is_well)]
    if bare:
        name = [Span(count(sum(len(chain.runs) for chain in bare), "empty bare-run folder"), "dim")]
        members = [run for chain in bare for run in chain.runs]
        found.append(
            Node("bare", name, lane=SDK, children=lambda: each(members, sdk_run_node), is_open=False)
        )
    return found + list(_loose(scenario))


def _is_bare(chain: Chain) -> bool:
    return not chain.agent_run and bool(chain.runs) and all(run.is_bare for run in chain.runs)


def _loose(scenario: Scenario) -> Iterator[Node]:
    """What no chain took."""
    taken = {member for chain in scenario.chains for member in (*chain.hooks, *chain.traces)}
    if hooks := [hook for hook in scenario.hooks if hook not in taken and not is_in_journal_only(hook)]:
        node = graph_fans.hooks(hooks, HOOKS, join="missing")
        yield replace(node, facts=[Span("no session ID", "warning"), *node.facts])
    yield from _runless_sessions(scenario)
    # A live-stack test's proxy leaves a line of stderr, which joins nothing.
    traces = (trace for trace in scenario.traces if trace.requests or trace.id or not scenario.live_tests)
    yield from (trace_node(trace, None) for trace in traces if trace not in taken)


def _runless_sessions(scenario: Scenario) -> Sequence[Node]:
    """Those that only the stop log or a session file knows of."""
    sources = scenario.sessions
    drawn = {session for chain in scenario.chains for session in chain.all_sessions}
    drawn.update(session for sessions in scenario.bound.values() for session in sessions)
    sessions = [
        session for session in {**sources.stop_lines, **sources.files} if session and session not in drawn
    ]

    def node(session: str) -> Node:
        identifier, lines = Identifier("session", session), sources.stop_lines.get(session)
        record = lines[-1].record if lines else sources.files[session][0].record
        said = (
            f"only in the stop log: {one_line(record.string('message'), 60)}"
            if lines
            else "only its file was found"
        )
        return Node(
            session, named("session", identifier), [Span(shortened(said), "dim")], record.id, "", identifier
        )

    if len(sessions) <= _FEW_CHAINS:
        return [replace(node(session), lane=SDK) for session in sessions]
    name = [Span(f"{count(len(sessions), 'session')} without a run", "dim")]
    return [Node("sessions", name, lane=SDK, children=lambda: each(sessions, node), is_open=False)]
