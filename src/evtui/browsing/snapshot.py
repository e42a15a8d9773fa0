"""The evidence at one stage of loading, and the queries that the explorer makes of it."""

from collections.abc import Callable, Collection, Hashable, Sequence
from enum import IntEnum
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from evtui import values
from evtui.analysis.agent.details import DetailBlock, detail_blocks
from evtui.analysis.search import Search
from evtui.analysis.timeline.arranging import arrange
from evtui.browsing.names import Named, find_by_name
from evtui.formats.identifiers import Identifier
from evtui.model.contents import value_at
from evtui.record import Artifact, Record
from evtui.store.query import mentions
from evtui.store_values import Known
from evtui.views import files
from evtui.views.listing import Hit, Listing, StaticListing
from evtui.views.rows import Row
from evtui.views.timeline.pane import Timelines
from evtui.workspace import Workspace

if TYPE_CHECKING:
    from evtui.analysis.hits import Hits
    from evtui.diagnosis.results import Diagnosis
    from evtui.reports.export import Subject
    from evtui.views.joins import Joins

_T = TypeVar("_T")
_CACHE_SIZE = 32
_MOST_NAME_MATCHES = 50


class Stage(IntEnum):
    NOTHING = 0
    LOADING = 1
    LOADED = 2
    DIAGNOSED = 3
    JOINED = 4


class NextRecord(NamedTuple):
    record: int
    has_wrapped: bool
    """True if the search passed one end of the timeline and continued from the other."""


