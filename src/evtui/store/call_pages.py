"""A log's tool calls, counted or a page at a time."""

from evtui.store.events import ToolCall, calls_table
from evtui.store.record import Artifact
from evtui.store.store import Store


def count(store: Store, log: Artifact) -> tuple[int, int, int]:
    """How many there are, how many failed, and how many have no result."""
    ((total, failed, unanswered),) = store.database.rows(
        f"""SELECT count(*), count(*) FILTER (failed), count(*) FILTER (result IS NULL)
        FROM {calls_table(store)} WHERE artifact = {log.number}"""
    )
    return total, failed, unanswered


def page(store: Store, log: Artifact, start: int, stop: int, *, troubled: bool = False) -> list[ToolCall]:
    """A slice of the calls in order, or of only those that failed or have no result."""
    condition = f"artifact = {log.number}" + (" AND (failed OR result IS NULL)" if troubled else "")
    table = calls_table(store)
    rows = store.database.rows(
        f"""SELECT * FROM {table} WHERE rowid IN (
            SELECT rowid FROM {table} WHERE {condition} ORDER BY rowid LIMIT {stop - start} OFFSET {start})
        ORDER BY rowid"""
    )
    return [ToolCall(*row) for row in rows]
