"""Rules for missing, repeated and misplaced entries in a gateway's event log."""

from collections.abc import Iterator

from evtui.analysis.agent.event_log import numbered_logs
from evtui.analysis.scenario import Scenario
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import ranges
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing

_MOST_CITED = 10


@rule(
    "log.gap",
    "integrity",
    "error",
    "Copy the log again from the gateway's events folder. Retention only ever cuts the start, and says so.",
    symptoms=[Symptom.MISSING_DATA],
    impacts=[Impact.LOSES_RECORDS],
)
def gap(scenario: Scenario) -> Iterator[Observation]:
    """A gateway log lacks sequence numbers: in its middle, at its start without a retention notice, or at its end."""
    for log in numbered_logs(scenario):
        if holes := log.holes(is_growing=scenario.is_live):
            missing = count(sum(hole.last - hole.first + 1 for hole in holes), "entry", "entries")
            numbers = ranges((hole.first, hole.last) for hole in holes)
            cites = log.cite_seq([hole.record for hole in holes[:_MOST_CITED]])
            if log.run.index:
                cites.append(log.run.index.last_seq.cite)
            message = f"The event log of {log.run.label} lacks {missing}: seq {numbers}."
            yield Observation(message, cites, ids(log.run))


@rule(
    "log.duplicate-seq",
    "integrity",
    "error",
    "Two gateways wrote one file, or copies of it were joined. Retention never repeats a number.",
    impacts=[Impact.REPEATS_RECORDS],
)
def duplicate_seq(scenario: Scenario) -> Iterator[Observation]:
    """A sequence number occurs more than once in a gateway log."""
    for log in numbered_logs(scenario):
        if repeats := log.repeats:
            numbers = listing(dict.fromkeys(repeat.seq for repeat in repeats))
            cites = log.cite_seq([repeat.record for repeat in repeats[:_MOST_CITED]])
            yield Observation(f"The event log of {log.run.label} repeats seq {numbers}.", cites, ids(log.run))


@rule(
    "log.out-of-order",
    "integrity",
    "warning",
    "The timeline shows the log by seq. Check what sorted or merged the file.",
    symptoms=[Symptom.RECORDS_OUT_OF_ORDER],
)
def out_of_order(scenario: Scenario) -> Iterator[Observation]:
    """The lines of a gateway log are not in `seq` order."""
    for log in numbered_logs(scenario):
        if late := log.first_out_of_order:
            message = f"In the event log of {log.run.label}, seq {late.seq} comes after seq {late.previous}."
            yield Observation(message, log.cite_seq([late.record]), ids(log.run))


@rule("log.retention", "integrity", "info", "Raise the gateway's event limit to keep a long run whole.")
def retention(scenario: Scenario) -> Iterator[Observation]:
    """The gateway's retention dropped the start of a log. This is not damage."""
    for log in numbered_logs(scenario):
        run = log.run
        if run.retention and log.kept_from > 1:
            message = f"Retention dropped seq 1 to {log.kept_from - 1:,} of {run.label}."
            if run.exit_reason and not run.ending_event:
                message += f" Only the index has its outcome: {run.exit_reason}."
            yield Observation(message, [run.retention.first_kept.cite], ids(run))


@rule(
    "log.foreign-event", "integrity", "error", "The file was misnamed, or the logs of two runs were joined."
)
def foreign_event(scenario: Scenario) -> Iterator[Observation]:
    """A session or failure event in a gateway log names a different run from the rest of the log."""
    for log in numbered_logs(scenario):
        if foreign := [
            event.run for event in log.run.read(log.run.held) if event.run not in ("", log.run.id)
        ]:
            message = f"The event log of {log.run.label} has events of run {foreign[0]}."
            yield Observation(message, [named.cite for named in foreign], ids(log.run))