class Snapshot:
    """A workspace at one stage of loading, with cached results. Any thread may use a snapshot."""

    def __init__(self, workspace: Workspace, stage: Stage, earlier: "Snapshot | None" = None) -> None:
        """`earlier` is a snapshot of the same records at an earlier stage, whose timelines may be reused."""
        self.workspace, self.stage = workspace, stage
        self._store, self._earlier = workspace.store, earlier
        is_loaded = stage >= Stage.LOADED
        self.scenarios: dict[str, Sequence[Artifact]] = {"": list(self._store.artifacts)}
        if is_loaded:
            self.scenarios = dict(self._store.scenarios)
        diagnoses = workspace.diagnoses() if stage >= Stage.DIAGNOSED else []
        self.diagnoses = {diagnosis.name: diagnosis for diagnosis in diagnoses}
        self.whole, self.run = self, ""
        """The snapshot of all runs, and the ID of the run that this snapshot is narrowed to, if any."""
        self._narrowed: dict[str, Snapshot] = {}
        self.failure = ""
        """The error message, if the next stage failed."""
        self._timelines: dict[str, Timelines] = {}
        self._joins: dict[str, Joins] = {}
        self._remembered: dict[Hashable, Any] = {}

    def within(self, run: str) -> "Snapshot":
        """Returns the snapshot narrowed to one run, or the whole snapshot if there is no such run."""
        whole = self.whole
        if not run or whole.stage < Stage.DIAGNOSED:
            return whole
        if run not in whole._narrowed:
            made = Snapshot(whole.workspace.within(run), whole.stage)
            made.whole, made.run = whole, run
            made.scenarios = {name: each.scenario.artifacts for name, each in made.diagnoses.items()}
            whole._narrowed.setdefault(run, made if made.diagnoses else whole)
        found = whole._narrowed[run]
        found.stage, found.failure = whole.stage, whole.failure
        return found

    def runs_of(self, scenario: str) -> list[str]:
        """Returns the IDs of a scenario's top-level runs, oldest first."""
        if (diagnosis := self.whole.diagnosis(scenario)) is None:
            return []
        from evtui.analysis.scope import top_runs

        return [run.id for run in diagnosis.scenario.remember(top_runs)]

    @property
    def has_several_runs(self) -> bool:
        """True if any scenario has more than one top-level run."""
        return any(len(self.runs_of(name)) > 1 for name in self.whole.diagnoses)

    def run_of(self, record: Record | None) -> str:
        """Returns the ID of the top-level run that a record is joined to, or an empty string."""
        joins = self.whole.joins(record.artifact.scenario) if record else None
        return joins.top_run(record) if joins and record else ""

    @property
    def conflicts(self) -> list[list[Identifier]]:
        """The sessions of each finding that names more than one session."""
        findings = (finding for diagnosis in self.diagnoses.values() for finding in diagnosis.findings)
        sessions = ([each for each in finding.identifiers if each.kind == "session"] for finding in findings)
        return [own for own in sessions if len(own) > 1]

    def named(self, text: str) -> list[Named]:
        return list(islice(find_by_name(self.whole.diagnoses.values(), text), _MOST_NAME_MATCHES))

    @property
    def name(self) -> str:
        """The name of all the opened evidence together."""
        return self._store.source.name

    @property
    def first_scenario(self) -> str:
        return next(iter(self.scenarios), "")

    def is_in_first_path(self, scenario: str) -> bool:
        """True if the scenario comes from the first PATH that the user opened."""
        return f"{self.scenarios[scenario][0].path}/".startswith(f"{self._store.source.names[0]}/")

    @cached_property
    def is_matrix(self) -> bool:
        if not self.diagnoses:
            return False
        from evtui.diagnosis.matrix import is_matrix

        return is_matrix(list(self.diagnoses.values()))

    def diagnosis(self, scenario: str) -> "Diagnosis | None":
        return self.diagnoses.get(scenario)

    def artifacts(self, scenario: str) -> Sequence[Artifact]:
        """Returns a scenario's files. The empty name gives the files that belong to no scenario."""
        return self.scenarios.get(scenario) or [a for a in self._store.artifacts if a.scenario is None]

    def file_rows(self, scenario: str, width: int, folds: frozenset[str], *, flat: bool) -> list[Row]:
        artifacts = self.artifacts(scenario)
        damaged = self._store.problems(artifacts, files.MOST_PROBLEMS_PER_FILE)
        return files.rows(artifacts, self._store.first_record_ids(), damaged, width, folds, flat=flat)

    def record(self, id: int | None) -> Record | None:
        return None if id is None else self._store.get(id)

    def scenario_of(self, record: Record) -> str:
        return record.artifact.scenario if record.artifact.scenario in self.scenarios else ""

    def holds_secret(self, record: int | None) -> bool:
        return record in self._store.secrets.leaks

    def text_of(self, record: Record, field: str = "", *, reveal: bool) -> str:
        """Returns the text of a record, or of one of its fields."""
        text = self._store.original(record) if reveal else record.text
        return values.as_text(value_at(values.unfold(text), field)) if field else text

    def detail_blocks(self, record: Record, field: str) -> list[DetailBlock]:
        """Returns a transcript record as readable blocks, or no blocks if they would not show `field`."""
        found = detail_blocks(record, self._store if self.stage >= Stage.LOADED else None)
        return found if not field or any(block.field == field for block in found) else []

    def line_of(self, record: Record, field: str) -> int:
        """Returns the line of the file at which a field of a record starts."""
        return record.line + (values.line_of(record.text, field) if record.is_json else 0)

    def identifiers(self, prefix: str) -> list[Known]:
        """Returns the identifiers that start or end with the text. The joins must be ready."""
        return self.remember(
            ("identifiers", prefix),
            lambda: mentions.known(self._store, prefix, within=self.workspace.records),
        )

    def hits(self, search: str) -> "list[Hits]":
        from evtui.analysis import hits

        scenarios = [diagnosis.scenario for diagnosis in self.diagnoses.values()]
        return self.remember(("hits", search), lambda: hits.search(scenarios, search))

    def filtered(self, listed: StaticListing, search: str) -> StaticListing:
        return listed.filtered(Search(self._store, search))

    def find(self, listing: Listing, search: str, after: str | None, *, backwards: bool) -> Hit | None:
        return listing.find(Search(self._store, search), after, backwards=backwards)

    def timelines(self, scenario: str) -> Timelines:
        if scenario not in self._timelines:
            made = Timelines(
                partial(arrange, self._store),
                self.artifacts(scenario),
                self.diagnosis(scenario),
                is_loading=self.stage < Stage.LOADED,
                earlier=self._earlier.timelines(scenario) if self._earlier else None,
            )
            self._timelines.setdefault(scenario, made)
        return self._timelines[scenario]

    def next_naming(
        self, identifier: Identifier, scenario: str, after: Record | None, *, backwards: bool
    ) -> NextRecord | None:
        """Returns the next record in the timeline, other than `after`, that names the identifier."""
        order = self.timelines(scenario).order()
        start = order.entry(after.id) if after else None
        position = start.position if start else -1
        found = order.next_naming(identifier, scenario, position, backwards=backwards)
        if found is None or found == start:
            return None
        has_wrapped = found.position >= position if backwards else found.position < position
        return NextRecord(found.record, has_wrapped)

    def next_among(
        self, records: Collection[int], scenario: str, after: int | None, *, backwards: bool
    ) -> int:
        """Returns the next of `records` in timeline order, wrapping round. Other scenarios' records come last."""
        order = self.timelines(scenario).order()

        def rank(record: int) -> tuple[int, int]:
            entry = order.entry(record)
            return entry.position if entry else order.size, record

        start = rank(after) if after else (-1, 0)
        ranks = sorted(map(rank, records), reverse=backwards)
        beyond = (other for other in ranks if (other < start if backwards else other > start))
        _, record = next(beyond, ranks[0])
        return record

    def joins(self, scenario: str | None) -> "Joins | None":
        if self.stage < Stage.JOINED or scenario is None or scenario not in self.diagnoses:
            return None
        from evtui.views.joins import Joins

        if scenario not in self._joins:
            self._joins[scenario] = Joins(self.diagnoses[scenario], self.timelines(scenario).layout)
        return self._joins[scenario]

    def suggest_export(self, name: str) -> Path:
        from evtui.reports import export

        return export.suggest(self._store, name, ".html")

    def export(
        self, out: Path, scenarios: Collection[str], records: Collection[int], subject: "Subject"
    ) -> str:
        """Exports `records` if there are any, otherwise `scenarios`. Returns a summary for the user."""
        from evtui.reports import export

        wanted = {record.artifact.scenario for record in self._store.get_many(records).values()} or scenarios
        diagnoses = [diagnosis for name, diagnosis in self.diagnoses.items() if name in wanted]
        tables = self.workspace.tables
        return " ".join(
            export.export(
                self._store, tables, diagnoses, out, overwrite=False, records=records or None, subject=subject
            )
        )

    def bug_report(self, scenario: str, subject: "Subject") -> str:
        from evtui.reports import export

        return export.bug_report_on(self._store, self.workspace.tables, [self.diagnoses[scenario]], subject)

    def remember(self, key: Hashable, work: Callable[[], _T]) -> _T:
        """Returns `work()`, cached by key. The last few results are kept, so that going back to a view is instant."""
        found: _T | None = self._remembered.get(key)
        if found is None:
            found = self._remembered[key] = work()
            for oldest in list(self._remembered)[:-_CACHE_SIZE]:
                self._remembered.pop(oldest, None)
        return found
