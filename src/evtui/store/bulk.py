"""The route for large files: DuckDB takes each chunk whole, and hands back only the lines that need care."""

from collections.abc import Iterator
from functools import cache

import orjson

from evtui import limits, masking, values
from evtui.formats.format import Format
from evtui.formats.summary import literal
from evtui.sources.decoding import OVERSIZE, UNDECODABLE
from evtui.store.database import Database

# DuckDB would accept the first two as JSON.
_NEEDS_CARE = rf"[:,\[]\s*-?(?i:nan|inf)|,\s*[}}\]]|[{UNDECODABLE}{OVERSIZE}]|{masking.SUSPECT}"


def _extraction(format: Format) -> tuple[str, dict[str, str]]:
    """The shape for one `json_transform`, and the expression that each column then has."""
    shape: values.Object = {"_": "VARCHAR"}
    expressions = {}
    for column, paths in (("seq", format.seq), ("ts", format.ts), ("type", format.type)):
        options = []
        for path in filter(None, paths.split("|")):
            *parents, leaf = path.split(".")
            level = shape
            for parent in parents:
                level = level.setdefault(parent, {})
            level[leaf] = "VARCHAR"
            options.append("fields." + ".".join(f'"{step}"' for step in path.split(".")))
        expressions[column] = f"coalesce({', '.join(options)})" if options else "NULL::VARCHAR"
    return orjson.dumps(shape).decode(), expressions


@cache
def _insert(format: Format, is_json: bool) -> str:
    lines = """SELECT unnest(lines) AS text, generate_subscripts(lines, 1) - 1 AS position
        FROM (SELECT string_split($1, chr(10)) AS lines)"""
    clean = f"NOT regexp_matches(text, {literal(_NEEDS_CARE)})"
    if not is_json:
        return f"""INSERT INTO internal.records
            SELECT $2 + position, $3, $4 + position, NULL, NULL, NULL, text, false, NULL FROM ({lines})
            WHERE regexp_matches(text, '[!-~]') AND NOT starts_with(text, '{{') AND {clean}"""
    shape, given = _extraction(format)
    openers = "2 * strlen(text) - strlen(replace(text, '{', '')) - strlen(replace(text, '[', ''))"
    digits = "regexp_extract(seq, '^(?:[A-Za-z_-]+-)?([0-9]{1,18})$', 1)"
    return f"""INSERT INTO internal.records
        SELECT $2 + position, $3, $4 + position, number, millis, type, text, true, NULL FROM (
            SELECT *, CASE WHEN strlen(seq) < 19 AND NOT contains(seq, '.') THEN
                    coalesce(try_cast(seq AS BIGINT), try_cast({digits} AS BIGINT)) END AS number,
                CASE WHEN strlen(ts) = 13 AND NOT contains(ts, '.') THEN try_cast(ts AS BIGINT)
                    WHEN strlen(ts) IN (20, 24) AND ends_with(ts, 'Z') AND starts_with(ts, '2')
                        THEN epoch_ms(try_cast(ts AS TIMESTAMP))
                    WHEN strlen(ts) BETWEEN 9 AND 17 AND try_cast(ts AS DOUBLE) BETWEEN 0 AND 9e10
                        THEN round(try_cast(ts AS DOUBLE) * 1000)::BIGINT END AS millis
            FROM (
                SELECT position, text, {given["seq"]} AS seq, {given["ts"]} AS ts, {given["type"]} AS type FROM (
                    SELECT *, json_transform(text, {literal(shape)}) AS fields FROM ({lines})
                    WHERE starts_with(text, '{{') AND json_valid(text) AND {clean}
                        AND (strlen(text) < {4 * limits.JSON_DEPTH} OR {openers} <= {limits.JSON_DEPTH}))))
        WHERE {"number IS NOT NULL" if format.seq else "true"} AND (ts IS NULL OR millis >= 0)"""


def insert_clean_lines(
    database: Database,
    format: Format,
    is_json: bool,
    chunk: str,
    lines: int,
    first_id: int,
    artifact: int,
    line: int,
) -> tuple[int, list[tuple[int, str]]]:
    """How many lines went in, and each run of the others with its first line number. A line's ID follows its number."""
    inserted: int = database.value(_insert(format, is_json), chunk, first_id, artifact, line)
    if inserted == lines:
        return inserted, []
    left = database.value(
        """SELECT list(range - $1 ORDER BY range) FROM range($1::BIGINT, $2::BIGINT)
        WHERE range NOT IN (SELECT id FROM internal.records WHERE id >= $1 AND id < $2)""",
        *(first_id, first_id + lines),
    )
    texts = chunk.split("\n")
    return inserted, [(line + start, "\n".join(texts[start:end])) for start, end in _runs(left or [])]


def _runs(positions: list[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for index, position in enumerate(positions, 1):
        if index == len(positions) or positions[index] != position + 1:
            yield positions[start], position + 1
            start = index
