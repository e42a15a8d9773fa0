"""Finds the strings in JSON documents that may be identifiers, or may contain JSON with identifiers.

This is done in Python because DuckDB's `json_tree`, joined to a table, copies a document for each value in it.
"""

import re
from functools import cache
from itertools import islice

from evtui import values
from evtui.formats.format import Format
from evtui.formats.identifiers import FIELD_KINDS, FIELD_NAME, LONGEST_IDENTIFIER
from evtui.store.database import Row
from evtui.store.query import paging
from evtui.store.store import Store
from evtui.values import Json

TABLE = "internal.leaves"

_COLUMNS = {"record": "BIGINT", "artifact": "INTEGER", "field": "VARCHAR", "value": "VARCHAR"}
_FIELD_NAME = re.compile(FIELD_NAME)
_ROWS_PER_INSERT = 20_000


def build(store: Store, documents: str) -> None:
    """Fills TABLE from `documents`, a query for the `id`, `artifact` and `text` of JSON records."""
    database = store.database
    database.replace(TABLE, _COLUMNS, [])
    for within in paging.conditions(database, documents):
        page = database.rows(f"FROM ({documents}) WHERE {within}")
        rows = (row for record in page for row in _rows(store, record))
        while batch := list(islice(rows, _ROWS_PER_INSERT)):
            database.insert(TABLE, _COLUMNS, batch)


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
