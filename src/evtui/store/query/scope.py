"""A subset of the evidence, as SQL conditions."""

from dataclasses import dataclass

from evtui.record import Record
from evtui.store.database import number_list


@dataclass(frozen=True, slots=True)
class RecordScope:
    artifacts: frozenset[int]
    without: frozenset[int] = frozenset()
    """The IDs of the records in these files that are out of scope, as in a log that all runs write to."""

    def holds(self, record: Record) -> bool:
        return record.artifact.number in self.artifacts and record.id not in self.without

    @property
    def of_files(self) -> str:
        return f"artifact IN ({number_list(self.artifacts)})"

    @property
    def of_records(self) -> str:
        return f"{self.of_files} AND {not_among(self.without)}"

    @property
    def of_mentions(self) -> str:
        return f"record IN (SELECT id FROM internal.records WHERE {self.of_records})"


def not_among(records: frozenset[int]) -> str:
    return f"id NOT IN (SELECT unnest([{number_list(records)}]))" if records else "true"
