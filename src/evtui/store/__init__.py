"""DuckDB: the schema, loading, and every query."""

from evtui.store.store import Store

__all__ = ["Store"]
