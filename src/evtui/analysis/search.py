"""Matches rows and records against a search that the user typed."""

from collections.abc import Callable, Iterable

from evtui.formats.identifiers import Identifier
from evtui.store import Store
from evtui.store.query import filters


def filter_for(identifier: Identifier) -> str:
    """Returns the filter text that matches every record that names the identifier."""
    return filters.spelled(identifier.kind, identifier.value)


class Search:
    """A search in which a plain word matches a row's text, and `field=value` matches the row's record."""

    def __init__(self, store: Store, text: str) -> None:
        self._store, self.text = store, text

    def matcher(self, records: Iterable[int]) -> Callable[[str, int | None], bool]:
        """Returns a predicate on a row's text and record ID. The ID must be one of `records`."""
        terms = filters.parse(self.text)
        words, fields = [term for term in terms if not term.field], [term for term in terms if term.field]
        found = filters.matching(self._store, fields, records) if fields else None

        def matches(shown: str, record: int | None) -> bool:
            has_words = all(word.occurs_in(shown) != word.negated for word in words)
            return has_words and (found is None or record in found)

        return matches
