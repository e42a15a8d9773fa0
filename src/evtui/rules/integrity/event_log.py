"""Whether a gateway's event log is whole."""

from collections.abc import Iterator

from evtui import values
from evtui.formats.agent_mux import GATEWAY_LOG
from evtui.model import Cite, Scenario
from evtui.model.agent.runs import AgentRun, event_cite, event_text
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import ranges
from evtui.rules.rule import Observation, rule
from evtui.store.query import events
from evtui.text import listing

_MOST_CITED = 10


def _logged(scenario: Scenario) -> Iterator[tuple[AgentRun, events.Span]]:
    for run in scenario.agent_runs:
        if run.log and run.span and run.log.format is GATEWAY_LOG and run.span.first_seq is not None:
            yield run, run.span


def _cites(run: AgentRun, records: list[int]) -> list[Cite | None]:
    found = run.store.get_many(records[:_MOST_CITED])
    return [Cite(found[id], "seq") for id in records[:_MOST_CITED]]


def _kept_from(run: AgentRun) -> int:
    """The first `seq` that retention left. When it drains the log, only its own notice is left."""
    head = values.whole(event_text(run.retention, "headSeq")) if run.retention else None
    if head is None or run.retention is None:
        return 1
    is_alone = run.span is not None and run.span.first_seq == run.retention.seq == head + 1
    return head + is_alone


@rule(
    "log.gap",
    "integrity",
    "error",
    "Copy the log again from the gateway's events folder. Retention only ever cuts the start, and says so.",
    symptoms=[Symptom.GAP],
    impacts=[Impact.LOSES_RECORDS],
)
def gap(scenario: Scenario) -> Iterator[Observation]:
    """A gateway log lacks sequence numbers: in its middle, at its start without a retention notice, or at its end."""
    for run, span in _logged(scenario):
        first, last = span.first_seq or 0, span.last_seq or 0
        holes = [(_kept_from(run), first - 1, span.first_record)] if first > _kept_from(run) else []
        holes += [
            (each.previous + 1, each.seq - 1, each.record) for each in run.breaks if each.seq > each.previous
        ]
        tail = values.integer(run.index.data, "tail_seq") if run.index and not scenario.is_live else None
        holes += [(last + 1, tail, span.last_record)] if tail and tail > last else []
        if holes:
            missing = sum(end - start + 1 for start, end, _ in holes)
            yield Observation(
                f"The event log of agent-mux run {run.id} lacks {missing:,} {'entry' if missing == 1 else 'entries'}: "
                f"seq {ranges((start, end) for start, end, _ in holes)}.",
                [
                    *_cites(run, [record for _, _, record in holes]),
                    Cite(run.index, "tail_seq") if run.index else None,
                ],
                ids(run),
            )


@rule(
    "log.duplicate-seq",
    "integrity",
    "error",
    "Two gateways wrote one file, or copies of it were joined. Retention never repeats a number.",
    impacts=[Impact.REPEATS_RECORDS],
)
def duplicate_seq(scenario: Scenario) -> Iterator[Observation]:
    """A sequence number occurs more than once in a gateway log."""
    for run, _ in _logged(scenario):
        if repeats := [each for each in run.breaks if each.seq == each.previous]:
            yield Observation(
                f"The event log of agent-mux run {run.id} repeats seq "
                f"{listing(dict.fromkeys(each.seq for each in repeats))}.",
                _cites(run, [each.record for each in repeats]),
                ids(run),
            )


@rule(
    "log.out-of-order",
    "integrity",
    "warning",
    "The timeline shows the log by seq. Check what sorted or merged the file.",
    symptoms=[Symptom.DISORDER],
)
def out_of_order(scenario: Scenario) -> Iterator[Observation]:
    """The lines of a gateway log are not in `seq` order."""
    for run, span in _logged(scenario):
        if run.log and not span.is_contiguous and (step := events.first_out_of_order(run.store, run.log)):
            said = (
                f"In the event log of agent-mux run {run.id}, seq {step.seq} comes after seq {step.previous}."
            )
            yield Observation(said, _cites(run, [step.record]), ids(run))


@rule("log.retention", "integrity", "info", "Raise the gateway's event limit to keep a long run whole.")
def retention(scenario: Scenario) -> Iterator[Observation]:
    """Retention dropped the start of a gateway log, which is no damage."""
    for run, _ in _logged(scenario):
        if run.retention and _kept_from(run) > 1:
            outcome = (
                f" Only the index has its outcome: {run.exit_reason}."
                if run.exit_reason and not run.ending
                else ""
            )
            said = f"Retention dropped seq 1 to {_kept_from(run) - 1:,} of agent-mux run {run.id}.{outcome}"
            yield Observation(said, [event_cite(run.retention, "headSeq")], ids(run))


@rule(
    "log.foreign-event", "integrity", "error", "The file was misnamed, or the logs of two runs were joined."
)
def foreign_event(scenario: Scenario) -> Iterator[Observation]:
    """A session or failure event in a gateway log names another run than the log does."""
    for run, _ in _logged(scenario):
        if foreign := [record for record in run.events if event_text(record, "runId") not in ("", run.id)]:
            yield Observation(
                f"The event log of agent-mux run {run.id} has events of run {event_text(foreign[0], 'runId')}.",
                [event_cite(record, "runId") for record in foreign],
                ids(run),
            )
