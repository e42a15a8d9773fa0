"""Rules for faults that make the SDK refuse to load a journal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.load_errors import load_errors_of
from evtui.model.facts import Cite, Fact
from evtui.model.sdk.journal import CREATION, EffectRequest, JournalEvent
from evtui.model.sdk.outputs import StatusOutput, of_kind
from evtui.model.sdk.runs import SdkRun
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import REWRITES_JOURNAL, Choice
from evtui.rules.naming import ids
from evtui.rules.phrases import ranges
from evtui.rules.rule import Observation, rule
from evtui.text import listing


def _refusal(run: SdkRun) -> list[Impact]:
    """The impacts of a refused journal. They include failing the run if its ending names the journal as the cause."""
    if run.ending and run.ending.blames_journal:
        return [Impact.CORRUPTS_THE_JOURNAL, Impact.FAILS_THE_RUN]
    return [Impact.CORRUPTS_THE_JOURNAL]


@rule(
    "journal.duplicate-seq",
    "integrity",
    "error",
    f"Two writers appended at once, or a file was copied. A repair renumbers the events. {REWRITES_JOURNAL}",
    impacts=[Impact.CORRUPTS_THE_JOURNAL],
)
def duplicate_seq(scenario: Scenario) -> Iterator[Observation]:
    """Two journal files have the same sequence number."""
    for run in scenario.sdk_runs:
        numbers = Counter(event.seq for event in run.journal if event.seq is not None)
        if shared := [seq for seq, times in numbers.items() if times > 1]:
            events = [event for event in run.journal if event.seq in shared]
            types = listing(event.type or "damaged" for event in events if event.seq == shared[0])
            message = (
                f"The journal of run {run.id} has {numbers[shared[0]]} events with seq {shared[0]} ({types})"
            )
            if shared[1:]:
                message += f", and repeats {listing(shared[1:])} too"
            message += ". The SDK calls that a gap and refuses the run."
            if run.ever_ended_as("completed"):
                message += " The work itself had completed."
            yield Observation(
                message,
                [event.cite for event in events],
                ids(run),
                fix=fixes.repair_journal(scenario, run),
                impacts=_refusal(run),
            )


@rule(
    "journal.ulid-order",
    "integrity",
    "error",
    f"A writer's clock was behind, or a file was renamed. run:repair-journal issues new ULIDs. {REWRITES_JOURNAL}",
    symptoms=[Symptom.RECORDS_OUT_OF_ORDER],
    impacts=[Impact.CORRUPTS_THE_JOURNAL],
)
def ulid_order(scenario: Scenario) -> Iterator[Observation]:
    """The ULID in a journal event's file name is not greater than the ULID of the event before it."""
    for run in scenario.sdk_runs:
        for before, after in load_errors_of(scenario, run).regressions:
            yield Observation(
                f"The SDK refuses run {run.id}: the ULID of event {after.seq} ({after.ulid}) is not above that of "
                f"event {before.seq} ({before.ulid}).",
                [after.cite, before.cite],
                ids(run),
                fix=fixes.repair_journal(scenario, run),
                impacts=_refusal(run),
            )


@rule(
    "journal.misnamed",
    "integrity",
    "error",
    f"If the file is not an event, move it out of journal/. Otherwise a repair renames it. {REWRITES_JOURNAL}",
    impacts=[Impact.CORRUPTS_THE_JOURNAL],
    reads_fields=False,
)
def misnamed(scenario: Scenario) -> Iterator[Observation]:
    """A `.json` file in `journal/` is not named `<seq>.<ULID>.json`."""
    for run in scenario.sdk_runs:
        if files := load_errors_of(scenario, run).misnamed:
            yield Observation(
                f"The SDK refuses run {run.id}: its journal/ holds {listing(file.name for file in files)}, and every "
                ".json file there must be named <seq>.<ULID>.json.",
                [*(Cite(first) for first in map(scenario.first_record, files) if first), run.cite],
                ids(run),
                fix=fixes.repair_journal(scenario, run),
                impacts=[*_refusal(run), Impact.DAMAGES_A_FILE],
            )


def _head_beyond(run: SdkRun, last: int) -> Fact[int] | None:
    """The highest seq that the state cache or `run:status` reports, if it is greater than `last`."""
    # Recovery from an error deletes events, so a seq that was reported before it may be too high.
    if run.backups:
        return None
    heads = [run.cache.head_seq] if run.cache else []
    heads += [output.last_seq for output in of_kind(StatusOutput, run.outputs)]
    beyond = [Fact(head.value, head.cite) for head in heads if head.value and head.value > last]
    return max(beyond, key=lambda head: head.value, default=None)


def _probably_lost(run: SdkRun) -> list[str]:
    lost = []
    if not run.creation and run.journal[0].seq != 1:
        lost.append(CREATION)
    for effect in (run.effects | run.stray_tasks).values():
        if not effect.request and (effect.closings or effect.definition):
            lost.append(f"the request of {effect.label}")
        if not effect.closings and effect.result:
            lost.append(f"the resolution of {effect.label}")
    if not run.ending and run.reported_ending:
        lost.append(f"the ending ({run.reported_ending})")
    return lost


