"""Decides which private sessions and files an export includes, shortens or leaves out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO

from evtui import masking
from evtui.analysis.agent.session_context import session_contexts
from evtui.analysis.scenario import Scenario
from evtui.diagnosis.results import Diagnosis
from evtui.formats.hooks import HOOK_ENV_FILE
from evtui.model import files
from evtui.model.agent.session import Session
from evtui.record import Artifact, Record
from evtui.reports.export.shortening import shortened, without_other_variables
from evtui.sources import Entry
from evtui.store import Store
from evtui.store.load.loader import AWAITED

_SDK_FOLDER = "/.a5c/"
_IN_A_HARNESS_FOLDER = re.compile(r"(?:^|/)\.(?:claude|codex|gemini|cursor|copilot|pi)/")


@dataclass(frozen=True, slots=True)
class TranscriptOptions:
    full: bool = False
    """True to export transcripts without shortening them."""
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
        self.sessions_left_out = self.unknown_left_out = 0
        for diagnosis in diagnoses:
            self._choose(diagnosis, {record.artifact.log for record in cited}, options)
        self._content = cache(self._shorten)

    def _choose(self, diagnosis: Diagnosis, cited_logs: set[Artifact], options: TranscriptOptions) -> None:
        whole = diagnosis.scenario.whole
        unplaced = (artifact for artifact in self._store.artifacts if artifact.scenario is None)
        private = [file for file in (*whole.artifacts, *unplaced) if _is_private(whole, file)]
        sessions = _with_origins(whole, _sessions_to_export(diagnosis, cited_logs, options))
        logs = cited_logs | {agent.log for session in sessions for agent in session.with_subagents()}
        for file in private:
            is_transcript = files.is_transcript(file)
            if is_transcript and file.log not in logs and (diagnosis.scope or not options.all_sessions):
                self.left_out.add(file)
            elif (is_transcript and not options.full) or file.format is HOOK_ENV_FILE:
                self.shortened.add(file)
        others = {session.id for session in whole.transcripts if session.log in self.left_out}
        self.sessions_left_out += len(others)
        # A session's other files, such as its variables, are named after it.
        beside = (file for file in private if not others.isdisjoint(re.split("[/.]", file.path)))
        self.left_out.update(file for file in beside if file.log not in logs)
        if not self._store.source.reads_everything:
            unknown = set(_unknown_files(whole, private, cited_logs)) - self.left_out
            self.unknown_left_out += len(unknown)
            self.left_out |= unknown

    def exported(self, entry: Entry) -> Entry | None:
        """Returns the entry to export, or None to leave it out. Files newer than the selection are left out."""
        artifact = self._by_path.get(entry.path) or self._by_path.get(masking.mask(entry.path)[0])
        if artifact is None or artifact in self.left_out or artifact.note == AWAITED:
            return None
        if artifact not in self.shortened or entry.stream is None:
            return entry
        is_env_file = artifact.format is HOOK_ENV_FILE
        content = without_other_variables(entry.stream.read()) if is_env_file else self._content(artifact)
        return replace(entry, stream=BytesIO(content), excerpt=None, is_altered=True)

    def _shorten(self, artifact: Artifact) -> bytes:
        return shortened(
            self._store.select(f"artifact = {artifact.number}", order="line, id"), cited=self._cited
        )


def _cited(diagnosis: Diagnosis) -> Iterator[Record]:
    """Yields the records that findings cite, except findings about secrets, whose records must stay private."""
    rules = {finding.rule for finding in diagnosis.findings if finding.failure_class != "redaction"}
    cited = (cite for rule, seen in diagnosis.observed if rule.id in rules for cite in seen.evidence if cite)
    scope = diagnosis.scope
    return (cite.record for cite in cited if scope is None or scope.records.holds(cite.record))


def _is_private(scenario: Scenario, file: Artifact) -> bool:
    """True for a file with records, unless it holds credentials, was given as a PATH or was uploaded by a test."""
    is_uploaded = files.is_uploaded(file, by_a_test=scenario.claims_to_be_test)
    return file.count > 0 and not (is_uploaded or file.holds_credentials or scenario.was_named(file))


def _unknown_files(scenario: Scenario, private: list[Artifact], cited: set[Artifact]) -> Iterator[Artifact]:
    """Yields the files in no known format that may be private.

    In a harness's folder they may be chats or tool output, and beside a `.a5c` they may be source or data.
    """
    homes = tuple({f"{file.home}/" for file in scenario.artifacts if file.home})
    has_sdk_folder = any(_SDK_FOLDER in f"/{file.path}" for file in private)
    for file in private:
        is_unknown = files.is_unknown(file) and not file.problem
        if is_unknown and _IN_A_HARNESS_FOLDER.search(file.place):
            yield file
        elif is_unknown and has_sdk_folder and file not in cited:
            belongs_to_a_run = (
                _SDK_FOLDER in f"/{file.place}" or file.place.startswith(homes) or file.path.startswith(homes)
            )
            if not belongs_to_a_run:
                yield file


def _sessions_to_export(
    diagnosis: Diagnosis, cited_logs: set[Artifact], options: TranscriptOptions
) -> list[Session]:
    """Returns the sessions to export: by default, those that are joined to a run or that a finding refers to."""
    scenario = diagnosis.scenario
    if diagnosis.scope or options.all_sessions:
        return list(scenario.transcripts)
    session_ids = {
        each.value for finding in diagnosis.findings if finding.role != "note" for each in finding.subjects
    }
    found = [
        session
        for session in scenario.transcripts
        if session.id in session_ids
        or _is_joined_to_a_run(scenario, session)
        or any(agent.log in cited_logs for agent in session.with_subagents())
    ]
    if not (any(not run.is_bare for run in scenario.sdk_runs) or scenario.agent_runs or scenario.bundles):
        # Without a run, the verdict is about the latest session.
        found += [context.session for context in session_contexts(scenario) if context.is_latest][:1]
    return found


def _is_joined_to_a_run(scenario: Scenario, session: Session) -> bool:
    """True if the session is joined to a run. Bare runs do not count: the plugin makes one per session."""
    chain = scenario.chain_of[session]
    runs = [*chain.runs, *(link.run for link in scenario.run_links.of_session.get(session, ()))]
    return any(not run.is_bare for run in runs) or any(
        each in scenario.agent_runs for each in chain.agent_runs
    )


def _with_origins(scenario: Scenario, sessions: list[Session]) -> list[Session]:
    """Adds the origin of each forked session. Otherwise the rows that a fork copied would count as its own."""
    forked = {origin.session for session in sessions for origin in session.origins if origin.how == "fork"}
    return sessions + [session for session in scenario.transcripts if session.id in forked]
