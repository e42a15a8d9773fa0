"""The trunk of the graph for one chain: the agent's runs, the session, hooks, SDK runs and transport traces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from evtui.analysis.agent import tokens
from evtui.analysis.links import branches
from evtui.analysis.links.branches import Branches, ChainParts
from evtui.analysis.links.chains import Chain, Join
from evtui.analysis.scenario import Scenario
from evtui.analysis.spans.sdk_runs import run_status
from evtui.formats.identifiers import Identifier
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace
from evtui.text import count, one_line, short_id
from evtui.views.graph import node_groups, sessions
from evtui.views.graph.lanes import HOOKS, SDK, TRANSPORT
from evtui.views.graph.nodes import SMALL_GROUP, Edge, Node, each, edge_of, named, state, tally
from evtui.views.rows import Segment

_FEW_RUNS = 3


class Trunk:
    def __init__(self, scenario: Scenario, chain: Chain) -> None:
        self._scenario, self._chain = scenario, chain

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self._scenario, self._chain)

    def root(self) -> Node:
        chain, is_only = self._chain, len(self._scenario.chains) == 1
        if chain.agent_run and chain.agent_run.is_transcript:
            return self._transcript(chain.agent_run)
        if agent_run := chain.agent_run:
            return replace(_agent_run_node(agent_run), children=lambda: [self._session_of(agent_run)])
        if not chain.sessions:
            node = sdk_run_node(self._scenario, chain.runs[0], SDK)
            return replace(
                node, facts=[*node.facts, Segment("no session recorded" if is_only else "", "dim")]
            )
        has_hooks = any(not hook.is_in_journal_only for hook in chain.hooks)
        return self._main_session(HOOKS if has_hooks else SDK, None)

    def folded(self) -> Node:
        chain = self._chain
        hidden = [event.id for run in chain.runs for event in run.journal]
        hidden += [run.cite.record.id for run in chain.runs if not run.journal]
        hidden += [record.id for hook in chain.hooks for record in hook.records]
        return replace(self.root(), is_open=False, summary=self._summary(), other_records=tuple(hidden))

    def _summary(self) -> list[Segment]:
        chain = self._chain
        root_is_the_run = not (chain.sessions or chain.agent_run)
        runs = [run for run in chain.runs if not run.is_bare]
        if root_is_the_run or not runs:
            return [Segment(count(len(chain.hooks), "hook"), "dim")] if chain.hooks else []
        if len(runs) > 1:
            return [Segment(count(len(runs), "SDK run")), *tally(map(run_status, runs))]
        name = Segment(f"run {short_id(runs[0].id)}", identifier=Identifier("sdk_run", runs[0].id))
        return [name, state(runs[0].state), Segment(one_line(runs[0].process, 24), "dim")]

    def _session_of(self, agent_run: Session) -> Node:
        chain = self._chain
        traces = [
            trace_node(trace, edge_of(branches.trace_evidence(trace, agent_run))) for trace in chain.traces
        ]
        edge = edge_of(self._branches.log_evidence_for(agent_run))
        return self._main_session(
            agent_run.producer.name, edge, [*node_groups.tool_calls(agent_run, chain), *traces]
        )

    def _transcript(self, transcript: Session) -> Node:
        """The node for a transcript's session. Sessions that were forked or cleared from it are among its children."""
        scenario, chain, lane = self._scenario, self._chain, transcript.producer.name

        def children() -> list[Node]:
            traces = [
                trace_node(trace, edge_of(branches.trace_evidence(trace, transcript)))
                for trace in chain.traces
            ]
            later = [each for each in scenario.transcripts if origin_of(scenario, each) is transcript]
            return [
                *self._parts(),
                *sessions.members(scenario, transcript, chain),
                *traces,
                *map(successor, later),
            ]

        def successor(later: Session) -> Node:
            origin = later.origins[0]
            how = "fork" if origin.how == "fork" else "/clear"
            edge = Edge(f"{how}, by {origin.cite.field or 'its copied rows'}", origin.cite)
            return replace(Trunk(scenario, scenario.chain_of[later]).root(), edge=edge)

        node = self._session(transcript.id, transcript.cite, lane, None)
        if prompt := transcript.first_prompt:
            node = replace(
                node,
                record=prompt.id,
                field="",
                other_records=(*node.other_records, transcript.cite.record.id),
            )
        return replace(node, facts=sessions.facts(scenario, transcript), children=children)

    def _main_session(self, lane: str, edge: Edge | None, after: Sequence[Node] = ()) -> Node:
        chain = self._chain
        if chain.sessions:
            node = self._session(chain.session, chain.sessions[chain.session], lane, edge)
        else:
            node = Node(
                "session", [Segment("no session ID", "warning")], lane=lane, edge=edge, join="missing"
            )
        return replace(node, children=lambda: [*self._parts(), *self._further_ids(), *after])

    def _session(self, session: str, cite: Cite, lane: str, edge: Edge | None) -> Node:
        identifier = Identifier("session", session)
        made_up_by = branches.maker_of(self._scenario, session)
        files = self._scenario.sessions.files.get(session, ())
        join: Join = "synthesized" if made_up_by else "joined"
        name = named("session", identifier, join)
        facts = []
        if edge and edge.join == "conflict":
            join = "conflict"
            facts.append(Segment("a second ID for this session", "error"))
        if made_up_by:
            facts.append(Segment(f"made up by the {made_up_by}", "synthesized"))
        if files and not any(file.run for file in files):
            facts.append(Segment("its session file names no run", "warning"))
        return Node(
            session,
            name,
            facts,
            record=cite.record.id,
            field=cite.field,
            identifier=identifier,
            lane=lane,
            edge=edge,
            join=join,
            view=edge.view if edge else "timeline",
            other_records=tuple(file.id for file in files),
        )

    def _further_ids(self) -> Iterator[Node]:
        """The nodes for the chain's further session IDs. They come from resuming or forking, and are no conflict."""
        for session, cite in list(self._chain.sessions.items())[1:]:
            node = self._session(session, cite, "", None)
            remark = Segment(f"also its session, by {branches.place(cite)}", "dim")
            yield replace(node, facts=[*node.facts, remark])

    def _parts(self) -> Iterator[Node]:
        """The chain's logs, hooks and runs: first those with another session ID, then with none, then with its own."""
        unnamed, own = self._branches.unnamed, self._branches.own
        for session, branch in self._branches.others.items():
            yield self._other_session(session, branch)
        yield from map(self._session_log, unnamed.session_logs)
        if unnamed.hooks:
            edge = edge_of(branches.unnamed_hooks_evidence(unnamed.hooks), "hooks")
            yield node_groups.hooks(unnamed.hooks, HOOKS, edge, "missing")
        yield from self._runs(unnamed.runs)
        yield from map(self._session_log, own.session_logs)
        if own.hooks:
            yield self._hooks(own.hooks)
        yield from self._runs(own.runs)

    def _other_session(self, session: str, branch: ChainParts) -> Node:
        def children() -> list[Node]:
            hooks = [node_groups.hooks(branch.hooks)] if branch.hooks else []
            return [*map(self._session_log, branch.session_logs), *hooks, *self._runs(branch.runs)]

        evidence = self._branches.other_evidence(session)
        lane = HOOKS if branch.hooks else SDK
        if branch.session_logs:
            lane = branch.session_logs[0].producer.name
        edge = edge_of(evidence, "hooks" if lane == HOOKS else "timeline")
        return replace(self._session(session, evidence.cites[0], lane, edge), children=children)

    def _session_log(self, run: Session) -> Node:
        """The node for a further session log. Its tool calls start folded, as they usually repeat the main log's."""

        def children() -> list[Node]:
            if run.is_transcript:
                members = sessions.members(self._scenario, run, self._chain)
            else:
                members = node_groups.tool_calls(run, self._chain)
            return [replace(group, is_open=False) if group.can_fold else group for group in members]

        if run.is_transcript:
            node = self._session(run.id, run.cite, run.producer.name, None)
            name = named("transcript", Identifier("session", run.id))
            node = replace(node, name=name, facts=sessions.facts(self._scenario, run))
        else:
            node = _agent_run_node(run)
        return replace(node, edge=edge_of(self._branches.log_evidence_for(run)), children=children)

    def _hooks(self, members: list[Invocation]) -> Node:
        node = node_groups.hooks(members, HOOKS, edge_of(branches.hooks_evidence(members), "hooks"))
        is_all = len(self._scenario.chains) == 1 and not (self._chain.agent_run or self._chain.runs)
        return replace(node, is_open=True) if is_all and node.children else node

    def _runs(self, runs: list[SdkRun]) -> list[Node]:
        if len(runs) <= _FEW_RUNS:
            return [
                sdk_run_node(self._scenario, run, SDK, edge_of(self._branches.run_evidence_for(run)))
                for run in runs
            ]
        group = Node(
            "runs",
            [Segment(count(len(runs), "SDK run"), "strong")],
            tally(map(run_status, runs)),
            lane=SDK,
            edge=edge_of(self._branches.run_evidence_for(runs[-1])),
            children=lambda: each(runs, partial(sdk_run_node, self._scenario)),
            is_open=len(runs) <= SMALL_GROUP,
        )
        return [group]


