"""The strings in documents that may be identifiers, or may hold some as JSON.

They are found in Python. DuckDB's `json_tree`, joined to a table, copies a document for each value in it.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from evtui import limits, values
from evtui.formats.format import Format
from evtui.formats.identifiers import FIELD_KINDS, FIELD_NAME, LONGEST_IDENTIFIER
from evtui.store.database import Row
from evtui.store.store import Store
from evtui.values import Json

TABLE = "internal.leaves"

_COLUMNS = {"record": "BIGINT", "artifact": "INTEGER", "field": "VARCHAR", "value": "VARCHAR"}
_FIELD_NAME = re.compile(FIELD_NAME)
_PAGE_CHARACTERS = 4 * limits.MIB
_ROWS_PER_INSERT = 20_000


def build(store: Store, documents: str) -> None:
    """Fill TABLE from `documents`, a query for the `id` and `text` of records that are JSON."""
    database = store.database
    database.replace(TABLE, _COLUMNS, [])
    for page in _pages(store, documents):
        rows = (row for record in page for row in _rows(store, record))
        while batch := list(islice(rows, _ROWS_PER_INSERT)):
            database.insert(TABLE, _COLUMNS, batch)


def _pages(store: Store, documents: str) -> Iterator[list[Row]]:
    """A few megabytes at a time, so that memory does not follow the size of the evidence."""
    store.database.rows(
        f"""CREATE OR REPLACE TABLE internal.paged AS
        SELECT id, sum(size) OVER (ORDER BY id) // {_PAGE_CHARACTERS} AS page
        FROM (SELECT id, strlen(text) AS size FROM ({documents}))"""
    )
    bounds = store.database.rows("SELECT min(id), max(id) FROM internal.paged GROUP BY page ORDER BY page")
    for first, last in bounds:
        within = f"id BETWEEN {first} AND {last}"
        yield store.database.rows(
            f"""SELECT id, artifact, text FROM internal.records
            WHERE {within} AND id IN (SELECT id FROM internal.paged WHERE {within})"""
        )
    store.database.rows("DROP TABLE internal.paged")


@cache
def _names(format: Format) -> set[str]:
    """The keys under which a format may have an identifier."""
    declared = (path.removesuffix(".*").rpartition(".")[2] for path in format.identifiers)
    return {*FIELD_KINDS, *declared}


def _rows(store: Store, record: Row) -> list[Row]:
    id, artifact, text = record
    names = _names(store.artifacts[artifact].format)
    found: list[Row] = []

    def visit(value: Json, parent: str, key: str | int, name: str) -> None:
        if type(value) is str:
            is_named = name in names and len(value) <= LONGEST_IDENTIFIER
            if is_named or ('":' in value and _FIELD_NAME.search(value)):
                found.append((id, artifact, f"{parent}.{key}"[2:], value))
        elif type(value) is dict:
            path = f"{parent}.{key}"
            for inner, child in value.items():
                visit(child, path, inner, inner.rpartition(".")[2])
        elif type(value) is list:
            path = f"{parent}.{key}"
            for index, child in enumerate(value):
                visit(child, path, index, name)

    visit(values.unfold(text), parent="", key="", name="")
    return found
