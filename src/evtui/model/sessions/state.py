"""What the SDK keeps about sessions: their files, and the logs of the plugin's hooks."""

import re
from enum import Enum

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.identifiers import usable
from evtui.model.facts import Fact, Text, TypedRecord, flag, read_text, text
from evtui.model.records import Records

_EXIT_CODE = re.compile(r"\bexit(?:ed with)?[ _]?code[=: ]+([1-9]\d{0,2})", re.IGNORECASE)
_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\s'\"]+")
_THROWN = re.compile(r"\w*Error\b")


class Lookup(Enum):
    """How far the stop hook got in finding its run, with the words in which it logs that."""

    NO_SESSION_ID = r"no session[ _]?id|input received \(0 bytes\)"
    NO_SESSION_FILE = r"no active loop|session (?:state )?file (?:was )?(?:not found|missing)"
    NO_RUN = r"no run (?:is )?(?:associated|bound)"
    RUN_UNREADABLE = r"run state:? (?:is )?unknown"
    BEGUN = r"checking session file"


_LOOKUP = re.compile("|".join(f"(?P<{each.name}>{each.value})" for each in Lookup), re.IGNORECASE)


class SessionFile(TypedRecord):
    """`<sessionId>.md`, which binds a session to a run."""

    active = flag("active")
    iteration = text("iteration")
    exit_reason = text("metadata_hookExitReason")
    """Why the stop hook let the agent go."""

    @property
    def record(self) -> "SessionFile":
        return self

    @property
    def session(self) -> str:
        return self.artifact.ids.get("session", "")

    @property
    def run(self) -> Text:
        named = read_text(self, "run_id")
        return Text(usable(named), named.cite)

    @property
    def iteration_seconds(self) -> Fact[list[int]]:
        """How long each of the last iterations took."""
        listed = read_text(self, "iteration_times")
        numbers = map(values.whole, listed.split(","))
        return Fact([number for number in numbers if number is not None], listed.cite)

    @property
    def last_iteration(self) -> Fact[int | None]:
        return Fact(values.millis(self.get("last_iteration_at")), self.cite.at("last_iteration_at"))

    @property
    def is_misplaced(self) -> bool:
        """Directly in `.a5c`, one level above `state/`."""
        return self.artifact.place.split("/")[-2:-1] == [".a5c"]


class StopLine(TypedRecord):
    """A line of the stop hook's log. The plugin's other hooks and their shell wrappers log in the same way."""

    @property
    def record(self) -> "StopLine":
        return self

    @property
    def session(self) -> str:
        return usable(self.string("sessionId"))

    @property
    def run(self) -> str:
        return self.string("runId")

    @property
    def message(self) -> str:
        """Without its level, time and session. A line that has none of those is all message."""
        return self.string("message") if self.is_json else self.text

    @property
    def exit_code(self) -> int:
        """What a shell wrapper logged."""
        found = _EXIT_CODE.search(self.string("message"))
        return int(found[1]) if found else 0

    @property
    def is_error(self) -> bool:
        return self.type in ("ERROR", "FATAL") or self.exit_code != 0

    @property
    def is_warning(self) -> bool:
        return (self.type or "").startswith("WARN")

    @property
    def lookup(self) -> Lookup | None:
        found = _LOOKUP.search(self.message)
        return Lookup[found.lastgroup] if found and found.lastgroup else None

    @property
    def found_no_run(self) -> bool:
        return self.lookup in (Lookup.NO_SESSION_ID, Lookup.NO_SESSION_FILE, Lookup.NO_RUN)

    @property
    def paths(self) -> list[str]:
        """Those that its message names."""
        return _PATH.findall(self.message)


def session_files(records: Records) -> list[SessionFile]:
    return [SessionFile(record) for record in records.documents(sdk_cli.SESSION_FILE)]


def stop_log(records: Records) -> list[StopLine]:
    """Every line, also the bare text of a stack trace."""
    return [StopLine(record) for record in records.lines(sdk_cli.STOP_LOG)]


def shell_logs(records: Records) -> list[StopLine]:
    """Every line that the plugin's other hooks and the shell wrappers logged, also bare text."""
    return [StopLine(record) for record in records.lines(sdk_cli.SHELL_LOG)]


def stop_crashes(records: Records) -> list[StopLine]:
    """The exceptions on the stop hook's stderr, which has no times."""
    return [
        line
        for line in shell_logs(records)
        if "stop" in line.artifact.name and "stderr" in line.artifact.name and _THROWN.match(line.text)
    ]


def has_session_files(records: Records) -> bool:
    return bool(records.files(sdk_cli.SESSION_FILE))


def has_stop_log(records: Records) -> bool:
    """Even an empty one, which shows that the hook never ran."""
    return bool(records.files(sdk_cli.STOP_LOG))
