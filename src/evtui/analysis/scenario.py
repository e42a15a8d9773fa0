"""The `Scenario`: everything known about one test execution, computed on first use."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from evtui import values
from evtui.analysis.links.chains import Chain
from evtui.analysis.links.hops import Hop, HopKind, SessionSources, hop_kinds, read_hop
from evtui.analysis.links.joining import Joiner, bound_sessions
from evtui.analysis.links.session_runs import SessionRunLinks
from evtui.formats import export, live_stack
from evtui.formats.format import Format
from evtui.formats.identifiers import Identifier
from evtui.model import bundles
from evtui.model.agent import runs as agent_runs
from evtui.model.agent import transcripts as transcript_files
from evtui.model.agent.session import Session
from evtui.model.bundles import Bundle
from evtui.model.facts import Cite
from evtui.model.hooks import captures as hook_files
from evtui.model.hooks import logs as hook_logs
from evtui.model.hooks import session_state
from evtui.model.hooks.in_transcripts import TranscriptHook, transcript_hooks
from evtui.model.hooks.invocation import Invocation
from evtui.model.records import Records
from evtui.model.runner import amux, commands, live
from evtui.model.runner.commands import Command
from evtui.model.sdk import outputs, reader
from evtui.model.sdk.outputs import Output
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport import traces as transport
from evtui.record import Artifact, Record
from evtui.store import Store
from evtui.store.query.scope import RecordScope
from evtui.store_values import ToolCall
from evtui.text import listing

IDLE_MILLIS = 30 * 60_000
_HOOK_RELEASES: dict[str | None, str] = {"may": "5.0 (May)", "aug": "6.0 (August)"}

Run = SdkRun | Session | Bundle
"""Anything that can be judged as a run. A session counts as one if it has no SDK run."""

_T = TypeVar("_T")


def _grouped(items: Iterable[_T], key: Callable[[_T], str]) -> dict[str, list[_T]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return dict(found)


class BeforeExport(NamedTuple):
    """Facts about the full evidence that an export's manifest keeps, because the export may omit sessions."""

    newest: int | None
    latest_sessions: list[str]


@dataclass(frozen=True, eq=False)
class RunScope:
    """The parts of a scenario that belong to one of its runs."""

    whole: "Scenario"
    run: Run
    parts: set[object]
    """The run's SDK runs, sessions, hook invocations, traces and bundles."""
    chains: dict[Chain, Chain]
    """Maps each chain that contains the run to a copy of that chain without its other runs."""
    identifiers: set[Identifier]
    records: RecordScope
    is_only_run: bool


