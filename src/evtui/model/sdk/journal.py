"""The events of an SDK run's journal, by kind."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from evtui import values
from evtui.formats.sdk_runs import STOP_HOOK, TERMINAL_STATES
from evtui.model.facts import Cite, TypedRecord, flag, text
from evtui.record import Record

CREATION = "RUN_CREATED"

_ABOUT_SEQUENCE = re.compile(
    r"journal (?:seq|ulid|event|file|parse)|invalid journal|sequence gap|already resolved|unknown effectId"
    r"|duplicate (?:effectId|invocation key)",
    re.IGNORECASE,
)
_FRAME = re.compile(
    r"(?m)^ +at (?:async )?(?:[^(\n]*? \()?(?P<url>file://)?(?P<path>[^?\n]*[/\\][^/\\?\n]+?)(?:\?[^:\n]*)?"
    r":(?P<line>\d{1,9}):(?P<column>\d{1,9})\)?$"
)
_LONGEST_STACK = 4000
_CANCELLED = re.compile(r"Effect (\S+) (?:was )?cancelled")
# An error may be any object that was thrown or posted.
_ERROR = "|".join(
    f"data.error{field}" for field in (".message", "", ".reason", ".error", ".data.message", ".data.error")
)


class StackFrame(NamedTuple):
    path: str
    """The file's path, with forward slashes."""
    line: int
    column: int


class JournalEvent(TypedRecord):
    """Any journal event, even a damaged one or one of an unknown type."""

    effect_id = text("data.effectId")
    session = text("data.sessionId")
    checksum = text("checksum")
    recorded_at = text("recordedAt")
    recorded_type = text("type")

    @property
    def ulid(self) -> str:
        """The event's ULID, which is recorded only in the file's name."""
        return self.artifact.name.split(".")[1] if "." in self.artifact.name else ""

    @property
    def details(self) -> Cite:
        return self.cite.at("data")

    @property
    def is_progress(self) -> bool:
        """True for an effect's event or the run's ending. Stop events and log lines are not progress."""
        return (self.type or "").startswith("EFFECT_") or self.type in TERMINAL_STATES


class RunCreation(JournalEvent):
    run_id = text("data.runId")
    process = text("data.processId|processId")
    harness = text("data.harness|harness")
    version = text("data.sdkVersion|sdkVersion")
    process_digest = text("data.processCodeHash")
    prompt = text("data.prompt")
    process_file = text("data.entrypoint.importPath")
    parent_run = text("data.nested.parentRunId")
    parent_effect = text("data.nested.parentEffectId")


class ProcessAssignment(JournalEvent):
    """The event that gives a bare run its process."""

    process = text("data.processId")
    process_file = text("data.entrypoint.importPath")


class ProcessChange(JournalEvent):
    """The event that the process file has changed since the run began."""

    process_digest = text("data.processCodeHash")


class ProcessLog(JournalEvent):
    label = text("data.label")
    message = text("data.message")

    @property
    def is_skipped_breakpoint(self) -> bool:
        return self.label == "breakpoint:skipped"


class EffectRequest(JournalEvent):
    task = text("data.taskId")
    step = text("data.stepId")
    invocation_key = text("data.invocationKey")

    @property
    def identity(self) -> str:
        """A key that is equal for two requests of the same step."""
        return self.string("data.invocationKey|data.effectId")

    @property
    def is_built_in(self) -> bool:
        """True if the task is one of the SDK's own, such as a sleep or a breakpoint."""
        return self.task.startswith("__sdk")


class EffectClosing(JournalEvent):
    """A resolution or a cancellation."""

    error = text(_ERROR)
    reason = text("data.reason")
    """Why the effect was cancelled."""
    result_file = text("data.resultRef")

    @property
    def is_cancellation(self) -> bool:
        return self.type == "EFFECT_CANCELLED"

    @property
    def status(self) -> str:
        return "cancelled" if self.is_cancellation else self.string("data.status") or "ok"


