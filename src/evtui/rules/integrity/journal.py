"""Whether an SDK journal is whole and as the SDK wrote it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from evtui import values
from evtui.formats import export, sdk_cli, sdk_runs
from evtui.formats.generic import UNKNOWN
from evtui.masking import MASK
from evtui.model import Cite, Scenario
from evtui.model.sdk import checksums
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import ranges
from evtui.rules.rule import Observation, rule
from evtui.store import Record
from evtui.text import duration, listing

_ABOUT_SEQUENCE = re.compile(r"sequence|\bgap\b|journal", re.IGNORECASE)
_CLOCK_SLACK_MILLIS = 1000


def _refusal(run: SdkRun) -> list[Impact]:
    """The SDK fails a run whose journal it cannot order."""
    if run.ending and _ABOUT_SEQUENCE.search(run.ending.string("data.error.message")):
        return [Impact.BLOCKS_THE_SDK, Impact.FAILS_THE_RUN]
    return [Impact.BLOCKS_THE_SDK]


@rule(
    "journal.duplicate-seq",
    "integrity",
    "error",
    "Two writers appended at once. run:repair-journal renumbers the events; newer SDK releases queue their writes.",
    impacts=[Impact.BLOCKS_THE_SDK],
)
def duplicate_seq(scenario: Scenario) -> Iterator[Observation]:
    """Two journal files have the same sequence number."""
    for run in scenario.sdk_runs:
        numbers = Counter(event.seq for event in run.journal if event.seq is not None)
        if shared := [seq for seq, times in numbers.items() if times > 1]:
            events = [event for event in run.journal if event.seq in shared]
            types = listing(event.type or "damaged" for event in events if event.seq == shared[0])
            yield Observation(
                f"The journal of run {run.id} has {numbers[shared[0]]} events with seq {shared[0]} ({types})"
                f"{f', and repeats {listing(shared[1:])} too' if shared[1:] else ''}. The SDK calls that a gap and "
                "refuses the run." + " The work itself had completed." * bool(run.of_type("RUN_COMPLETED")),
                [Cite(event) for event in events],
                ids(run),
                impacts=_refusal(run),
            )


def _heads(run: SdkRun) -> list[tuple[int, Cite]]:
    """How far other records say that the journal went."""
    cache = run.file(sdk_runs.RUN_STATE)
    found = [(values.integer(cache.data, "journalHead.seq"), Cite(cache, "journalHead.seq"))] if cache else []
    found += [
        (values.integer(output.data, "lastEvent.seq"), output.cite.at("lastEvent.seq"))
        for output in run.outputs
        if output.format is sdk_cli.CLI_RUN_STATUS
    ]
    # Recovering from an error deletes events, so what was said before a repair may count too many.
    return [(seq, cite) for seq, cite in found if seq and not run.backups]


def _probably_lost(run: SdkRun) -> list[str]:
    lost = ["RUN_CREATED"] * (not run.creation and run.journal[0].seq != 1)
    for effect in (run.effects | run.stray_tasks).values():
        if not effect.request and (effect.closings or effect.definition):
            lost.append(f"the request of {effect.label}")
        if not effect.closings and effect.result:
            lost.append(f"the resolution of {effect.label}")
    if not run.ending and run.reported and run.reported[0] in ("completed", "failed", "halted"):
        lost.append(f"the ending ({run.reported[0]})")
    return lost


@rule(
    "journal.gap",
    "integrity",
    "error",
    "Look for the files in a journal.bak.* folder or in the original workspace. Checksums cannot show a deletion.",
    symptoms=[Symptom.GAP],
    impacts=[Impact.LOSES_RECORDS, Impact.BLOCKS_THE_SDK],
)
def gap(scenario: Scenario) -> Iterator[Observation]:
    """Sequence numbers are missing from a journal, also at its end if the cache or `run:status` saw more."""
    for run in scenario.sdk_runs:
        events = [event for event in run.journal if event.seq is not None]
        if not events or (scenario.is_live and not run.has_ended):
            continue
        numbers = sorted({event.seq or 0 for event in events})
        head, said_by = max(_heads(run), key=lambda pair: pair[0], default=(0, None))
        # Without run.json, the user opened some events and not a run.
        bounds = [0] * bool(run.metadata) + numbers + [head + 1] * (head > numbers[-1])
        if holes := [(before + 1, after - 1) for before, after in pairwise(bounds) if after - before > 1]:
            edges = {edge for first, last in holes for edge in (first - 1, last + 1)}
            missing, lost = sum(last - first + 1 for first, last in holes), _probably_lost(run)
            yield Observation(
                f"The journal of run {run.id} lacks {'event' if missing == 1 else 'events'} {ranges(holes)}"
                f"{f', probably {listing(lost, 3)}' if lost else ''}.",
                [
                    *(Cite(event) for event in events if event.seq in edges),
                    said_by if head > numbers[-1] else None,
                ],
                ids(run),
                impacts=[Impact.LOSES_RECORDS, *_refusal(run)],
            )


def _by_checksum(scenario: Scenario, run: SdkRun) -> dict[str, list[Record]]:
    is_export = bool(scenario.files(export.EXPORT_MANIFEST))
    found = defaultdict(list)
    for event in run.journal:
        if type(event.data) is dict and not event.problem:
            text = scenario.store.original(event)
            state: str = checksums.verify(text, event.string("checksum"))
            if state == "mismatch" and ("[REDACTED]" in text or (is_export and MASK in text)):
                state = "masked"
            found[state].append(event)
    return found


def _named(events: Sequence[Record]) -> str:
    named = listing((f"{event.seq or event.artifact.name} ({event.type})" for event in events), 4)
    return f"{'event' if len(events) == 1 else 'events'} {named}"


@rule(
    "journal.checksum",
    "integrity",
    "error",
    "Compare the file with a backup or with version control. The SDK does not verify checksums, so "
    "it used the event as it is.",
    impacts=[Impact.ALTERS_A_RECORD],
)
def checksum(scenario: Scenario) -> Iterator[Observation]:
    """An event's checksum is wrong or absent. Re-indenting, masking, and a journal in which none matches are notes."""
    for run in scenario.sdk_runs:
        found = _by_checksum(scenario, run)
        wrong = found["mismatch"] + found["absent"]
        if len(wrong) > 1 and not (found["valid"] or found["reformatted"]):
            said = f"No checksum matches in run {run.id}: the SDK did not write its events, or all were rewritten."
            advice = "Nothing, for a fixture. Otherwise look for a tool that rewrote the files."
            yield Observation(
                said, [Cite(wrong[0], "checksum")], ids(run), advice=advice, severity="info", signature="none"
            )
            found["mismatch"] = found["absent"] = []
        for state, fault, is_note in (
            (
                "mismatch",
                "the checksum of {} does not match the content, which changed after it was written",
                False,
            ),
            ("absent", "there is no checksum on {}, so the SDK did not write it", False),
            (
                "reformatted",
                "the file of {} was re-indented; the content is unchanged and its checksum holds",
                True,
            ),
            ("masked", "masking a secret changed {}, so the checksum cannot be verified", True),
        ):
            if events := found[state]:
                yield Observation(
                    f"In the journal of run {run.id}, {fault.format(_named(events))}.",
                    [Cite(event, "checksum") for event in events],
                    ids(run),
                    advice="Nothing." * is_note,
                    severity="info" if is_note else None,
                    signature=state,
                )


