"""The route for large files: DuckDB takes each chunk whole, and hands back only the lines that need care."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby
from typing import NamedTuple

import duckdb

from evtui.formats.format import Format
from evtui.sources import decoding
from evtui.store.database import Database, number_list
from evtui.store.load.care import Care
from evtui.store.record import Artifact
from evtui.store.sql import literal

# Each cast is tried only on the spellings for which it agrees with `values`. Python reads the others.
_SEQ = """CASE WHEN strlen(seq) < 19 AND whole_seq::VARCHAR = seq THEN whole_seq
    ELSE try_cast(regexp_extract(seq, '^[A-Za-z_-]+-([0-9]{1,18})$', 1) AS BIGINT) END"""
_TS = r"""CASE WHEN strlen(ts) = 13 AND whole_ts BETWEEN 1_000_000_000_000 AND 9_999_999_999_999 THEN whole_ts
    WHEN regexp_full_match(ts, '2\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3})?Z')
        THEN epoch_ms(try_cast(ts AS TIMESTAMP))
    WHEN regexp_full_match(ts, '\d{1,10}(?:\.\d{1,3})?') THEN (ts::DOUBLE * 1000)::BIGINT END"""
_IS_A_WORD = "type >= 'A' AND ascii(type) NOT IN (ascii('['), ascii('{'))"

_SPLIT = "SELECT string_split(decode(chunk), chr(10)) AS lines FROM (SELECT $1::BLOB AS chunk)"
_IN_ORDER = f"SELECT unnest(lines) AS text, unnest(range(len(lines))) AS position FROM ({_SPLIT})"
# Each 256 kB of text that has one string over 4 kB takes as much memory again, so a few long lines go in together.
_LONG_ONES_LAST = f"""SELECT unnest(list_select(lines, numbers)) AS text, unnest(numbers) - 1 AS position
    FROM (SELECT lines, list_where(numbers, [strlen(line) < 4000 FOR line IN lines])
            || list_where(numbers, [strlen(line) >= 4000 FOR line IN lines]) AS numbers
        FROM (SELECT lines, generate_series(1, len(lines)) AS numbers FROM ({_SPLIT})))"""
_MANY_LINES = 3000
_SELECT_TEXT = """SELECT position, NULL AS number, NULL AS millis, NULL AS type, text, false AS is_json FROM lines
    WHERE regexp_matches(text, '^(?:[!-z|-~]|[^{].*[!-~])')"""


class Block(NamedTuple):
    """Whole lines of one file. A line's record ID follows its number."""

    artifact: Artifact
    is_json: bool
    content: bytes
    lines: int
    first_id: int
    first_line: int


class Chunk:
    """Blocks of one format that go in together, since planning a statement takes as long as inserting 2 MB."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks, self.is_json = blocks, blocks[0].is_json
        ended = (each.content if each.content.endswith(b"\n") else each.content + b"\n" for each in blocks)
        self.content = b"".join(ended)
        *self._starts, self._lines = accumulate((block.lines for block in blocks), initial=0)

    def insert_clean_lines(self, database: Database, care: Care) -> list[list[int]]:
        """For each block, the lines that stayed out, from 0."""
        careful = care.lines(self.content, is_json=self.is_json)
        try:
            # Checking the JSON first parses it twice, so that waits until a file has shown some damage.
            is_damaged = any(block.artifact.problems for block in self.blocks)
            inserted = self._insert(database, self.content, careful, checked=is_damaged)
        except (duckdb.ConversionException, duckdb.InvalidInputException):
            if (marked := decoding.decode(self.content).encode()) != self.content:
                careful = care.lines(marked, is_json=self.is_json)
            inserted = self._insert(database, marked, careful, checked=True)
        left = careful
        if inserted + len(careful) != self._lines:
            ids = f"{self._of_block(block.first_id - start for block, start in self._placed)} + position"
            lowest, highest = self.blocks[0].first_id, self.blocks[-1].first_id + self.blocks[-1].lines
            left = database.value(
                f"""SELECT list(position) FROM range({self._lines}) AS lines(position)
                WHERE {ids} NOT IN (SELECT id FROM internal.records WHERE id BETWEEN {lowest} AND {highest})"""
            )
        by_block: list[list[int]] = [[] for _ in self.blocks]
        for position in sorted(left or ()):
            number = bisect_right(self._starts, position) - 1
            by_block[number].append(position - self._starts[number])
        return by_block

    @property
    def _placed(self) -> Iterator[tuple[Block, int]]:
        return zip(self.blocks, self._starts, strict=True)

    def _of_block(self, numbers: Iterable[int]) -> str:
        """An expression over `position` that takes one number for each block."""
        *earlier, last = numbers
        cases = (
            f"WHEN position < {end} THEN {each}" for each, end in zip(earlier, self._starts[1:], strict=True)
        )
        return f"CASE {' '.join(cases)} ELSE {last} END" if earlier else str(last)

    def _insert(self, database: Database, content: bytes, careful: set[int], *, checked: bool) -> int:
        select = _select_json(self.blocks[0].artifact.format, checked) if self.is_json else _SELECT_TEXT
        lines = _LONG_ONES_LAST if self._lines > _MANY_LINES else _IN_ORDER
        sql = f"""WITH lines AS NOT MATERIALIZED (FROM ({lines}) WHERE position NOT IN ({number_list([-1, *careful])}))
            INSERT INTO internal.records SELECT
                {self._of_block(block.first_id - start for block, start in self._placed)} + position,
                {self._of_block(block.artifact.number for block in self.blocks)},
                {self._of_block(block.first_line - start for block, start in self._placed)} + position,
                number, millis, type, text, is_json, NULL
            FROM ({select})"""
        return int(database.value(sql, content))


def texts_of(block: Block, positions: list[int]) -> Iterator[tuple[int, str]]:
    """Each run of those lines, with the number of its first."""
    numbered = enumerate(decoding.lines_at(block.content, positions))
    for _, run in groupby(numbered, key=lambda each: each[1][0] - each[0]):
        numbers, lines = zip(*(line for _, line in run), strict=True)
        yield block.first_line + numbers[0], decoding.decode(b"\n".join(lines))


@cache
def _select_json(format: Format, checked: bool) -> str:
    pointers: list[str] = []
    given = []
    for column, paths in (("seq", format.seq), ("ts", format.ts), ("type", format.type)):
        options = []
        for path in filter(None, paths.split("|")):
            pointers.append(literal("/" + path.replace(".", "/")))
            options.append(f"fields[{len(pointers)}]")
        given.append(f"coalesce({', '.join(options) or 'NULL::VARCHAR'}) AS {column}")
    checked = checked or not pointers
    # OFFSET keeps the last filter from being pushed down, which would repeat the extraction.
    clean = f"""FROM lines
        WHERE starts_with(text, '{{') AND ends_with(text, '}}') {"AND json_valid(text)" if checked else ""}"""
    return f"""SELECT position, number, millis, type, text, true AS is_json
        FROM (SELECT *, {_SEQ} AS number, {_TS} AS millis
            FROM (SELECT position, text, {", ".join(given)},
                    try_cast(seq AS BIGINT) AS whole_seq, try_cast(ts AS BIGINT) AS whole_ts
                FROM (SELECT *, json_extract_string(text, [{", ".join(pointers) or "'/_'"}]) AS fields
                    {clean}))
            OFFSET 0)
        WHERE {"number IS NOT NULL" if format.seq else "true"} AND (ts IS NULL OR millis IS NOT NULL)
            AND (type IS NULL OR {_IS_A_WORD})"""
