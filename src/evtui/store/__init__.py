"""DuckDB: the schema, loading, and every query."""

from evtui.store.store import Progress, Store

__all__ = ["Progress", "Store"]
