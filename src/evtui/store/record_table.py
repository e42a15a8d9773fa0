"""Reads and writes the tables of records and events. A long log's text is loaded only when all of it is needed."""

import io
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate, groupby, zip_longest
from operator import attrgetter

from evtui import limits, values
from evtui.errors import EvidenceChanged
from evtui.formats.format import Format
from evtui.record import Artifact, Record
from evtui.sources import decoding
from evtui.store import schema
from evtui.store.blocks import Block, Spool
from evtui.store.database import Database, among_ids, number_list
from evtui.store.sql import literal

_FIELDS = ", ".join(schema.RECORD_COLUMNS)
WITH_TEXT = "internal.texts"

_TEXT = list(schema.RECORD_COLUMNS).index("text")
_BATCH = 4 * limits.MIB
"""Smaller batches spend their time on planning statements, and larger batches on allocating memory."""
_TRIMMED = (
    """if(is_json AND NOT (starts_with(text, '{') AND ends_with(text, '}')), trim(text, e' \\t\\r'), text)"""
)

Candidates = Callable[[bytes], Iterable[int]]
"""A function that gives the 0-based numbers of those lines of a block that may match."""


class _LazyRecord(Record):
    __slots__ = ("table",)
    table: "RecordTable"

    def __getattr__(self, name: str) -> str:
        if name != "text":
            raise AttributeError(name)
        self.text = self.table.get([self.id])[0].text
        return self.text


