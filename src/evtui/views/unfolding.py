"""A view's rows with every fold open, so that a search finds what is folded."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from evtui.views.listing import StaticListing
from evtui.views.rows import Row

_DEEPEST_FOLD = 8
_MOST_FOLDS = 2000
_MOST_ROWS = 50_000


class Unfolded:
    def __init__(self, rows_with: Callable[[frozenset[str]], Sequence[Row]], toggled: frozenset[str]) -> None:
        """`rows_with` returns the view's rows for a set of toggled fold keys."""
        rows = rows_with(toggled)
        self._openers: dict[str, str] = {}
        for _ in range(_DEEPEST_FOLD):
            closed = frozenset(row.key for row in rows if row.expanded is False) - set(self._openers.values())
            if not closed or len(closed) > _MOST_FOLDS or len(rows) > _MOST_ROWS:
                break
            toggled ^= closed
            earlier, rows = rows, rows_with(toggled)
            self._note_openers(earlier, rows, closed)
        self.listing = StaticListing(rows)

    def _note_openers(self, earlier: Sequence[Row], rows: Sequence[Row], opened: frozenset[str]) -> None:
        """Records which fold revealed each new row: the nearest fold above it that was just opened."""
        shown = {row.key for row in rows}
        known, opener = {row.key for row in earlier}, ""
        # An "N more" row disappears when it is opened, so it is located by the row before it.
        gone = {
            before.key: row.key
            for before, row in pairwise(earlier)
            if row.key in opened and row.key not in shown
        }
        for row in rows:
            if row.key not in known:
                self._openers[row.key] = opener
            elif row.key in opened:
                opener = row.key
            opener = gone.get(row.key, opener)

    def folds_over(self, key: str) -> Iterator[str]:
        """Yields the keys of the folds to toggle so that the row `key` becomes visible."""
        while key := self._openers.get(key, ""):
            yield key
