"""The interface through which a pane fetches and searches its rows, and an implementation for rows in memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from evtui.analysis.search import Search
from evtui.formats.identifiers import Identifier
from evtui.views.rows import Row

COLUMNS = "columns"
"""The key of a table's header row."""


class Hit(NamedTuple):
    key: str
    number: int
    total: int


class Listing(Protocol):
    """A pane's rows. `len` and `window` are quick enough for a key press; other methods may run a slow query."""

    def __len__(self) -> int: ...

    def window(self, start: int, stop: int) -> Sequence[Row]: ...

    def index_of(self, key: str) -> int | None: ...

    def key_for(
        self, record: int | None, field: str = "", identifier: Identifier | None = None
    ) -> str | None:
        """Returns the key of the row that best represents the record, or failing that the identifier."""

    def fold_over(self, key: str) -> str | None:
        """Returns the key of the fold that contains the row, if any."""

    def find(self, search: Search, key: str | None, *, backwards: bool) -> Hit | None:
        """Returns the next match after the row `key`, wrapping round."""


class StaticListing:
    """A listing whose rows are all in memory."""

    def __init__(self, rows: Sequence[Row] = ()) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def window(self, start: int, stop: int) -> Sequence[Row]:
        return self.rows[start:stop]

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {row.key: index for index, row in enumerate(self.rows)}

    def index_of(self, key: str) -> int | None:
        return self._indexes.get(key)

    def key_for(
        self, record: int | None, field: str = "", identifier: Identifier | None = None
    ) -> str | None:
        def fit(row: Row) -> tuple[bool, ...]:
            """Ranks a row. The identifier decides among rows that share one record, as in a checkpoint."""
            is_own = record is not None and row.record == record
            is_named = identifier is not None and row.identifier == identifier
            is_exact, has_it = is_own and row.field == field, is_own or record in row.other_records
            return is_exact, is_own and is_named, is_own, has_it and is_named, has_it, is_named

        found = (row for row in self.rows if row.selectable and any(fit(row)))
        best = max(found, key=fit, default=None)
        return best.key if best else None

    def fold_over(self, key: str) -> str | None:
        return None

    def find(self, search: Search, key: str | None, *, backwards: bool) -> Hit | None:
        found = [block.start for block in self._matches(search)]
        if not found:
            return None
        here = self._indexes.get(key or "", -1)
        before = sum(index < here for index in found)
        after = before + 1 if here in found else before
        number = (before - 1 if backwards else after) % len(found)
        return Hit(self.rows[found[number]].key, number + 1, len(found))

    def filtered(self, search: Search) -> "StaticListing":
        """Returns the matching rows, under the table's header row if there is one."""
        found = [self.rows[index] for block in self._matches(search) for index in block]
        columns = [row for row in self.rows if row.key == COLUMNS and not row.selectable]
        return StaticListing(columns[:1] + found if found else [])

    def _blocks(self) -> Iterator[range]:
        """Yields the index range of each selectable row together with its continuation lines."""
        for start, row in enumerate(self.rows):
            if row.selectable:
                stop = start + 1
                while stop < len(self.rows) and self.rows[stop].key.startswith(f"{row.key}\n"):
                    stop += 1
                yield range(start, stop)

    def _matches(self, search: Search) -> Iterator[range]:
        matches = search.matcher(row.record for row in self.rows if row.record)
        for block in self._blocks():
            rows = self.rows[block.start : block.stop]
            identifier_values = (
                segment.identifier.value for row in rows for segment in row.segments if segment.identifier
            )
            shown = " ".join([*(row.text for row in rows), *identifier_values, rows[0].search_text()])
            if matches(shown, rows[0].record):
                yield block
