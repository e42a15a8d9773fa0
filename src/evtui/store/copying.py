"""The public tables as files that need nothing of evtui to be read."""

import re
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from evtui.errors import EvtuiError
from evtui.formats.summary import literal
from evtui.masking import MASK
from evtui.store.database import number_list
from evtui.store.record import Record
from evtui.store.store import Store
from evtui.store.tables import Tables

ABOUT_TABLE = "evtui_export"


@dataclass(frozen=True, slots=True)
class Selection:
    about: Mapping[str, str | int]
    """The one row of ABOUT_TABLE. Its `export_id` is added to every table, since IDs repeat across exports."""
    scenarios: Sequence[str] | None
    records: Collection[int] | None
    secrets: Sequence[str]
    """Masked in every text column, as paths and names may hold them too."""


def to_duckdb(store: Store, tables: Tables, selection: Selection, out: Path) -> int:
    """Returns the number of tables."""
    selects = _selects(tables, selection)
    with tempfile.TemporaryDirectory(dir=store.database.scratch) as scratch:
        name = f'"{Path(scratch).name}"'
        _write(store, f"ATTACH {literal(f'{scratch}/tables.duckdb')} AS {name} (STORAGE_VERSION 'v1.0.0')")
        try:
            for table, select in selects.items():
                _write(store, f"CREATE TABLE {name}.{table} AS {select}")
                if about := tables.about.get(table):
                    _write(store, f"COMMENT ON TABLE {name}.{table} IS {literal(about)}")
        finally:
            _write(store, f"DETACH {name}")
        shutil.move(f"{scratch}/tables.duckdb", out)
    return len(selects)


def to_parquet(store: Store, tables: Tables, selection: Selection, out: Path) -> int:
    """Makes the folder `out`, and returns the number of tables."""
    selects = _selects(tables, selection)
    out.mkdir()
    # The connection may write nowhere but in its own scratch folder.
    with tempfile.TemporaryDirectory(dir=store.database.scratch) as scratch:
        for table, select in selects.items():
            _write(store, f"COPY ({select}) TO {literal(f'{scratch}/{table}.parquet')} (COMPRESSION zstd)")
            shutil.move(f"{scratch}/{table}.parquet", out)
    return len(selects)


def at_lines(store: Store, artifact: int, lines: Collection[int]) -> list[Record]:
    return store.select(f"artifact = {artifact} AND line IN ({number_list(lines)})")


def labels(store: Store) -> list[str]:
    """Each type and problem. They quote a record as it was before other records gave away a secret in it."""
    rows = store.database.rows("SELECT DISTINCT concat(type, ' ', problem) FROM internal.records")
    return [label for (label,) in rows]


def matches(store: Store, text: str, pattern: str) -> bool:
    """On a large text, DuckDB's regular expressions are many times faster than Python's."""
    return bool(store.database.value(f"SELECT regexp_matches($1, {literal(pattern)})", text))


def _write(store: Store, sql: str) -> None:
    try:
        store.database.rows(sql)
    except (duckdb.IOException, duckdb.TransactionException) as error:
        raise EvtuiError(f"the tables could not be written: {str(error).splitlines()[0]}") from None


def _selects(tables: Tables, selection: Selection) -> dict[str, str]:
    secrets = literal("|".join(map(re.escape, selection.secrets)))

    def masked(column: str, kind: str) -> str:
        if not selection.secrets or kind not in ("VARCHAR", "JSON"):
            return f'"{column}"'
        return f'regexp_replace("{column}", {secrets}, {literal(MASK)}, \'g\')::{kind} AS "{column}"'

    export_id = f"{literal(str(selection.about['export_id']))} AS export_id"
    selects = {}
    for table in tables.about:
        columns = tables.columns(table)
        listed = ", ".join(masked(*column) for column in columns.items())
        selects[table] = (
            f"SELECT {listed}, {export_id} FROM {table} WHERE {_wanted(table, columns, selection)}"
        )
    about = (
        f"{value if isinstance(value, int) else literal(value)}{'::TIMESTAMP' * name.endswith('_at')} AS {name}"
        for name, value in selection.about.items()
    )
    return selects | {ABOUT_TABLE: f"SELECT {', '.join(about)}"}


def _wanted(table: str, columns: Collection[str], selection: Selection) -> str:
    conditions = ["true"]
    if selection.scenarios is not None:
        within = f"scenario IN ({', '.join(map(literal, selection.scenarios))})"
        conditions.append(
            within if "scenario" in columns else f"finding IN (SELECT id FROM findings WHERE {within})"
        )
    if selection.records is not None:
        picked = f"IN ({number_list(selection.records)})"
        if table == "findings":
            conditions.append(f"id IN (SELECT finding FROM finding_evidence WHERE record {picked})")
        elif table == "artifacts":
            conditions.append(f"path IN (SELECT path FROM records WHERE id {picked})")
        elif key := next((column for column in ("record", "id") if column in columns), None):
            conditions.append(f"{key} {picked}")
    return " AND ".join(conditions)
