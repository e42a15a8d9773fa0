"""Searching the evidence for what a user types."""

from collections.abc import Iterable

from evtui.store import Store
from evtui.store.query.filters import Term, matching, parse, spelled

__all__ = ["Search", "Store", "Term", "parse", "spelled"]


class Search:
    """Words are sought in what is shown, and fields in the record behind it."""

    def __init__(self, store: Store, text: str, among: Iterable[int]) -> None:
        terms = parse(text)
        fields = [term for term in terms if term.field]
        self._words = [term for term in terms if not term.field]
        self._records = matching(store, fields, among) if fields else None

    def matches(self, shown: str, record: int | None) -> bool:
        has_words = all(word.occurs_in(shown) != word.negated for word in self._words)
        return has_words and (self._records is None or record in self._records)
