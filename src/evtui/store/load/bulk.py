"""The route for large files: DuckDB takes each chunk whole, and hands back only the lines that need care."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import duckdb
import orjson

from evtui import limits, masking, values
from evtui.formats.format import Format
from evtui.sources import decoding
from evtui.store.database import Database
from evtui.store.load import prefilter
from evtui.store.record import Artifact
from evtui.store.sql import literal

_TEXT_NEEDS_CARE = f"[{decoding.UNDECODABLE}{decoding.OVERSIZE}]|{masking.SUSPECT}"
# Outside strings: NaN, Infinity, a trailing comma and a number past a float's range. Only DuckDB takes them.
_NOT_QUITE_JSON = r'^(?:[^"]|"(?:[^"\\]|\\.)*")*(?:[iI]|[nN][aA]|,\s*[}\]]|[eE]\+?\d{3}|\d{200})'
# Matches in each line of JSON where either pattern above does, and in few others. The first group is
# quick because each pattern has a literal; the exponent, which has none, would halve its speed.
_MAY_NEED_CARE = (
    (
        *masking.CANDIDATES,
        *(decoding.UNDECODABLE, decoding.OVERSIZE, r"\d{200}"),
        *(r"(?i)[:,\[]\s*[-+]?(?:nan|inf(?:inity)?)[\s,}\]]", r",\}", r",\]", r",\s+[}\]]"),
    ),
    (r"\d[eE]\+?\d{3,}[\s,}\]]",),
)
PREFILTER_FROM = limits.MIB
"""A smaller chunk is not worth the tenth of a second that compiling the prefilter takes."""

# Each cast is tried only on the spellings for which it agrees with `values`. Python reads the others.
_SEQ = """CASE WHEN strlen(seq) < 19 AND whole_seq::VARCHAR = seq THEN whole_seq
    ELSE try_cast(regexp_extract(seq, '^[A-Za-z_-]+-([0-9]{1,18})$', 1) AS BIGINT) END"""
_TS = r"""CASE WHEN strlen(ts) = 13 AND whole_ts BETWEEN 1_000_000_000_000 AND 9_999_999_999_999 THEN whole_ts
    WHEN regexp_full_match(ts, '2\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3})?Z')
        THEN epoch_ms(try_cast(ts AS TIMESTAMP))
    WHEN regexp_full_match(ts, '\d{1,10}(?:\.\d{1,3})?') THEN (ts::DOUBLE * 1000)::BIGINT END"""
_IS_A_WORD = "type >= 'A' AND ascii(type) NOT IN (ascii('['), ascii('{'))"

_LINES = """SELECT unnest(lines) AS text, unnest(range(len(lines))) AS position
    FROM (SELECT string_split(decode(chunk), chr(10)) AS lines FROM (SELECT $1::BLOB AS chunk))"""
_FLAGGED_LINES = """SELECT unnest(lines) AS text, unnest(range(len(lines))) AS position,
        coalesce(unnest(from_json($5, '["BOOLEAN"]')), true) AS flagged
    FROM (SELECT string_split(decode(chunk), chr(10)) AS lines FROM (SELECT $1::BLOB AS chunk))"""
_INSERT = "INSERT INTO internal.records SELECT $2 + position, $3, $4 + position"
_INSERT_TEXT = f"""{_INSERT}, NULL, NULL, NULL, text, false, NULL FROM ({_LINES})
    WHERE regexp_matches(text, '^(?:[!-z|-~]|[^{{].*[!-~])')
        AND NOT regexp_matches(text, {literal(_TEXT_NEEDS_CARE)})"""


class Chunk(NamedTuple):
    """Whole lines of one file. A line's record ID follows its number."""

    artifact: Artifact
    is_json: bool
    content: bytes
    lines: int
    first_id: int
    first_line: int


