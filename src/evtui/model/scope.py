"""One run of a scenario, with its sessions, hooks and children."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from evtui.formats import hooks, sdk_cli
from evtui.formats.format import Format
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model.agent.session import Session
from evtui.model.bundles import Bundle
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.scenario import Scenario
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.chains import Chain
from evtui.model.timeline.glance import named_in
from evtui.store import Artifact, Record
from evtui.store.query.scope import RecordScope

__all__ = ["RecordScope", "Run", "RunScope", "choosable", "identifier_of", "top_runs"]

Run = SdkRun | Session | Bundle
"""A session counts as one where it has no SDK run."""

_T = TypeVar("_T")
_SHARED_LOGS = (
    *(sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG, sdk_cli.SDK_LOG, sdk_cli.CLI_COMMANDS),
    *(hooks.HOOK_LOG, hooks.HOOK_INVOCATIONS),
)
_MINUTE = 60_000


def identifier_of(run: Run) -> Identifier:
    return Identifier("sdk_run", run.id) if isinstance(run, SdkRun) else run.identifier


def start_of(run: Run) -> int:
    return (run.created if isinstance(run, SdkRun) else run.started) or 0


def top_runs(scenario: Scenario) -> list[Run]:
    """Oldest first: the SDK's that are nobody's child, or else the agents', and the bundles."""
    found: list[Run] = [run for run in scenario.sdk_runs if not run.is_bare and run.parent is None]
    found = found or [chain.agent_run for chain in scenario.chains if chain.agent_run]
    return sorted([*found, *scenario.bundles], key=start_of)


def choosable(scenario: Scenario) -> list[Run]:
    return [*scenario.sdk_runs, *scenario.accounts, *scenario.bundles]


def with_children(run: SdkRun) -> list[SdkRun]:
    found = [run]
    for each in found:  # It grows on the way.
        found += each.children.values()
    return found


