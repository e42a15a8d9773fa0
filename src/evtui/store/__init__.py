"""DuckDB: the schema, loading, and every query."""

from evtui.store.record import Artifact, Record
from evtui.store.store import Progress, Store

__all__ = ["Artifact", "Progress", "Record", "Store"]
