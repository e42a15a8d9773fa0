"""Copies the public tables to DuckDB or Parquet files, which can be read without evtui."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from evtui.errors import EvtuiError
from evtui.masking import MASK
from evtui.record import Record
from evtui.store.database import number_list
from evtui.store.query import paging
from evtui.store.query.tables import Tables
from evtui.store.sql import literal
from evtui.store.store import Store

ABOUT_TABLE = "evtui_export"
_STAGED = "internal.staged"


@dataclass(frozen=True, slots=True)
class Scope:
    about: Mapping[str, str | int]
    """The one row of ABOUT_TABLE. Its `export_id` is added to every table, since IDs repeat across exports."""
    scenarios: Sequence[str] | None
    records: Collection[int] | None
    secrets: Sequence[str]
    """The values to mask in every text column, since paths and names may contain them too."""


def to_duckdb(store: Store, tables: Tables, scope: Scope, out: Path) -> int:
    """Writes the DuckDB file `out`, and returns the number of tables."""
    with tempfile.TemporaryDirectory(dir=store.database.scratch) as scratch:
        name = f'"{Path(scratch).name}"'
        _write(store, f"ATTACH {literal(f'{scratch}/tables.duckdb')} AS {name} (STORAGE_VERSION 'v1.0.0')")
        try:
            for table, select in _selects(tables, scope):
                if table == "records" and paging.has_large_records(store):
                    _copy_in_pages(store, select, f"{name}.{table}")
                else:
                    _write(store, f"CREATE TABLE {name}.{table} AS {select}")
                if about := tables.about.get(table):
                    _write(store, f"COMMENT ON TABLE {name}.{table} IS {literal(about)}")
        finally:
            _write(store, f"DETACH {name}")
        shutil.move(f"{scratch}/tables.duckdb", out)
    return len(tables.about) + 1


def to_parquet(store: Store, tables: Tables, scope: Scope, out: Path) -> int:
    """Makes the folder `out`, and returns the number of tables."""
    out.mkdir()
    # The connection may write nowhere but in its own scratch folder.
    with tempfile.TemporaryDirectory(dir=store.database.scratch) as scratch:
        for table, select in _selects(tables, scope):
            if table == "records" and paging.has_large_records(store):
                _copy_in_pages(store, select, _STAGED)
                select = f"FROM {_STAGED}"
            target = literal(f"{scratch}/{table}.parquet")
            _write(store, f"COPY ({select}) TO {target} (COMPRESSION zstd, COMPRESSION_LEVEL 1)")
            _write(store, f"DROP TABLE IF EXISTS {_STAGED}")
            shutil.move(f"{scratch}/{table}.parquet", out)
    return len(tables.about) + 1


def at_lines(store: Store, artifact: int, lines: Collection[int]) -> list[Record]:
    return store.select(f"artifact = {artifact} AND line IN ({number_list(lines)})")


def matches(store: Store, text: str, pattern: str) -> bool:
    """Searches with DuckDB's regular expressions, which on a large text are many times faster than Python's."""
    return bool(store.database.value(f"SELECT regexp_matches($1, {literal(pattern)})", text))


def _copy_in_pages(store: Store, select: str, target: str) -> None:
    _write(store, f"CREATE OR REPLACE TABLE {target} AS {select} LIMIT 0")
    for within in paging.conditions(store.database, f"FROM {store.texts()}"):
        _write(store, f"INSERT INTO {target} FROM ({select}) WHERE {within}")


def _write(store: Store, sql: str) -> None:
    try:
        store.database.rows(sql)
    except (duckdb.IOException, duckdb.TransactionException) as error:
        raise EvtuiError(f"the tables could not be written: {str(error).splitlines()[0]}") from None


def _selects(tables: Tables, scope: Scope) -> Iterator[tuple[str, str]]:
    """Yields each table's name and query. Tables are built one at a time, to reuse the last one's memory."""
    secrets = literal("|".join(map(re.escape, scope.secrets)))

    def masked(column: str, kind: str) -> str:
        if not scope.secrets or kind not in ("VARCHAR", "JSON"):
            return f'"{column}"'
        return f'regexp_replace("{column}", {secrets}, {literal(MASK)}, \'g\')::{kind} AS "{column}"'

    export_id = f"{literal(str(scope.about['export_id']))} AS export_id"
    for filtered_by in ("records", "findings", "finding_evidence"):
        tables.ensure(filtered_by)
    for table in tables.about:
        columns = tables.columns(table)
        listed = ", ".join(masked(*column) for column in columns.items())
        yield (
            table,
            f"SELECT {listed}, {export_id} FROM {tables.qualified(table)} WHERE {_wanted(tables, table, scope)}",
        )
    about = (
        f"{value if isinstance(value, int) else literal(value)}{'::TIMESTAMP' * name.endswith('_at')} AS {name}"
        for name, value in scope.about.items()
    )
    yield ABOUT_TABLE, f"SELECT {', '.join(about)}"


def _wanted(tables: Tables, table: str, scope: Scope) -> str:
    columns, named = tables.columns(table), tables.qualified
    conditions = ["true"]
    if scope.scenarios is not None:
        within = f"scenario IN ({', '.join(map(literal, scope.scenarios))})"
        conditions.append(
            within
            if "scenario" in columns
            else f"finding IN (SELECT id FROM {named('findings')} WHERE {within})"
        )
    if scope.records is not None:
        picked = f"IN ({number_list(scope.records)})"
        if table == "findings":
            conditions.append(
                f"id IN (SELECT finding FROM {named('finding_evidence')} WHERE record {picked})"
            )
        elif table == "artifacts":
            conditions.append(f"path IN (SELECT path FROM {named('records')} WHERE id {picked})")
        elif key := next((column for column in ("record", "id") if column in columns), None):
            conditions.append(f"{key} {picked}")
    return " AND ".join(conditions)