def origin_of(scenario: Scenario, transcript: Session | None) -> Session | None:
    """Returns the session that `transcript` was forked or cleared from, if it is to be drawn below that one."""
    if transcript is None or not transcript.origins:
        return None
    origin = next((each for each in scenario.transcripts if each.id == transcript.origins[0].session), None)
    if origin is None or any(each.session == transcript.id for each in origin.origins):
        return None
    are_roots = not (scenario.chain_of[origin].is_launched or scenario.chain_of[transcript].is_launched)
    return origin if are_roots else None


def _agent_run_node(run: Session) -> Node:
    identifier = Identifier("agent_run", run.id)
    facts = [state(run.ending.state), Segment(run.adapter, "dim")]
    if run.index and not run.log:
        facts.append(Segment("index only", "dim"))
    name = named("run", identifier)
    return Node(run.id, name, facts, run.cite.record.id, identifier=identifier, lane=run.producer.name)


def sdk_run_node(scenario: Scenario, run: SdkRun, lane: str = "", edge: Edge | None = None) -> Node:
    def children() -> list[Node]:
        stops = [node_groups.stops(run)] if run.stops else []
        return [*node_groups.effects(run, tokens.by_effect(scenario)), *stops]

    identifier = Identifier("sdk_run", run.id)
    facts = [
        Segment("empty", "dim") if run.is_bare else state(run_status(run)),
        Segment(one_line(run.process, 40), "dim"),
    ]
    if not run.journal:
        facts.append(Segment("no journal captured", "dim"))
    has_members = bool(run.effects or run.stray_tasks or run.stops)
    return Node(
        run.id,
        named("SDK run", identifier),
        facts,
        record=run.cite.record.id,
        field=run.cite.field,
        identifier=identifier,
        lane=lane,
        edge=edge,
        children=children,
        is_open=False if has_members and not lane else None,
        other_records=tuple(record.id for record in (run.creation, run.metadata, run.summary) if record),
    )


def trace_node(trace: Trace, edge: Edge | None) -> Node:
    identifier = Identifier("trace", trace.id) if trace.id else None
    outcomes = [request.outcome for request in trace.requests]
    unnamed = count(len(outcomes), "request") if outcomes else "proxy"
    is_worth_opening = len(outcomes) <= SMALL_GROUP and (edge is None or set(outcomes) != {"ok"})
    return Node(
        f"trace{trace.cite.record.id}",
        named("trace", identifier) if identifier else [Segment(unnamed, "strong")],
        tally(outcomes) or [Segment("no request was captured", "dim")],
        record=trace.cite.record.id,
        field=trace.cite.field,
        identifier=identifier,
        lane=TRANSPORT,
        edge=edge,
        children=lambda: each(trace.requests, node_groups.request),
        is_open=is_worth_opening if outcomes else None,
    )
