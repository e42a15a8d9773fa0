"""The spine of one chain: agent-mux run, session, hooks, SDK runs and transport traces."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.formats import agent_mux, sdk_cli
from evtui.formats.hook_mappings import is_derived
from evtui.formats.identifiers import Identifier
from evtui.model import Cite, Scenario
from evtui.model.agent.runs import AgentRun
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.chains import Chain, Tie
from evtui.model.transport.traces import Trace
from evtui.store.query.call_pages import Calls
from evtui.text import count, one_line, short_id
from evtui.views.graph import fans as graph_fans
from evtui.views.graph.nodes import SMALL_FAN, Edge, Join, Node, each, named, state, tally
from evtui.views.rows import Span
from evtui.views.wrapping import shortened

LANES = ("agent-mux", "hooks-mux", "SDK", "transport")
GATEWAY, HOOKS, SDK, TRANSPORT = LANES
_FEW_RUNS = 3


def is_in_journal_only(hook: Invocation) -> bool:
    return hook.journal is not None and hook.records == [hook.journal]


class Spine:
    def __init__(self, scenario: Scenario, chain: Chain) -> None:
        self._scenario, self._chain = scenario, chain

    def root(self) -> Node:
        chain = self._chain
        if chain.agent_run:
            return self._agent_run(chain.agent_run)
        if not chain.sessions:
            node = sdk_run_node(chain.runs[0], SDK)
            return replace(node, facts=[*node.facts, Span("no session recorded", "dim")])
        has_hooks = any(not is_in_journal_only(hook) for hook in chain.hooks)
        return self._true_session(HOOKS if has_hooks else SDK, None)

    def folded(self) -> Node:
        chain, node = self._chain, self.root()
        runs = [run for run in chain.runs if not run.is_bare] if chain.sessions or chain.agent_run else []
        summary = [Span(count(len(runs), "SDK run")), *tally(run.state for run in runs)] if runs else []
        if len(runs) == 1:
            run = Span(f"run {short_id(runs[0].id)}", identifier=Identifier("sdk_run", runs[0].id))
            summary = [run, state(runs[0].state), Span(one_line(runs[0].process, 24), "dim")]
        hidden = [record.id for run in chain.runs for record in run.journal or [run.cite.record]]
        hidden += [record.id for hook in chain.hooks for record in hook.records]
        summary = summary or [Span(count(len(chain.hooks), "hook") if chain.hooks else "", "dim")]
        return replace(node, is_open=False, summary=summary, also=tuple(hidden))

    def _agent_run(self, run: AgentRun) -> Node:
        def children() -> list[Node]:
            is_shared = sum(other.log is run.log for other in self._scenario.agent_runs) > 1
            own = Calls(run.store, run.log, run.id if is_shared else "") if run.log else None
            calls = graph_fans.tool_calls(own, self._chain) if own else []
            traces = [trace_node(trace, self._trace_edge(trace, run)) for trace in self._chain.traces]
            cite = run.sessions.get(run.session)
            edge = Edge(cite.field, cite) if cite else Edge("no event names a session", run.cite, "missing")
            return [self._true_session(GATEWAY, edge, [*calls, *traces])]

        identifier = Identifier("agent_run", run.id)
        facts = [state(run.exit_reason or "unfinished"), Span(run.adapter, "dim")]
        facts += [Span("index only", "dim")] if run.index and not run.log else []
        return Node(
            run.id,
            named("run", identifier),
            facts,
            run.cite.record.id,
            "",
            identifier,
            GATEWAY,
            children=children,
        )

    def _true_session(self, lane: str, edge: Edge | None, after: Sequence[Node] = ()) -> Node:
        chain = self._chain

        def children() -> list[Node]:
            return [*self._branches(), *self._other_ids(), *after]

        if not chain.sessions:
            name = [Span("no session ID", "warning")]
            return Node("session", name, lane=lane, edge=edge, join="missing", children=children)
        return replace(
            self._session(chain.session, chain.sessions[chain.session], lane, edge), children=children
        )

    def _session(self, session: str, cite: Cite, lane: str, edge: Edge | None) -> Node:
        identifier = Identifier("session", session)
        is_conflict = edge is not None and edge.join == "conflict"
        is_runners = any(test.trace_id == session for test in self._scenario.live_tests)
        maker = "adapter" if is_derived(session) else "runner" if is_runners else ""
        join: Join = "conflict" if is_conflict else "synthesized" if maker else "joined"
        files = self._scenario.sessions.files.get(session, ())
        facts = [
            Span("a second ID for this session" if is_conflict else "", "error"),
            Span(maker and f"made up by the {maker}", "synthesized"),
            Span(
                "its session file names no run" if files and not any(file.run for file in files) else "",
                "warning",
            ),
        ]
        name = named("session", identifier, "synthesized" if maker else "joined")
        view = edge.view if edge else "timeline"
        also = tuple(file.record.id for file in files)
        return Node(
            session,
            name,
            facts,
            cite.record.id,
            cite.field,
            identifier,
            lane,
            edge,
            join,
            view=view,
            also=also,
        )

    def _other_ids(self) -> Iterator[Node]:
        """Resuming or forking gives a run further sessions, which is no conflict."""
        for session, cite in list(self._chain.sessions.items())[1:]:
            node = self._session(session, cite, "", None)
            yield replace(node, facts=[*node.facts, Span(f"also its session, by {_place(cite)}", "dim")])

    def _branches(self) -> list[Node]:
        """Hooks and SDK runs, each under the session ID that it has. A wrong ID comes first."""
        chain = self._chain
        hooks: dict[str, list[Invocation]] = defaultdict(list)
        runs: dict[str, list[SdkRun]] = defaultdict(list)
        for hook in chain.hooks:
            if not is_in_journal_only(hook):
                seen = hook.session if hook.event or hook.log else hook.session or hook.raw_session
                hooks[chain.session if seen in chain.sessions else seen].append(hook)
        for run in chain.runs:
            bound = self._owners(run)
            is_right = any(session in chain.sessions for session in bound)
            runs[chain.session if is_right else next(iter(bound), "")].append(run)
        others = [session for session in hooks | runs if session and session != chain.session]
        found = [self._wrong_session(session, hooks[session], runs[session]) for session in others]
        if lost := hooks.pop("", None):
            edge = Edge(f"{lost[0].session_cite.field} is null", lost[0].session_cite, "missing", "hooks")
            found.append(graph_fans.hooks(lost, HOOKS, edge, "missing"))
        found += self._runs(runs.pop("", []))
        if members := hooks[chain.session]:
            found.append(self._hooks(members))
        return found + self._runs(runs[chain.session])

    def _owners(self, run: SdkRun) -> dict[str, Cite]:
        """A binding that was refused names a session, but that session does not own the run."""
        refused = run.binding.cite.at("sessionId") if run.binding and run.binding.error else None
        return {session: cite for session, cite in self._scenario.bound[run].items() if cite != refused}

    def _hooks(self, members: list[Invocation]) -> Node:
        hook = next((hook for hook in members if hook.event), members[0])
        cite = hook.session_cite
        label = cite.field or "sessionId"
        if hook.event and hook.raw_session:
            label = f"raw.{hook.raw_session_key} = {label}"
        node = graph_fans.hooks(members, HOOKS, Edge(label, cite, view="hooks"))
        is_all = len(self._scenario.chains) == 1 and not (self._chain.agent_run or self._chain.runs)
        return replace(node, is_open=True) if is_all and node.children else node

    def _wrong_session(self, session: str, hooks: list[Invocation], runs: list[SdkRun]) -> Node:
        chain = self._chain
        # Without an ID of the gateway's, there is nothing for this one to conflict with.
        join: Join = "conflict" if chain.sessions else "joined"
        altered = next((h for h in hooks if h.raw_session not in ("", session) and h.event), None)
        if altered:
            label = f"raw.{altered.raw_session_key} ≠ execution.sessionId"
            edge = Edge(label, altered.session_cite, "conflict", "hooks")
        else:
            cite = hooks[0].session_cite if hooks else self._owners(runs[0])[session]
            tie = chain.hook_tie if hooks else chain.run_ties.get(runs[0])
            label = f"{_place(cite)} ≠ the session above" if chain.sessions else _place(cite)
            edge = Edge(label + _tied(tie), cite, join, "hooks" if hooks else "timeline")
        assert edge.proof is not None
        node = self._session(session, edge.proof, HOOKS if hooks else SDK, edge)
        return replace(
            node, children=lambda: [*([graph_fans.hooks(hooks)] if hooks else []), *self._runs(runs)]
        )

    def _runs(self, runs: list[SdkRun]) -> list[Node]:
        if len(runs) <= _FEW_RUNS:
            return [sdk_run_node(run, SDK, self._run_edge(run)) for run in runs]
        name, facts = [Span(count(len(runs), "SDK run"), "strong")], tally(run.state for run in runs)
        edge = self._run_edge(runs[-1])
        is_open = len(runs) <= SMALL_FAN
        return [
            Node(
                "runs",
                name,
                facts,
                lane=SDK,
                edge=edge,
                children=lambda: each(runs, sdk_run_node),
                is_open=is_open,
            )
        ]

    def _run_edge(self, run: SdkRun) -> Edge:
        owners = self._owners(run)
        if cite := next((owners[s] for s in (*self._chain.sessions, *owners) if s in owners), None):
            return Edge(_place(cite), cite)
        tie = self._chain.run_ties.get(run)
        binding = run.binding
        if binding and binding.session:
            refusal = shortened(binding.error.partition(". ")[0])
            return Edge(
                f"not bound; run:create said: {one_line(refusal, 90)}", binding.cite.at("error"), "missing"
            )
        if binding:
            return Edge(f"session.sessionId is empty{_tied(tie)}", binding.cite.at("sessionId"), "missing")
        return Edge(f"it names no session{_tied(tie)}", tie.cites[0] if tie else run.cite, "missing")

    def _trace_edge(self, trace: Trace, run: AgentRun) -> Edge:
        head = trace.cite.record
        run_key, session_key = (
            next((key for key in keys if head.get(key)), "")
            for keys in (("agentMuxRunId", "runId"), ("agentMuxSessionId", "sessionId"))
        )
        if trace.agent_run.startswith("launch-"):
            return Edge(f"{run_key or 'its run ID'} was made up", Cite(head, run_key), "synthesized")
        if trace.agent_run and trace.agent_run != run.id:
            label = f"{run_key or 'its file name'} names run {short_id(trace.agent_run)}"
            return Edge(label, Cite(head, run_key), "conflict")
        if trace.session and run.sessions and trace.session not in run.sessions:
            return Edge(
                f"{session_key} names session {short_id(trace.session)}", Cite(head, session_key), "conflict"
            )
        if trace.agent_run or trace.session:
            label = session_key if trace.session else f"{run_key or 'its file'} names the run above"
            return Edge(label, Cite(head, session_key if trace.session else run_key))
        calls = run.tool_calls([call for request in trace.requests for call in request.tool_calls][:100])
        if shared := next((r for r in trace.requests if calls and calls[0].id in r.tool_calls), None):
            return Edge("toolCallIds", shared.cite.at("toolCallIds"))
        return Edge("it names no run; this is the only one", trace.cite, "missing")


def _tied(tie: Tie | None) -> str:
    return f"; yet {tie.reason}" if tie else ""


def _place(cite: Cite) -> str:
    """A field, and what it is a field of where its name alone would not say."""
    format, field = cite.record.format, cite.field
    if field.endswith("session.sessionId") or format is sdk_cli.CLI_RUN_CREATE:
        return "session.sessionId from run:create"
    if format in agent_mux.FORMATS or format.layer == "hooks":
        return field or "sessionId"
    return f"{field or 'sessionId'} in the {format.name.replace('-', ' ')}"


def sdk_run_node(run: SdkRun, lane: str = "", edge: Edge | None = None) -> Node:
    identifier = Identifier("sdk_run", run.id)
    facts = [
        Span("empty", "dim") if run.is_bare else state(run.state),
        Span(one_line(run.process, 40), "dim"),
    ]
    facts += [] if run.journal else [Span("no journal captured", "dim")]
    has_members = bool(run.effects or run.stray_tasks or run.stops)

    def children() -> list[Node]:
        return [*graph_fans.effects(run), *([graph_fans.stops(run)] if run.stops else [])]

    return Node(
        run.id,
        named("SDK run", identifier),
        facts,
        run.cite.record.id,
        run.cite.field,
        identifier,
        lane,
        edge,
        children=children,
        is_open=False if has_members and not lane else None,
        also=tuple(record.id for record in (run.creation, run.metadata, run.summary) if record),
    )


def trace_node(trace: Trace, edge: Edge | None) -> Node:
    identifier = Identifier("trace", trace.id) if trace.id else None
    outcomes = [request.outcome for request in trace.requests]
    facts = tally(outcomes) or [Span("no request was captured", "dim")]
    return Node(
        f"trace{trace.cite.record.id}",
        named("trace", identifier)
        if identifier
        else [Span(count(len(outcomes), "request") if outcomes else "proxy", "strong")],
        facts,
        trace.cite.record.id,
        trace.cite.field,
        identifier,
        TRANSPORT,
        edge,
        children=lambda: each(trace.requests, graph_fans.request),
        is_open=(len(outcomes) <= SMALL_FAN and (edge is None or set(outcomes) != {"ok"}))
        if outcomes
        else None,
    )
