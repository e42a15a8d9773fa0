"""Runs a user's SQL statement and returns its first rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from evtui.errors import QueryError
from evtui.store.database import Row
from evtui.store.query.tables import Tables

_FINDING_COLUMNS = {"rule", "rank", "severity", "fingerprint"}


@dataclass(frozen=True, slots=True)
class FirstRows:
    """The first rows of a statement's result, or its error."""

    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()
    has_more: bool = False
    error: str = ""

    @property
    def record_ids(self) -> list[int | None]:
        """The record ID of each row, or None. Next to a finding's columns, `id` is a finding ID and is ignored."""
        if "record" in self.columns:
            column = self.columns.index("record")
        elif "id" in self.columns and _FINDING_COLUMNS.isdisjoint(self.columns):
            column = self.columns.index("id")
        else:
            return [None for _ in self.rows]
        return [row[column] if type(row[column]) is int else None for row in self.rows]


def first_rows(tables: Tables, sql: str, most: int) -> FirstRows:
    try:
        result = tables.query(sql)
        rows = list(islice(result.rows, most + 1))
    except QueryError as error:
        return FirstRows(error=str(error))
    return FirstRows(result.columns, rows[:most], has_more=len(rows) > most)