class RecordTable:
    def __init__(self, database: Database, artifacts: Sequence[Artifact]) -> None:
        self.database, self._artifacts = database, artifacts
        self.blocks: list[Block] = []
        """The blocks of all long logs, in order of record ID."""
        self.spool = Spool()
        self._text_loaded_below = 0

    def select(self, rest: str, *, table: str = "internal.records") -> list[Record]:
        """`rest` is the SQL after WHERE. It must not use `text`, which is filled in afterwards."""
        rows = self.database.rows(f"SELECT {_FIELDS} FROM {table} WHERE {rest}")
        texts = self._texts([row[0] for row in rows if row[_TEXT] is None])
        records = [Record(row[0], self._artifacts[row[1]], *row[2:]) for row in rows]
        for record in records:
            record.text = texts.get(record.id, record.text)
        return records

    def get(self, ids: Collection[int]) -> list[Record]:
        return self.select(f"{among_ids(ids)} ORDER BY id") if ids else []

    def get_lazily(self, ids: Collection[int]) -> list[Record]:
        sql = f"SELECT * REPLACE ('' AS text) FROM internal.records WHERE {among_ids(ids)} ORDER BY id"
        records = [_LazyRecord(row[0], self._artifacts[row[1]], *row[2:]) for row in self.database.rows(sql)]
        for record in records:
            record.table = self
            del record.text
        return list(records)

    def as_in_file(self, id: int) -> str:
        """The unmasked line of a record in a block."""
        return dict(self.blocks[self._block_number(id)].texts([id]))[id]

    def _texts(self, ids: list[int]) -> dict[int, str]:
        found: dict[int, str] = {}
        try:
            for number, own in groupby(sorted(ids), self._block_number):
                found.update(self.blocks[number].texts(own))
        except EvidenceChanged:
            if max(ids) >= self._text_loaded_below:
                raise
            found.update(self.database.rows(f"SELECT id, text FROM {WITH_TEXT} WHERE {among_ids(ids)}"))
        return found

    def _block_number(self, id: int) -> int:
        return bisect_right(self.blocks, id, key=attrgetter("first_id")) - 1

    def blocks_between(self, start: int, stop: int) -> list[Block]:
        return [block for block in self.blocks if block.first_id < stop and block.stop_id > start]

    def block_of(self, id: int) -> Block | None:
        number = self._block_number(id)
        return self.blocks[number] if number >= 0 and id < self.blocks[number].stop_id else None

    def first_matches(self, artifacts: Sequence[Artifact], pattern: str) -> list[Record]:
        if not artifacts:
            return []
        matches = f"regexp_matches(text, {literal(pattern)})"
        among = number_list(artifact.number for artifact in artifacts)
        firsts: dict[int, int] = dict(
            self.database.rows(
                f"SELECT artifact, min(id) FROM internal.records WHERE artifact IN ({among}) AND {matches} GROUP BY 1"
            )
        )
        for artifact in artifacts:
            for blocks in _in_batches([block for block in self.blocks if block.artifact is artifact]):
                if firsts.get(artifact.number, sys.maxsize) < blocks[0].first_id:
                    break
                with self._with_text(blocks) as records:
                    if found := self.database.value(f"SELECT min(id) FROM ({records}) WHERE {matches}"):
                        firsts[artifact.number] = min(found, firsts.get(artifact.number, found))
        return self.get(list(firsts.values()))

    def matching(self, on_text: str, on_fields: str | None, candidates: Candidates) -> list[tuple[int, int]]:
        """The ID and file of each record that meets both conditions. Call it after the scan for secrets.

        `on_text` may use only `id`, `text` and `is_json`, so that it needs no join, which takes twice as long.
        """
        stored = f"text IS NOT NULL AND {on_text} AND {on_fields or 'true'}"
        found = self._ids(f"FROM internal.records WHERE {stored}")
        for is_json, lines in self._candidate_lines(candidates):
            query = f"{_lines(_id_list(lines), is_json)} WHERE {on_text}"
            content = b"\n".join(lines.values())
            if on_fields:
                with self._joined(query, content, min(lines), max(lines) + 1) as records:
                    found += self._ids(f"FROM ({records}) WHERE {on_fields}")
            else:
                found += self._ids(query, content)
        return self.database.rows(
            f"SELECT id, artifact FROM internal.records WHERE id IN (SELECT unnest({_id_list(found)})) ORDER BY id"
        )

    def _candidate_lines(self, candidates: Candidates) -> Iterator[tuple[bool, dict[int, bytes]]]:
        """Yields batches of lines by ID, and whether they are JSON."""
        left_out = set(
            self._not_from_files(self.blocks[0].first_id, self.blocks[-1].stop_id) if self.blocks else ()
        )
        lines: dict[int, bytes] = {}
        size = 0
        for block, following in zip_longest(self.blocks, self.blocks[1:]):
            content = block.content()
            for number, line in decoding.lines_at(content, candidates(content)):
                if (id := block.first_id + number) not in left_out:
                    lines[id] = line
                    size += len(line)
            if lines and (size > _BATCH or following is None or following.is_json != block.is_json):
                yield block.is_json, lines
                lines, size = {}, 0

    def _ids(self, query: str, *parameters: object) -> list[int]:
        return self.database.value(f"SELECT list(id ORDER BY id) FROM ({query})", *parameters) or []

    def insert(self, records: Sequence[Record]) -> None:
        self.database.insert("internal.records", schema.RECORD_COLUMNS, list(map(_row, records)))
        self._insert_events(records)

    def replace(self, records: Sequence[Record]) -> None:
        """Overwrites the stored records. Their text is then stored in the table, even for a long log's lines."""
        if not records:
            return
        self.database.replace("internal.changed", schema.RECORD_COLUMNS, list(map(_row, records)))
        assigned = ", ".join(
            f"{name} = c.{name}" for name in ("seq", "ts", "type", "text", "is_json", "problem")
        )
        self.database.rows(
            f"UPDATE internal.records AS r SET {assigned} FROM internal.changed c WHERE r.id = c.id"
        )
        self.database.rows("DROP TABLE internal.changed")
        if any(record.format.producer for record in records):
            self.database.rows(
                f"DELETE FROM internal.events WHERE {among_ids([record.id for record in records])}"
            )
            self._insert_events(records)

    def _insert_events(self, records: Sequence[Record]) -> None:
        by_file: dict[tuple[Artifact, Format], list[Record]] = defaultdict(list)
        for record in records:
            if record.format.producer and type(record.data) is dict:
                by_file[record.artifact, record.format].append(record)
        if not by_file:
            return
        from evtui.store.load.event_rows import event_rows

        parts = []
        for (artifact, format), own in by_file.items():
            assert format.producer is not None
            columns = {name: list(map(attrgetter(name), own)) for name in ("seq", "ts", "type")}
            columns["position"] = [record.id for record in own]
            rows = list(event_rows(format.producer, dict(columns), [record.data for record in own]))
            parts.append((artifact.number, 0, values.dumps(rows).encode()))
        schema.insert_events(self.database, parts)

    def retire(self, artifacts: list[int]) -> list[int]:
        """Moves the records of these artifacts to `internal.retired`, and returns their IDs."""
        own = f"artifact IN ({number_list(artifacts)})"
        self.database.rows(f"DELETE FROM internal.events WHERE {own}")
        self.database.rows(
            f"DELETE FROM internal.retired WHERE id IN (SELECT id FROM internal.records WHERE {own})"
        )
        self.database.rows(f"INSERT INTO internal.retired FROM internal.records WHERE {own}")
        return [id for (id,) in self.database.rows(f"DELETE FROM internal.records WHERE {own} RETURNING id")]

    def load_text(self, start: int, stop: int, report: Callable[[float], None]) -> None:
        """Adds the records with IDs from `start` up to `stop` to WITH_TEXT. Call it only after the scan for secrets.

        A line that holds a secret has its masked text in `internal.records`, so it is not taken from the file.
        """
        target = f"INSERT INTO {WITH_TEXT}" if start else f"CREATE OR REPLACE TABLE {WITH_TEXT} AS"
        self._text_loaded_below = start
        self.database.rows(
            f"{target} FROM internal.records WHERE id >= {start} AND id < {stop} AND text IS NOT NULL"
        )

        def insert(blocks: list[Block]) -> None:
            with self._with_text(blocks) as records:
                # Any 256 kB of text with a string over 4 kB takes twice the memory, so long lines go in separately.
                for length in ("< 4000", ">= 4000"):
                    self.database.rows(f"INSERT INTO {WITH_TEXT} {records} WHERE strlen(line_text) {length}")

        batches = list(_in_batches(self.blocks_between(start, stop)))
        pool = ThreadPoolExecutor(2, "evtui-text")
        try:
            for done, _ in enumerate(pool.map(insert, batches), 1):
                report(done / len(batches))
        finally:
            pool.shutdown(cancel_futures=True)
        self._text_loaded_below = stop

    def _with_text(self, blocks: list[Block]) -> AbstractContextManager[str]:
        """Yields a query, valid on this thread only, for the blocks' records whose text is still in the file."""
        start, stop = blocks[0].first_id, blocks[-1].stop_id
        content = _lines_without(blocks, self._not_from_files(start, stop))
        return self._joined(_lines(f"range({start}, {stop})", blocks[0].is_json), content, start, stop)

    @contextmanager
    def _joined(self, lines: str, content: bytes, start: int, stop: int) -> Iterator[str]:
        # A join with the parameter itself takes four times as long.
        self.database.rows(
            f"CREATE OR REPLACE TEMP TABLE block_lines AS SELECT id, text AS line_text FROM ({lines})",
            content,
        )
        records = _from_files(start, stop)
        yield f"SELECT r.* REPLACE (line_text AS text) FROM block_lines JOIN {records} AS r USING (id)"
        self.database.rows("DROP TABLE block_lines")

    def _not_from_files(self, start: int, stop: int) -> list[int]:
        """The IDs whose line may hold a secret, and so must not reach DuckDB."""
        return self._ids(
            f"FROM range({start}, {stop}) AS lines(id) ANTI JOIN {_from_files(start, stop)} USING (id)"
        )


