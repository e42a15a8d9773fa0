"""The runs and sessions in the evidence that was opened, found before it is loaded."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evtui import limits, values
from evtui.discovery import shared_logs
from evtui.discovery.stored_runs import JournalSummary
from evtui.formats.identifiers import UUID
from evtui.sources import Entry, decoding
from evtui.sources.archives import ARCHIVE_ENDINGS
from evtui.sources.files import read_file
from evtui.sources.folders import Root

_IN_RUN = re.compile(r"/(?P<run>[^/]+)/(?:run\.json|journal/(?P<event>[^/]+\.json))$")
_NAMES_SESSIONS = re.compile(r"(?:stop-hook\.log|\.ndjson|/\.a5c/state/[^/]+\.md)$")
_TRANSCRIPT = re.compile(rf"({UUID})\.jsonl$")
_HEAD_BYTES = 4 * limits.MIB


class OpenedRuns:
    def __init__(self) -> None:
        self.runs: dict[str, JournalSummary] = defaultdict(JournalSummary)
        self.sessions: set[str] = set()

    def read(self, opened: Iterable[tuple[Entry, Root]]) -> None:
        for listed, root in opened:
            if not listed.skipped and (transcript := _TRANSCRIPT.search(listed.place)):
                self.sessions.add(transcript[1])
            is_given = listed.disk == root.disk
            may_be_archive = is_given or listed.place.lower().endswith(ARCHIVE_ENDINGS)
            if may_be_archive or self._should_read(listed):
                for entry in read_file(replace(listed), is_given=is_given, opened=[]):
                    if self._should_read(entry):
                        self._read_entry(entry)

    def _should_read(self, entry: Entry) -> bool:
        if entry.skipped:
            return False
        if found := _IN_RUN.search(entry.place):
            return not self.runs[found["run"]].has_read(found["event"] or "")
        return bool(_NAMES_SESSIONS.search(entry.place))

    def _read_entry(self, entry: Entry) -> None:
        try:
            text = decoding.whole_text(entry.stream.read(_HEAD_BYTES)) if entry.stream else ""
        except OSError:
            return  # Loading reports it.
        if found := _IN_RUN.search(entry.place):
            self.runs[found["run"]].add(found["event"] or "", values.unfold(text))
        elif entry.place.endswith(".md"):
            self.sessions.add(Path(entry.place).stem)
        else:
            lines = shared_logs.named_lines(text.split("\n")).values()
            self.sessions.update(line.session for line in lines if line.session)
