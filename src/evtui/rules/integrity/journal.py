"""Rules for changes to an SDK journal that do not keep it from loading."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk import leftover_files
from evtui.analysis.sdk.load_errors import load_errors_of
from evtui.model.facts import Cite
from evtui.model.sdk import checksums
from evtui.model.sdk.journal import JournalEvent
from evtui.record import Artifact
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import duration, listing

_CLOCK_SLACK_MILLIS = 1000
_CHECKSUM_FAULTS: dict[checksums.State, str] = {
    "mismatch": "the checksum of {} does not match the content, which changed after it was written",
    "absent": "there is no checksum on {}, so the SDK did not write it",
    "reformatted": "the file of {} was re-indented; the content is unchanged and its checksum holds",
    "masked": "masking a secret changed {}, so the checksum cannot be verified",
}


def _named(events: Sequence[JournalEvent]) -> str:
    event_names = listing((f"{event.seq or event.artifact.name} ({event.type})" for event in events), 4)
    return f"{'event' if len(events) == 1 else 'events'} {event_names}"


@rule(
    "journal.checksum",
    "integrity",
    "error",
    "Compare the file with a backup or with version control. The SDK does not verify checksums, so "
    "it used the event as it is.",
    impacts=[Impact.ALTERS_A_RECORD],
    reads_fields=False,
)
def checksum(scenario: Scenario) -> Iterator[Observation]:
    """A journal event's checksum is wrong or absent. The finding is a note if the file was only re-indented or
    masked, or if no checksum in the journal matches.
    """
    for run in scenario.sdk_runs:
        misnamed_files = load_errors_of(scenario, run).misnamed
        found = checksums.events_by_state(
            scenario, [e for e in run.journal if e.artifact not in misnamed_files]
        )
        wrong = found["mismatch"] + found["absent"]
        if len(wrong) > 1 and not (found["valid"] or found["reformatted"]):
            message = f"No checksum matches in run {run.id}: the SDK did not write its events, or all were rewritten."
            advice = "No action is needed for a fixture. Otherwise look for a tool that rewrote the files."
            yield Observation(
                message, [wrong[0].checksum.cite], ids(run), advice=advice, severity="info", signature="none"
            )
            found["mismatch"] = found["absent"] = []
        for state, fault in _CHECKSUM_FAULTS.items():
            if events := found[state]:
                is_note = state in ("reformatted", "masked")
                yield Observation(
                    f"In the journal of run {run.id}, {fault.format(_named(events))}.",
                    [event.checksum.cite for event in events],
                    ids(run),
                    advice="No action is needed." if is_note else "",
                    severity="info" if is_note else None,
                    signature=state,
                )


@rule(
    "journal.time-backwards",
    "integrity",
    "warning",
    "Check whether files were renamed or added, or the clock was set.",
    symptoms=[Symptom.RECORDS_OUT_OF_ORDER, Symptom.CONFLICTING_RECORDS],
)
def time_backwards(scenario: Scenario) -> Iterator[Observation]:
    """A journal event is more than a second older than the event before it."""
    for run in scenario.sdk_runs:
        for before, after in pairwise(run.journal):
            if (
                before.ts
                and after.ts
                and before.ts - after.ts > _CLOCK_SLACK_MILLIS
                and before.seq != after.seq
            ):
                yield Observation(
                    f"In run {run.id}, event {after.seq} ({after.type}) is {duration(before.ts - after.ts)} older than "
                    f"event {before.seq} ({before.type}).",
                    [before.recorded_at.cite, after.recorded_at.cite],
                    ids(run),
                )


@rule(
    "journal.repaired", "integrity", "info", "Open the backup in the Files view to see the earlier history."
)
def repaired(scenario: Scenario) -> Iterator[Observation]:
    """A run has a backup of its journal, left by a repair. The finding names the events that the repair dropped."""

    def identity(event: JournalEvent) -> tuple[object, ...]:
        # A repair renumbers the events, so they cannot be matched by seq.
        return event.type, event.ts, event.effect_id

    for run in scenario.sdk_runs:
        if run.backups:
            kept = set(map(identity, run.journal))
            dropped = [event for event in run.backups if identity(event) not in kept]
            change = f"dropped {_named(dropped)}" if dropped else "kept every readable event"
            message = f"The journal of run {run.id} was rewritten by a repair, which {change}."
            yield Observation(message, [event.cite for event in dropped or run.backups[:1]], ids(run))


@rule(
    "journal.stray-file",
    "integrity",
    "info",
    "No action is needed: the SDK ignores the file. A temporary file means that its writer was killed.",
)
def stray_file(scenario: Scenario) -> Iterator[Observation]:
    """A run has a temporary file that the SDK did not rename, or a file in `journal/` that is not named `*.json`."""
    if scenario.is_live:
        return
    for artifact in leftover_files.unfinished_writes(scenario):
        yield _stray(scenario, artifact, "is a write that was never finished")
    for artifact in leftover_files.ignored_journal_files(scenario):
        yield _stray(scenario, artifact, "is not named as a journal event")


def _stray(scenario: Scenario, artifact: Artifact, fault: str) -> Observation:
    first = scenario.first_record(artifact)
    return Observation(f"{artifact.path} {fault}.", [Cite(first) if first else None], signature=fault)