class RunEnding(JournalEvent):
    error = text(_ERROR, cited="data.error")
    reason = text("data.reason")
    seal_reason = text("data.manual_seal_reason")
    """Why an operator ended the run by hand."""
    success = flag("data.result.success")
    last_effect_id = text("data.lastEffect.effectId")

    @property
    def state(self) -> str:
        return TERMINAL_STATES[self.type or ""]

    @property
    def is_completion(self) -> bool:
        """True if the process returned, as opposed to an operator sealing the run."""
        return self.state == "completed" and not self.seal_reason

    @property
    def was_thrown(self) -> bool:
        """True if the process code threw an error, as opposed to failing the run."""
        return self.type == "PROCESS_RUNTIME_ERROR"

    @property
    def is_builtin_error(self) -> bool:
        """True if JavaScript itself raised the error, as opposed to a process that throws on purpose."""
        return self.string("data.error.name") in ("TypeError", "ReferenceError", "SyntaxError", "RangeError")

    @property
    def frame(self) -> StackFrame | None:
        """The first line of the stack that is not the SDK's or Node's."""
        for found in _FRAME.finditer(self.string("data.error.stack")[:_LONGEST_STACK]):
            if "node_modules" not in found[0] and "node:" not in found[0]:
                path = unquote(found["path"]) if found["url"] else found["path"]
                return StackFrame(path.replace("\\", "/"), int(found["line"]), int(found["column"]))
        return None

    @property
    def thrown_at(self) -> str:
        """The file and line of the error, such as `build.js:12`."""
        frame = self.frame
        return f"{frame.path.rpartition('/')[2]}:{frame.line}" if frame else ""

    @property
    def cancelled_effect_id(self) -> str:
        """The effect's ID if the error is the one that the SDK throws for a cancelled effect."""
        found = _CANCELLED.match(self.error)
        return found[1] if found else ""

    @property
    def blames_journal(self) -> bool:
        return bool(_ABOUT_SEQUENCE.search(self.error))

    @property
    def payload(self) -> str:
        return values.as_text(self.get("data.payload"))


class StopEvent(JournalEvent):
    """What the stop hook decided at the end of a turn."""

    decision = text("data.decision")
    reason = text("data.reason")
    iteration = text("data.iteration")
    harness = text("data.harness")
    run_state = text("data.runState")

    @property
    def is_block(self) -> bool:
        return self.decision == "block"

    @property
    def has_ended_session(self) -> bool:
        """True if the hook allowed the stop and ended the session. It keeps the session for a wait or an unread run."""
        is_kept = self.could_not_read_run or self.reason.endswith("_waiting")
        return self.decision == "approve" and not is_kept

    @property
    def could_not_read_run(self) -> bool:
        return self.reason == "run_state_unknown"


_KINDS: dict[str | None, type[JournalEvent]] = {
    CREATION: RunCreation,
    "PROCESS_ASSIGNED": ProcessAssignment,
    "PROCESS_CODE_HASH_CHANGED": ProcessChange,
    "PROCESS_LOG": ProcessLog,
    "EFFECT_REQUESTED": EffectRequest,
    "EFFECT_RESOLVED": EffectClosing,
    "EFFECT_CANCELLED": EffectClosing,
    STOP_HOOK: StopEvent,
    **dict.fromkeys(TERMINAL_STATES, RunEnding),
}


def event_of(record: Record) -> JournalEvent:
    return _KINDS.get(record.type, JournalEvent)(record)


def events_of(records: Iterable[Record]) -> list[JournalEvent]:
    """Reads a journal's events. Text around an event, or a second record in its file, is not another event."""
    kept: dict[object, Record] = {}
    for record in records:
        key = record.artifact if record.seq is not None or not record.is_json else record
        if key not in kept or (record.is_json and not kept[key].is_json):
            kept[key] = record
    return [event_of(record) for record in kept.values()]
