"""Starting DuckDB takes as long as the rest of a small test, so the fixtures reuse its instances."""

import atexit
import tempfile
from contextlib import nullcontext
from unittest.mock import patch

from evtui.store.database import Database

_USUAL_TEMPORARY_FOLDER = tempfile.gettempdir()
_idle = []


class _Borrowed(Database):
    """Closing it empties the instance and keeps that for the next test."""

    def __init__(self):
        if not _idle:
            _idle.append(Database())
            atexit.register(_idle[-1].close)
        self._owner = _idle.pop()
        vars(self).update(vars(self._owner), _cursors={})

    def close(self):
        if self._closed:
            return
        self._closed = True
        for cursor in self._cursors.values():
            cursor.close()
        owner = self._owner
        for (view,) in owner.rows(
            "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
        ):
            owner.rows(f"DROP VIEW {view}")
        for (table,) in owner.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"):
            owner.rows(f"DROP TABLE {table}")
        for (schema,) in owner.rows("SELECT schema_name FROM duckdb_schemas() WHERE NOT internal"):
            owner.rows(f"DROP SCHEMA {schema} CASCADE")
        _idle.append(owner)


def reused_database():
    """A `Store` that is created inside this context borrows an instance."""
    # A test that moves the temporary folder checks what a real instance writes there.
    if tempfile.gettempdir() != _USUAL_TEMPORARY_FOLDER:
        return nullcontext()
    return patch("evtui.store.store.Database", _Borrowed)
