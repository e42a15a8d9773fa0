"""Finds missing, repeated and misordered `seq` numbers in an agent's event log."""

from dataclasses import dataclass

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.files import opens_a_record
from evtui.record import Artifact, Record
from evtui.store.query import sequences
from evtui.store.query.sequences import Break, Extent


@dataclass(frozen=True, slots=True)
class Hole:
    first: int
    last: int
    record: int
    """The ID of a record next to the missing range."""


@dataclass(frozen=True, slots=True)
class NumberedLog:
    run: Session
    file: Artifact
    extent: Extent

    @property
    def kept_from(self) -> int:
        """The first `seq` that retention did not delete."""
        notice = self.run.retention
        head = values.whole(notice.first_kept) if notice else None
        if notice is None or head is None:
            return 1
        # When retention deletes every event, only the retention notice is left.
        return head + 1 if self.extent.first_seq == notice.seq == head + 1 else head

    def holes(self, *, is_growing: bool) -> list[Hole]:
        first, last = self.extent.first_seq or 0, self.extent.last_seq or 0
        found = []
        if first > self.kept_from:
            found.append(Hole(self.kept_from, first - 1, self.extent.first_record))
        for seq_break in self.run.breaks:
            if seq_break.seq > seq_break.previous:
                found.append(Hole(seq_break.previous + 1, seq_break.seq - 1, seq_break.record))
        written = self.run.index.last_seq.value if self.run.index else None
        if written and written > last and not is_growing:
            found.append(Hole(last + 1, written, self.extent.last_record))
        return found

    @property
    def repeats(self) -> list[Break]:
        return [seq_break for seq_break in self.run.breaks if seq_break.seq == seq_break.previous]

    @property
    def first_out_of_order(self) -> Break | None:
        return None if self.extent.is_contiguous else sequences.first_out_of_order(self.run.store, self.file)

    def cite_seq(self, records: list[int]) -> list[Cite]:
        found = self.run.store.get_many(records)
        return [Cite(found[id], self.file.format.seq) for id in records]


def numbered_logs(scenario: Scenario) -> list[NumberedLog]:
    return [
        NumberedLog(run, run.log, run.extent)
        for run in scenario.agent_runs
        if run.log and run.extent and run.extent.first_seq is not None
    ]


def is_noise_in_a_whole_log(scenario: Scenario, record: Record) -> bool:
    """True for a non-JSON line in a finished log with no missing `seq`. Another program wrote such a line."""
    is_text = bool(record.text) and not record.is_json and record.seq is None and not opens_a_record(record)
    return is_text and record.artifact.log in scenario.remember(_whole_logs)


def _whole_logs(scenario: Scenario) -> set[Artifact]:
    return {
        log.file
        for log in numbered_logs(scenario)
        if log.run.ending_event and not log.holes(is_growing=False)
    }
