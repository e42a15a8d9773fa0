"""Which runs, sessions and log lines at home belong to the evidence that was opened."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evtui import limits, values
from evtui.discovery import shared_logs
from evtui.discovery.locations import Locations, names_in
from evtui.discovery.project import Projects
from evtui.discovery.shared_logs import Line, SharedLog
from evtui.discovery.stored_runs import Activity, StoredRun, read_json, read_text, stored_run
from evtui.formats.sdk_cli import session_fields
from evtui.sources import Entry, decoding
from evtui.sources.archives import ARCHIVE_ENDINGS
from evtui.sources.files import read_file
from evtui.sources.folders import Root

HOOK_LOGS = "hooks"
"""The folder, among the logs, that hooks-mux writes to."""

_IN_RUN = re.compile(r"/(?P<run>[^/]+)/(?:run\.json|journal/(?P<event>[^/]+\.json))$")
_NAMES_SESSIONS = re.compile(r"(?:stop-hook\.log|\.ndjson|/\.a5c/state/[^/]+\.md)$")
_LEAD_MILLIS = 60_000
_WAIT_MILLIS = 30 * 60_000
"""For so long after its last event, a stop hook may have been meant for an unfinished run."""
_SESSION_FILE_HEAD = 8192
_LOG_HEAD = 4 * limits.MIB


class Belonging:
    """What is read is kept, so that working it out again while following is quick."""

    def __init__(self, projects: Projects, places: Locations) -> None:
        self._projects, self._places = projects, places
        self.stored: dict[Path, StoredRun] = {}
        """Every run at home."""
        self.runs: dict[str, Activity] = {}
        """Ours, wherever they are."""
        self.sessions: set[str] = set()
        self.unplaced: list[StoredRun] = []
        """The runs at home that could be any project's."""
        self.excerpts: dict[Path, bytes] = {}
        self._activities: dict[str, Activity] = defaultdict(Activity)
        self._opened_runs: set[str] = set()
        self._opened_sessions: set[str] = set()
        self._session_runs: dict[str, str] = {}
        self._hook_folders: dict[str, Path | None] = {}
        self._other_runs: set[str] = set()
        self._foreign_sessions: set[str] = set()
        self._logs: dict[Path, SharedLog] = {}
        self._periods: list[range] = []
        self._awaited_stops: list[range] = []

    def learn(self, opened: Iterable[tuple[Entry, Root]]) -> None:
        """The runs and sessions in the evidence that was opened."""
        for listed, root in opened:
            is_given = listed.disk == root.disk
            if is_given or listed.place.lower().endswith(ARCHIVE_ENDINGS) or self._is_telling(listed):
                for entry in read_file(replace(listed), is_given=is_given, opened=[]):
                    if entry.stream and self._is_telling(entry):
                        self._learn_from(entry)

    def _is_telling(self, entry: Entry) -> bool:
        if found := _IN_RUN.search(entry.place):
            return not self._activities[found["run"]].has_read(found["event"] or "")
        return bool(_NAMES_SESSIONS.search(entry.place))

    def _learn_from(self, entry: Entry) -> None:
        try:
            text = decoding.whole_text(entry.stream.read(_LOG_HEAD)) if entry.stream else ""
        except OSError:
            return  # Loading reports it.
        if found := _IN_RUN.search(entry.place):
            self._opened_runs.add(found["run"])
            self._activities[found["run"]].add(found["event"] or "", values.unfold(text))
        elif entry.place.endswith(".md"):
            self._opened_sessions.add(Path(entry.place).stem)
        else:
            self._opened_sessions.update(line.session for line in shared_logs.parse(text) if line.session)

    def settle(self) -> None:
        self._read_home()
        owned = {run.id: self._projects.owns(run) for run in self.stored.values()}
        owned |= dict.fromkeys(self._opened_runs, True)
        sessions_of = self._sessions_by_run()
        started_in = {s: self._projects.holds(folder) for s, folder in self._hook_folders.items() if folder}
        self.sessions = self._opened_sessions | {
            session for session, is_ours in started_in.items() if is_ours
        }
        self.runs = {}
        for run in self.stored.values():
            if owned[run.id] is None:
                self._activities[run.id].read_journal(run.folder, most=1)
                sessions_of[run.id] |= self._activities[run.id].sessions
        # A run that does not say where it was made goes with its parent, or with its session.
        while found := self._next_runs(owned, sessions_of):
            self._adopt(found, sessions_of)
        self._other_runs = others = owned.keys() - self.runs.keys()
        elsewhere = {session for session, is_ours in started_in.items() if is_ours is False}
        elsewhere.update(session for id in others if owned[id] is False for session in sessions_of[id])
        self.unplaced = [
            run
            for run in self.stored.values()
            if run.id in others and owned[run.id] is None and elsewhere.isdisjoint(sessions_of[run.id])
        ]
        self._foreign_sessions = elsewhere.union(
            *(sessions_of[id] for id in sessions_of if id not in self.runs)
        )
        self._cut_logs()

    def has_session_file(self, session: str) -> bool:
        """Not if the session has moved on to another project's run."""
        return session in self.sessions and self._session_runs.get(session) not in self._other_runs

    def _read_home(self) -> None:
        for folder in (store / name for store in self._places.runs for name in names_in(store)):
            if folder not in self.stored and (run := stored_run(folder)):
                self.stored[folder] = run
        for file in (store / name for store in self._places.sessions for name in names_in(store)):
            if file.suffix == ".md":
                fields = session_fields(read_text(file, _SESSION_FILE_HEAD))
                self._session_runs[file.stem] = values.string(fields, "run_id")
        for file in (store / name for store in self._places.hook_sessions for name in names_in(store)):
            if self._hook_folders.get(file.stem) is None:
                cwd = values.string(read_json(file), "session.cwd")
                self._hook_folders[file.stem] = Path(cwd) if os.path.isabs(cwd) and "\0" not in cwd else None
        folders = [*self._places.logs, *(store / HOOK_LOGS for store in self._places.logs)]
        files = (folder / name for folder in folders for name in names_in(folder))
        logs = {file: shared_logs.read(file, self._logs.get(file)) for file in files if ".log" in file.name}
        self._logs = {file: log for file, log in logs.items() if log}

    def _sessions_by_run(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for session, run in self._session_runs.items():
            found[run].add(session)
        for line in (line for log in self._logs.values() for line in log.lines if line.session):
            found[line.run].add(line.session)
        found.pop("", None)
        return found

    def _next_runs(self, owned: dict[str, bool | None], sessions_of: dict[str, set[str]]) -> set[str]:
        found = {id for id, is_ours in owned.items() if is_ours}
        for run in self.stored.values():
            shares_session = owned[run.id] is None and not self.sessions.isdisjoint(sessions_of[run.id])
            if shares_session or run.parent in self.runs:
                found.add(run.id)
        return found - self.runs.keys()

    def _adopt(self, ids: set[str], sessions_of: dict[str, set[str]]) -> None:
        for run in self.stored.values():
            if run.id in ids:
                self._activities[run.id].read_journal(run.folder)
        for id in ids:
            self.runs[id] = self._activities[id]
            self.sessions |= self.runs[id].sessions | sessions_of[id]

    def _cut_logs(self) -> None:
        self._periods, self._awaited_stops = [], []
        for run in self.runs.values():
            if run.times:
                first, last = min(run.times), max(run.times)
                self._periods.append(
                    range(first - _LEAD_MILLIS, last + (_LEAD_MILLIS if run.has_ended else _WAIT_MILLIS))
                )
                if not run.has_ended and not run.has_stop_hook:
                    self._awaited_stops.append(range(last // 1000 * 1000, last + _WAIT_MILLIS))
        excerpts = shared_logs.Excerpts(self._logs.values(), self._is_ours, self._was_active)
        self.excerpts = {file: excerpts.of(log) for file, log in self._logs.items()}

    def _is_ours(self, line: Line) -> bool:
        if line.run:
            return line.run in self.runs
        if line.session in self.sessions:
            return True
        # A run that no stop hook has found may be bound to the wrong session, or to none.
        is_awaited = line.time is not None and any(line.time in period for period in self._awaited_stops)
        return is_awaited and line.session not in self._foreign_sessions

    def _was_active(self, time: int) -> bool:
        return any(time in period for period in self._periods)
