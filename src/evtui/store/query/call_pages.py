"""A run's tool calls."""

from evtui.store.query import calls
from evtui.store.query.events import RunInLog
from evtui.store.record import Artifact
from evtui.store.store import Store


class Calls(calls.Calls):
    def __init__(self, store: Store, log: Artifact, run: str = "") -> None:
        super().__init__(store, [RunInLog(log.number, run)])
        if not run:
            self._condition = f"artifact = {log.number}"
