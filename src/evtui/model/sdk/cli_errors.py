"""The errors that `babysitter` commands printed or logged."""

import re

from evtui.formats import sdk_cli
from evtui.model.facts import TypedRecord, text
from evtui.model.records import Records

_PROCESS_ERROR = re.compile(r"\[run:iterate\] process-error: (.*)")


class CliError(TypedRecord):
    """A line of a command's stderr, or the JSON that the command printed there."""

    name = text("name")
    message = text("message")
    category = text("category")
    code = text("error")
    """The error code, such as `SESSION_NOT_FOUND`."""

    @property
    def wording(self) -> str:
        return self.message or self.text

    @property
    def is_command_failure(self) -> bool:
        """False for a line that continues a message, or that reports an error of the process and not of the command."""
        return (self.is_json or self.text.startswith("[")) and "process-error" not in self.wording

    @property
    def is_about_binding(self) -> bool:
        return self.code in ("SESSION_ID_CONFLICT", "SESSION_NOT_FOUND", "MISSING_SESSION_ID")

    @property
    def is_about_held_session(self) -> bool:
        return self.code in ("RUN_ALREADY_ASSOCIATED", "RUN_STILL_ACTIVE", "SESSION_EXISTS")

    @property
    def process_error(self) -> str:
        """The message of the error that the process code threw, or "" if this line reports none."""
        if found := _PROCESS_ERROR.search(self.text):
            return found[1]
        if "iterate" in self.artifact.name and self.category.lower() == "runtime":
            return self.message
        return ""


class SdkLogLine(TypedRecord):
    level = text("level")
    message = text("msg")


def cli_errors(records: Records) -> list[CliError]:
    return [
        CliError(line) for line in records.lines(sdk_cli.CLI_STDERR, sdk_cli.CLI_ERROR, sdk_cli.CLI_REFUSAL)
    ]


def logged_errors(records: Records) -> list[SdkLogLine]:
    lines = map(SdkLogLine, records.documents(sdk_cli.SDK_LOG))
    return [line for line in lines if line.level.lower() == "error"]
