"""SDK runs, from their folders, or else from what summaries and CLI output say of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

from evtui import values
from evtui.formats import sdk_cli, sdk_runs
from evtui.formats.format import Format
from evtui.formats.identifiers import usable
from evtui.formats.sdk_runs import BARE_PROCESS, TERMINAL_STATES
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.folder import RunMetadata
from evtui.model.sdk.journal import (
    EffectClosing,
    EffectRequest,
    JournalEvent,
    RunCreation,
    RunEnding,
    StopEvent,
    event_of,
)
from evtui.model.sdk.outputs import CreateOutput, Output, of_kind
from evtui.model.sdk.reports import ProgressLine, RunSummary
from evtui.store import Record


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
    journal: Sequence[Any] = ()
    """Each a `JournalEvent`, in the order of the file names, unreadable events included."""
    backups: list[JournalEvent] = field(default_factory=list)
    files: list[Record] = field(default_factory=list)
    """The rest of the folder, less the tasks."""
    effects: dict[str, Effect] = field(default_factory=dict)
    stray_tasks: dict[str, Effect] = field(default_factory=dict)
    """Task folders that no journal event requests."""
    outputs: list[Output] = field(default_factory=list)
    summary: RunSummary | None = None
    progress: list[ProgressLine] = field(default_factory=list)

    def file(self, format: Format) -> Record | None:
        return next((record for record in self.files if record.format is format), None)

    def of_type(self, *types: str) -> list[Record]:
        return [event for event in self.journal if event.type in types]

    @cached_property
    def metadata(self) -> RunMetadata | None:
        record = self.file(sdk_runs.RUN_METADATA)
        return RunMetadata(record) if record else None

    @cached_property
    def creation(self) -> RunCreation | None:
        return next((event for event in self.journal if isinstance(event, RunCreation)), None)

    @property
    def last_event(self) -> JournalEvent | None:
        return self.journal[-1] if self.journal else None

    @property
    def lacks_last_stop(self) -> bool:
        """Whether its journal ends on something other than a stop."""
        return bool(self.journal) and not isinstance(self.last_event, StopEvent)

    def went_on_after(self, event: JournalEvent) -> bool:
        return any(later.is_progress for later in self.journal[self.journal.index(event) + 1 :])

    @property
    def is_unattended(self) -> bool:
        return bool(self.metadata and self.metadata.is_unattended)

    def _said(self, key: str) -> str:
        sources = ((self.metadata, key), (self.creation, f"data.{key}|{key}"), (self.summary, key))
        return next(filter(None, (record.string(path) for record, path in sources if record)), "")

    @property
    def process(self) -> str:
        assigned = self.of_type("PROCESS_ASSIGNED")
        return assigned[-1].string("data.processId") if assigned else self._said("processId")

    @property
    def harness(self) -> str:
        return self._said("harness")

    @property
    def version(self) -> str:
        return self._said("sdkVersion")

    @cached_property
    def is_bare(self) -> bool:
        """A folder that a session's start left behind, and that never got a process."""
        return (
            self._said("processId") == BARE_PROCESS
            and not self.effects
            and not self.of_type("PROCESS_ASSIGNED")
        )

    @cached_property
    def ending(self) -> RunEnding | None:
        """The last terminal event, unless work went on after it, as it does after an error is recovered."""
        for event in reversed(self.journal):
            if isinstance(event, RunEnding):
                return event
            if isinstance(event, EffectRequest):
                break
        return None

    @property
    def summarised_endings(self) -> list[str]:
        """The paths of the terminal events in a summary that embeds the journal."""
        return [
            f"{key}.{number}"
            for key in ("journal", "events")
            for number, event in enumerate(values.items(self.summary.data, key) if self.summary else ())
            if values.string(event, "type") in TERMINAL_STATES
        ]

    @cached_property
    def reported(self) -> tuple[str, Cite] | None:
        """The last state that a summary, the CLI or babysitter-agent gave."""
        said = [(r.string("runStatus|exitReason"), Cite(r)) for r in self.progress]
        for format, key in ((sdk_cli.CLI_RUN_ITERATE, "status"), (sdk_cli.CLI_RUN_STATUS, "state")):
            said += [(values.string(o.data, key), o.cite.at(key)) for o in self.outputs if o.format is format]
        if self.summary:
            said += [(self.summary.string(key), Cite(self.summary, key)) for key in ("status", "state")]
            said += [
                (TERMINAL_STATES[self.summary.string(f"{key}.type")], Cite(self.summary, key))
                for key in self.summarised_endings
            ]
        known = [
            (state.lower(), cite)
            for state, cite in said
            if state.lower() in (*TERMINAL_STATES.values(), "waiting", "created")
        ]
        return next(
            (pair for pair in reversed(known) if pair[0] in TERMINAL_STATES.values()),
            known[-1] if known else None,
        )

    @cached_property
    def state(self) -> str:
        """`completed`, `failed`, `halted`, `waiting` or `created` as `run:status` has it, or `unknown`."""
        if self.ending:
            return self.ending.state
        if self.journal:
            return "waiting" if self.pending else "created"
        return self.reported[0] if self.reported else "unknown"

    @property
    def has_ended(self) -> bool:
        return self.state in TERMINAL_STATES.values()

    @cached_property
    def pending(self) -> list[Effect]:
        return [effect for effect in self.effects.values() if effect.status == "pending"]

    @cached_property
    def _last_batch(self) -> list[Effect]:
        """The effects that were resolved after the last request, in order: what the process saw last."""
        if not self.journal:
            return [effect for effect in self.effects.values() if effect.status != "pending"][-1:]
        since = takewhile(lambda event: event.type != "EFFECT_REQUESTED", reversed(self.journal))
        resolved = [event for event in since if event.type == "EFFECT_RESOLVED"]
        return [self.effects[event.string("data.effectId")] for event in reversed(resolved)]

    @property
    def last_resolved(self) -> Effect | None:
        return self._last_batch[-1] if self._last_batch else None

    @cached_property
    def fatal_effect(self) -> Effect | None:
        """A failed effect after which the process requested nothing more."""
        failed = [effect for effect in self._last_batch if effect.has_failed]
        return min(failed, key=lambda effect: effect.status != "error", default=None)

    @cached_property
    def stops(self) -> Sequence[StopEvent]:
        return [event for event in self.journal if isinstance(event, StopEvent)]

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
        return self.metadata.created if self.metadata else None

    @cached_property
    def updated(self) -> int | None:
        return max((event.ts for event in self.journal if event.ts), default=self.created)

    @property
    def cite(self) -> Cite:
        """The record that best stands for the run."""
        rest: list[Record] = [*self.files, *self.backups, *self.progress]
        if (
            record := self.ending
            or self.last_event
            or self.metadata
            or self.summary
            or next(iter(rest), None)
        ):
            return Cite(record)
        return (
            self.outputs[0].cite
            if self.outputs
            else next(iter((self.effects | self.stray_tasks).values())).cite
        )


