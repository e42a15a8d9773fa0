"""Defines the tables that users query, and runs their SQL."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import count

import duckdb

from evtui import values
from evtui.errors import QueryError
from evtui.formats import FORMATS, VIEWS
from evtui.formats.format import TypedView
from evtui.store.database import Row
from evtui.store.query import mentions
from evtui.store.query.scope import RecordScope
from evtui.store.sql import FieldList, field_sql, literal, summary_sql
from evtui.store.store import Store

_READS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_CATALOG = re.compile(
    r"\b(?:show|information_schema|duckdb_\w+|sqlite_\w+|pg_\w+|pragma\w*)\b", re.IGNORECASE
)
_PLAIN_TYPES = re.compile(r"VARCHAR|BOOLEAN|U?(?:TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE")
_LOCATION_COLUMNS = {"id", "scenario", "path", "line", "layer", "stream", "format"}
_RECORD_COLUMNS = {"type", "problem", "summary", "body", "text"}
_PLAIN_WORDS = {
    *("select", "distinct", "as", "from", "records", "where", "group", "order", "by", "all", "having"),
    *("and", "or", "not", "is", "null", "in", "like", "between", "asc", "desc", "limit"),
    *("count", "min", "max", "sum"),
}
_BATCH = 2048
_COMMON = "id, scenario, path, line, seq, ts, type, summary"

CORE_TABLES = {
    "artifacts": "Each file or archive member",
    "records": "Each event, document or line. `body` is masked JSON or NULL; `text` is any record as masked text",
    "mentions": "Each place where a record names an identifier",
}
_CORE_COLUMNS = {
    "artifacts": "scenario, path, format, layer, records, problems, problem, note",
    "records": "id, scenario, path, line, layer, stream, seq, ts, type, summary, body, problem, format, text",
    "mentions": "record, kind, value, scope, field, strength, scenario",
}


@dataclass(frozen=True, slots=True)
class DerivedTable:
    """A table that a higher layer fills, and only if a query names it."""

    name: str
    about: str
    columns: str
    """Space-separated columns, each `name:TYPE` or a bare name for text."""
    rows: Callable[[], Iterable[Mapping[str, object]]]


@dataclass(frozen=True, slots=True)
class Result:
    """A query's result as JSON values: a time is ISO text, and a JSON column is parsed.

    `rows` can be read once, and only before the same thread makes another query.
    """

    columns: tuple[str, ...]
    rows: Iterator[Row]

    @property
    def unique_columns(self) -> list[str]:
        """The column names, with a number added to each name that repeats (as after a join), to be object keys."""
        names: list[str] = []
        for column in self.columns:
            options = (f"{column}_{number}" if number else column for number in count())
            names.append(next(name for name in options if name not in names))
        return names


def needs_no_text(sql: str) -> bool:
    """True for a simple query on `records` that names no column with the text. False if in doubt."""
    return _names_only(sql, _LOCATION_COLUMNS | {"seq", "ts", "type", "problem"})


def needs_no_scan(sql: str) -> bool:
    """True for a plain query on `records` that names only columns that the scan for secrets cannot change."""
    return _names_only(sql, _LOCATION_COLUMNS)


def _names_only(sql: str, columns: set[str]) -> bool:
    code = re.sub(r"'[^']*'|count\s*\(\s*\*\s*\)", " ", sql.lower())
    words = re.findall(r"[a-z_]\w*|[^\s\d(),.<>=!+;-]", code)
    aliases = {
        alias
        for before, keyword, alias in zip(words, words[1:], words[2:], strict=False)
        if keyword == "as" and before != "records"
    }
    is_plain = words[:1] == ["select"] and words.count("from") == words.count("records") == 1
    return is_plain and set(words) - (aliases - _RECORD_COLUMNS) <= columns | _PLAIN_WORDS


class Tables:
    def __init__(
        self, store: Store, derived: Sequence[DerivedTable], scope: RecordScope | None = None
    ) -> None:
        """Each scope's tables are in a separate database schema."""
        self._store, self._scope = store, scope
        self._schema = f"scope_{abs(hash(scope))}" if scope else "main"
        if scope:
            store.once(
                self._schema, lambda: store.database.rows(f"CREATE SCHEMA IF NOT EXISTS {self._schema}")
            )
        self.about = (
            CORE_TABLES | {view.name: view.about for view in VIEWS} | {t.name: t.about for t in derived}
        )
        self.column_names = {
            **{name: columns.split(", ") for name, columns in _CORE_COLUMNS.items()},
            **{view.name: [*_COMMON.split(", "), *view.columns, "body"] for view in VIEWS},
            **{table.name: [each.partition(":")[0] for each in table.columns.split()] for table in derived},
        }
        """Each table's columns. Unlike `columns`, this builds no table."""
        self._builders: dict[str, Callable[[], object]] = {
            "artifacts": self._artifacts,
            "records": self._records,
            "mentions": self._mentions,
            **{view.name: partial(self._typed, view) for view in VIEWS},
            **{table.name: partial(self._derived, table) for table in derived},
        }

    def ensure(self, name: str) -> None:
        self._store.once(self.qualified(name), self._builders[name])

    def qualified(self, name: str) -> str:
        return f"{self._schema}.{name}"

    def columns(self, name: str) -> dict[str, str]:
        self.ensure(name)
        return {row[0]: row[1] for row in self._store.database.rows(f"DESCRIBE {self.qualified(name)}")}

    def query(self, sql: str) -> Result:
        """Runs one read-only statement. Raises QueryError, also while the rows are read."""
        words = set(re.findall(r"\w+", sql.lower()))
        if needs_no_text(sql) and not self._store.is_built(self.qualified("records")):
            self._store.once(self.qualified("narrow"), self._records_without_text)
        else:
            for name in self._builders:
                if name in words or _CATALOG.search(sql):
                    self.ensure(name)
        with self._cursor() as cursor:
            statements = cursor.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in _READS or {"explain", "analyze"} <= words:
                raise QueryError("give one statement that only reads, such as SELECT, FROM, DESCRIBE or SHOW")
            cursor.execute(f"SET schema = {literal(self._schema)}")
            first = cursor.execute(sql).fetchmany(_BATCH)
        described = cursor.description or []
        return Result(
            tuple(column[0] for column in described), self._rows(first, [str(c[1]) for c in described])
        )

    def _rows(self, batch: list[Row], kinds: list[str]) -> Iterator[Row]:
        converters = [_parsed if kind == "JSON" else _as_json for kind in kinds]
        is_plain = all(map(_PLAIN_TYPES.fullmatch, kinds))
        while batch:
            for row in batch:
                yield (
                    row
                    if is_plain
                    else tuple(convert(cell) for convert, cell in zip(converters, row, strict=True))
                )
            with self._cursor() as cursor:
                batch = cursor.fetchmany(_BATCH)

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._store.database.interruptible() as cursor:
                yield cursor
        except duckdb.Error as error:
            message = str(error).partition("\n\n")[0].strip()
            if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
                message = f"{message.splitlines()[0]} The tables are {', '.join(self._builders)}."
            raise QueryError(message) from None

    def _view(self, name: str, select: str) -> None:
        self._store.database.rows(f"CREATE OR REPLACE VIEW {self.qualified(name)} AS {select}")

    def _artifacts(self) -> None:
        columns = _CORE_COLUMNS["artifacts"]
        within = self._scope.of_files if self._scope else "true"
        self._view("artifacts", f"SELECT {columns} FROM {self._store.files_table()} WHERE {within}")

    def _records_without_text(self) -> None:
        """Creates a `records` view without the text columns, which serves until a query needs them."""
        within = self._scope.of_records if self._scope else "true"
        self._view(
            "records",
            f"""SELECT id, scenario, path, line, layer, stream, seq, epoch_ms(ts) AS ts, type, r.problem, format
            FROM internal.records AS r JOIN {self._store.files_table()} USING (artifact)
            WHERE id < {self._store.settled} AND {within}""",
        )

    def _records(self) -> None:
        present = {artifact.format for artifact in self._store.artifacts}
        within = self._scope.of_records if self._scope else "true"
        # While following, newer records are in the table before their secrets are masked.
        self._store.database.rows(
            f"""CREATE OR REPLACE VIEW {self._described} AS
            SELECT id, scenario, path, line, layer, stream, seq, epoch_ms(ts) AS ts, type,
                {summary_sql([format for format in FORMATS if format in present])} AS summary,
                body, problem, format, text, ids, is_json
            FROM (SELECT r.*, f.* EXCLUDE (artifact, problem), CASE WHEN is_json THEN text END::JSON AS body
                FROM {self._store.texts()} AS r JOIN {self._store.files_table()} AS f USING (artifact)
                WHERE id < {self._store.settled} AND {within})"""
        )
        self._view("records", f"SELECT {_CORE_COLUMNS['records']} FROM {self._described}")

    @property
    def _described(self) -> str:
        return f"internal.described_{self._schema}"

    def _mentions(self) -> None:
        columns = _CORE_COLUMNS["mentions"]
        within = self._scope.of_mentions if self._scope else "true"
        self._view("mentions", f"SELECT {columns} FROM {mentions.table(self._store)} WHERE {within}")

    def _typed(self, view: TypedView) -> None:
        self.ensure("records")
        fields = FieldList()
        columns = ", ".join(f"{_column(paths, fields)} AS {name}" for name, paths in view.columns.items())
        formats = ", ".join(literal(format.name) for format in FORMATS if format.view == view.name)
        parsed = f"""SELECT *, {fields.sql("text")} AS fields FROM {self._described}
            WHERE format IN ({formats}) AND is_json"""
        self._view(view.name, f"SELECT {_COMMON}, {columns}, body FROM ({parsed})")

    def _derived(self, table: DerivedTable) -> None:
        declared = (column.partition(":") for column in table.columns.split())
        columns = {name: kind or "VARCHAR" for name, _, kind in declared}
        rows = [[row[name] for name in columns] for row in table.rows()]
        self._store.database.replace(self.qualified(table.name), columns, rows)


def _column(declared: str, fields: FieldList) -> str:
    paths, _, kind = declared.partition("::")
    options = [
        field_sql(path[1:], "ids") if path.startswith("@") else _field(path, fields)
        for path in paths.split("|")
    ]
    return f"try_cast(coalesce({', '.join(options)}) AS {kind or 'VARCHAR'})"


def _field(path: str, fields: FieldList) -> str:
    return field_sql(path) if path.startswith(("#", "$")) else fields.take(path)


def _as_json(cell: object) -> values.Json:
    match cell:
        case int() if abs(cell) >= 1 << 63:
            return str(cell)
        case None | str() | int() | float():
            return cell
        case list() | tuple():
            return [_as_json(item) for item in cell]
        case dict():
            return {str(key): _as_json(item) for key, item in cell.items()}
        case datetime():
            utc = cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell
            return utc.isoformat(timespec="milliseconds") + "Z"
        case Decimal():
            return float(cell)
    return str(cell)


def _parsed(cell: object) -> values.Json:
    try:
        return values.parse(cell)[0] if isinstance(cell, str) else None
    except ValueError:
        return cell
