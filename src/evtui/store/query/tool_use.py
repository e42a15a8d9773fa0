"""Tool calls summed up by tool, however many there are."""

from typing import NamedTuple

from evtui.store.database import number_list
from evtui.store.query import events
from evtui.store.record import Artifact
from evtui.store.store import Store


class ToolUse(NamedTuple):
    name: str
    calls: int
    failures: int
    last_failed: bool
    last_answered: bool
    last_record: int
    """The last call's result, or else the call."""


def by_tool(store: Store, logs: list[Artifact]) -> list[ToolUse]:
    """In order of first use."""
    rows = store.database.rows(
        f"""SELECT name, count(*), count(*) FILTER (failed), arg_max(failed, rowid),
            arg_max(result IS NOT NULL, rowid), arg_max(coalesce(result, call), rowid)
        FROM {events.calls_table(store)} WHERE artifact IN ({number_list(log.number for log in logs)})
        GROUP BY name ORDER BY min(rowid)"""
    )
    return [ToolUse(*row) for row in rows]