def insert_clean_lines(database: Database, chunk: Chunk) -> tuple[int, list[tuple[int, str]]]:
    """How many lines went in, and each run of the others with its first line number."""
    try:
        # Checking the JSON first parses it twice, so that waits until the file has shown some damage.
        inserted = _insert(database, chunk, chunk.content, checked=chunk.artifact.problems > 0)
    except (duckdb.ConversionException, duckdb.InvalidInputException):
        inserted = _insert(database, chunk, decoding.decode(chunk.content).encode(), checked=True)
    if inserted == chunk.lines:
        return inserted, []
    left = database.value(
        """SELECT list(range - $1 ORDER BY range) FROM range($1::BIGINT, $2::BIGINT)
        WHERE range NOT IN (SELECT id FROM internal.records WHERE id >= $1 AND id < $2)""",
        *(chunk.first_id, chunk.first_id + chunk.lines),
    )
    lines = chunk.content.split(b"\n")
    return inserted, [
        (chunk.first_line + start, decoding.decode(b"\n".join(lines[start:end])))
        for start, end in _runs(left or [])
    ]


def prepare() -> None:
    """Do ahead of time what the first large chunk would wait for."""
    prefilter.compiled(_MAY_NEED_CARE)


def suspects(database: Database, texts: list[str]) -> set[int]:
    """The positions of the texts that may hold a secret."""
    found = database.rows(
        f"""SELECT position FROM (SELECT unnest(texts) AS text, unnest(range(len(texts))) AS position
            FROM (SELECT from_json(decode(batch), '["VARCHAR"]') AS texts FROM (SELECT $1::BLOB AS batch)))
        WHERE regexp_matches(text, {literal(masking.SUSPECT)})""",
        orjson.dumps(texts),
    )
    return {position for (position,) in found}


def _insert(database: Database, chunk: Chunk, content: bytes, *, checked: bool) -> int:
    parameters: list[object] = [content, chunk.first_id, chunk.artifact.number, chunk.first_line]
    if not chunk.is_json:
        return int(database.value(_INSERT_TEXT, *parameters))
    is_large = len(content) >= PREFILTER_FROM
    flags = prefilter.matching_lines(_MAY_NEED_CARE, content, chunk.lines) if is_large else []
    if flags is not None:
        parameters.append(values.dumps(flags))
    sql = _insert_json(chunk.artifact.format, checked, has_flags=flags is not None)
    return int(database.value(sql, *parameters))


@cache
def _insert_json(format: Format, checked: bool, *, has_flags: bool) -> str:
    """With flags, each line is searched unless its flag is false. Without, none is."""
    pointers: list[str] = []
    given = []
    for column, paths in (("seq", format.seq), ("ts", format.ts), ("type", format.type)):
        options = []
        for path in filter(None, paths.split("|")):
            pointers.append(literal("/" + path.replace(".", "/")))
            options.append(f"fields[{len(pointers)}]")
        given.append(f"coalesce({', '.join(options) or 'NULL::VARCHAR'}) AS {column}")
    checked = checked or not pointers
    openers = "2 * strlen(text) - strlen(replace(text, '{', '')) - strlen(replace(text, '[', ''))"
    needs_care = f"regexp_matches(if(flagged, text, ''), {literal(f'{_NOT_QUITE_JSON}|{_TEXT_NEEDS_CARE}')})"
    # OFFSET keeps the last filter from being pushed down, which would repeat the extraction.
    clean = f"""FROM ({_FLAGGED_LINES if has_flags else _LINES})
        WHERE starts_with(text, '{{') AND ends_with(text, '}}') {"AND json_valid(text)" if checked else ""}
            {f"AND NOT {needs_care}" if has_flags else ""}
            AND (strlen(text) <= {2 * limits.JSON_DEPTH} OR {openers} <= {limits.JSON_DEPTH})"""
    return f"""{_INSERT}, number, millis, type, text, true, NULL
        FROM (SELECT *, {_SEQ} AS number, {_TS} AS millis
            FROM (SELECT position, text, {", ".join(given)},
                    try_cast(seq AS BIGINT) AS whole_seq, try_cast(ts AS BIGINT) AS whole_ts
                FROM (SELECT *, json_extract_string(text, [{", ".join(pointers) or "'/_'"}]) AS fields
                    {clean}))
            OFFSET 0)
        WHERE {"number IS NOT NULL" if format.seq else "true"} AND (ts IS NULL OR millis IS NOT NULL)
            AND (type IS NULL OR {_IS_A_WORD})"""


def _runs(positions: list[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for index, position in enumerate(positions, 1):
        if index == len(positions) or positions[index] != position + 1:
            yield positions[start], position + 1
            start = index
