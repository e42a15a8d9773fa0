"""The masked and reduced evidence that every export format is written from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib import metadata

from evtui import masking
from evtui.analysis.agent.session_context import before_export
from evtui.analysis.scenario import Scenario
from evtui.analysis.scope import for_run, records_of
from evtui.diagnosis.engine import diagnose
from evtui.diagnosis.narrowing import narrowed, run_in
from evtui.diagnosis.results import Diagnosis
from evtui.masking import KnownSecrets, Leak
from evtui.record import Record
from evtui.reports.export.sessions import SessionSelection, TranscriptOptions
from evtui.reports.tables import derived_tables
from evtui.sources import Source
from evtui.store import Store
from evtui.store.query import copying
from evtui.store.query.tables import Tables
from evtui.text import count


@dataclass(frozen=True)
class Contents:
    store: Store
    """A store whose records are masked."""
    tables: Tables
    diagnoses: Sequence[Diagnosis]
    records: Sequence[Record] | None
    """The records that the user picked, or None if whole scenarios are exported."""
    shortened: Mapping[str, Sequence[Leak]] = field(default_factory=dict)
    """The paths of the shortened transcripts and env files, each with the secrets that were masked in it."""
    sessions_left_out: int = 0
    unknown_left_out: int = 0
    """The number of files left out because they are in no known format."""
    changed_findings: Sequence[str] = ()
    """The IDs of the rules whose findings differ between the export and the whole evidence."""

    @property
    def is_everything(self) -> bool:
        return len(self.diagnoses) == len(self.store.scenarios) and not self.run

    @property
    def run(self) -> str:
        """The run's ID if only one run is exported, otherwise empty."""
        return next((diagnosis.scope.run.id for diagnosis in self.diagnoses if diagnosis.scope), "")

    @property
    def name(self) -> str:
        return self.mask(self.diagnoses[0].title if len(self.diagnoses) == 1 else self.store.source.name)

    @property
    def extent(self) -> str:
        """How much is exported, in words, such as `3 records` or `2 scenarios`."""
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
    def file_names(self) -> str:
        """The names of files and folders, which are masked less thoroughly than records."""
        return "\n".join([self.store.source.name, *(artifact.place for artifact in self.store.artifacts)])

    @cached_property
    def secrets(self) -> KnownSecrets:
        in_names = masking.mask(self.file_names)[1]
        return KnownSecrets([*in_names, *self.store.secrets.known.leaks.values()])

    def mask(self, text: str) -> str:
        """For names and reports, which may quote a path that holds a secret."""
        return self.secrets.mask(text)[0]


@contextmanager
def contents_of(
    store: Store,
    tables: Tables,
    diagnoses: Sequence[Diagnosis],
    records: Collection[int] | None,
    options: TranscriptOptions,
) -> Iterator[Contents]:
    """Yields what to export. The evidence is reloaded without its private parts, so no writer can reach them."""
    picked = None if records is None else list(store.get_many(records).values())
    contents = Contents(store, tables, diagnoses, picked)
    with ExitStack() as stack:
        if store.secrets.reveal:
            contents = stack.enter_context(_read_again(contents, store.source))
        selection = SessionSelection(contents.store, contents.diagnoses, contents.records or (), options)
        if selection.left_out or selection.shortened:
            reduced = stack.enter_context(_read_again(contents, store.source.filtered(selection.exported)))
            leaks = contents.store.leaks_by_path()
            contents = replace(
                reduced,
                shortened={file.path: leaks.get(file.path, ()) for file in selection.shortened},
                sessions_left_out=selection.sessions_left_out,
                unknown_left_out=selection.unknown_left_out,
                changed_findings=sorted({rule for rule, *_ in _findings(contents) ^ _findings(reduced)}),
            )
        yield contents


def _findings(contents: Contents) -> set[tuple[str, ...]]:
    return {
        (finding.rule, finding.severity, diagnosis.name)
        for diagnosis in contents.diagnoses
        for finding in diagnosis.findings
        if finding.failure_class != "redaction"
    }


@contextmanager
def _read_again(first: Contents, source: Source) -> Iterator[Contents]:
    again = Store(source, each=first.store.each)
    # A value may have been named as a secret only in a file that is now left out.
    again.secrets.known = first.store.secrets.known
    try:
        again.load(may_be_empty=True)
        diagnoses = [
            diagnosis
            for earlier in first.diagnoses
            if earlier.name in again.scenarios and (diagnosis := _diagnose_again(again, earlier))
        ]
        scenarios = [diagnosis.scenario for diagnosis in diagnoses]
        tables = Tables(again, derived_tables(lambda: scenarios, lambda: diagnoses), records_of(scenarios))
        yield Contents(again, tables, diagnoses, first.records and _same_records(again, first.records))
    finally:
        # Not `again.close()`, which would close the source under the first store.
        again.loader.close()
        again.database.close()


def _diagnose_again(store: Store, earlier: Diagnosis) -> Diagnosis | None:
    scenario = Scenario(store, earlier.name, store.scenarios[earlier.name])
    scenario.is_live, scenario.before_export = earlier.scenario.is_live, before_export(earlier.scenario)
    diagnosis = diagnose(scenario, audit_asked=earlier.is_audited)
    if earlier.scope is None:
        return diagnosis
    run = run_in(scenario, earlier.scope.run.id)
    return narrowed(diagnosis, for_run(scenario, run)) if run else None


def _same_records(store: Store, records: Sequence[Record]) -> list[Record]:
    """Finds the records in another store by path and line, since --follow numbers records in another order."""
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
