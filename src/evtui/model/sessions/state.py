"""What the SDK keeps about sessions: their files and the stop hook's log."""

import re
from dataclasses import dataclass

from evtui.formats import sdk_cli
from evtui.formats.identifiers import usable
from evtui.model.records import Records
from evtui.store import Record

# The first that fits a line.
_OUTCOMES = {
    "no-session-id": r"no session[ _]?id|input received \(0 bytes\)",
    "no-session-file": r"no active loop|session (?:state )?file (?:was )?(?:not found|missing)",
    "no-run": r"no run (?:is )?(?:associated|bound)",
    "run-unknown": r"run state:? (?:is )?unknown",
    "lookup": r"checking session file",
}
_OUTCOME = re.compile("|".join(f"({pattern})" for pattern in _OUTCOMES.values()), re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SessionFile:
    session: str
    run: str
    active: bool
    record: Record

    @property
    def is_misplaced(self) -> bool:
        """Directly in `.a5c`, one level above `state/`."""
        return self.record.artifact.place.split("/")[-2:-1] == [".a5c"]


@dataclass(frozen=True, slots=True)
class StopLine:
    session: str
    run: str
    outcome: str
    """One of `no-session-id`, `no-session-file`, `no-run`, `run-unknown` and `lookup`, or nothing."""
    record: Record


def session_files(records: Records) -> list[SessionFile]:
    return [
        SessionFile(r.artifact.ids.get("session", ""), usable(r.string("run_id")), r.get("active") is True, r)
        for r in records.documents(sdk_cli.SESSION_FILE)
    ]


def stop_lines(records: Records) -> list[StopLine]:
    found = []
    for record in records.documents(sdk_cli.STOP_LOG):
        said = _OUTCOME.search(record.string("message"))
        outcome = list(_OUTCOMES)[said.lastindex - 1] if said and said.lastindex else ""
        found.append(StopLine(usable(record.string("sessionId")), record.string("runId"), outcome, record))
    return found
