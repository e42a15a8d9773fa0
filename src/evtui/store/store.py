"""Loaded evidence: every record in DuckDB, and the ways to fetch some."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

from evtui import limits
from evtui.errors import Cancelled, EvtuiError
from evtui.masking import Leak
from evtui.sources import Source, unread
from evtui.store import schema
from evtui.store.database import Database, Row, among_ids, number_list
from evtui.store.load import exported, placement, preview
from evtui.store.load.care import Care
from evtui.store.load.follow import Follower
from evtui.store.load.loader import Loader
from evtui.store.load.secrets import Secrets
from evtui.store.record import Artifact, Record
from evtui.text import count

_T = TypeVar("_T")

_RECENT = 1000
_WORTH_TWO_THREADS = 20 * limits.MIB
_ENOUGH_FOR_TWO = 250_000

RECORD_FIELDS = ", ".join(schema.RECORD_COLUMNS)


@dataclass(frozen=True, slots=True)
class Progress:
    files: int
    records: int
    characters: int
    path: str
    fraction: float | None = None
    """About how much of the input was read."""

    @property
    def words(self) -> str:
        return f"{count(self.records, 'record')} in {count(self.files, 'file')}"


class NewRecords(NamedTuple):
    """Those that a derived table does not have yet."""

    start: int
    stop: int

    @property
    def condition(self) -> str:
        return f"id >= {self.start} AND id < {self.stop}"


class Store:
    """While `load` runs on one thread, others may read `artifacts`, and call `get` and `select`."""

    def __init__(
        self, source: Source, *, each: bool = False, reveal: bool = False, follow: bool = False
    ) -> None:
        self.source, self.each, self.is_followed = source, each, follow
        self.database = Database()
        schema.create(self.database)
        self.secrets = Secrets(Care(self.database), reveal=reveal)
        self.loader = Loader(self.database, self.secrets, self._report)
        self.artifacts = self.loader.artifacts
        self.scenarios: dict[str, list[Artifact]] = {}
        self._follower = Follower(source, self.loader, goes_on=follow)
        self._on_progress: Callable[[Progress], None] | None = None
        self.settled = 0
        """The records below this ID are whole."""
        self.previewed = 0
        """While loading, the records up to this ID may be shown."""
        self.carried: dict[Hashable, Any] = {}
        """What was derived and still holds, since records were only added."""
        self._identities: dict[Artifact, object] = {}
        self._built: dict[str, object] = {}
        self._recent: dict[int, Record] = {}
        self._locks: dict[str, threading.Lock] = {}

    @property
    def characters(self) -> int:
        return self.loader.writer.characters

    def load(
        self, on_progress: Callable[[Progress], None] | None = None, *, may_be_empty: bool = False
    ) -> None:
        self._on_progress = on_progress
        with self._stoppable():
            self._follower.take_all()
            if not (may_be_empty or self.is_followed) and all(a.note == unread.EMPTY for a in self.artifacts):
                raise EvtuiError(f"{self.source.name}: there are no files in it")
            self.settle()
        self._on_progress = None

    def catch_up(self, paths: Iterable[str]) -> bool:
        """Take in what changed at or below these paths. False if nothing did."""
        with self._stoppable():
            self.loader.has_changed = False
            self._follower.take_changes(sorted(paths))
            self.loader.flush()
            if self.loader.has_changed:
                self.settle()
        return self.loader.has_changed

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        """`close` takes files, threads and the database away from under a load, which fails in many ways."""
        try:
            yield
        except Exception:
            if self.loader.cancelled.is_set():
                raise Cancelled("loading was stopped") from None
            raise

    def prepare_preview(self) -> None:
        """While loading, on the loading thread: write what has been read, and mask the secrets that span lines."""
        self.loader.flush()
        self._forget_held(self.secrets.mask_across_lines(self.database))
        self.previewed = self.database.value("SELECT max(id) FROM internal.records") or 0

    def _forget_held(self, rewritten: dict[int, int]) -> None:
        for number in set(rewritten.values()):
            self.artifacts[number].held = None

    def settle(self) -> None:
        """Finish what was added: secrets and scenarios."""
        loader = self.loader
        loader.flush()
        if not self.scenarios:
            for entry in exported.unreadable(self.artifacts):
                loader.ingest(loader.new_file(entry), entry)
            loader.flush()
        # Placement disowns the parts of a bundle that is not yet whole, and proves one by what is held.
        parts = self._follower.bundle_parts()
        for file in parts:
            loader.name(file, file.format)
        self.records_of([file.artifact for file in parts if file.is_json is None])
        placement.join_rotated(self.artifacts, self.first_record)
        name, tops = self.secrets.name(self.source.name), list(map(self.secrets.name, self.source.tops))
        # The project's own folder may be empty of evidence while its runs are at home.
        self.scenarios = placement.place(
            self.artifacts, name, [] if self.source.additions else tops, each=self.each
        )
        # The records of a rewritten file have the IDs of its old ones.
        has_removed = loader.writer.has_retired
        fresh = "true" if has_removed else f"id >= {self.settled}"
        rewritten = self.secrets.sweep(self.database, self.artifacts, fresh)
        loader.writer.has_retired = False
        self._forget_held(rewritten)
        # Only a followed store settles again.
        identities = {each: _identity(each) for each in self.artifacts if self.is_followed and each.count}
        has_changed = any(identities.get(artifact) != was for artifact, was in self._identities.items())
        if has_removed or has_changed or min(rewritten, default=self.settled) < self.settled:
            self.carried = {}
        self._identities, self.settled = identities, self.loader.next_id
        self._built, self._recent = {}, {}

    def _report(self) -> None:
        if self._on_progress:
            done = len(self.artifacts), self.loader.next_id - 1, self.characters
            self._on_progress(Progress(*done, self.artifacts[-1].path, self.source.fraction()))

    def close(self) -> None:
        """Stop any loading or query, and remove temporary files."""
        self.loader.cancelled.set()
        self.database.interrupt()
        self.loader.close()
        self.database.close()
        self.source.close()

    def once(self, name: str, build: Callable[[], _T]) -> _T:
        """Build a derived table or value the first time that anything needs it."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in (built := self._built):
                built[name] = build()
            return cast(_T, built[name])

    def extend(self, table: str, selects: Callable[[NewRecords], Iterable[str]]) -> str:
        """Keep a table in which each row comes from one record, by adding the rows of the new ones."""

        def add() -> None:
            # Should this be interrupted, the next call starts again from nothing.
            carried = self.carried
            new = NewRecords(carried.pop(table, 0), self.settled)
            exists = new.start > 0
            for select in selects(new):
                target = f"INSERT INTO {table}" if exists else f"CREATE OR REPLACE TABLE {table} AS"
                self.database.rows(f"{target} {select}")
                exists = True
            if exists:
                carried[table] = new.stop

        self.once(table, add)
        return table

    def on_two_threads(self, new: NewRecords, select: Callable[[NewRecords], str]) -> str:
        """DuckDB gives a thread 122,880 rows, however long. Each branch of a sorted union gets its own."""
        if self.characters < _WORTH_TWO_THREADS or new.stop - new.start > _ENOUGH_FOR_TWO:
            return select(new)
        middle = (new.start + new.stop) // 2
        first, second = select(NewRecords(new.start, middle)), select(NewRecords(middle, new.stop))
        return f"FROM (({first}) UNION ALL ({second})) ORDER BY id"

    def is_built(self, name: str) -> bool:
        return name in self._built

    @property
    def log_number(self) -> str:
        """An expression on `artifact` that is the same for all the files of a rotated log."""
        cases = [f"WHEN {each.number} THEN {each.log.number}" for each in self.artifacts if each.parts]
        return f"CASE artifact {' '.join(cases)} ELSE artifact END" if cases else "artifact"

    def files_table(self) -> str:
        self.once("files", lambda: schema.write_files(self.database, self.artifacts))
        return "internal.files"

    def record(self, row: Row) -> Record:
        """A record from the columns RECORD_FIELDS."""
        return Record(row[0], self.artifacts[row[1]], *row[2:9])

    def select(
        self, condition: str, *parameters: object, order: str = "id", limit: int | None = None
    ) -> list[Record]:
        """The records that meet a condition on `internal.records`."""
        sql = f"SELECT {RECORD_FIELDS} FROM internal.records WHERE {condition} ORDER BY {order}"
        return list(
            map(self.record, self.database.rows(sql + (f" LIMIT {limit}" if limit else ""), *parameters))
        )

    def get(self, id: int) -> Record | None:
        return self.get_many([id]).get(id)

    def get_many(self, ids: Iterable[int]) -> dict[int, Record]:
        """In order of ID. The latest are kept, since every pane asks for those that are on the screen."""
        if len(self._recent) > _RECENT:
            self._recent = {}
        recent, wanted = self._recent, sorted(set(ids))
        if missing := [id for id in wanted if id not in recent]:
            recent |= self._fetch(missing)
        return {id: recent[id] for id in wanted if id in recent}

    def _fetch(self, wanted: list[int]) -> dict[int, Record]:
        # A rewritten file's records take the IDs of its old ones, so then any record may be new.
        condition, scanned = among_ids(wanted), 0 if self.loader.writer.has_retired else self.settled
        found = {record.id: record for record in self.select(condition)}
        if len(found) < len(wanted):
            retired = self.database.rows(f"SELECT {RECORD_FIELDS} FROM internal.retired WHERE {condition}")
            found = {row[0]: self.record(row) for row in retired} | found
        if self.secrets.reveal:
            return found
        return {id: record if id < scanned else preview.held_back(record) for id, record in found.items()}

    def records_of(self, artifacts: Sequence[Artifact]) -> list[Record]:
        """Every record of these artifacts, in their order. Not for bulk formats."""
        if absent := [artifact for artifact in artifacts if artifact.held is None]:
            fetched: dict[int, list[Record]] = {artifact.number: [] for artifact in absent}
            for record in self.select(f"artifact IN ({number_list(fetched)})", order="line, id"):
                fetched[record.artifact.number].append(record)
            for artifact in absent:
                artifact.held = fetched[artifact.number]
        return [record for artifact in artifacts for record in artifact.held or ()]

    def first_record(self, artifact: Artifact) -> Record | None:
        found = artifact.held or self.select(f"artifact = {artifact.number}", order="line, id", limit=1)
        return found[0] if found else None

    def problems(self, artifacts: Iterable[Artifact], most: int = 50) -> list[Record]:
        """The first records with a problem in each artifact, real damage before stray text."""
        numbers = [artifact.number for artifact in artifacts if artifact.problems]
        condition = f"""artifact IN ({number_list(numbers)}) AND problem IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY artifact, problem LIKE 'text%' ORDER BY line) <= {most}"""
        return self.select(condition) if numbers else []

    def first_matches(self, artifacts: Sequence[Artifact], pattern: str) -> list[Record]:
        """The first record of each artifact whose text matches a regular expression."""
        condition = f"""artifact IN ({number_list(artifact.number for artifact in artifacts)})
            AND regexp_matches(text, $1) QUALIFY row_number() OVER (PARTITION BY artifact ORDER BY id) = 1"""
        return self.select(condition, pattern) if artifacts else []

    def without_type(self, artifacts: Sequence[Artifact], most: int = 200) -> list[Record]:
        """The last JSON records of each artifact in which its format finds no type."""
        condition = f"""artifact IN ({number_list(artifact.number for artifact in artifacts)}) AND type IS NULL
            AND is_json QUALIFY row_number() OVER (PARTITION BY artifact ORDER BY id DESC) <= {most}"""
        return self.select(condition) if artifacts else []

    def leaks_by_path(self) -> dict[str, list[Leak]]:
        found: dict[str, list[Leak]] = defaultdict(list)
        for id, record in self.get_many(self.secrets.leaks).items():
            found[record.path] += self.secrets.leaks[id]
        return dict(found)

    def original(self, record: Record) -> str:
        """The text before masking and repair: for checksums, and for an explicit reveal."""
        return self.secrets.originals.get(record.id, record.text)


def _identity(artifact: Artifact) -> object:
    """All of a file that the derived tables depend on."""
    return artifact.format, artifact.scenario, artifact.home, dict(artifact.ids), artifact.parts
