"""Reads each SDK run from its folder or, if that was not captured, from summaries and CLI output."""

from collections import defaultdict
from collections.abc import Sequence

from evtui.formats import sdk_runs
from evtui.formats.identifiers import usable
from evtui.model.agent.session import Session
from evtui.model.records import Records
from evtui.model.sdk import reports
from evtui.model.sdk.effects import Effect, effects_of
from evtui.model.sdk.journal import event_of, events_of
from evtui.model.sdk.outputs import Output, SessionOutput, TaskListOutput
from evtui.model.sdk.runs import SdkRun
from evtui.record import Record


def read(records: Records, outputs: Sequence[Output], *, is_followed: bool) -> list[SdkRun]:
    runs = _without_earlier_copies(_without_stubs(_from_folders(records)))
    # If there are two copies of a run, its ID refers to the one with the longer journal.
    by_id = {run.id: run for run in sorted(runs, key=lambda run: len(run.journal))}

    def named(id: str) -> SdkRun:
        if id not in by_id:
            by_id[id] = SdkRun(id)
            runs.append(by_id[id])
        return by_id[id]

    for id, summary in reports.summaries_by_run(records).items():
        named(id).summary = summary
    for id, progress in reports.progress_by_run(records).items():
        named(id).progress = progress
    latest = _latest_transcripts(outputs) if not runs else set()
    for output in outputs:
        if (
            usable(output.run)
            and not isinstance(output, SessionOutput)
            and not _is_from_older_transcript(output, latest)
        ):
            named(output.run)
    _attach_outputs(outputs, runs, by_id, latest)
    for run in runs:
        run.is_followed = is_followed
        if run.nesting and (parent := by_id.get(run.nesting.parent_run)) and not _descends(parent, run):
            run.parent = parent
            parent.children[run.nesting.parent_effect] = run
    return sorted(runs, key=lambda run: (run.created or 0, run.id, run.home or ""))


def _latest_transcripts(outputs: Sequence[Output]) -> set[Session]:
    """The last transcript that names a run, with the transcripts that it continues or that continue it."""
    printed_in = [
        (agent, output.run) for output in outputs if (agent := output.agent_run) and agent.is_transcript
    ]
    last = max((each for each, run in printed_in if run), key=lambda each: each.ended or 0, default=None)
    if last is None:
        return set()
    family = {last.id, *(origin.session for origin in last.origins)}
    return {
        each
        for each, _ in printed_in
        if each.id in family or any(origin.session == last.id for origin in each.origins)
    }


def _is_from_older_transcript(output: Output, latest: set[Session]) -> bool:
    """True for output in an older transcript. Its run's folder may have been cleaned up, and is not missing."""
    return output.agent_run is not None and output.agent_run.is_transcript and output.agent_run not in latest


def _descends(run: SdkRun | None, ancestor: SdkRun) -> bool:
    while run and run is not ancestor:
        run = run.parent
    return run is not None


def _without_stubs(runs: list[SdkRun]) -> list[SdkRun]:
    """Merges each stub folder into the real run with its ID. A stub is kept only if that run was not captured."""
    real = {run.id: run for run in runs if not run.is_stub}
    for stub in runs:
        if stub.is_stub and stub.id in real:
            real[stub.id].misplaced_stops += stub.stops
    return [run for run in runs if not (run.is_stub and run.id in real)]


def _without_earlier_copies(runs: list[SdkRun]) -> list[SdkRun]:
    """Drops copies whose journal is a prefix of another's, as a committed run leaves in each worktree."""
    fullest: dict[str, SdkRun] = {}
    kept = []
    for run in sorted(runs, key=lambda run: (-len(run.journal), -len(run.files), len(run.home or ""))):
        first = fullest.setdefault(run.id, run)
        events = [event.text for event in run.journal]
        if first is run or not events or events != [event.text for event in first.journal[: len(events)]]:
            kept.append(run)
    return kept


def _from_folders(records: Records) -> list[SdkRun]:
    runs: dict[str, SdkRun] = {}
    journals: dict[SdkRun, list[Record]] = defaultdict(list)
    task_files: dict[SdkRun, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for format in sdk_runs.FORMATS:
        for record in records.lines(format):
            artifact = record.artifact
            home = artifact.home or artifact.folder
            if (run := runs.get(home)) is None:
                id = artifact.ids.get("sdk_run") or record.string("runId|data.runId") or artifact.folder
                run = runs[home] = SdkRun(id or "unnamed", home)
            if format is sdk_runs.JOURNAL:
                journals[run].append(record)
            elif format is sdk_runs.JOURNAL_BACKUP:
                run.backups.append(event_of(record))
            elif effect := artifact.ids.get("effect"):
                task_files[run][effect].append(record)
            else:
                run.files.append(record)
    for run in runs.values():
        run.journal = events_of(journals[run])
        run.effects = effects_of(run.journal, task_files[run])
        run.stray_tasks = {
            id: Effect(id, files=files) for id, files in task_files[run].items() if id not in run.effects
        }
    return [run for run in runs.values() if run.journal or run.metadata or run.cache]


def _attach_outputs(
    outputs: Sequence[Output], runs: list[SdkRun], by_id: dict[str, SdkRun], latest: set[Session]
) -> None:
    """Attaches each output to its run. Output without a run ID is matched by an effect or a journal file's name."""
    owners: dict[str, SdkRun] = {}
    if outputs:
        owners = {id: run for run in runs for id in run.effects}
        owners |= {event.artifact.name: run for run in runs for event in run.journal}
    for output in outputs:
        run = by_id.get(output.run) or next((owners[clue] for clue in output.clues if clue in owners), None)
        is_older = _is_from_older_transcript(output, latest)
        if run is None and len(runs) == 1 and not runs[0].journal and not output.run and not is_older:
            run = runs[0]
        if run is None:
            continue
        run.outputs.append(output)
        if not run.journal and isinstance(output, TaskListOutput):
            for id, entry in output.entries.items():
                run.effects.setdefault(id, run.stray_tasks.pop(id, Effect(id))).listed = entry
