"""A run's tool calls, counted or a page at a time."""

from evtui.store.query.events import ToolCall, calls_table
from evtui.store.record import Artifact
from evtui.store.sql import field_sql, literal
from evtui.store.store import Store


class Calls:
    def __init__(self, store: Store, log: Artifact, run: str = "") -> None:
        """`run` is needed only where reruns were appended to one log."""
        self._database, self._table = store.database, calls_table(store)
        self._condition = f"artifact = {log.number}"
        if run:
            self._condition += f""" AND coalesce(call, result) IN (SELECT id FROM internal.records
                WHERE artifact = {log.number} AND if(is_json, {field_sql("runId", "text")}, NULL) = {literal(run)})"""

    def count(self) -> tuple[int, int, int]:
        """How many there are, how many failed, and how many have no result."""
        ((total, failed, unanswered),) = self._database.rows(
            f"""SELECT count(*), count(*) FILTER (failed), count(*) FILTER (result IS NULL)
            FROM {self._table} WHERE {self._condition}"""
        )
        return total, failed, unanswered

    def page(self, start: int, stop: int, *, troubled: bool = False) -> list[ToolCall]:
        """A slice of the calls in order, or of only those that failed or have no result."""
        condition = self._condition + (" AND (failed OR result IS NULL)" if troubled else "")
        rows = self._database.rows(
            f"""SELECT * FROM {self._table} WHERE rowid IN (
                SELECT rowid FROM {self._table} WHERE {condition} ORDER BY rowid LIMIT {stop - start} OFFSET {start})
            ORDER BY rowid"""
        )
        return [ToolCall(*row) for row in rows]
