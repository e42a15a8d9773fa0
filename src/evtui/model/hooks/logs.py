"""Reads hook logs and env files. The logs are those of the hooks CLI, the SDK's hooks and their shell wrappers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from evtui.formats import hooks, sdk_cli
from evtui.formats.identifiers import usable
from evtui.model.facts import Text, TypedRecord, flag, number, text, texts
from evtui.model.hooks.events import SESSION_VARIABLE
from evtui.model.records import Records
from evtui.record import Artifact, Record
from evtui.values import Object

_EXIT_CODE = re.compile(r"\bexit(?:ed with)?[ _]?code[=: ]+([1-9]\d{0,2})", re.IGNORECASE)
_CLEAN_EXIT = re.compile(r"\bexit(?:ed with)?[ _]?code[=: ]+0\b", re.IGNORECASE)
_HARNESS_IN_NAME = re.compile(
    r"babysitter-(?:([\w-]+?)-(?:stop|session-start|session-end)|(after-agent))-hook"
)
_NAMED_IN_LOGS = {"gemini": "gemini-cli", "after-agent": "gemini-cli", "copilot": "github-copilot"}
_THROWN = re.compile(r"\w*Error\b")


class LogLine(TypedRecord):
    """A line of any hook log. A line that could not be parsed has only its `text`."""

    __slots__ = ()

    message = text("message|msg")
    detail = text("ctx.error.message|ctx.error|ctx.message")
    level = text("level")

    @property
    def session(self) -> str:
        return usable(self.string("sessionId|ctx.sessionId"))

    @property
    def exit_code(self) -> int:
        """The non-zero exit code that a shell wrapper logged, or 0."""
        found = _EXIT_CODE.search(self.message)
        return int(found[1]) if found else 0

    @property
    def is_clean_exit(self) -> bool:
        return _CLEAN_EXIT.search(self.message) is not None

    @property
    def is_error(self) -> bool:
        return self.level.lower() in ("error", "fatal") or bool(self.exit_code)

    @property
    def is_warning(self) -> bool:
        return self.level.lower().startswith("warn")


class CliLogLine(LogLine):
    """A line of the hooks CLI's log."""

    __slots__ = ()

    adapter = text("ctx.adapter")
    phase = text("ctx.phase")
    event_name = text("ctx.rawEventName")
    logged_session = text("ctx.sessionId")
    decision = text("ctx.decision")
    reason = text("ctx.reason")
    handler_count = number("ctx.handlerCount")
    degraded = texts("ctx.degradedFields")
    """The fields of the result that the adapter could not pass on."""
    propagated = flag("ctx.propagated")
    """True if a bootstrap exported the session ID to the tool shell. Older releases do not log this."""

    @property
    def is_start(self) -> bool:
        return self.type == "invoke started"

    @property
    def is_completion(self) -> bool:
        return self.type == "invoke completed"

    @property
    def is_bootstrap(self) -> bool:
        return self.type == "bootstrap completed"


class EnvExport(TypedRecord):
    """An `export` line of an env file."""

    __slots__ = ()

    session = text(f"{SESSION_VARIABLE}|BABYSITTER_SESSION_ID")


@dataclass(frozen=True, slots=True)
class EnvFile:
    artifact: Artifact
    lines: list[EnvExport]

    @property
    def owner(self) -> str:
        """The session ID in the file's name."""
        return self.artifact.ids.get("session", "")

    @property
    def exported(self) -> Object:
        exports = (line.data for line in self.lines if isinstance(line.data, dict))
        return {name: value for export in exports for name, value in export.items()}

    @property
    def session(self) -> str:
        return self.owner or self.exported.get(SESSION_VARIABLE, "")

    @property
    def last_session(self) -> Text | None:
        """The session ID that a shell has after sourcing the file."""
        return next((line.session for line in reversed(self.lines) if line.session), None)


def is_hook_log(artifact: Artifact) -> bool:
    return artifact.format in (sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG)


def writer_of(log: Artifact) -> str:
    """The harness in the log's file name, if any."""
    match = _HARNESS_IN_NAME.match(log.log.name)
    name = (match[1] or match[2]) if match else ""
    return _NAMED_IN_LOGS.get(name, name)


def is_of_another_harness(log: Artifact, harness: str) -> bool:
    """True if the log is named for another harness. `unified` fits any harness, and `claude` is `claude-code`."""
    names = {name.removesuffix("-code") for name in (writer_of(log), _NAMED_IN_LOGS.get(harness, harness))}
    return len(names - {"", "unified"}) > 1


def cli_lines(records: Records) -> list[CliLogLine]:
    return [CliLogLine(record) for record in records.documents(hooks.HOOK_LOG)]


def bootstraps(records: Records) -> list[CliLogLine]:
    return [line for line in cli_lines(records) if line.is_bootstrap]


def unanswered_starts(records: Records, *, is_stale: Callable[[Record], bool]) -> Iterator[list[CliLogLine]]:
    """Yields each undamaged log's `invoke started` lines that have no completion.

    Lines have no invocation ID and hooks run concurrently, so only the count is reliable.
    """
    for log in records.files(hooks.HOOK_LOG):
        starts = []
        for line in map(CliLogLine, records.lines_of(log)):
            if line.is_start and not is_stale(line):
                starts.append(line)
            elif starts and (line.type or "").endswith("invoke completed"):
                starts.pop()
        if starts and not log.problems:
            yield starts


def all_lines(records: Records) -> list[LogLine]:
    """The parsed log lines of the SDK's hooks, their wrappers and the hooks CLI."""
    formats = (sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG, hooks.HOOK_LOG)
    return [LogLine(record) for record in records.documents(*formats)]


def first_lines(records: Records) -> Iterator[Record | None]:
    """The first line of each log that shows that a hook ran."""
    return map(records.first_record, records.files(sdk_cli.STOP_LOG, hooks.HOOK_LOG, sdk_cli.SDK_LOG))


def shell_lines(records: Records) -> list[LogLine]:
    """The log lines of the SDK's hooks and their wrappers, including unparsed lines."""
    return [LogLine(record) for record in records.lines(sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG)]


def stop_crashes(records: Records) -> list[LogLine]:
    """Errors thrown on the stop hook's stderr, which has no times."""
    logs = [log for log in records.files(sdk_cli.SHELL_LOG) if "stop" in log.name and "stderr" in log.name]
    return [LogLine(line) for line in records.lines_of(*logs) if _THROWN.match(line.text)]


def exports(records: Records) -> list[EnvExport]:
    return [EnvExport(record) for record in records.documents(hooks.HOOK_ENV_FILE)]


def persisted(records: Records) -> list[Record]:
    """The entries of the session store, and the exports of env files."""
    return records.documents(hooks.HOOK_SESSION, hooks.HOOK_ENV_FILE)


def env_files(records: Records) -> list[EnvFile]:
    return [
        EnvFile(artifact, [EnvExport(line) for line in records.lines_of(artifact)])
        for artifact in records.files(hooks.HOOK_ENV_FILE)
    ]
