"""An SDK run: its identity, its effects and its state."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from evtui import values
from evtui.formats import sdk_runs
from evtui.formats.format import Format
from evtui.formats.identifiers import time_in, usable
from evtui.formats.sdk_runs import BARE_PROCESS, TERMINAL_STATES
from evtui.model.facts import Cite, Text, TypedRecord
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.folder import ProcessResult, RunLock, RunMetadata, StateCache
from evtui.model.sdk.journal import (
    EffectClosing,
    EffectRequest,
    JournalEvent,
    ProcessAssignment,
    RunCreation,
    RunEnding,
    StopEvent,
)
from evtui.model.sdk.outputs import CreateOutput, HaltOutput, IterateOutput, Output, StatusOutput, of_kind
from evtui.model.sdk.reports import ProgressLine, RunSummary
from evtui.record import Record

_ENDED = frozenset(TERMINAL_STATES.values())

_AUGUST_MAJOR_VERSION = 6

_R = TypeVar("_R", bound=TypedRecord)


@dataclass(frozen=True, slots=True)
class Binding:
    """The session that `run:create` or babysitter-agent bound, or why it bound none."""

    session: str
    error: str
    source: str
    cite: Cite

    @property
    def session_cite(self) -> Cite:
        return self.cite.at("sessionId")

    @property
    def error_cite(self) -> Cite:
        return self.cite.at("error")


@dataclass(eq=False)
class SdkRun:
    id: str
    home: str | None = None
    journal: Sequence[JournalEvent] = ()
    """The events in order of file name, including unreadable ones."""
    backups: list[JournalEvent] = field(default_factory=list)
    files: list[Record] = field(default_factory=list)
    """The records in the run's folder, other than the journal and the tasks."""
    effects: dict[str, Effect] = field(default_factory=dict)
    stray_tasks: dict[str, Effect] = field(default_factory=dict)
    """Task folders that no journal event requests."""
    outputs: list[Output] = field(default_factory=list)
    summary: RunSummary | None = None
    progress: list[ProgressLine] = field(default_factory=list)
    misplaced_stops: list[StopEvent] = field(default_factory=list)
    """The events that a stop hook wrote to a wrong folder for this run."""
    is_followed: bool = False
    parent: "SdkRun | None" = None
    children: "dict[str, SdkRun]" = field(default_factory=dict)
    """The child runs, by the ID of the effect that started each."""

    def _file(self, format: Format, kind: type[_R]) -> _R | None:
        return next((kind(record) for record in self.files if record.format is format), None)

    def events(self, kind: type[_R]) -> list[_R]:
        return [event for event in self.journal if isinstance(event, kind)]

    @cached_property
    def metadata(self) -> RunMetadata | None:
        return self._file(sdk_runs.RUN_METADATA, RunMetadata)

    @property
    def cache(self) -> StateCache | None:
        return self._file(sdk_runs.RUN_STATE, StateCache)

    @property
    def lock(self) -> RunLock | None:
        return self._file(sdk_runs.RUN_LOCK, RunLock)

    @property
    def results(self) -> list[ProcessResult]:
        return [ProcessResult(file) for file in self.files if file.artifact.name.lower() == "output.json"]

    @property
    def lacks_results(self) -> bool:
        """True if the run completed, and the value that its process or one of its tasks returned was not captured."""
        if self.ending is None or not self.ending.is_completion:
            return False
        has_result = any(result.is_json for result in self.results) or not self.ending.get("data.outputRef")
        tasks = (effect for effect in self.effects.values() if effect.resolution and effect.status == "ok")
        return not (has_result and all(effect.has_value for effect in tasks))

    @cached_property
    def creation(self) -> RunCreation | None:
        return next((event for event in self.journal if isinstance(event, RunCreation)), None)

    @property
    def last_event(self) -> JournalEvent | None:
        return self.journal[-1] if self.journal else None

    @property
    def lacks_last_stop(self) -> bool:
        """True if the journal's last event is not a stop event."""
        return bool(self.journal) and not isinstance(self.last_event, StopEvent)

    def went_on_after(self, event: JournalEvent) -> bool:
        return self._last_progress is not None and self._last_progress.path > event.path

    @property
    def progressed_at(self) -> int | None:
        """The time of the last effect event or ending. A stop hook's event is not progress."""
        return self._last_progress.ts if self._last_progress else None

    @cached_property
    def _last_progress(self) -> JournalEvent | None:
        return next((event for event in reversed(self.journal) if event.is_progress), None)

    @property
    def is_stub(self) -> bool:
        """True if the folder has only what a stop hook wrote when it looked for the run there."""
        could_not_read = any(stop.could_not_read_run or not stop.run_state for stop in self.stops)
        return could_not_read and not self.metadata and len(self.stops) == len(self.journal)

    @property
    def nesting(self) -> RunMetadata | RunCreation | None:
        """The record that names the parent run."""
        return next((each for each in (self.metadata, self.creation) if each and each.parent_run), None)

    @property
    def parent_effect(self) -> Effect | None:
        return self.parent.effects.get(self.nesting.parent_effect) if self.parent and self.nesting else None

    @property
    def starts_children(self) -> bool:
        return any(effect.is_subprocess for effect in self.effects.values())

    @property
    def is_before_v5(self) -> bool:
        """True if the run has no SDK version, which the SDK has recorded since release 5.0."""
        return not self.version and bool(self.metadata or self.creation)

    @property
    def is_v6_or_later(self) -> bool:
        """True from release 6.0 on, which added `run:halt` and `run:recover-process-error`."""
        return (values.whole(self.version.partition(".")[0]) or 0) >= _AUGUST_MAJOR_VERSION

    @property
    def is_unattended(self) -> bool:
        return bool(self.metadata and self.metadata.is_unattended)

    @property
    def is_captured(self) -> bool:
        """True if there is more evidence of the run than the output of commands."""
        return self.home is not None or bool(self.summary or self.progress)

    @property
    def _descriptions(self) -> list[RunMetadata | RunCreation | RunSummary]:
        return [record for record in (self.metadata, self.creation, self.summary) if record]

    @property
    def _first_process(self) -> str:
        return next((str(each.process) for each in self._descriptions if each.process), "")

    @cached_property
    def process(self) -> str:
        assigned = self.events(ProcessAssignment)
        return str(assigned[-1].process) if assigned else self._first_process

    @cached_property
    def harness(self) -> str:
        return next((str(each.harness) for each in self._descriptions if each.harness), "")

    @property
    def prompt(self) -> str:
        return next((str(each.prompt) for each in (self.metadata, self.creation) if each and each.prompt), "")

    @property
    def inputs(self) -> values.Json:
        return next((record.data for record in self.files if record.artifact.name == "inputs.json"), None)

    @property
    def process_file(self) -> str:
        """The path of the process file, relative to the run's folder."""
        stating = (*reversed(self.events(ProcessAssignment)), self.metadata, self.creation)
        return next(
            (each.process_file.replace("\\", "/") for each in stating if each and each.process_file), ""
        )

    @cached_property
    def version(self) -> str:
        return next((str(each.version) for each in self._descriptions if each.version), "")

    @cached_property
    def is_bare(self) -> bool:
        """True for a run that a session's start created and that never got a process."""
        return self._first_process == BARE_PROCESS and not self.effects and not self.events(ProcessAssignment)

    @cached_property
    def ending(self) -> RunEnding | None:
        """The last terminal event. None if an effect was requested after it, as happens after a recovered error."""
        for event in reversed(self.journal):
            if isinstance(event, RunEnding):
                return event
            if isinstance(event, EffectRequest):
                break
        return None

    @cached_property
    def endings(self) -> list[RunEnding]:
        return self.events(RunEnding)

    @property
    def final_endings(self) -> list[RunEnding]:
        """The endings after the last request. Each further iteration of a failed run may add one."""
        last = max((effect.request_seq for effect in self.effects.values()), default=0)
        return [ending for ending in self.endings if (ending.seq or 0) > last]

    def ever_ended_as(self, state: str) -> bool:
        return any(ending.state == state for ending in self.endings)

    @property
    def seal_reason(self) -> Text | None:
        """Why an operator ended the run by hand."""
        if self.journal:
            return (self.ending.seal_reason or None) if self.ending else None
        return next((output.reason for output in reversed(of_kind(HaltOutput, self.outputs))), None)

    @cached_property
    def reported(self) -> Text | None:
        """The last state that a summary, the CLI or babysitter-agent reported. A terminal state is preferred."""
        states = [line.run_state for line in self.progress]
        states += [output.status for output in of_kind(IterateOutput, self.outputs)]
        states += [output.state for output in of_kind(StatusOutput, self.outputs)]
        states += [output.final_status for output in of_kind(HaltOutput, self.outputs)]
        states += self.summary.states if self.summary else []
        states = [Text(state.lower(), state.cite) for state in states]
        ended = [state for state in states if state in _ENDED]
        going = [state for state in states if state in ("waiting", "created")]
        return next(reversed(ended or going), None)

    @property
    def reported_ending(self) -> Text | None:
        return self.reported if self.reported in _ENDED else None

    @property
    def reported_error(self) -> str:
        errors: list[str] = [line.error for line in self.progress]
        errors += self.summary.errors if self.summary else []
        errors += [output.error for output in self.outputs]
        return next(filter(None, reversed(errors)), "")

    @cached_property
    def state(self) -> str:
        """`completed`, `failed`, `halted`, `waiting` or `created` as `run:status` has it, or `unknown`."""
        if self.ending:
            return self.ending.state
        if self.journal:
            return "waiting" if self.pending else "created"
        return str(self.reported or "unknown")

    @property
    def display_state(self) -> str:
        """The state, with `unfinished` or `stalled` in place of `created` if the run has effects.

        `run:status` says `created` whenever nothing is pending, even after many tasks.
        """
        if self.state != "created" or not self.effects:
            return self.state
        return "unfinished" if self.is_followed else "stalled"

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @cached_property
    def pending(self) -> list[Effect]:
        return [effect for effect in self.effects.values() if effect.status == "pending"]

    @cached_property
    def _last_batch(self) -> list[Effect]:
        """The effects that were closed after the last request, in order: what the process saw last."""
        if not self.journal:
            return [effect for effect in self.effects.values() if effect.status != "pending"][-1:]
        since = takewhile(lambda event: not isinstance(event, EffectRequest), reversed(self.journal))
        closings = [event for event in since if isinstance(event, EffectClosing)]
        return [self.effects[event.effect_id] for event in reversed(closings)]

    @property
    def last_resolved(self) -> Effect | None:
        return next((effect for effect in reversed(self._last_batch) if effect.status != "cancelled"), None)

    @property
    def last_cancelled(self) -> Effect | None:
        """The last cancelled effect, if the process requested nothing after it."""
        return next((effect for effect in reversed(self._last_batch) if effect.status == "cancelled"), None)

    @cached_property
    def last_done(self) -> Effect | None:
        """The effect that was closed last, whatever was requested after it."""
        closed = (effect for effect in self.effects.values() if effect.resolution)
        return max(closed, key=lambda effect: effect.closing_seq, default=None)

    @cached_property
    def last_errors(self) -> list[Effect]:
        """The effects that ended in an error after the last request. Parallel tasks can give several."""
        return [effect for effect in self._last_batch if effect.status == "error"]

    @cached_property
    def fatal_effect(self) -> Effect | None:
        """A failed effect after which the process requested nothing more."""
        failed = [effect for effect in self._last_batch if effect.has_failed]
        return min(failed, key=lambda effect: effect.status != "error", default=None)

    @property
    def dead_end(self) -> Effect | None:
        """The failed effect after which the run has nothing pending. The SDK writes no ending in that case."""
        effect = self.fatal_effect
        return effect if effect and effect.status == "error" and not self.pending else None

    @cached_property
    def stops(self) -> Sequence[StopEvent]:
        return self.events(StopEvent)

    @cached_property
    def binding(self) -> Binding | None:
        for output in of_kind(CreateOutput, self.outputs):
            if block := values.mapping(output.data, "session"):
                return Binding(
                    session=usable(values.string(block, "sessionId")),
                    error=values.string(block, "error"),
                    source=values.string(block, "resolvedFrom"),
                    cite=output.cite.at("session"),
                )
        for line in self.progress:
            if line.type == "bound":
                return Binding(usable(line.string("sessionId")), line.string("error"), "", line.cite)
        if self.summary and (session := usable(self.summary.string("babysitterSessionId|sessionId"))):
            return Binding(session, "", "", self.summary.cite)
        return None

    @cached_property
    def journal_sessions(self) -> dict[str, Cite]:
        found: dict[str, Cite] = {}
        for event in self.journal:
            if (session := event.get("data.sessionId")) and type(session) is str and session not in found:
                found[session] = Cite(event, "data.sessionId")
        return {session: cite for session, cite in found.items() if usable(session)}

    @cached_property
    def created(self) -> int | None:
        if self.creation and self.creation.ts:
            return self.creation.ts
        return (self.metadata.created if self.metadata else None) or (time_in(self.id) if self.home else None)

    @cached_property
    def updated(self) -> int | None:
        return max((event.ts for event in self.journal if event.ts), default=self.created)

    @property
    def outcome_cite(self) -> Cite:
        """Cites the run's ending or, if it has none, its reported state."""
        return self.reported.cite if self.reported and not self.ending else self.cite

    @property
    def cite(self) -> Cite:
        """The record that best represents the run."""
        rest: list[Record] = [*self.files, *self.backups, *self.progress]
        record = self.ending or self.last_event or self.metadata or self.summary or next(iter(rest), None)
        if record:
            return Cite(record)
        if self.outputs:
            return self.outputs[0].cite
        return next(iter((self.effects | self.stray_tasks).values())).cite
