"""Reads the Babysitter SDK's session files, which bind a session to an SDK run, and the log of its stop hook."""

import re
from enum import Enum

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.identifiers import usable
from evtui.model.facts import Fact, Text, TypedRecord, flag, read_text, text
from evtui.model.hooks.logs import LogLine
from evtui.model.records import Records
from evtui.record import Record
from evtui.text import base_name

_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\s'\"]+")


class Lookup(Enum):
    """How far the stop hook got in finding its run. Each value is a pattern for the log message."""

    NO_SESSION_ID = r"no (?:session|conversation)[ _]?id|input received \(0 bytes\)|stdin read error"
    NO_SESSION_FILE = (
        r"no active (?:babysitter )?loop|session (?:state )?file (?:was )?(?:not found|missing)"
        r"|cannot determine state directory|(?:found for|to recover) missing session"
    )
    SESSION_UNREADABLE = r"session file read error"
    INACTIVE = r"session is inactive"
    NO_RUN = r"no run (?:is )?(?:associated|bound)"
    RUN_UNREADABLE = r"run state:? (?:is )?unknown|run \S+ (?:not found at|could not be resolved)"
    # The remaining two report progress, and are not failures.
    STORED_PATH = r"resolved run via stored session path"
    BEGUN = r"checking session file"


_LOOKUP = re.compile("|".join(f"(?P<{each.name}>{each.value})" for each in Lookup), re.IGNORECASE)


class SessionFile(TypedRecord):
    """`<sessionId>.md`, which binds a session to a run."""

    active = flag("active")
    iteration = text("iteration")
    exit_reason = text("metadata_hookExitReason")
    """Why the stop hook allowed the agent to stop."""

    @property
    def saw_completion(self) -> bool:
        return self.exit_reason == "completion_proof_matched"

    @property
    def session(self) -> str:
        return self.artifact.ids.get("session", "")

    @property
    def run(self) -> Text:
        run_id = read_text(self, "run_id")
        return Text(usable(run_id), run_id.cite)

    @property
    def resolved_run(self) -> Text:
        """The run that the stop hook acts on. The hook prefers `run_dir`, which `session:associate` leaves as is."""
        folder = read_text(self, "run_dir")
        name = usable(base_name(folder))
        return Text(name, folder.cite) if name and self.run else self.run

    @property
    def iteration_seconds(self) -> Fact[list[int]]:
        """The durations of the last iterations."""
        listed = read_text(self, "iteration_times")
        numbers = map(values.whole, listed.split(","))
        return Fact([number for number in numbers if number is not None], listed.cite)

    @property
    def last_iteration_at(self) -> Fact[int | None]:
        return Fact(values.millis(self.get("last_iteration_at")), self.cite.at("last_iteration_at"))

    def is_active_and_started_after(self, record: Record) -> bool:
        """True if the session is active and started after the record, or in the same second (the file's precision)."""
        started = values.millis(self.get("started_at")) or 0
        return bool(self.active) and record.ts is not None and started >= record.ts // 1000 * 1000

    @property
    def is_misplaced(self) -> bool:
        """True if the file is directly in `.a5c`, one level above `state/`."""
        return self.artifact.place.split("/")[-2:-1] == [".a5c"]


class StopLine(LogLine):
    """A line of the stop hook's log."""

    run = text("runId")

    @property
    def lookup(self) -> Lookup | None:
        found = _LOOKUP.search(self.message)
        return Lookup[found.lastgroup] if found and found.lastgroup else None

    @property
    def found_no_binding(self) -> bool:
        """True if the lookup failed for lack of a session ID, a session file, or a run in that file."""
        return self.lookup in (Lookup.NO_SESSION_ID, Lookup.NO_SESSION_FILE, Lookup.NO_RUN)

    @property
    def has_failed_lookup(self) -> bool:
        """True if the lookup failed for any reason, including an unreadable or inactive session."""
        return self.lookup not in (None, Lookup.STORED_PATH, Lookup.BEGUN)

    @property
    def resolved_run(self) -> str:
        """The run whose folder the hook took from the session's file."""
        return usable(base_name(self.message)) if self.lookup is Lookup.STORED_PATH else ""

    @property
    def paths(self) -> list[str]:
        """The file paths in the line's message."""
        return _PATH.findall(self.message)


def session_files(records: Records) -> list[SessionFile]:
    return [SessionFile(record) for record in records.documents(sdk_cli.SESSION_FILE)]


def stop_lines(records: Records) -> list[StopLine]:
    return [StopLine(record) for record in records.documents(sdk_cli.STOP_LOG)]


def last_stop_line(records: Records) -> StopLine | None:
    """The last line of the stop hook's logs, even if it could not be parsed."""
    lines = records.lines(sdk_cli.STOP_LOG)
    return StopLine(lines[-1]) if lines else None
