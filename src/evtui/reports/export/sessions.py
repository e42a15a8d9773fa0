"""Which private transcripts go into an export, and which of them go whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from io import BytesIO

from evtui import masking
from evtui.diagnosis.results import Diagnosis
from evtui.discovery.transcripts import HARNESSES
from evtui.model import Scenario, files
from evtui.model.transcripts.stakes import stakes
from evtui.model.transcripts.transcript import Transcript
from evtui.reports.export.shortening import shortened
from evtui.sources import Entry
from evtui.store import Artifact, Record, Store
from evtui.store.load.loader import AWAITED
from evtui.store.query import transcripts


@dataclass(frozen=True, slots=True)
class TranscriptOptions:
    full: bool = False
    """Whether the exported transcripts go whole."""
    all_sessions: bool = False


class SessionSelection:
    def __init__(
        self,
        store: Store,
        diagnoses: Sequence[Diagnosis],
        picked: Sequence[Record],
        options: TranscriptOptions,
    ) -> None:
        self._store, self._by_path = store, {artifact.path: artifact for artifact in store.artifacts}
        cited = {*picked, *(record for diagnosis in diagnoses for record in _cited(diagnosis))}
        self._cited = {record.id for record in cited}
        self.left_out: set[Artifact] = set()
        self.shortened: set[Artifact] = set()
        self.sessions_left_out = 0
        for diagnosis in diagnoses:
            self._choose(diagnosis, {record.artifact.log for record in cited}, options)
        self._content = cache(self._shorten)

    def _choose(self, diagnosis: Diagnosis, cited_logs: set[Artifact], options: TranscriptOptions) -> None:
        whole = diagnosis.scope.whole if diagnosis.scope else diagnosis.scenario
        unplaced = (artifact for artifact in self._store.artifacts if artifact.scenario is None)
        private = {file for file in (*whole.artifacts, *unplaced) if _is_private(whole, file)}
        sessions = _with_origins(whole, _wanted(diagnosis, cited_logs, options))
        logs = cited_logs | {agent.log for session in sessions for agent in session.with_subagents()}
        kept = {
            file for file in private if file.log in logs or (options.all_sessions and not diagnosis.scope)
        }
        if not options.full:
            # A transcript in an unknown format cannot be shortened.
            kept = set(filter(files.is_transcript, kept))
            self.shortened |= kept
        self.left_out |= private - kept
        others = {session.id for session in whole.transcripts if session.log in self.left_out}
        self.sessions_left_out += len(others) + sum(map(files.is_unknown, private - kept))
        # A session's other files, such as its variables, are named after it.
        beside = (file for file in whole.artifacts if not others.isdisjoint(re.split("[/.]", file.path)))
        self.left_out.update(file for file in beside if file.log not in logs)

    def exported(self, entry: Entry) -> Entry | None:
        """The entry as the export is to read it. A file that came after the selection was made is left out."""
        artifact = self._by_path.get(entry.path) or self._by_path.get(masking.mask(entry.path)[0])
        if artifact is None or artifact in self.left_out or artifact.note == AWAITED:
            return None
        if artifact in self.shortened and entry.stream:
            return replace(entry, stream=BytesIO(self._content(artifact)), excerpt=None)
        return entry

    def _shorten(self, artifact: Artifact) -> bytes:
        steps = transcripts.steps(self._store).get(artifact.log.number, ())
        return shortened(
            self._store.select(f"artifact = {artifact.number}", order="line, id"),
            cited=self._cited,
            sdk_calls={step.tool_call for step in steps if step.sdk_command},
        )


def _cited(diagnosis: Diagnosis) -> Iterator[Record]:
    """A finding about secrets does not count, since it cites the very records that must not leave."""
    rules = {finding.rule for finding in diagnosis.findings if finding.failure_class != "redaction"}
    cited = (cite for rule, seen in diagnosis.observed if rule.id in rules for cite in seen.evidence if cite)
    scope = diagnosis.scope
    return (cite.record for cite in cited if scope is None or scope.records.holds(cite.record))


def _is_private(scenario: Scenario, file: Artifact) -> bool:
    globs = (glob for harness in HARNESSES if harness.home for glob in harness.home.transcripts)
    is_unrecognised = files.is_unknown(file) and file.count > 0
    if not (
        files.is_transcript(file)
        or (is_unrecognised and any(fnmatchcase(file.place, f"*/{g}") for g in globs))
    ):
        return False
    return not scenario.was_named(file) and not files.is_uploaded(file, by_a_test=scenario.claims_to_be_test)


def _wanted(diagnosis: Diagnosis, cited_logs: set[Artifact], options: TranscriptOptions) -> list[Transcript]:
    scenario = diagnosis.scenario
    if diagnosis.scope or options.all_sessions:
        return list(scenario.transcripts)
    named = {
        each.value for finding in diagnosis.findings if finding.role != "note" for each in finding.subjects
    }
    found = [
        session
        for session in scenario.transcripts
        if session.id in named
        or _is_joined_to_a_run(scenario, session)
        or any(agent.log in cited_logs for agent in session.with_subagents())
    ]
    if not (any(not run.is_bare for run in scenario.sdk_runs) or scenario.agent_runs or scenario.bundles):
        # Without a run, the verdict is about the latest session.
        found += [stake.transcript for stake in stakes(scenario) if stake.is_latest][:1]
    return found


def _is_joined_to_a_run(scenario: Scenario, session: Transcript) -> bool:
    """The plugin makes a bare run for every session, so that does not count."""
    chain = scenario.chain_of[session]
    runs = [*chain.runs, *(driving.run for driving in scenario.drivers.of_session.get(session, ()))]
    return any(not run.is_bare for run in runs) or any(
        each in scenario.agent_runs for each in chain.agent_runs
    )


def _with_origins(scenario: Scenario, sessions: list[Transcript]) -> list[Transcript]:
    """A fork begins with a copy of its origin's rows, which would otherwise count as its own."""
    forked = {origin.session for session in sessions for origin in session.origins if origin.how == "fork"}
    return sessions + [session for session in scenario.transcripts if session.id in forked]