@rule(
    "journal.time-backwards",
    "integrity",
    "warning",
    "Check whether files were renamed or added, or the clock was set.",
    symptoms=[Symptom.DISORDER, Symptom.CONTRADICTION],
)
def time_backwards(scenario: Scenario) -> Iterator[Observation]:
    """An event is more than a second older than the one before it."""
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
                    [Cite(before, "recordedAt"), Cite(after, "recordedAt")],
                    ids(run),
                )


@rule(
    "journal.unrequested",
    "integrity",
    "error",
    "Events were deleted or reordered, or one was copied from another run. Compare with a backup.",
    symptoms=[Symptom.LOOSE_END, Symptom.CONTRADICTION],
    impacts=[Impact.REPEATS_RECORDS, Impact.BLOCKS_THE_SDK, Impact.FAILS_THE_RUN, Impact.STALLS_THE_RUN],
)
def unrequested(scenario: Scenario) -> Iterator[Observation]:
    """An effect is resolved before it is requested, or without a request."""
    for run in scenario.sdk_runs:
        for effect in run.effects.values() if run.metadata or run.creation else ():
            closing, request = effect.resolution, effect.request
            if closing and (not request or (request.seq or 0) > (closing.seq or 0)):
                how = f"before its request ({request.seq})" if request else "but no event requests it"
                yield Observation(
                    f"Event {closing.seq} of run {run.id} resolves {effect.label}{' ' if request else ', '}{how}.",
                    [Cite(closing, "data.effectId"), Cite(request, "data.effectId") if request else None],
                    ids(run, effect),
                )


