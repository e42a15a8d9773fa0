"""The DuckDB connection: in memory, without file or network access, and spilling to a private folder."""

import re
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import orjson

from evtui.errors import Cancelled, LimitError, NoSpace
from evtui.store.sql import literal

Row = tuple[Any, ...]

MEMORY_LIMIT = "1GB"
_CLOSING_TRIES = 500
_ROWS_AT_ONCE = 10_000
# DuckDB has no exception class for a full disk. It may also refuse to spill after measuring the free space.
_NO_SPACE = re.compile(
    r"Could not (?:write|create|open|fsync|truncate).*: (?:No space|Disk quota|File too)|failed to offload"
)


class Database:
    """Each thread gets a cursor of its own, so any thread may call any method."""

    def __init__(self) -> None:
        try:
            self.scratch = tempfile.mkdtemp(prefix="evtui-")
        except OSError as error:
            raise NoSpace from error
        self._remove_scratch = weakref.finalize(self, shutil.rmtree, self.scratch, ignore_errors=True)
        self._connection = duckdb.connect(
            config={
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": f"{self.scratch}/spill",
                # Return freed memory to the system, or the peaks of all statements would add up.
                "allocator_flush_threshold": "16MB",
                "allocator_bulk_deallocation_flush_threshold": "4MB",
                # The database is never saved, and a checkpoint would stall the load to compress the tables.
                "checkpoint_threshold": "1TB",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._connection.execute(
            f"""SET allowed_directories = [{literal(self.scratch)}];
            SET enable_external_access = false;
            SET enable_progress_bar = false;
            SET lock_configuration = true"""
        )
        self._cursors: dict[int, duckdb.DuckDBPyConnection] = {}
        self._closed = False

    def cursor(self) -> duckdb.DuckDBPyConnection:
        if self._closed:
            raise Cancelled("the evidence is closed")
        thread = threading.get_ident()
        if thread not in self._cursors:
            self._cursors[thread] = self._connection.cursor()
        return self._cursors[thread]

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        with self.interruptible() as cursor:
            return cursor.execute(sql, parameters).fetchall()

    def each_row(self, sql: str) -> Iterator[Row]:
        """Streams a large result. The calling thread must run no other query until it has read the last row."""
        with self.interruptible() as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield from rows

    @contextmanager
    def interruptible(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Yields this thread's cursor. Ctrl-C raises KeyboardInterrupt, and `interrupt` raises Cancelled."""
        cursor = self.cursor()
        try:
            yield cursor
        except (duckdb.InterruptException, duckdb.ConnectionException) as error:
            raise Cancelled(str(error)) from None
        except duckdb.Error as error:
            if self._closed:
                raise Cancelled("the evidence is closed") from None
            if _NO_SPACE.search(str(error)):
                raise NoSpace from None
            if isinstance(error, duckdb.OutOfMemoryException):
                raise LimitError(f"this needs more than the limit of {MEMORY_LIMIT} of memory") from None
            raise
        except RuntimeError as error:
            if str(error) != "Query interrupted":
                raise
            cursor.interrupt()
            raise KeyboardInterrupt from None

    def value(self, sql: str, *parameters: object) -> Any:
        found = self.rows(sql, *parameters)
        return found[0][0] if found else None

    def insert(self, table: str, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self.rows(f"INSERT INTO {table} {_select(columns)}", _by_column(columns, rows))

    def replace(self, table: str, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> None:
        self.rows(f"CREATE OR REPLACE TABLE {table} AS {_select(columns)}", _by_column(columns, rows))

    def interrupt(self, thread: int | None = None) -> None:
        """Stops one thread's query, or every thread's if none is given. A stopped query raises Cancelled."""
        for owner, cursor in list(self._cursors.items()):
            if thread in (None, owner) and not self._closed:
                cursor.interrupt()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # DuckDB refuses to close while another thread is still inside a call.
        for _ in range(_CLOSING_TRIES):
            for cursor in list(self._cursors.values()):
                with suppress(duckdb.ConnectionException):
                    cursor.interrupt()
            with suppress(duckdb.ResourceInUseException):
                self._connection.close()
                break
            time.sleep(0.002)
        self._remove_scratch()


def _select(columns: Mapping[str, str]) -> str:
    """SQL that reads rows from one JSON parameter, which is many times faster than Python lists or executemany."""
    shape = orjson.dumps({name: [kind] for name, kind in columns.items()}).decode()
    unnested = ", ".join(f'unnest(batch."{name}") AS "{name}"' for name in columns)
    # A parameter that is used directly is folded into a constant, value by value.
    batch = f"SELECT from_json(decode(json), {literal(shape)}) AS batch FROM (SELECT $1::BLOB AS json)"
    return f"SELECT {unnested} FROM ({batch})"


def _by_column(columns: Iterable[str], rows: Sequence[Sequence[object]]) -> bytes:
    transposed = list(zip(*rows, strict=True))
    return orjson.dumps({name: transposed[index] if rows else [] for index, name in enumerate(columns)})


def number_list(numbers: Iterable[int]) -> str:
    """The numbers as an SQL list for `IN (…)`."""
    return ", ".join(str(int(number)) for number in numbers) or "NULL"


def among_ids(ids: Collection[int]) -> str:
    """An SQL condition on `id`. It includes the range, so that DuckDB skips the rest of the table."""
    return f"id BETWEEN {min(ids)} AND {max(ids)} AND id IN ({number_list(ids)})" if ids else "false"