class RunScope(Scenario):
    """It has the facts and joins of the whole scenario, and lists only those of the run."""

    def __init__(self, whole: Scenario, run: Run) -> None:
        self.whole, self.run, self.is_live = whole, run, whole.is_live
        runs = self._runs()
        chains = [
            chain for chain in whole.chains if run in chain.agent_runs or not runs.isdisjoint(chain.runs)
        ]
        own = {chain: self._part_of(chain, runs) for chain in chains}
        self.chains = list(own.values())
        self.chain_of = {member: own[chain] for member, chain in whole.chain_of.items() if chain in own}
        self.sdk_runs = [each for each in whole.sdk_runs if each in runs]
        self.agent_runs = [each for each in whole.agent_runs if each in self.chain_of]
        self.transcripts = [each for each in whole.transcripts if each in self.chain_of]
        fired = {hook for chain in self.chains for hook in chain.hooks}
        self.hooks = [hook for hook in whole.hooks if hook in fired]
        self.traces = [trace for chain in self.chains for trace in chain.traces]
        self.bundles = [bundle for bundle in whole.bundles if bundle is run]
        self.outputs = [output for each in self.sdk_runs for output in each.outputs]
        self.drivers, self.bound, self.newest = whole.drivers, whole.bound, whole.newest
        self.firings_of = {agent: whole.firings_of[agent] for agent in self.transcribed}
        members: list[Run] = [*self.sdk_runs, *self.agents, *self.bundles]
        self.identifiers = set(map(identifier_of, members))
        sessions = [session for chain in chains for session in chain.all_sessions]
        sessions += [session for each in runs for session in whole.bound[each]]
        self.identifiers |= {Identifier("session", session) for session in sessions}
        super().__init__(whole.store, whole.name, self._files())

    def remember(self, work: Callable[[Scenario], _T]) -> _T:
        return self.whole.remember(work)

    @cached_property
    def is_alone(self) -> bool:
        return self.whole.remember(top_runs) == [self.run]

    def _runs(self) -> set[SdkRun]:
        if isinstance(self.run, SdkRun):
            return set(with_children(self.run))
        chain = self.whole.chain_of.get(self.run)
        return {each for run in chain.runs for each in with_children(run)} if chain else set()

    def _part_of(self, chain: Chain, runs: set[SdkRun]) -> Chain:
        """A session may have had other runs."""
        others = {stop for run in chain.runs if run not in runs for stop in run.stops}
        other_ids = {run.id for run in chain.runs if run not in runs}

        def is_ours(cite: Cite) -> bool:
            return cite.record.artifact.ids.get("sdk_run") not in other_ids

        proofs = [cite for run, tie in chain.run_ties.items() if run in runs for cite in tie.cites]
        proofs += [run.cite for run in chain.runs if run in runs]
        return replace(
            chain,
            sessions={
                session: next(filter(is_ours, [cite, *proofs]), cite)
                for session, cite in chain.sessions.items()
            },
            runs=[run for run in chain.runs if run in runs],
            hooks=[hook for hook in chain.hooks if hook.journal not in others],
            run_ties={run: tie for run, tie in chain.run_ties.items() if run in runs},
        )

    def _files(self) -> list[Artifact]:
        """What belongs to nothing, such as a test's summary, goes with the run if it is the only one."""
        own, anyones = set(_files_of(self)), self.whole.remember(_files_of_all)

        def is_ours(artifact: Artifact) -> bool:
            if artifact.format in _SHARED_LOGS or artifact in own:
                return True
            if owners := _runs_or_sessions(Identifier(*pair) for pair in artifact.ids.items()):
                return not self.identifiers.isdisjoint(owners)
            return self.is_alone and artifact not in anyones

        return list(filter(is_ours, self.whole.artifacts))

    @cached_property
    def records(self) -> RecordScope:
        times = [time for run in self.sdk_runs for time in (run.created, run.updated) if time]
        times += [time for agent in self.accounts for time in (agent.started, agent.ended) if time]
        during = range(min(times) - _MINUTE, max(times) + _MINUTE) if times else range(0)

        def is_ours(line: Record) -> bool:
            if owners := _runs_or_sessions(named_in(line)):
                return not self.identifiers.isdisjoint(owners)
            return line.ts is None or line.ts in during

        others = frozenset(line.id for line in super().lines(*_SHARED_LOGS) if not is_ours(line))
        return RecordScope(frozenset(artifact.number for artifact in self.artifacts), others)

    def lines(self, *formats: Format) -> list[Record]:
        return [line for line in super().lines(*formats) if self.records.holds(line)]


def _runs_or_sessions(named: Iterable[Identifier]) -> list[Identifier]:
    """What names a run is that run's, whatever its session."""
    found = [each for each in named if each.kind in (*RUN_KINDS, "session")]
    return [each for each in found if each.kind != "session"] or found


def _files_of_all(scenario: Scenario) -> set[Artifact]:
    return set(_files_of(scenario))


def _files_of(scenario: Scenario) -> Iterator[Artifact]:
    records: list[Record | None] = [record for hook in scenario.hooks for record in _hook_files(hook)]
    for run in scenario.sdk_runs:
        records += [*run.journal, *run.files, *run.backups, *run.progress, run.summary]
        records += [output.cite.record for output in run.outputs if output.is_saved]
    for trace in scenario.traces:
        records += [trace.cite.record, *(line.cite.record for line in trace.stderr)]
        records += [record for request in trace.requests for record in (request.cite.record, *request.body)]
    yield from (record.artifact for record in records if record)
    yield from (file for agent in scenario.agents if agent.log for file in agent.log.log_files)
    yield from (agent.index.artifact for agent in scenario.agents if agent.index and not agent.log)
    yield from (artifact for bundle in scenario.bundles for artifact in bundle.artifacts)


def _hook_files(hook: Invocation) -> list[Record]:
    return [record for record in hook.records if record != hook.journal]


def records_of(scenarios: Iterable[Scenario]) -> RecordScope | None:
    """None if the scenarios are whole."""
    scopes = [scenario.records for scenario in scenarios if isinstance(scenario, RunScope)]
    if not scopes:
        return None
    artifacts = frozenset(artifact for scope in scopes for artifact in scope.artifacts)
    return RecordScope(artifacts, frozenset(record for scope in scopes for record in scope.without))