def read(records: Records, outputs: Sequence[Output]) -> list[SdkRun]:
    runs = _from_folders(records)
    # Of two copies of a run, the longer answers to its ID.
    by_id = {run.id: run for run in sorted(runs, key=lambda run: len(run.journal))}

    def named(id: str) -> SdkRun:
        if id not in by_id:
            by_id[id] = SdkRun(id)
            runs.append(by_id[id])
        return by_id[id]

    for summary in records.documents(sdk_cli.RUN_SUMMARY):
        if id := usable(summary.string("runId|babysitterRunId")):
            named(id).summary = RunSummary(summary)
    _attach_progress(records, named)
    for output in outputs:
        if usable(output.run) and output.format is not sdk_cli.CLI_SESSION:
            named(output.run)
    _attach_outputs(outputs, runs, by_id)
    return sorted(runs, key=lambda run: (run.created or 0, run.id, run.home or ""))


def _from_folders(records: Records) -> list[SdkRun]:
    runs: dict[str, SdkRun] = {}
    journals: dict[SdkRun, list[Record]] = defaultdict(list)
    task_files: dict[SdkRun, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for format in sdk_runs.FORMATS:
        for record in records.lines(format):
            artifact = record.artifact
            home = artifact.home or artifact.folder
            if (run := runs.get(home)) is None:
                id = (
                    artifact.ids.get("sdk_run")
                    or record.string("runId|data.runId")
                    or artifact.folder
                    or "unnamed"
                )
                run = runs[home] = SdkRun(id, home)
            if format is sdk_runs.JOURNAL:
                journals[run].append(record)
            elif format is sdk_runs.JOURNAL_BACKUP:
                run.backups.append(event_of(record))
            elif effect := artifact.ids.get("effect"):
                task_files[run][effect].append(record)
            else:
                run.files.append(record)
    for run in runs.values():
        # Text around an event, or a second record in its file, is not another event.
        events: dict[object, Record] = {}
        for event in journals[run]:
            key = event.artifact if event.seq is not None or not event.is_json else event
            if key not in events or (event.is_json and not events[key].is_json):
                events[key] = event
        run.journal = [event_of(record) for record in events.values()]
        _read_effects(run, task_files[run])
    return [run for run in runs.values() if run.journal or run.metadata or run.file(sdk_runs.RUN_STATE)]


def _read_effects(run: SdkRun, files: dict[str, list[Record]]) -> None:
    for event in run.journal:
        if isinstance(event, EffectRequest | EffectClosing):
            id = event.string("data.effectId")
            if (effect := run.effects.get(id)) is None:
                effect = run.effects[id] = Effect(id, files=files.pop(id, []))
            if isinstance(event, EffectClosing):
                effect.closings.append(event)
            elif effect.request is None:
                effect.request = event
    run.stray_tasks = {id: Effect(id, files=found) for id, found in files.items()}


def _attach_progress(records: Records, named: Callable[[str], SdkRun]) -> None:
    """Only a few lines carry the run's ID, so it is carried forward, and back to the first lines."""
    for artifact in records.files(sdk_cli.AGENT_PROGRESS, sdk_cli.AGENT_PROGRESS_EVENTS):
        lines = [record for record in records.store.records_of([artifact]) if type(record.data) is dict]
        id = next(filter(None, (usable(record.string("runId")) for record in lines)), "")
        for record in lines if id else ():
            id = usable(record.string("runId")) or id
            named(id).progress.append(ProgressLine(record))


def _attach_outputs(outputs: Sequence[Output], runs: list[SdkRun], by_id: dict[str, SdkRun]) -> None:
    """Output without a run ID joins through an effect, or through the name of its last journal event."""
    owners: dict[str, SdkRun] = {}
    if outputs:
        owners = {id: run for run in runs for id in run.effects}
        owners |= {event.artifact.name: run for run in runs for event in run.journal}
    for output in outputs:
        posted = values.string(output.data, "resultRef").replace("\\", "/").split("/")[1:2]
        clues = [values.string(output.data, "lastEvent.filename|tasks.0.effectId|effect.effectId"), *posted]
        run = by_id.get(output.run) or next((owners[clue] for clue in clues if clue in owners), None)
        run = run or (runs[0] if len(runs) == 1 and not runs[0].journal and not output.run else None)
        if run is None:
            continue
        run.outputs.append(output)
        if not run.journal and output.format is sdk_cli.CLI_TASK_LIST and output.cite.field in ("", "tasks"):
            key = "effects" if output.cite.record.get("effects") else "tasks"
            for number, task in enumerate(values.items(output.data, "tasks")):
                if id := values.string(task, "effectId"):
                    effect = run.effects.setdefault(id, run.stray_tasks.pop(id, Effect(id)))
                    effect.listed = Cite(output.cite.record, f"{key}.{number}")
