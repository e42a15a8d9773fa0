"""The rows of a pane, however many there are, and finding one among them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from evtui.analysis.search import Search
from evtui.formats.identifiers import Identifier
from evtui.views.rows import Row

COLUMNS = "columns"
"""The key of a table's first row."""


class Hit(NamedTuple):
    key: str
    number: int
    total: int


class Listing(Protocol):
    """`len` and `window` are quick enough for a key press. The rest may take a query."""

    def __len__(self) -> int: ...

    def window(self, start: int, stop: int) -> Sequence[Row]: ...

    def index_of(self, key: str) -> int | None: ...

    def key_for(
        self, record: int | None, field: str = "", identifier: Identifier | None = None
    ) -> str | None:
        """The row that best stands for the record, or else for the identifier."""

    def fold_over(self, key: str) -> str | None:
        """The fold to open so that a row can be seen."""

    def find(self, search: Search, key: str | None, *, backwards: bool) -> Hit | None:
        """The next match past a row, wrapping round."""


class Listed:
    """Rows that are all at hand."""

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
            """An identifier tells rows apart where they all share one record, as in a checkpoint."""
            is_own = record is not None and row.record == record
            is_named = identifier is not None and row.identifier == identifier
            is_exact, has_it = is_own and row.field == field, is_own or record in row.also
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

    def filtered(self, search: Search) -> "Listed":
        """A table keeps the names of its columns."""
        found = [self.rows[index] for block in self._matches(search) for index in block]
        columns = [row for row in self.rows if row.key == COLUMNS and not row.selectable]
        return Listed(columns[:1] + found if found else [])

    def _blocks(self) -> Iterator[range]:
        """Each row that the cursor stops on, with the lines that its text wraps onto."""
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
            named = (
                segment.identifier.value for row in rows for segment in row.segments if segment.identifier
            )
            shown = " ".join([*(row.text for row in rows), *named, rows[0].hidden_words()])
            if matches(shown, rows[0].record):
                yield block
