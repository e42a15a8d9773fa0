"""What goes into an export of any kind."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib import metadata

from evtui import masking
from evtui.diagnosis.engine import diagnose
from evtui.diagnosis.narrowing import narrowed, run_in
from evtui.diagnosis.results import Diagnosis
from evtui.masking import KnownSecrets
from evtui.model import Scenario
from evtui.model.scope import RunScope, records_of
from evtui.reports.tables import derived_tables
from evtui.store import Record, Store
from evtui.store.query import copying
from evtui.store.query.tables import Tables
from evtui.text import count


@dataclass(frozen=True)
class Contents:
    store: Store
    """Its records are masked."""
    tables: Tables
    diagnoses: Sequence[Diagnosis]
    records: Sequence[Record] | None
    """Set if only these are exported."""

    @property
    def is_everything(self) -> bool:
        return len(self.diagnoses) == len(self.store.scenarios) and not self.run

    @property
    def run(self) -> str:
        """The ID of the only one that is exported, if so."""
        return next((diagnosis.scope.run.id for diagnosis in self.diagnoses if diagnosis.scope), "")

    @property
    def name(self) -> str:
        return self.mask(self.diagnoses[0].title if len(self.diagnoses) == 1 else self.store.source.name)

    @property
    def extent(self) -> str:
        if self.records:
            return count(len(self.records), "record")
        return f"run {self.run}" if self.run else count(len(self.diagnoses), "scenario")

    @cached_property
    def time(self) -> str:
        return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    @cached_property
    def version(self) -> str:
        return metadata.version("evtui")

    @cached_property
    def places(self) -> str:
        """The names of files and folders, which are masked less thoroughly than records."""
        return "\n".join([self.store.source.name, *(artifact.place for artifact in self.store.artifacts)])

    @cached_property
    def secrets(self) -> KnownSecrets:
        in_names = masking.mask(self.places)[1]
        return KnownSecrets([*in_names, *self.store.secrets.known.leaks.values()])

    def mask(self, text: str) -> str:
        """For names and reports, which may quote a path that holds a secret."""
        return self.secrets.mask(text)[0]


@contextmanager
def masked_contents(
    store: Store, tables: Tables, diagnoses: Sequence[Diagnosis], records: Collection[int] | None
) -> Iterator[Contents]:
    """Evidence that was opened with its secrets revealed is read and judged again without them."""
    picked = (
        None if records is None else sorted(store.get_many(records).values(), key=lambda record: record.id)
    )
    if not store.secrets.reveal:
        yield Contents(store, tables, diagnoses, picked)
        return
    again = Store(store.source, each=store.each)
    try:
        again.load()
        names = [diagnosis.name for diagnosis in diagnoses if diagnosis.name in again.scenarios]
        scenarios = [Scenario(again, name, again.scenarios[name]) for name in names]
        for scenario in scenarios:
            scenario.is_live = diagnoses[0].scenario.is_live
        audited = {diagnosis.name for diagnosis in diagnoses if diagnosis.is_audited}
        judged = [diagnose(scenario, audit_asked=scenario.name in audited) for scenario in scenarios]
        if scope := diagnoses[0].scope:
            judged = [
                narrowed(each, RunScope(each.scenario, run))
                for each in judged
                if (run := run_in(each.scenario, scope.run.id))
            ]
            scenarios = [each.scenario for each in judged]
        tables = Tables(again, derived_tables(lambda: scenarios, lambda: judged), records_of(scenarios))
        yield Contents(again, tables, judged, picked and _same_records(again, picked))
    finally:
        # Not `again.close()`, which would close the source under the first store.
        again.loader.close()
        again.database.close()


def _same_records(store: Store, records: Sequence[Record]) -> list[Record]:
    """By place, since records that arrived while following were numbered in another order."""
    numbers = {artifact.path: artifact.number for artifact in store.artifacts}
    lines: dict[str, set[int]] = {}
    for record in records:
        lines.setdefault(record.path, set()).add(record.line)
    return [
        record
        for path, wanted in lines.items()
        if path in numbers
        for record in copying.at_lines(store, numbers[path], wanted)
    ]
