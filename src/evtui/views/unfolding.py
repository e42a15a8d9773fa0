"""A view's rows with every fold open, so that a search finds what is folded."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from evtui.views.listing import Listed
from evtui.views.rows import Row

_DEEPEST = 8
_MOST_FOLDS = 2000
_MOST_ROWS = 50_000


class Unfolded:
    def __init__(self, rows_with: Callable[[frozenset[str]], Sequence[Row]], toggled: frozenset[str]) -> None:
        """`rows_with` gives the rows for the keys of the folds that are toggled."""
        rows = rows_with(toggled)
        self._openers: dict[str, str] = {}
        for _ in range(_DEEPEST):
            closed = frozenset(row.key for row in rows if row.expanded is False) - set(self._openers.values())
            if not closed or len(closed) > _MOST_FOLDS or len(rows) > _MOST_ROWS:
                break
            toggled ^= closed
            earlier, rows = rows, rows_with(toggled)
            self._note_openers(earlier, rows, closed)
        self.listing = Listed(rows)

    def _note_openers(self, earlier: Sequence[Row], rows: Sequence[Row], opened: frozenset[str]) -> None:
        """What a fold holds comes right after the last row that was there before it opened."""
        shown = {row.key for row in rows}
        known, opener = {row.key for row in earlier}, ""
        # A row that only says how many more there are goes when it is opened.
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
        """Those to toggle, for a row to be seen."""
        while key := self._openers.get(key, ""):
            yield key
