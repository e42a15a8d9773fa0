"""Assigns hook invocations, SDK runs and traces to sessions, which gives the chains.

Two different IDs in one folder are not a mismatch unless some evidence joins their records.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from evtui.analysis.links import session_logs
from evtui.analysis.links.chains import Chain, JoinEvidence
from evtui.analysis.links.session_runs import SessionRunLinks
from evtui.formats import hook_mappings
from evtui.formats.identifiers import is_synthesized_run_id
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.hooks.session_state import SessionFile
from evtui.model.runner.live import Declaration
from evtui.model.sdk.outputs import CreateOutput, of_kind
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace
from evtui.record import Record
from evtui.store_values import ToolCall


def bound_sessions(run: SdkRun, files: Sequence[SessionFile]) -> dict[str, Cite]:
    """Returns every session that a record binds the run to. `files` are the session files that name the run."""
    found = {}
    if run.binding and run.binding.session:
        found[run.binding.session] = run.binding.session_cite
    for file in files:
        found.setdefault(file.session, file.run.cite)
    for session, cite in run.journal_sessions.items():
        found.setdefault(session, cite)
    return found


def _is_not_before(hook: Invocation, run: Session) -> bool:
    return not (hook.ts and run.started and hook.ts < run.started)


class Joiner:
    def __init__(
        self,
        hooks: Sequence[Invocation],
        runs: Sequence[SdkRun],
        bound: dict[SdkRun, dict[str, Cite]],
        declaration: Declaration | None,
        run_links: SessionRunLinks,
    ) -> None:
        self._hooks, self._runs, self._bound = hooks, runs, bound
        self._run_links = run_links
        self._declared = (
            JoinEvidence("scenario.json declares them one scenario", (declaration.cite,))
            if declaration
            else None
        )
        self._order = {item: number for items in (hooks, runs) for number, item in enumerate(items)}
        self._taken: set[Invocation | SdkRun] = set()
        self._hooks_of: dict[str, list[Invocation]] = defaultdict(list)
        self._runs_of: dict[str | Session | Record, list[SdkRun]] = defaultdict(list)
        for hook in hooks:
            if session := hook.raw_session or hook.session:
                self._hooks_of[session].append(hook)
        for run in runs:
            printed_in = (output.agent_run or output.hook_payload for output in run.outputs)
            for key in dict.fromkeys([*bound[run], *filter(None, printed_in)]):
                self._runs_of[key].append(run)

    def chains(self, agent_runs: Sequence[Session], traces: Sequence[Trace]) -> list[Chain]:
        found = session_logs.chains_of(agent_runs)
        candidates = [chain for chain in found if chain.is_launched] or found
        only = candidates[0] if len(candidates) == 1 else None
        for chain in found:
            self._add_hooks(chain, chain.sessions)
        for chain in found:
            self._join_hooks(chain, self._declared if chain is only else None)
        found += self._from_hooks()
        for chain in found:
            self._add_runs(chain)
        if only and not only.runs:
            self._declare_run(only)
        found += self._from_runs()
        for trace in traces:
            if owner := _owner_of(trace, found):
                owner.traces.append(trace)
            elif only and (not trace.agent_run or is_synthesized_run_id(trace.agent_run) or self._declared):
                only.traces.append(trace)
        return found

    def _add_hooks(self, chain: Chain, sessions: Iterable[str]) -> None:
        self._extend_hooks(chain, [hook for session in sessions for hook in self._hooks_of.get(session, ())])

    def _extend_hooks(self, chain: Chain, added: list[Invocation]) -> None:
        chain.hooks = sorted({*chain.hooks, *added}, key=self._order.__getitem__)
        self._taken.update(added)

    def _unjoined_hooks(self, sessions: Iterable[str]) -> list[Invocation]:
        return [hook for each in sessions for hook in self._hooks_of.get(each, ()) if hook not in self._taken]

    def _join_hooks(self, chain: Chain, declared: JoinEvidence | None) -> None:
        """Adds the hooks that belong to the agent's run but have a different session ID."""
        run = chain.agent_runs[0]
        unjoined = [hook for hook in self._hooks if hook not in self._taken and (hook.event or hook.payload)]
        joined = _join_hooks_by_calls(chain, unjoined, trusts_any_id=declared is not None)
        for session_log in chain.logs_with_another_id:
            if hooks_with_id := self._unjoined_hooks(session_log.sessions):
                evidence = chain.log_evidence[session_log]
                reason = f"the {session_log.producer.hop} has that ID too, and {evidence.reason}"
                chain.hook_evidence = chain.hook_evidence or JoinEvidence(reason, evidence.cites)
                joined += hooks_with_id
        if declared and not joined and (joined := [hook for hook in unjoined if _is_not_before(hook, run)]):
            chain.hook_evidence = declared
        self._extend_hooks(chain, joined)
        self._add_hooks(chain, {hook.raw_session or hook.session for hook in joined})
        # Log lines carry only the normalized ID. If that ID was inherited, earlier lines are another session's.
        logged = self._unjoined_hooks({hook.session for hook in chain.hooks} - chain.sessions.keys())
        self._extend_hooks(
            chain, [hook for hook in logged if not hook.payload and (hook.ts or 0) >= (run.started or 0)]
        )

    def _from_hooks(self) -> list[Chain]:
        found = []
        for session in self._hooks_of:
            # A hook that appears only in a journal joins through its run.
            if left := [hook for hook in self._unjoined_hooks([session]) if not hook.is_in_journal_only]:
                native = (hook.payload.session.cite for hook in left if hook.payload and hook.payload.session)
                found.append(Chain({session: next(native, left[0].session_cite)}))
                self._add_hooks(found[-1], [session])
        return found

    def _add_runs(self, chain: Chain) -> None:
        payloads = (hook.payload.cite.record for hook in chain.hooks if hook.payload)
        holders: list[Session | Record] = [*chain.agent_runs, *payloads]
        for holder in holders:
            for run in self._runs_of.get(holder, ()):
                chain.run_evidence.setdefault(run, _evidence_from_output(run, holder))
        for transcript in (session_log for session_log in chain.agent_runs if session_log.is_transcript):
            for link in self._run_links.of_session.get(transcript, ()):
                known = chain.run_evidence.get(link.run)
                if link.calls and not (known and known.certain):
                    chain.run_evidence[link.run] = _evidence_from_command(link.transcript, link.calls[0])
        runs = set(chain.run_evidence)
        started = chain.agent_run.started if chain.agent_run else None
        for session in chain.all_sessions:
            # Earlier sessions may share an inherited or hashed ID, so skip the runs that predate this session.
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
        if self._declared and len(runs) == 1 and runs[0] not in self._taken:
            chain.runs = runs
            chain.run_evidence[runs[0]] = self._declared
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


