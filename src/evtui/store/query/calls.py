"""Pairs tool calls with their results, in SQL on the events table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from evtui.formats.events import CALLS, RESULTS
from evtui.formats.format import Format
from evtui.store.database import Row, number_list
from evtui.store.query import events
from evtui.store.query.events import RunInLog
from evtui.store.sql import literal_list
from evtui.store.store import Store
from evtui.store_values import ToolCall, ToolUse


class CallCounts(NamedTuple):
    total: int
    failed: int
    unanswered: int


def table(store: Store) -> str:
    """Returns the name of a table with the columns of ToolCall, in log order."""

    def build() -> None:
        is_call, is_result = f"kind IN ({literal_list(CALLS)})", f"kind IN ({literal_list(RESULTS)})"
        store.database.rows(
            f"""CREATE OR REPLACE TABLE internal.calls AS
            SELECT tool_call AS id, coalesce(arg_min(tool, e.id), '') AS name, log, run,
                coalesce(arg_min(session, e.id), '') AS session,
                coalesce(min(id) FILTER (kind = 'call'), min(id) FILTER ({is_call})) AS call,
                max(id) FILTER ({is_result}) AS result,
                min(ts) FILTER ({is_call}) AS started, max(ts) FILTER ({is_result}) AS ended,
                bool_or(kind = 'failed_result') AS failed, count(*) FILTER (fault = 'denied') > 0 AS was_denied,
                coalesce(max(sdk_command), '') AS sdk_command,
                coalesce(max(id) FILTER (has_text AND {is_call}), min(id) FILTER (has_text)) AS with_input
            FROM {events.table(store)} AS e
            WHERE tool_call <> '' GROUP BY log, run, tool_call ORDER BY log, min(e.id), min(block)"""
        )

    store.once("calls", build)
    return "internal.calls"


class Calls:
    """Queries on the tool calls of some runs."""

    def __init__(self, store: Store, places: Sequence[RunInLog], *, after: int = 0) -> None:
        """Calls up to the record ID `after` are left out."""
        self._store, self._after = store, after
        self._condition = " OR ".join(place.condition for place in places)

    def _rows(self, columns: str, rest: str, *parameters: object) -> list[Row]:
        if not self._condition:
            return []
        own = f"({self._condition}) AND coalesce(call, result) > {self._after}"
        sql = f"SELECT {columns} FROM {table(self._store)} WHERE {own} {rest}"
        return self._store.database.rows(sql, *parameters)

    def _where(self, condition: str, *parameters: object, limit: str = "") -> list[ToolCall]:
        return [
            ToolCall(*row) for row in self._rows("*", f"AND {condition} ORDER BY rowid {limit}", *parameters)
        ]

    def with_ids(self, ids: Iterable[str]) -> list[ToolCall]:
        return self._where("id IN (SELECT unnest(string_split($1, chr(10))))", "\n".join(ids))

    def page(self, start: int, stop: int, *, only_unsuccessful: bool = False) -> list[ToolCall]:
        """Returns a slice of the calls. With `only_unsuccessful`, only calls that failed or have no result count."""
        condition = "(failed OR result IS NULL)" if only_unsuccessful else "true"
        return self._where(condition, limit=f"LIMIT {stop - start} OFFSET {start}")

    def count(self) -> CallCounts:
        rows = self._rows("count(*), count(*) FILTER (failed), count(*) FILTER (result IS NULL)", "")
        return CallCounts(*rows[0]) if rows else CallCounts(0, 0, 0)

    def by_tool(self) -> list[ToolUse]:
        columns = """name, count(*), count(*) FILTER (failed), arg_max(failed, rowid),
            arg_max(result IS NOT NULL, rowid), arg_max(coalesce(result, call), rowid)"""
        return [ToolUse(*row) for row in self._rows(columns, "GROUP BY name ORDER BY min(rowid)")]


def of_format(store: Store, format: Format, *, only_sdk: bool = False) -> dict[RunInLog, list[ToolCall]]:
    """The tool calls in all logs of a format. One query fetches them, since a project may have thousands of logs."""

    def fetch() -> dict[RunInLog, list[ToolCall]]:
        logs = number_list(file.number for file in store.artifacts if file.format is format)
        wanted = "sdk_command <> ''" if only_sdk else "true"
        sql = f"FROM {table(store)} WHERE log IN ({logs}) AND {wanted} ORDER BY rowid"
        found = defaultdict(list)
        for call in map(ToolCall._make, store.database.each_row(sql)):
            found[RunInLog(call.log, call.run)].append(call)
        return found

    return store.once(f"calls of {format.name}, {only_sdk}", fetch)


def calls_at(
    store: Store, records: Sequence[int], column: Literal["call", "result"] = "call"
) -> list[ToolCall]:
    """The tool calls whose `call`, or `result`, is one of these records."""
    if not records:
        return []
    within = f"{column} BETWEEN {min(records)} AND {max(records)}"
    sql = f"FROM {table(store)} WHERE {within} AND list_contains([{number_list(records)}], {column})"
    return [ToolCall(*row) for row in store.database.rows(sql)]


def unanswered_calls(store: Store, most: int = 20) -> dict[RunInLog, list[ToolCall]]:
    """The last `most` calls of each run that have no result."""

    def fetch() -> dict[RunInLog, list[ToolCall]]:
        found = defaultdict(list)
        for row in store.database.rows(
            f"""FROM {table(store)} WHERE result IS NULL
            QUALIFY row_number() OVER (PARTITION BY log, run ORDER BY call DESC) <= {most} ORDER BY call"""
        ):
            call = ToolCall(*row)
            found[RunInLog(call.log, call.run)].append(call)
        return found

    return store.once("unanswered", fetch)
