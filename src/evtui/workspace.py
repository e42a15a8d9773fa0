"""Opens evidence, and gives its scenarios, diagnoses and tables. Only the names in `evtui.__all__` are public."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from types import TracebackType
from typing import TYPE_CHECKING

from evtui import discovery
from evtui.errors import EvtuiError
from evtui.remote import Downloaded, Downloads, is_url
from evtui.sources import watching
from evtui.store import Store
from evtui.store.query.scope import RecordScope
from evtui.store.query.tables import Result, Tables, needs_no_scan
from evtui.store_values import Progress
from evtui.text import listing

if TYPE_CHECKING:
    from evtui.analysis.scenario import Scenario
    from evtui.diagnosis.results import Diagnosis
    from evtui.model.bundles import Bundle


class Workspace:
    """Opened evidence. `load` may run on a thread of its own while `store` is read."""

    def __init__(
        self,
        *paths: str | os.PathLike[str],
        each: bool = False,
        lanes: bool = False,
        reveal: bool = False,
        follow: bool = False,
        home: bool = False,
        everything: bool = False,
        audit: bool = False,
        cache: bool = True,
        run: str | None = None,
        artifacts: Sequence[str] = (),
        keep: str | os.PathLike[str] | None = None,
        folders: Sequence[str] = (),
        on_download: Callable[[Downloaded], None] | None = None,
    ) -> None:
        """Finds the evidence, and downloads any URL at once.

        `audit` asks for the audit even of evidence that does not claim to be a test. `run` narrows the workspace
        to one run: its ID, a unique prefix of the ID, or `last`. `folders` has, for each path, the only folder or
        archive in it to load. With `lanes`, sibling folders that each have their own `.a5c` are scenarios.
        """
        if follow and any(map(is_url, paths)):
            raise EvtuiError("a URL cannot be followed; open it without --follow")
        self._downloads = Downloads(paths, artifacts=artifacts, keep=keep, on_progress=on_download)
        try:
            source = discovery.source(self._downloads.paths, home=home, everything=everything, each=each)
        except BaseException:
            self._downloads.close()
            raise
        source.not_downloaded = self._downloads.not_taken
        if folders:
            source = source.only(folders)
        self._audit = audit
        self.store = Store(source, each=each, lanes=lanes, reveal=reveal, follow=follow, cache=cache)
        self._run = run
        self._scenarios: dict[str, Scenario] = {}
        self._scopes: dict[tuple[str, str], Scenario] = {}
        self._diagnoses: dict[tuple[Scenario, bool], Diagnosis] = {}
        self._lock = threading.RLock()

    def load(
        self, on_progress: Callable[[Progress], None] | None = None, *, may_be_empty: bool = False
    ) -> None:
        self.store.load(on_progress, may_be_empty=may_be_empty)
        if self._run is not None:
            self._run = self.run_meant_by(self._run)

    def load_for(self, sql: str, on_progress: Callable[[Progress], None] | None = None) -> None:
        """Loads for one query. If the query reads only numbers and paths, long logs are not scanned for secrets."""
        self.store.secrets.scans_blocks = self._run is not None or not needs_no_scan(sql)
        self.load(on_progress)

    def run_meant_by(self, typed_id: str) -> str:
        """Returns the ID of the run that an ID, a unique prefix or `last` selects."""
        from evtui.diagnosis.narrowing import chosen_run

        return chosen_run([self._whole(name) for name in self.store.scenarios], typed_id)

    def within(self, run: str | None) -> "Workspace":
        """Returns a copy that shares the store and shows one run, or all for None. Close only the original."""
        narrowed = copy.copy(self)
        narrowed._run = run
        return narrowed

    @property
    def records(self) -> "RecordScope | None":
        """The records of the run that the workspace is narrowed to, or None if it shows all runs."""
        if self._run is None:
            return None
        from evtui.analysis.scope import records_of

        return records_of(self.scenarios())

    @property
    def tables(self) -> Tables:
        from evtui.reports.tables import derived_tables

        return Tables(self.store, derived_tables(self.scenarios, self.diagnoses), self.records)

    def watch(self, on_change: Callable[[], None], stop: threading.Event) -> None:
        """After `load`, loads changes to the files until `stop` is set. `on_change` is called on this thread."""
        if not self.store.is_followed:
            raise EvtuiError("only evidence that was opened with follow=True can be watched")
        for paths in watching.changes(self.store.source, stop):
            if self.catch_up(paths):
                on_change()

    def catch_up(self, paths: Iterable[str]) -> bool:
        """Loads what changed at or below these paths. Returns False if nothing changed."""
        with self._lock:
            if changed := self.store.is_followed and self.store.catch_up(paths):
                for known in (self._scenarios, self._scopes, self._diagnoses):
                    known.clear()
        return changed

    @property
    def names(self) -> list[str]:
        """The names of the scenarios."""
        return [name for name in self.store.scenarios if self._run is None or self._scope(name)]

    @property
    def where(self) -> str:
        """After `load`, a line that says where evidence was looked for besides the given paths. May be empty."""
        additions = self.store.source.additions
        sentences = [*self._downloads.notes, *([additions.where] if additions else [])]
        return self.store.secrets.name(" ".join(sentences))

    def scenario(self, name: str) -> "Scenario":
        return self._scope(name) or self._whole(name)

    def _scope(self, name: str) -> "Scenario | None":
        if self._run is None:
            return None
        from evtui.analysis.scope import for_run
        from evtui.diagnosis.narrowing import run_in

        with self._lock:
            if (name, self._run) not in self._scopes and (run := run_in(self._whole(name), self._run)):
                self._scopes[name, self._run] = for_run(self._whole(name), run)
            return self._scopes.get((name, self._run))

    def _whole(self, name: str) -> "Scenario":
        from evtui.analysis.scenario import Scenario

        if name not in self.store.scenarios:
            raise EvtuiError(f"there is no scenario {name}; there are {listing(self.names)}")
        return self._scenarios.setdefault(name, Scenario(self.store, name, self.store.scenarios[name]))

    def scenarios(self) -> "list[Scenario]":
        return [self.scenario(name) for name in self.names]

    def diagnosis(self, name: str, *, audit: bool = False) -> "Diagnosis":
        """Returns a scenario's diagnosis. The rules run on the first call only."""
        from evtui.diagnosis.engine import diagnose
        from evtui.diagnosis.narrowing import narrowed

        audit = audit or self._audit
        with self._lock:
            whole, scope = self._whole(name), self._scope(name)
            if (whole, audit) not in self._diagnoses:
                self._diagnoses[whole, audit] = diagnose(whole, audit_asked=audit)
            if scope and (scope, audit) not in self._diagnoses:
                self._diagnoses[scope, audit] = narrowed(self._diagnoses[whole, audit], scope)
            return self._diagnoses[scope or whole, audit]

    def diagnoses(self, *, audit: bool = False) -> "list[Diagnosis]":
        return [self.diagnosis(name, audit=audit) for name in self.names]

    def bundles(self) -> "list[Bundle]":
        return [bundle for scenario in self.scenarios() for bundle in scenario.bundles]

    def query(self, sql: str) -> Result:
        return self.tables.query(sql)

    def close(self) -> None:
        self.store.close()
        self._downloads.close()

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