class Scenario(Records):
    """The parsed and joined evidence of one test execution.

    With a `scope` (see `scope.for_run`), it lists only the parts of one run, but uses the whole scenario's joins.
    """

    def __init__(
        self, store: Store, name: str, artifacts: Sequence[Artifact], scope: RunScope | None = None
    ) -> None:
        super().__init__(store, name, artifacts)
        self.scope = scope
        self.whole: Scenario = scope.whole if scope else self
        self.is_live = store.is_followed
        """True while the files are still being written, so that a missing ending is not a fault."""
        self._remembered: dict[object, object] = self.whole._remembered if scope else {}

    def remember(self, work: "Callable[[Scenario], _T]") -> _T:
        """Calls `work` on the whole scenario the first time, and returns the same result after that."""
        if work not in self._remembered:
            self._remembered[work] = work(self.whole)
        return cast(_T, self._remembered[work])

    def _in_scope(self, read: "Callable[[Scenario], list[_T]]") -> list[_T]:
        return [part for part in self.remember(read) if not self.scope or part in self.scope.parts]

    def lines(self, *formats: Format) -> list[Record]:
        lines = super().lines(*formats)
        return list(filter(self.scope.records.holds, lines)) if self.scope else lines

    @cached_property
    def declaration(self) -> live.Declaration | None:
        return live.declaration(self)

    @cached_property
    def live_tests(self) -> list[live.LiveTest]:
        return live.tests(self, self.commands)

    @property
    def claims_to_be_test(self) -> bool:
        """True if a file that only tests write is present, even if it is damaged."""
        return bool(self.files(*live_stack.TEST_RESULT_FORMATS))

    @cached_property
    def commands(self) -> list[Command]:
        return commands.commands(self)

    @cached_property
    def agent_runs(self) -> list[Session]:
        """The session logs that are not harness transcripts, such as gateway logs."""
        return self._in_scope(agent_runs.read)

    @cached_property
    def transcripts(self) -> list[Session]:
        """The sessions that a harness recorded, oldest first. Subagents are nested in their sessions."""
        return self._in_scope(transcript_files.read)

    @property
    def transcripts_and_subagents(self) -> list[Session]:
        """The transcripts and their subagents, as a flat list."""
        return [agent for each in self.transcripts for agent in each.with_subagents()]

    @cached_property
    def session_logs(self) -> list[Session]:
        """The agent runs and the transcripts, without subagents."""
        return [*self.agent_runs, *self.transcripts]

    @cached_property
    def agents(self) -> list[Session]:
        """The agent runs, the transcripts and their subagents."""
        return [*self.agent_runs, *self.transcripts_and_subagents]

    @property
    def tool_calls(self) -> dict[Session, list[ToolCall]]:
        """Each agent's tool calls. A call that is in both a transcript and a gateway log counts for the transcript."""
        found = {agent: agent.tool_calls() for agent in self.agents}
        for run in self.agent_runs:
            others = (each for each in self.chain_of[run].agent_runs if each.is_transcript)
            in_transcripts = {
                call.id for each in others for agent in each.with_subagents() for call in found.get(agent, ())
            }
            found[run] = [call for call in found[run] if call.id not in in_transcripts]
        return found

    @cached_property
    def run_links(self) -> SessionRunLinks:
        return self.remember(_run_links)

    @cached_property
    def transcript_hooks_of(self) -> dict[Session, list[TranscriptHook]]:
        """The hook invocations in the transcript of each session and subagent."""
        return self.remember(_transcript_hooks)

    @cached_property
    def transcript_hooks(self) -> list[TranscriptHook]:
        """The hook invocations that transcripts record, in order of time."""
        return sorted(
            (hook for agent in self.transcripts_and_subagents for hook in self.transcript_hooks_of[agent]),
            key=lambda invocation: invocation.ended or 0,
        )

    def is_in_a_transcript(self, hook: Invocation) -> bool:
        """True for a hook that is only a journal event, if a transcript records the same invocation."""
        return hook.is_in_journal_only and hook.journal in self._stops_in_transcripts

    @cached_property
    def _stops_in_transcripts(self) -> set[Record | None]:
        return {invocation.journal for invocation in self.transcript_hooks}

    @cached_property
    def outputs(self) -> list[Output]:
        """The parsed output of `babysitter` commands."""
        if self.scope:
            return [output for run in self.sdk_runs for output in run.outputs]
        found = outputs.outputs(self, self.session_logs)
        for hook in self.remember(hook_files.read):
            for response in hook.payload.tool_responses if hook.payload else ():
                found += outputs.in_hook_payload(response, hook.tool_call)
        return found

    @cached_property
    def sdk_runs(self) -> list[SdkRun]:
        """The SDK runs, oldest first."""
        return self._in_scope(_sdk_runs)

    @cached_property
    def hooks(self) -> list[Invocation]:
        """The hook invocations, in order of time."""
        return self._in_scope(_hooks)

    @cached_property
    def hook_release(self) -> str | None:
        return hook_files.release(self)

    @cached_property
    def traces(self) -> list[transport.Trace]:
        return self._in_scope(_traces)

    @cached_property
    def bundles(self) -> list[Bundle]:
        return self._in_scope(bundles.read)

    @cached_property
    def stop_lines(self) -> list[session_state.StopLine]:
        return session_state.stop_lines(self)

    @cached_property
    def sessions(self) -> SessionSources:
        files = session_state.session_files(self)
        return SessionSources(
            files=_grouped(files, lambda file: file.session),
            files_of_run=_grouped(files, lambda file: file.run),
            stop_lines=_grouped(self.stop_lines, lambda line: line.session),
            bootstraps=_grouped(hook_logs.bootstraps(self), lambda line: line.logged_session),
            exports=_grouped(hook_logs.exports(self), lambda line: line.session),
        )

    @cached_property
    def bound(self) -> dict[SdkRun, dict[str, Cite]]:
        """The sessions that records bind each run to, with a citation for each."""
        return self.remember(_bound)

    @cached_property
    def chains(self) -> list[Chain]:
        """The joined evidence of each session. Every session log and SDK run is in a chain."""
        if self.scope:
            return list(self.scope.chains.values())
        joiner = Joiner(self.hooks, self.sdk_runs, self.bound, self.declaration, self.run_links)
        return joiner.chains(self.session_logs, self.traces)

    @cached_property
    def chain_of(self) -> dict[object, Chain]:
        """The chain of each session log, SDK run, hook invocation and trace.

        A run that several transcripts worked on maps to the chain of the last one.
        """
        if self.scope:
            own = self.scope.chains
            return {member: own[chain] for member, chain in self.whole.chain_of.items() if chain in own}
        found: dict[object, Chain] = {
            member: chain
            for chain in reversed(self.chains)
            for member in (*chain.agent_runs, *chain.runs, *chain.hooks, *chain.traces)
        }
        for run, links in self.run_links.of_run.items():
            if not found[run].is_launched:
                found[run] = found[links[-1].transcript]
        return found

    def agent_run_of(self, member: SdkRun | Invocation | transport.Trace) -> Session | None:
        chain = self.chain_of.get(member)
        return chain.agent_run if chain else None

    def is_in_progress(self, run: SdkRun | Session) -> bool:
        """True if the evidence is being followed and the run was recently active, so it may still get an ending."""
        if isinstance(run, SdkRun) and (agent := self.agent_run_of(run)) and agent.exit_reason:
            return False
        last = run.updated if isinstance(run, SdkRun) else run.ended
        return self.is_live and self.age(last) < IDLE_MILLIS

    @cached_property
    def _first_agent_run_at(self) -> int:
        return min((run.started or 0 for run in self.agent_runs), default=0)

    def is_before_agent_runs(self, line: Record) -> bool:
        """True if a line of a shared log is older than every agent run."""
        return (line.ts or self._first_agent_run_at) < self._first_agent_run_at

    def age(self, time: int | None) -> int:
        """Returns the milliseconds from `time` to the newest evidence, or 0 if either is unknown."""
        return max(self.newest - time, 0) if self.newest and time else 0

    @cached_property
    def _hop_kinds(self) -> list[HopKind]:
        return hop_kinds(self.session_logs)

    def hops(self, chain: Chain) -> list[Hop]:
        return [read_hop(kind, chain, self.sessions) for kind in self._hop_kinds]

    @cached_property
    def before_export(self) -> BeforeExport | None:
        """The manifest's facts about the full evidence, if this scenario was read from an export."""
        for manifest in self.documents(export.EXPORT_MANIFEST):
            listed = values.objects(manifest.data, "scenarios")
            for entry in listed:
                is_this = len(listed) == 1 or f"/{self.name}".endswith(f"/{values.string(entry, 'name')}")
                if is_this and "latestSessions" in entry:
                    return BeforeExport(
                        values.millis(entry.get("newestAt")), values.strings(entry, "latestSessions")
                    )
        return None

    @cached_property
    def newest(self) -> int | None:
        """The time of the newest evidence. Age is judged against it, never against the clock."""
        if self.scope:
            return self.whole.newest
        times = [run.ended for run in self.agents] + [run.updated for run in self.sdk_runs]
        times += [hook.ts for hook in self.hooks] + [line.ts for line in self.stop_lines]
        times.append(self.before_export.newest if self.before_export else None)
        return max(filter(None, times), default=None)

    @cached_property
    def adapter(self) -> str:
        candidates = [run.adapter for run in self.agent_runs] + [test.agent for test in self.live_tests]
        candidates += [listing(sorted({hook.adapter for hook in self.hooks} - {""}), 2)]
        candidates += [run.harness for run in self.sdk_runs]
        candidates += [plan.harness for plan in amux.launch_plans(self)]
        candidates.append(listing(sorted({transcript.adapter for transcript in self.transcripts}), 3))
        return next(filter(None, candidates), "")

    @cached_property
    def model(self) -> str:
        candidates = [test.model for test in self.live_tests] + [trace.model for trace in self.traces]
        candidates += [run.index.model for run in self.agent_runs if run.index]
        candidates += [hook.payload.model for hook in self.hooks if hook.payload]
        candidates += [invocation.model for invocation in amux.invocations(self)]
        candidates += [plan.model for plan in amux.launch_plans(self)]
        candidates += [transcript.model for transcript in reversed(self.transcripts)]
        return next(filter(None, candidates), "")

    @cached_property
    def versions(self) -> dict[str, str]:
        """The version of each component, where the evidence records one."""
        found = {"SDK": ", ".join(sorted({run.version for run in self.sdk_runs} - {""}))}
        found["hooks"] = _HOOK_RELEASES.get(self.hook_release, "")
        found |= {each.producer.name: each.version for each in self.transcripts if each.version}
        for record in self.documents(live_stack.LIVE_VERSIONS):
            found |= {
                name: version for name, version in values.leaves(record.data) if isinstance(version, str)
            }
        return {name: version for name, version in found.items() if version}


def _sdk_runs(scenario: Scenario) -> list[SdkRun]:
    return reader.read(scenario, scenario.outputs, is_followed=scenario.is_live)


def _hooks(scenario: Scenario) -> list[Invocation]:
    stops = [stop for run in scenario.sdk_runs for stop in run.stops]
    return hook_files.with_journal_stops(scenario.remember(hook_files.read), stops)


def _transcript_hooks(scenario: Scenario) -> dict[Session, list[TranscriptHook]]:
    stops = _grouped((stop for run in scenario.sdk_runs for stop in run.stops), lambda stop: stop.session)
    return {
        agent: transcript_hooks(agent, stops.get(agent.id, ()))
        for agent in scenario.transcripts_and_subagents
    }


def _traces(scenario: Scenario) -> list[transport.Trace]:
    return transport.read(scenario, scenario.commands)


def _bound(scenario: Scenario) -> dict[SdkRun, dict[str, Cite]]:
    files = scenario.sessions.files_of_run
    return {run: bound_sessions(run, files.get(run.id, ())) for run in scenario.sdk_runs}


def _run_links(scenario: Scenario) -> SessionRunLinks:
    return SessionRunLinks(scenario.transcripts, scenario.sdk_runs, scenario.bound)
