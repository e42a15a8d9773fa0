"""Narrows a scenario to one run, with that run's sessions, hooks and child runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Run, RunScope, Scenario
from evtui.analysis.timeline.record_summary import named_in
from evtui.formats import hooks, sdk_cli
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model.agent.session import Session
from evtui.model.bundles import Bundle
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace
from evtui.record import Artifact, Record
from evtui.store.query.scope import RecordScope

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
    """Returns the top-level SDK runs (or, if there are none, the agent runs) and the bundles, oldest first."""
    found: list[Run] = [run for run in scenario.sdk_runs if not run.is_bare and run.parent is None]
    found = found or [chain.agent_run for chain in scenario.chains if chain.agent_run]
    return sorted([*found, *scenario.bundles], key=start_of)


def all_runs(scenario: Scenario) -> list[Run]:
    return [*scenario.sdk_runs, *scenario.session_logs, *scenario.bundles]


def with_children(run: SdkRun) -> list[SdkRun]:
    found = [run]
    for each in found:  # Breadth-first: the loop also visits the children that it appends.
        found += each.children.values()
    return found


def for_run(whole: Scenario, run: Run) -> Scenario:
    """Returns the scenario with only one run, and that run's sessions, hooks, requests and child runs."""
    runs = _sdk_runs_of(whole, run)
    shared = (chain for chain in whole.chains if run in chain.agent_runs or not runs.isdisjoint(chain.runs))
    chains = {chain: _without_other_runs(chain, runs) for chain in shared}
    sessions = [session for session in whole.session_logs if whole.chain_of.get(session) in chains]
    members: list[Run] = [*runs, *(agent for session in sessions for agent in session.with_subagents())]
    members += [run] if isinstance(run, Bundle) else []
    parts: set[object] = {
        *members,
        *(part for chain in chains.values() for part in (*chain.hooks, *chain.traces)),
    }
    session_ids = [id for chain in chains for id in chain.all_sessions]
    session_ids += [id for each in runs for id in whole.bound[each]]
    identifiers = {*map(identifier_of, members), *(Identifier("session", id) for id in session_ids)}
    is_only_run = whole.remember(top_runs) == [run]
    files = _files(whole, parts, identifiers, is_only_run=is_only_run)
    times = [time for each in runs for time in (each.created, each.updated) if time]
    times += [time for session in sessions for time in (session.started, session.ended) if time]
    records = RecordScope(
        frozenset(file.number for file in files), _lines_of_others(whole, identifiers, times)
    )
    scope = RunScope(whole, run, parts, chains, identifiers, records, is_only_run=is_only_run)
    return Scenario(whole.store, whole.name, files, scope)


def _sdk_runs_of(whole: Scenario, run: Run) -> set[SdkRun]:
    if isinstance(run, SdkRun):
        return set(with_children(run))
    chain = whole.chain_of.get(run)
    return {each for top in chain.runs for each in with_children(top)} if chain else set()


def _without_other_runs(chain: Chain, runs: set[SdkRun]) -> Chain:
    other_stops = {stop for run in chain.runs if run not in runs for stop in run.stops}
    other_ids = {run.id for run in chain.runs if run not in runs}

    def is_ours(cite: Cite) -> bool:
        return cite.record.artifact.ids.get("sdk_run") not in other_ids

    run_evidence = {run: evidence for run, evidence in chain.run_evidence.items() if run in runs}
    proofs = [cite for evidence in run_evidence.values() for cite in evidence.cites]
    proofs += [run.cite for run in chain.runs if run in runs]
    return replace(
        chain,
        sessions={id: next(filter(is_ours, [cite, *proofs]), cite) for id, cite in chain.sessions.items()},
        runs=[run for run in chain.runs if run in runs],
        hooks=[hook for hook in chain.hooks if hook.journal not in other_stops],
        run_evidence=run_evidence,
    )


def _files(
    whole: Scenario, parts: set[object], identifiers: set[Identifier], *, is_only_run: bool
) -> list[Artifact]:
    """Returns the run's files. A file of no run, such as a test's summary, is kept only if there is no other run."""
    own, of_any_run = {file for part in parts for file in _files_of(part)}, whole.remember(_files_of_all)

    def is_ours(artifact: Artifact) -> bool:
        if artifact.format in _SHARED_LOGS or artifact in own:
            return True
        if owners := _runs_or_sessions(Identifier(*pair) for pair in artifact.ids.items()):
            return not identifiers.isdisjoint(owners)
        return is_only_run and artifact not in of_any_run

    return list(filter(is_ours, whole.artifacts))


def _lines_of_others(whole: Scenario, identifiers: set[Identifier], times: list[int]) -> frozenset[int]:
    """Returns the shared log lines that name another run or session, or name none and lie outside `times`."""
    during = range(min(times) - _MINUTE, max(times) + _MINUTE) if times else range(0)

    def is_ours(line: Record) -> bool:
        if owners := _runs_or_sessions(named_in(line)):
            return not identifiers.isdisjoint(owners)
        return line.ts is None or line.ts in during

    return frozenset(line.id for line in whole.lines(*_SHARED_LOGS) if not is_ours(line))


def _runs_or_sessions(identifiers: Iterable[Identifier]) -> list[Identifier]:
    """Returns the run IDs in `named`, or else the session IDs. A run ID decides ownership whatever the session."""
    found = [each for each in identifiers if each.kind in (*RUN_KINDS, "session")]
    return [each for each in found if each.kind != "session"] or found


def _files_of_all(scenario: Scenario) -> set[Artifact]:
    parts = (*scenario.hooks, *scenario.sdk_runs, *scenario.traces, *scenario.agents, *scenario.bundles)
    return {file for part in parts for file in _files_of(part)}


def _files_of(part: object) -> Sequence[Artifact]:
    records: list[Record | None] = []
    match part:
        case Invocation():
            records += [record for record in part.records if record != part.journal]
        case SdkRun():
            records += [*part.journal, *part.files, *part.backups, *part.progress, part.summary]
            records += [output.cite.record for output in part.outputs if output.is_saved]
        case Trace():
            records += [part.cite.record, *(line.cite.record for line in part.stderr)]
            records += [each for request in part.requests for each in (request.cite.record, *request.body)]
        case Session(log=Artifact() as log):
            return log.log_files
        case Session():
            records.append(part.index)
        case Bundle():
            return part.artifacts
    return [record.artifact for record in records if record]


def records_of(scenarios: Iterable[Scenario]) -> RecordScope | None:
    """Returns the union of the scenarios' record scopes, or None if no scenario is narrowed to a run."""
    scopes = [scenario.scope.records for scenario in scenarios if scenario.scope]
    if not scopes:
        return None
    artifacts = frozenset(artifact for scope in scopes for artifact in scope.artifacts)
    return RecordScope(artifacts, frozenset(record for scope in scopes for record in scope.without))