@rule(
    "journal.duplicate-event",
    "integrity",
    "warning",
    "Two drivers worked on one run, or a file was copied. run:repair-journal drops the repeats.",
    symptoms=[Symptom.DISORDER],
    impacts=[Impact.REPEATS_RECORDS, Impact.BLOCKS_THE_SDK],
)
def duplicate_event(scenario: Scenario) -> Iterator[Observation]:
    """An effect is resolved twice, or one step is requested twice."""
    for run in scenario.sdk_runs:
        requests = defaultdict(list)
        for event in run.of_type("EFFECT_REQUESTED"):
            requests[event.string("data.invocationKey|data.effectId")].append(event)
        repeats: list[tuple[Sequence[Record], str]] = [(events, "requests") for events in requests.values()]
        repeats += [(effect.closings, "resolves") for effect in run.effects.values()]
        for events, verb in repeats:
            if len(events) > 1:
                effect = run.effects[events[0].string("data.effectId")]
                yield Observation(
                    f"Run {run.id} {verb} {effect.label} {len(events)} times, in events "
                    f"{listing(e.seq for e in events)}.",
                    [Cite(event, "data.effectId") for event in events],
                    ids(run, effect),
                    signature=verb,
                )


@rule(
    "journal.repaired", "integrity", "info", "Open the backup in the Files view to see the earlier history."
)
def repaired(scenario: Scenario) -> Iterator[Observation]:
    """A repair left a backup of the journal. Events are aligned by type, time and effect, since it renumbers them."""

    def identity(event: Record) -> tuple[object, ...]:
        return event.type, event.ts, event.string("data.effectId")

    for run in scenario.sdk_runs:
        if run.backups:
            kept = set(map(identity, run.journal))
            dropped = [event for event in run.backups if identity(event) not in kept]
            change = f"dropped {_named(dropped)}" if dropped else "kept every event"
            said = f"The journal of run {run.id} was rewritten by a repair, which {change}."
            yield Observation(said, [Cite(event) for event in dropped or run.backups[:1]], ids(run))


@rule(
    "journal.stray-file",
    "integrity",
    "info",
    "A temporary file means that its writer was killed; it can be deleted.",
)
def stray_file(scenario: Scenario) -> Iterator[Observation]:
    """A run holds a temporary file that the SDK did not rename, or a journal file that is not named as an event."""
    folders = {
        event.artifact.folder: run for run in scenario.sdk_runs if run.metadata for event in run.journal[:1]
    }
    misnamed = [a for a in scenario.files(UNKNOWN) if a.folder in folders]
    misnamed += [event.artifact for run in folders.values() for event in run.journal if event.seq is None]
    for artifact in (*scenario.files(sdk_runs.UNFINISHED_WRITE), *misnamed) if not scenario.is_live else ():
        what = (
            "is not named as a journal event"
            if artifact in misnamed
            else "is a write that was never finished"
        )
        first = scenario.store.first_record(artifact)
        yield Observation(f"{artifact.path} {what}.", [Cite(first) if first else None], signature=what)
