"""Tool calls summed up by tool."""

from evtui.store.database import number_list
from evtui.store.query.calls import Calls, ToolUse
from evtui.store.record import Artifact
from evtui.store.store import Store


def by_tool(store: Store, logs: list[Artifact]) -> list[ToolUse]:
    calls = Calls(store, [])
    calls._condition = f"artifact IN ({number_list(log.number for log in logs)})" if logs else ""
    return calls.by_tool()
