"""A hook's output: what its handlers returned, what the CLI printed, and a test's record of the call."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from evtui import values
from evtui.formats import hooks
from evtui.model.facts import Cite, Text, TypedRecord, flag, number, read_text, text, texts
from evtui.model.hooks.events import if_recorded
from evtui.model.records import Records
from evtui.values import Json

_TIMED_OUT = re.compile(r"^Handler .* timed out after \d+ ?ms", re.DOTALL)
_FAILED = re.compile(r"(?:^|; )Shell handler failed")


@dataclass(frozen=True, slots=True)
class HandlerFailure:
    """A handler's failure, which the CLI turns into a plain `noop`."""

    message: str
    cite: Cite
    is_timeout: bool
    code: str = ""


class HookResult(ABC):
    """A handler's result, or the CLI's merged or rendered form of it."""

    __slots__ = ()

    decision = text("decision")
    reason = text("reason")
    _error_code = text("metadata.errorCode")
    _is_error = flag("metadata.error")

    @property
    @abstractmethod
    def cite(self) -> Cite: ...

    @property
    @abstractmethod
    def data(self) -> Json: ...

    @property
    def has_more_than_decision(self) -> bool:
        return bool(self.data.keys() - {"decision"})

    @property
    def failure(self) -> HandlerFailure | None:
        reason, code = self.reason, self._error_code
        is_timeout = "TIMEOUT" in code.upper() or bool(_TIMED_OUT.search(reason))
        if code or is_timeout or self._is_error or _FAILED.search(reason):
            return HandlerFailure(reason or code, (code or reason).cite, is_timeout, code)
        return None


class HandlerResult(TypedRecord, HookResult):
    __slots__ = ()

    @property
    def persisted(self) -> dict[str, Cite]:
        """The variables that the handler asks to have written to the env file."""
        return {name: self.persisted_cite.at(name) for name in values.mapping(self.data, "persistEnv")}

    @property
    def persisted_cite(self) -> Cite:
        return self.cite.at("persistEnv")


class MergedResult(HookResult):
    """The handlers' merged result, from a file of its own or from a field of a CLI call."""

    def __init__(self, cite: Cite) -> None:
        self._cite = cite

    @property
    def cite(self) -> Cite:
        return self._cite

    @property
    def data(self) -> Json:
        record, field = self._cite.record, self._cite.field
        return values.mapping(record.data, field) if field else record.data

    @property
    def time(self) -> int | None:
        return values.millis(values.dig(self.data, "diagnostics.mergedAt"))


class RenderedOutput(TypedRecord, HookResult):
    __slots__ = ()

    decision = text("decision|hookSpecificOutput.permissionDecision|permissionDecision", cited="decision")
    session = text("metadata.AGENT_SESSION_ID")
    adapter = text("metadata.AGENT_ADAPTER")

    @property
    def halts(self) -> bool:
        return self.get("continue") is False


@dataclass(frozen=True, slots=True)
class HandlerProcess:
    """A handler's process, which a test may record instead of the handler's result."""

    data: Json
    cite: Cite

    _timed_out = flag("timedOut")
    _exit_code = number("exitCode")
    _output = text("stderr|command")

    @property
    def failure(self) -> HandlerFailure | None:
        if self._timed_out:
            return HandlerFailure(self._output or "no output", self.cite, is_timeout=True)
        if code := self._exit_code.value:
            return HandlerFailure(self._output or f"exit code {code}", self.cite, is_timeout=False)
        return None


class CliCall(TypedRecord):
    """A test's own record of one call of the hooks CLI."""

    __slots__ = ()

    argv = texts("argv")
    exit_code = number("exitCode")
    stderr = text("stderr")
    event_file = text("files.normalized")

    @property
    def inherited(self) -> dict[str, Text]:
        names = values.mapping(self.data, "inheritedEnv")
        return {name: read_text(self, f"inheritedEnv.{name}") for name in names}

    @property
    def merged(self) -> MergedResult | None:
        return MergedResult(self.cite.at("merged")) if self.get("merged") else None

    @property
    def processes(self) -> list[HandlerProcess]:
        children = enumerate(values.items(self.data, "children"))
        return [HandlerProcess(child, self.cite.at(f"children.{index}")) for index, child in children]

    @property
    def command_cite(self) -> Cite | None:
        return if_recorded(self, "argv")

    @property
    def plan_cite(self) -> Cite | None:
        return if_recorded(self, "plan")

    @property
    def processes_cite(self) -> Cite | None:
        return if_recorded(self, "children")


def cli_calls(records: Records) -> list[CliCall]:
    return [CliCall(record) for record in records.documents(hooks.HOOK_INVOCATIONS)]