@rule(
    "journal.gap",
    "integrity",
    "error",
    "Restore the files if you can, from a journal.bak.* folder, version control or the original workspace. Only "
    "otherwise, repair the journal: a lost result must then be posted again, and a task whose request was lost is "
    f"asked again. {REWRITES_JOURNAL}",
    symptoms=[Symptom.MISSING_DATA],
    impacts=[Impact.LOSES_RECORDS, Impact.CORRUPTS_THE_JOURNAL],
)
def gap(scenario: Scenario) -> Iterator[Observation]:
    """Sequence numbers are missing from a journal. Events missing at the end count if the state cache or `run:status`
    reports a later event.
    """
    for run in scenario.sdk_runs:
        events = [event for event in run.journal if event.seq is not None]
        if not events or (scenario.is_live and not run.has_ended):
            continue
        numbers = sorted({event.seq or 0 for event in events})
        # Without run.json the user may have opened only some of the events, so a missing start is not a gap.
        bounds = [0, *numbers] if run.metadata else [*numbers]
        if head := _head_beyond(run, numbers[-1]):
            bounds.append(head.value + 1)
        if holes := [(before + 1, after - 1) for before, after in pairwise(bounds) if after - before > 1]:
            edges = {edge for first, last in holes for edge in (first - 1, last + 1)}
            missing = sum(last - first + 1 for first, last in holes)
            message = (
                f"The journal of run {run.id} lacks {'event' if missing == 1 else 'events'} {ranges(holes)}"
            )
            if lost := _probably_lost(run):
                message += f", probably {listing(lost, 3)}"
            yield Observation(
                f"{message}.",
                [*(event.cite for event in events if event.seq in edges), head.cite if head else None],
                ids(run),
                fix=fixes.repair_journal(scenario, run),
                impacts=[Impact.LOSES_RECORDS, *_refusal(run)],
            )


@rule(
    "journal.unrequested",
    "integrity",
    "error",
    "Events were deleted or reordered, or one was copied from another run. Restore them if you can. Otherwise take "
    f"this resolution out, which a repair alone does not. {REWRITES_JOURNAL}",
    symptoms=[Symptom.MISSING_ENDING, Symptom.CONFLICTING_RECORDS],
    impacts=[
        Impact.REPEATS_RECORDS,
        Impact.CORRUPTS_THE_JOURNAL,
        Impact.FAILS_THE_RUN,
        Impact.STALLS_THE_RUN,
    ],
)
def unrequested(scenario: Scenario) -> Iterator[Observation]:
    """An effect is resolved before it is requested, or without a request."""
    for run in scenario.sdk_runs:
        if not (run.metadata or run.creation):
            continue
        for effect in run.effects.values():
            closing, request = effect.resolution, effect.request
            if closing and (not request or (request.seq or 0) > (closing.seq or 0)):
                how = f" before its request ({request.seq})" if request else ", but no event requests it"
                yield Observation(
                    f"Event {closing.seq} of run {run.id} resolves {effect.label}{how}.",
                    [closing.effect_id.cite, request.effect_id.cite if request else None],
                    ids(run, effect),
                    fix=fixes.repair_journal(scenario, run),
                )


@rule(
    "journal.duplicate-event",
    "integrity",
    "error",
    "Two programs drove one run, or a file was copied. A repair drops a second request, but a second resolution "
    f"must be taken out first. {REWRITES_JOURNAL}",
    symptoms=[Symptom.RECORDS_OUT_OF_ORDER],
    impacts=[Impact.REPEATS_RECORDS, Impact.CORRUPTS_THE_JOURNAL],
)
def duplicate_event(scenario: Scenario) -> Iterator[Observation]:
    """An effect is resolved twice, or one step is requested twice."""
    for run in scenario.sdk_runs:
        by_step = defaultdict(list)
        for request in run.events(EffectRequest):
            by_step[request.identity].append(request)
        for requests in by_step.values():
            if len(requests) > 1:
                yield _repeated(scenario, run, "requests", requests)
        for effect in run.effects.values():
            if len(effect.closings) > 1:
                yield _repeated(scenario, run, "resolves", effect.closings)


def _repeated(scenario: Scenario, run: SdkRun, verb: str, events: Sequence[JournalEvent]) -> Observation:
    effect = run.effects[events[0].effect_id]
    choices = [
        Choice(
            f"To keep event {closing.seq} ({closing.status})",
            fixes.repair_journal(scenario, run, without=effect.closings, keeping=closing),
        )
        for closing in effect.closings
        # The SDK replays a task from its result.json, which has only the value that was posted last.
        if effect.is_disputed and effect.result and closing.status == effect.result.status
    ][:1]
    if effect.is_disputed:
        both = fixes.repair_journal(scenario, run, without=effect.closings)
        choices.append(Choice("To take them all back, so that the task is pending again", both))
    return Observation(
        f"Run {run.id} {verb} {effect.label} {len(events)} times, in events {listing(e.seq for e in events)}, "
        "so the SDK refuses it.",
        [event.effect_id.cite for event in reversed(events)],
        ids(run, effect),
        fix=fixes.repair_journal(scenario, run),
        choices=choices,
        impacts=[Impact.REPEATS_RECORDS, *_refusal(run)],
        signature=verb,
    )
