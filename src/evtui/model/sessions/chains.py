"""Which agent-mux run, hook invocations, SDK runs and traces belong to one session, and what proves it.

Two IDs in one folder are no mismatch until something ties their records together.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evtui.formats import hook_mappings, sdk_cli
from evtui.model.agent.runs import AgentRun
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.runner.live import Declaration
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.state import SessionFile
from evtui.model.transport.traces import Trace
from evtui.text import count

# Mocks number their calls `call_1`, `call_2`, in every session alike.
_DISTINCTIVE_LENGTH = 12


@dataclass(frozen=True, slots=True)
class Tie:
    """Why records with different session IDs are one session."""

    reason: str
    cites: tuple[Cite, ...]
    certain: bool = True


@dataclass(eq=False)
class Chain:
    sessions: dict[str, Cite]
    """The true ID, from the first layer that has one. A resumed or forked run has several."""
    agent_run: AgentRun | None = None
    hooks: list[Invocation] = field(default_factory=list)
    runs: list[SdkRun] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    hook_tie: Tie | None = None
    """Set if the hooks joined by something other than the session ID."""
    run_ties: dict[SdkRun, Tie] = field(default_factory=dict)

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    @property
    def all_sessions(self) -> list[str]:
        """The true IDs, then those that the hooks saw."""
        seen = (session for hook in self.hooks for session in (hook.raw_session, hook.session))
        return [session for session in dict.fromkeys([*self.sessions, *seen]) if session]

    @property
    def run(self) -> SdkRun | None:
        """The newest run that has a process."""
        return next((run for run in reversed(self.runs) if not run.is_bare), None)


def bound_sessions(run: SdkRun, files: Sequence[SessionFile]) -> dict[str, Cite]:
    """Every session that is said to own the run. `files` are those that name it."""
    found = {}
    if run.binding and run.binding.session:
        found[run.binding.session] = run.binding.cite.at("sessionId")
    for session, cite in [
        *((f.session, Cite(f.record, "run_id")) for f in files),
        *run.journal_sessions.items(),
    ]:
        found.setdefault(session, cite)
    return found


def _is_during(hook: Invocation, run: AgentRun) -> bool:
    return not (hook.ts and run.started and hook.ts < run.started)


class Joiner:
    def __init__(
        self,
        hooks: Sequence[Invocation],
        runs: Sequence[SdkRun],
        bound: dict[SdkRun, dict[str, Cite]],
        declaration: Declaration | None,
    ) -> None:
        self._hooks, self._runs, self._bound, self._declaration = hooks, runs, bound, declaration
        self._order = {item: number for items in (hooks, runs) for number, item in enumerate(items)}
        self._taken: set[Invocation | SdkRun] = set()
        self._hooks_of: dict[str, list[Invocation]] = defaultdict(list)
        self._runs_of: dict[object, list[SdkRun]] = defaultdict(list)
        for hook in hooks:
            self._hooks_of[hook.raw_session or hook.session].append(hook)
        for run in runs:
            printed_in = (
                holder for output in run.outputs for holder in (output.agent_run, output.invocation)
            )
            for key in dict.fromkeys([*bound[run], *filter(None, printed_in)]):
                self._runs_of[key].append(run)

    def chains(self, agent_runs: Sequence[AgentRun], traces: Sequence[Trace]) -> list[Chain]:
        found = [Chain(dict(run.sessions), run) for run in agent_runs]
        for chain in found:
            self._add_hooks(chain, chain.sessions)
        for chain in found:
            self._tie_hooks(chain, is_alone=len(found) == 1)
        for session, hooks in self._hooks_of.items():
            # A hook that only a journal knows of joins through its run.
            if session and (left := [h for h in hooks if h not in self._taken and h.records != [h.journal]]):
                native = next((hook for hook in left if hook.raw_session and hook.raw_cite), None)
                cite = (
                    native.raw_cite.at(native.raw_session_key)
                    if native and native.raw_cite
                    else left[0].session_cite
                )
                found.append(Chain({session: cite}))
                self._add_hooks(found[-1], [session])
        for chain in found:
            self._add_runs(chain)
        if len(agent_runs) == 1 and not found[0].runs:
            self._declare_run(found[0])
        found += self._from_runs()
        for trace in traces:
            self._add_trace(trace, found, agent_runs)
        return found

    def _add_hooks(self, chain: Chain, sessions: Iterable[str]) -> None:
        added = [hook for session in sessions if session for hook in self._hooks_of.get(session, ())]
        self._extend_hooks(chain, added)

    def _extend_hooks(self, chain: Chain, added: list[Invocation]) -> None:
        chain.hooks = sorted({*chain.hooks, *added}, key=self._order.__getitem__)
        self._taken.update(added)

    def _tie_hooks(self, chain: Chain, *, is_alone: bool) -> None:
        run = chain.agent_run
        assert run is not None
        loose = [hook for hook in self._hooks if hook not in self._taken and (hook.event or hook.raw)]
        by_call = {
            hook.tool_call: hook
            for hook in loose
            if len(hook.tool_call) >= _DISTINCTIVE_LENGTH
            or (hook.tool_call and is_alone and self._declaration)
        }
        calls = run.tool_calls(by_call) if by_call else []
        tied = [hook for hook in loose if hook.tool_call in {call.id for call in calls}]
        if calls:
            record = run.store.get(calls[0].call or calls[0].result or 0)
            hook = by_call[calls[0].id]
            cites = (
                *([Cite(record, "event.toolCallId")] if record else []),
                hook.raw_cite or hook.session_cite,
            )
            reason = f"both sides name the same {count(len(calls), 'tool call')}, such as {calls[0].id}"
            chain.hook_tie = Tie(
                reason if len(calls) > 1 else f"both sides name tool call {calls[0].id}", cites
            )
        elif is_alone and self._declaration and (tied := [h for h in loose if _is_during(h, run)]):
            chain.hook_tie = Tie(
                "scenario.json declares them one scenario", (Cite(self._declaration.record),)
            )
        self._extend_hooks(chain, tied)
        self._add_hooks(chain, {hook.raw_session or hook.session for hook in tied})
        # Log lines carry only the normalized ID. If that was inherited, its earlier lines are another session's.
        for session in {hook.session for hook in chain.hooks} - set(chain.sessions):
            during = [
                hook
                for hook in self._hooks_of.get(session, ())
                if session
                and hook not in self._taken
                and not hook.raw
                and (hook.ts or 0) >= (run.started or 0)
            ]
            self._extend_hooks(chain, during)

    def _add_runs(self, chain: Chain) -> None:
        for holder in (chain.agent_run, *chain.hooks):
            for run in self._runs_of.get(holder, ()) if holder else ():
                outputs = [o for o in run.outputs if holder in (o.agent_run, o.invocation)]
                created = next((o for o in outputs if o.format is sdk_cli.CLI_RUN_CREATE), None)
                output = created or outputs[0]
                reason = f"tool call {output.tool_call} {'created' if created else 'worked on'} the run"
                chain.run_ties.setdefault(run, Tie(reason, (output.cite,), certain=created is not None))
        runs = set(chain.run_ties)
        started = chain.agent_run.started if chain.agent_run else None
        for session in chain.all_sessions:
            # An inherited or hashed ID also owns the runs of the sessions before this one.
            is_shared = session not in chain.sessions or hook_mappings.is_derived(session)
            runs.update(
                run
                for run in self._runs_of.get(session, ())
                if not (is_shared and (run.updated or 0) < (started or 0))
            )
        chain.runs = sorted(runs, key=self._order.__getitem__)
        self._taken.update(runs)

    def _declare_run(self, chain: Chain) -> None:
        runs = [run for run in self._runs if not run.is_bare]
        if self._declaration and len(runs) == 1 and runs[0] not in self._taken:
            chain.runs = runs
            chain.run_ties[runs[0]] = Tie(
                "scenario.json declares them one scenario", (Cite(self._declaration.record),)
            )
            self._taken.add(runs[0])

    def _from_runs(self) -> list[Chain]:
        by_session: dict[object, Chain] = {}
        for run in self._runs:
            if run not in self._taken:
                sessions = self._bound[run]
                chain = by_session.setdefault(next(iter(sessions), run), Chain({}))
                chain.sessions = chain.sessions | sessions
                chain.runs.append(run)
        for chain in by_session.values():
            self._add_hooks(chain, chain.sessions)
        return list(by_session.values())

    def _add_trace(self, trace: Trace, chains: list[Chain], agent_runs: Sequence[AgentRun]) -> None:
        owners = [
            c
            for c in chains
            if (c.agent_run and c.agent_run.id == trace.agent_run) or trace.session in c.sessions
        ]
        if not owners and (ids := [id for request in trace.requests for id in request.tool_calls]):
            distinctive = [id for id in ids if len(id) >= _DISTINCTIVE_LENGTH]
            owners = [
                chain for chain in chains if chain.agent_run and chain.agent_run.tool_calls(distinctive)
            ]
            owners = owners or [c for c in chains if any(hook.tool_call in distinctive for hook in c.hooks)]
        is_anonymous = not trace.agent_run or trace.agent_run.startswith("launch-")
        if not owners and len(agent_runs) == 1 and (is_anonymous or self._declaration):
            owners = chains[:1]
        for chain in owners[:1]:
            chain.traces.append(trace)