def _join_hooks_by_calls(chain: Chain, hooks: list[Invocation], *, trusts_any_id: bool) -> list[Invocation]:
    """Returns the hooks that name one of the agent's tool calls, and sets `chain.hook_evidence` if any do."""
    by_call = {
        hook.tool_call: hook
        for hook in hooks
        if hook.tool_call and (trusts_any_id or session_logs.is_distinctive(hook.tool_call))
    }
    for run in chain.agent_runs:
        if by_call and (calls := run.tool_calls(by_call)):
            first = by_call[calls[0].id]
            cites = (*session_logs.call_cites(run, calls[0]), first.raw_cite or first.session_cite)
            chain.hook_evidence = JoinEvidence(session_logs.naming_the_same(calls), cites)
            shared = {call.id for call in calls}
            return [hook for hook in hooks if hook.tool_call in shared]
    return []


def _evidence_from_output(run: SdkRun, holder: Session | Record) -> JoinEvidence:
    """Returns join evidence from the `babysitter` output about the run that `holder` contains."""
    outputs = [output for output in run.outputs if holder in (output.agent_run, output.hook_payload)]
    if created := of_kind(CreateOutput, outputs):
        return JoinEvidence(f"tool call {created[0].tool_call} created the run", (created[0].cite,))
    return JoinEvidence(
        f"tool call {outputs[0].tool_call} worked on the run", (outputs[0].cite,), certain=False
    )


def _evidence_from_command(transcript: Session, sdk_call: ToolCall) -> JoinEvidence:
    call = transcript.call_event(sdk_call)
    if sdk_call.sdk_command == "run:create":
        return JoinEvidence(f"the run was created during tool call {call.tool_call}", (call.input.cite,))
    return JoinEvidence(f"tool call {call.tool_call} worked on the run", (call.input.cite,), certain=False)


def _owner_of(trace: Trace, chains: list[Chain]) -> Chain | None:
    for chain in chains:
        if trace.session in chain.sessions or any(run.id == trace.agent_run for run in chain.agent_runs):
            return chain
    calls = {id for request in trace.requests for id in request.tool_calls if session_logs.is_distinctive(id)}
    if not calls:
        return None
    by_agent = (chain for chain in chains if any(run.tool_calls(calls) for run in chain.agent_runs))
    by_hooks = (chain for chain in chains if any(hook.tool_call in calls for hook in chain.hooks))
    return next(by_agent, None) or next(by_hooks, None)
