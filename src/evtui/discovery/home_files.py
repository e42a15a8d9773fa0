"""The SDK runs, sessions and logs in the home folder, of all projects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evtui import values
from evtui.discovery import shared_logs
from evtui.discovery.locations import Locations
from evtui.discovery.shared_logs import SharedLog
from evtui.discovery.stored_runs import StoredRun, absolute_path, read_json, read_text, stored_run
from evtui.discovery.transcripts import harness_homes
from evtui.formats.sdk_cli import session_fields
from evtui.sources.folders import names_in

HOOK_LOGS = "hooks"
"""The folder, among the logs, that hooks-mux writes to."""

_SESSION_HEAD_BYTES = 8192


class HomeFiles:
    """An index of the home folder. What cannot change is read once, so that reading again while following is quick."""

    def __init__(self, places: Locations, projects: Sequence[Path]) -> None:
        self._places = places
        self.harnesses = harness_homes(projects)
        self.runs: dict[str, StoredRun] = {}
        self.bound_runs: dict[str, str] = {}
        """The run ID in each session's file, by session ID."""
        self.start_folders: dict[str, Path] = {}
        """The folder in which each session started, according to hooks-mux or the session's transcript."""
        self.logs: dict[Path, SharedLog] = {}

    def read(self) -> None:
        for folder in _inside(self._places.runs):
            if folder.name not in self.runs and (run := stored_run(folder)):
                self.runs[run.id] = run
        for file in _inside(self._places.sessions):
            if file.suffix == ".md":
                fields = session_fields(read_text(file, _SESSION_HEAD_BYTES))
                self.bound_runs[file.stem] = values.string(fields, "run_id")
        for file in _inside(self._places.hook_sessions):
            if file.stem not in self.start_folders and (cwd := absolute_path(read_json(file), "session.cwd")):
                self.start_folders[file.stem] = cwd
        for harness in self.harnesses:
            harness.read()
            for head in harness.heads.values():
                # A subagent may work in another folder than its parent.
                if head.cwd and len(head.sessions) == 1:
                    self.start_folders.setdefault(min(head.sessions), head.cwd)
        files = _inside([*self._places.logs, *(folder / HOOK_LOGS for folder in self._places.logs)])
        logs = {file: shared_logs.read(file, self.logs.get(file)) for file in files if ".log" in file.name}
        self.logs = {file: log for file, log in logs.items() if log}

    def sessions_by_run(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for session, run in self.bound_runs.items():
            found[run].add(session)
        for log in self.logs.values():
            for line in log.named.values():
                if line.session:
                    found[line.run].add(line.session)
        found.pop("", None)
        return found


def _inside(folders: Iterable[Path]) -> Iterator[Path]:
    return (folder / name for folder in folders for name in names_in(folder))