def _from_files(start: int, stop: int) -> str:
    """A query for the records whose text is still in the file."""
    return f"(FROM internal.records WHERE id >= {start} AND id < {stop} AND text IS NULL)"


def _id_list(ids: Iterable[int]) -> str:
    return f"""from_json('{values.dumps(list(ids))}', '["BIGINT"]')"""


def _lines(ids: str, is_json: bool) -> str:
    """A query that pairs an SQL list of IDs with the lines of its parameter."""
    return f"""FROM (SELECT id, is_json, {_TRIMMED} AS text FROM (
        SELECT unnest({ids}) AS id, {is_json} AS is_json, unnest(string_split(decode(content), chr(10))) AS text
        FROM (SELECT $1::BLOB AS content)))"""


def _in_batches(blocks: list[Block]) -> Iterator[list[Block]]:
    """The blocks of one batch are all JSON or all text."""
    sized = zip(blocks, accumulate(block.page_starts[-1] for block in blocks), strict=True)
    for _, batch in groupby(sized, key=lambda each: (each[0].is_json, each[1] // _BATCH)):
        yield [block for block, _ in batch]


def _lines_without(blocks: list[Block], left_out: list[int]) -> bytes:
    """One line for each ID that the blocks span. The IDs between blocks and in `left_out` get blank lines."""
    parts, next_id = [], blocks[0].first_id
    for block in blocks:
        content = block.content()
        if own := left_out[bisect_left(left_out, block.first_id) : bisect_left(left_out, block.stop_id)]:
            lines = io.BytesIO(content).readlines()
            for id in own:
                lines[id - block.first_id] = b"\n"
            content = b"".join(lines)
        parts += [b"\n" * (block.first_id - next_id), content, b"" if content.endswith(b"\n") else b"\n"]
        next_id = block.stop_id
    return b"".join(parts)


def _row(r: Record) -> tuple[object, ...]:
    return r.id, r.artifact.number, r.line, r.seq, r.ts, r.type, r.text, r.is_json, r.problem
