"""The store: loads the evidence into DuckDB, fetches records, and caches derived tables."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from evtui import limits
from evtui.errors import Cancelled, EvtuiError
from evtui.masking import Leak
from evtui.record import Artifact, Record
from evtui.sources import Source, decoding, unread
from evtui.store import schema
from evtui.store.blocks import Block
from evtui.store.database import Database, among_ids, number_list
from evtui.store.load import exported, placement, preview
from evtui.store.load.cache import Cache
from evtui.store.load.follow import Follower
from evtui.store.load.loader import Loader
from evtui.store.load.prefilter import Prefilter
from evtui.store.load.secrets import Secrets
from evtui.store.record_table import WITH_TEXT
from evtui.store_values import Progress

_T = TypeVar("_T")

_RECENT = 1000
_WORTH_TWO_THREADS = 20 * limits.MIB
_ENOUGH_FOR_TWO = 250_000


class NewRecords(NamedTuple):
    """The range of record IDs that a derived table does not cover yet."""

    start: int
    stop: int

    @property
    def condition(self) -> str:
        return f"id >= {self.start} AND id < {self.stop}"


class Store:
    """While `load` runs on one thread, others may read `artifacts`, and call `get` and `select`."""

    def __init__(
        self,
        source: Source,
        *,
        each: bool = False,
        lanes: bool = False,
        reveal: bool = False,
        follow: bool = False,
        cache: bool = False,
    ) -> None:
        self.source, self.each, self._lanes, self.is_followed = source, each, lanes, follow
        self.database = Database()
        schema.create(self.database)
        self._cache = Cache() if cache else None
        self.secrets = Secrets(Prefilter(self.database, self._cache), reveal=reveal)
        self.loader = Loader(self.database, self.secrets, self._cache, self._report)
        self.artifacts, self._table = self.loader.artifacts, self.loader.table
        self.on_text_progress: Callable[[Progress], None] | None = None
        """Called with the progress of `texts`."""
        self.scenarios: dict[str, list[Artifact]] = {}
        self._follower = Follower(source, self.loader, is_following=follow)
        self._on_progress: Callable[[Progress], None] | None = None
        self.settled = 0
        """The records below this ID are fully loaded and masked."""
        self.previewed = 0
        """While loading, the records up to this ID may be shown."""
        self.carried: dict[Hashable, Any] = {}
        """Derived tables and values that remain valid after `settle`, as long as records are only added."""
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
            self._follower.load_all()
            if not (may_be_empty or self.is_followed) and all(a.note == unread.EMPTY for a in self.artifacts):
                raise EvtuiError(f"{self.source.name}: there are no files in it")
            self.settle()
            self._save_index()
        self._on_progress = None

    def _save_index(self) -> None:
        """Caches the block indexes. Not without the scan, nor with `reveal`, which skips the search for repeats."""
        if self._cache and self._table.blocks and self.secrets.scans_blocks and not self.secrets.reveal:
            found: dict[Block, set[str]] = defaultdict(set)
            for id, leaks in self.secrets.leaks.items():
                if block := self._table.block_of(id):
                    found[block].update(leak.value for leak in leaks)
            self._cache.save(found)

    def catch_up(self, paths: Iterable[str]) -> bool:
        """Loads what changed at or below these paths. Returns False if nothing changed."""
        with self._stoppable():
            self.loader.has_changed = False
            self._follower.load_changes(sorted(paths))
            self.loader.flush()
            if self.loader.has_changed:
                self.settle()
        return self.loader.has_changed

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        """Raises Cancelled for any error after `close`, which can make a running load fail in many ways."""
        try:
            yield
        except Exception:
            if self.loader.cancelled.is_set():
                raise Cancelled("loading was stopped") from None
            raise

    def prepare_preview(self) -> None:
        """Writes what has been read so far, and masks the secrets that span lines. Call it on the loading thread."""
        self.loader.flush()
        self._forget_held(self.secrets.mask_across_lines(self._table))
        self.previewed = self.database.value("SELECT max(id) FROM internal.records") or 0

    def _forget_held(self, rewritten: dict[int, int]) -> None:
        for number in set(rewritten.values()):
            self.artifacts[number].held = None

    def settle(self) -> None:
        """Completes a load: assigns the artifacts to scenarios, and masks secrets across records."""
        loader = self.loader
        loader.flush()
        self.secrets.prefilter.stop_worker()
        if not self.scenarios:
            for entry in exported.unreadable(self.artifacts):
                loader.ingest(loader.new_file(entry), entry)
            loader.flush()
        # Placement resets the format of an incomplete bundle's parts, and needs their records to recognise a bundle.
        parts = self._follower.bundle_parts()
        for file in parts:
            loader.set_format(file, file.format)
        self.records_of([file.artifact for file in parts if file.is_json is None])
        placement.join_rotated(self.artifacts, self.first_record)
        name, tops = (
            self.secrets.name(self.source.name),
            list(map(self.secrets.name, self.source.tops)),
        )
        # The project's own folder may have no evidence while its runs are in the home folder.
        self.scenarios = placement.place(
            self.artifacts, name, [] if self.source.additions else tops, each=self.each, lanes=self._lanes
        )
        # The records of a rewritten file have the IDs of its old ones.
        has_removed = loader.writer.has_retired
        rewritten = self.secrets.sweep(self._table, self.artifacts, 0 if has_removed else self.settled)
        loader.writer.has_retired = False
        self._forget_held(rewritten)
        # Only a followed store calls `settle` again and so needs the identities.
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
        """Stops any loading or query, and removes temporary files."""
        self.loader.cancelled.set()
        self.database.interrupt()
        self.loader.close()
        if self._cache:
            self._cache.close()
        self.database.close()
        self.source.close()

    def once(self, name: str, build: Callable[[], _T]) -> _T:
        """Builds a derived table or value on first use, and caches it until the next `settle`."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in (built := self._built):
                built[name] = build()
            return cast(_T, built[name])

    def extend(self, table: str, selects: Callable[[NewRecords], Iterable[str]]) -> str:
        """Updates a table in which each row comes from one record, by adding the rows of the new records."""

        def add() -> None:
            # The entry is popped first, so that after an interruption the next call rebuilds the table.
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
        """Splits a query into a sorted union, whose halves run in parallel. DuckDB gives one thread 122,880 rows."""
        if self.characters < _WORTH_TWO_THREADS or new.stop - new.start > _ENOUGH_FOR_TWO:
            return select(new)
        middle = (new.start + new.stop) // 2
        first, second = select(NewRecords(new.start, middle)), select(NewRecords(middle, new.stop))
        return f"FROM (({first}) UNION ALL ({second})) ORDER BY id"

    def is_built(self, name: str) -> bool:
        return name in self._built

    @property
    def log_number(self) -> str:
        """An SQL expression on `artifact` that has the same value for all the files of a rotated log."""
        cases = [f"WHEN {each.number} THEN {each.log.number}" for each in self.artifacts if each.parts]
        return f"CASE artifact {' '.join(cases)} ELSE artifact END" if cases else "artifact"

    def files_table(self) -> str:
        self.once("files", lambda: schema.write_files(self.database, self.artifacts))
        return "internal.files"

    def texts(self) -> str:
        """Returns a table like `internal.records` with every record's masked text. This loads the text of long logs."""
        if not self._table.blocks:
            return "internal.records"
        assert self.secrets.scans_blocks and self.settled

        def report(fraction: float) -> None:
            if self.on_text_progress:
                self.on_text_progress(
                    Progress(len(self.artifacts), self.settled - 1, self.characters, "", fraction)
                )

        def load() -> None:
            # The entry is popped first, so that after an interruption the next call rebuilds the table.
            carried, stop = self.carried, self.settled
            try:
                self._table.load_text(carried.pop(WITH_TEXT, 0), stop, report)
            finally:
                report(1)
            carried[WITH_TEXT] = stop

        self.once(WITH_TEXT, load)
        return WITH_TEXT

    def holding(self, word: str, ids: range) -> list[int]:
        """The IDs in the range of the records that contain the word. A long log's lines are searched in its file."""
        stored = f"SELECT id FROM internal.records WHERE id >= {ids.start} AND id < {ids.stop} AND contains(text, $1)"
        found = [id for (id,) in self.database.rows(stored, word)]
        for block in self._table.blocks_between(ids.start, ids.stop):
            found += self.secrets.ids_containing(block, [word])
        return [id for id in found if id in ids]

    def select(self, condition: str, *, order: str = "id", limit: int | None = None) -> list[Record]:
        """The records that meet an SQL condition on `internal.records`. The condition must not use `text`."""
        return self._table.select(f"{condition} ORDER BY {order}" + (f" LIMIT {limit}" if limit else ""))

    def get(self, id: int) -> Record | None:
        return self.get_many([id]).get(id)

    def get_many(self, ids: Iterable[int]) -> dict[int, Record]:
        """The records in order of ID. Recent ones are cached, since every pane asks for the records on the screen."""
        if len(self._recent) > _RECENT:
            self._recent = {}
        recent, wanted = self._recent, sorted(set(ids))
        if missing := [id for id in wanted if id not in recent]:
            recent |= self._fetch(missing)
        return {id: recent[id] for id in wanted if id in recent}

    def get_lazily(self, ids: Collection[int]) -> list[Record]:
        """Records whose text is fetched on first use. Call it only after loading."""
        return self._table.get_lazily(ids)

    def _fetch(self, wanted: list[int]) -> dict[int, Record]:
        # A rewritten file's records take the IDs of its old ones, so then any record may be new.
        scanned = 0 if self.loader.writer.has_retired else self.settled
        found = {record.id: record for record in self._table.get(wanted)}
        if len(found) < len(wanted):
            retired = self._table.select(among_ids(wanted), table="internal.retired")
            found = {record.id: record for record in retired} | found
        if self.secrets.reveal:
            return found
        return {
            id: record if id < scanned else preview.hide_possible_secrets(record)
            for id, record in found.items()
        }

    def records_of(self, artifacts: Sequence[Artifact]) -> list[Record]:
        """Every record of these artifacts, in order. Not for agent logs, which may have millions."""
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

    def period(self, artifacts: Iterable[Artifact]) -> tuple[int | None, int | None]:
        among = number_list(artifact.number for artifact in artifacts)
        ((first, last),) = self.database.rows(
            f"SELECT min(ts), max(ts) FROM internal.records WHERE artifact IN ({among})"
        )
        return first, last

    def first_record_ids(self) -> dict[int, int]:
        """The ID of each file's first record, by the file's number."""
        return dict(self.database.rows("SELECT artifact, min(id) FROM internal.records GROUP BY artifact"))

    def problems(self, artifacts: Iterable[Artifact], most: int = 50) -> list[Record]:
        """The first records with a problem in each artifact, real damage before stray text."""
        numbers = [artifact.number for artifact in artifacts if artifact.problems]
        condition = f"""artifact IN ({number_list(numbers)}) AND problem IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY artifact, problem LIKE 'text%' ORDER BY line) <= {most}"""
        return self.select(condition) if numbers else []

    def first_matches(self, artifacts: Sequence[Artifact], pattern: str) -> list[Record]:
        """The first record of each artifact whose text matches a regular expression."""
        return self._table.first_matches(artifacts, pattern)

    def matching(self, on_text: str, on_fields: str | None, words: Sequence[str]) -> list[tuple[int, int]]:
        """The ID and file of each record that meets both conditions on masked text. This loads no long log's text.

        If there are `words`, a record must have one of them, in any case.
        """
        assert self.secrets.scans_blocks

        def candidates(content: bytes) -> Iterable[int]:
            if words:
                return self.secrets.prefilter.lines_containing(content, words, ignores_case=True)
            return range(decoding.line_ends(content) + (not content.endswith(b"\n")))

        # While following, newer records are in the table before their secrets are masked.
        return self._table.matching(f"id < {self.settled} AND {on_text}", on_fields, candidates)

    def without_type(self, artifacts: Sequence[Artifact], most: int = 200) -> list[Record]:
        """The last JSON records of each artifact in which its format finds no type."""
        condition = f"""artifact IN ({number_list(artifact.number for artifact in artifacts)}) AND type IS NULL
            AND is_json QUALIFY row_number() OVER (PARTITION BY artifact ORDER BY id DESC) <= {most}"""
        return self.select(condition) if artifacts else []

    def leaks_by_path(self) -> dict[str, list[Leak]]:
        found: dict[str, list[Leak]] = defaultdict(list)
        for record in self.get_lazily(self.secrets.leaks):
            found[record.path] += self.secrets.leaks[record.id]
        return dict(found)

    def original(self, record: Record) -> str:
        """The text before masking and repair: for checksums, and for an explicit reveal."""
        return self.secrets.original(self._table, record)


def _identity(artifact: Artifact) -> object:
    """The attributes of an artifact that the derived tables depend on."""
    return artifact.format, artifact.scenario, artifact.home, dict(artifact.ids), artifact.parts
