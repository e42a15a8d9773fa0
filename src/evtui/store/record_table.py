"""Reads and writes the tables of records and events. A long log's text is loaded only when all of it is needed."""

import io
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate, groupby
from operator import attrgetter

from evtui import limits, values
from evtui.errors import EvidenceChanged
from evtui.formats.format import Format
from evtui.record import Artifact, Record
from evtui.sources import decoding
from evtui.store import schema
from evtui.store.blocks import Block, Spool
from evtui.store.database import Database, Row, among_ids, number_list
from evtui.store.sql import literal

_FIELDS = ", ".join(schema.RECORD_COLUMNS)
WITH_TEXT = "internal.texts"

_TEXT = list(schema.RECORD_COLUMNS).index("text")
_BATCH = 4 * limits.MIB
"""Smaller batches spend their time on planning statements, and larger batches on allocating memory."""
_JOINED = """SELECT r.* REPLACE (if(is_json AND NOT (starts_with(line_text, '{{') AND ends_with(line_text, '}}')),
    trim(line_text, e' \\t\\r'), line_text) AS text) FROM block_lines JOIN {} AS r USING (id)"""
"""A query for the given records, each with its text from the table `block_lines`."""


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

    def matching(self, condition: str, candidates: Callable[[bytes], Iterable[int]]) -> list[tuple[int, int]]:
        """The ID and file of each record that meets a condition on masked text. Call it after the scan for secrets.

        `candidates` gives the 0-based numbers of those lines of a block that may match.
        """
        found = self.database.rows(
            f"SELECT id, artifact FROM internal.records WHERE text IS NOT NULL AND {condition}"
        )
        lines: dict[int, bytes] = {}
        size = 0
        for block in self.blocks:
            content = block.content()
            for number, line in decoding.lines_at(content, candidates(content)):
                lines[block.first_id + number] = line
                size += len(line)
            if lines and (size > _BATCH or block is self.blocks[-1]):
                found += self._matching_lines(lines, condition)
                lines, size = {}, 0
        return sorted((id, artifact) for id, artifact in found)

    def _matching_lines(self, lines: dict[int, bytes], condition: str) -> list[Row]:
        records = f"(FROM internal.records WHERE id BETWEEN {min(lines)} AND {max(lines)} AND text IS NULL)"
        # Any other line may hold a secret, and so must not reach DuckDB.
        ids = [id for id in self.database.value(f"SELECT list(id) FROM {records}") or [] if id in lines]
        self.database.rows(
            """CREATE OR REPLACE TEMP TABLE block_lines AS
            SELECT unnest(from_json(ids, '["BIGINT"]')) AS id,
                unnest(string_split(decode(content), chr(10))) AS line_text
            FROM (SELECT $1::VARCHAR AS ids, $2::BLOB AS content)""",
            values.dumps(ids),
            b"\n".join(lines[id] for id in ids),
        )
        found = self.database.rows(f"SELECT id, artifact FROM ({_JOINED.format(records)}) WHERE {condition}")
        self.database.rows("DROP TABLE block_lines")
        return found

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

    @contextmanager
    def _with_text(self, blocks: list[Block]) -> Iterator[str]:
        """Yields a query, valid on this thread only, for the blocks' records whose text is still in the file."""
        start, stop = blocks[0].first_id, blocks[-1].stop_id
        records = f"(FROM internal.records WHERE id >= {start} AND id < {stop} AND text IS NULL)"
        # Any other line may hold a secret, and so must not reach DuckDB.
        others = f"SELECT list(id ORDER BY id) FROM range({start}, {stop}) AS lines(id) ANTI JOIN {records} USING (id)"
        content = _lines_without(blocks, self.database.value(others) or [])
        # A join with the parameter itself takes four times as long.
        self.database.rows(
            f"""CREATE OR REPLACE TEMP TABLE block_lines AS
            SELECT unnest(range({start}, {stop})) AS id, unnest(string_split(decode(content), chr(10))) AS line_text
            FROM (SELECT $1::BLOB AS content)""",
            content,
        )
        yield _JOINED.format(records)
        self.database.rows("DROP TABLE block_lines")


def _in_batches(blocks: list[Block]) -> Iterator[list[Block]]:
    ends = accumulate(block.page_starts[-1] for block in blocks)
    for _, batch in groupby(zip(blocks, ends, strict=True), key=lambda each: each[1] // _BATCH):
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
