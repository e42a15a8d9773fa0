"""A partial read of an SDK run's folder before loading, enough to decide which project the run belongs to."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from evtui import limits, values
from evtui.discovery.locations import SDK_FOLDER
from evtui.formats.identifiers import usable
from evtui.formats.sdk_runs import BARE_PROCESS, STOP_HOOK, TERMINAL_STATES
from evtui.sources import decoding
from evtui.sources.folders import names_in, read_start
from evtui.values import Json


def read_text(path: Path, most: int = limits.RECORD_SIZE) -> str:
    return decoding.whole_text(read_start(str(path), most))


def read_json(path: Path) -> Json:
    return values.unfold(read_text(path))


def absolute_path(document: Json, field: str) -> Path | None:
    path = values.string(document, field)
    return Path(path) if os.path.isabs(path) and "\0" not in path else None


@dataclass(slots=True)
class JournalSummary:
    """The sessions, times and state in the journal events of a run that have been read so far."""

    sessions: set[str] = field(default_factory=set)
    times: list[int] = field(default_factory=list)
    has_ended: bool = False
    has_stop_hook: bool = False
    _read: set[str] = field(default_factory=set)

    def has_read(self, name: str) -> bool:
        return name in self._read

    def add(self, name: str, event: Json) -> None:
        if not isinstance(event, dict):
            return
        self._read.add(name)
        if session := usable(values.string(event, "data.sessionId")):
            self.sessions.add(session)
        if time := values.millis(event.get("recordedAt")):
            self.times.append(time)
        self.has_ended |= values.string(event, "type") in TERMINAL_STATES
        self.has_stop_hook |= event.get("type") == STOP_HOOK


@dataclass(frozen=True, slots=True)
class StoredRun:
    """A run folder on disk, as its `run.json` describes it."""

    id: str
    folder: Path
    cwd: Path | None
    """Only version 6.0 of the SDK records the working folder."""
    process_file: Path | None
    process_digest: str
    parent: str
    created: int | None
    _summary: JournalSummary = field(default_factory=JournalSummary)

    @property
    def process_folder(self) -> Path | None:
        return self.process_file.parent if self.process_file else None

    @property
    def missing_project(self) -> Path | None:
        """The project folder in which the run was created, if that folder no longer exists."""
        ancestors = self.process_file.parents if self.process_file else ()
        project = self.cwd or next((folder.parent for folder in ancestors if folder.name == SDK_FOLDER), None)
        return project if project and not os.path.exists(project) else None

    def journal_summary(self, *, most_events: int | None = None) -> JournalSummary:
        """Reads any journal events that have not been read yet, and returns the summary."""
        journal = self.folder / "journal"
        for name in names_in(journal)[:most_events]:
            if not self._summary.has_read(name):
                self._summary.add(name, read_json(journal / name))
        return self._summary


def stored_run(folder: Path) -> StoredRun | None:
    """Reads a run folder, or returns None. If `run.json` is damaged, the first journal event is used instead."""
    metadata = read_json(folder / "run.json")
    if not isinstance(metadata, dict):
        events = names_in(folder / "journal")
        if not events:
            return None
        metadata = values.mapping(read_json(folder / "journal" / events[0]), "data")
    entry = values.string(metadata, "entrypoint.importPath|processPath")
    has_process = entry not in ("", BARE_PROCESS) and "\0" not in entry
    return StoredRun(
        id=folder.name,
        folder=folder,
        cwd=absolute_path(metadata, "cwd"),
        process_file=Path(os.path.normpath(folder / entry)) if has_process else None,
        process_digest=values.string(metadata, "processCodeHash"),
        parent=values.string(metadata, "nested.parentRunId"),
        created=values.millis(metadata.get("createdAt")),
    )
