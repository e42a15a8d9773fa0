"""Splits a query's records into pages of a few megabytes.

DuckDB works on 2,048 rows at once, and each step on large documents takes several times their size in memory.
"""

from evtui import limits
from evtui.store.database import Database
from evtui.store.store import Store

_PAGE_CHARACTERS = 2 * limits.MIB
_LARGE_RECORD = 2000
_MOST_PAGES = 32
"""Each page costs a separate query."""


def has_large_records(store: Store) -> bool:
    """True if the average record is large enough to need paging. Otherwise one query is quicker."""
    return store.characters > _LARGE_RECORD * store.loader.next_id


def conditions(database: Database, records: str) -> list[str]:
    """SQL conditions on ranges of `id` that together cover all the records of a query."""
    sizes = f"SELECT id, strlen(text) AS size FROM ({records})"
    total = database.value(f"SELECT sum(size) FROM ({sizes})") or 0
    page_size = max(_PAGE_CHARACTERS, total // _MOST_PAGES)
    bounds = database.rows(
        f"""SELECT min(id), max(id) FROM (SELECT id, sum(size) OVER (ORDER BY id) // {page_size} AS page FROM ({sizes}))
        GROUP BY page ORDER BY page"""
    )
    return [f"id BETWEEN {first} AND {last}" for first, last in bounds]
