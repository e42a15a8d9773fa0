"""Matches rows and records against a search that the user typed."""

from collections.abc import Callable, Iterable

from evtui.formats.identifiers import Identifier
from evtui.store import Store
from evtui.store.query import filters, terms
from evtui.store.query.terms import Term


def filter_for(identifier: Identifier) -> str:
    """Returns the filter text that matches every record that names the identifier."""
    return terms.spelled(identifier.kind, identifier.value)


def search_words(text: str) -> list[str]:
    """Returns the words to highlight for a search. Raises TermError."""
    sought = (term for clause in terms.parse(text) for term in clause)
    return [term.value for term in sought if not (term.negated or term.is_pattern or term.bounds)]


class Search:
    """A search in which a plain word matches a row's text, and `field=value` matches the row's record."""

    def __init__(self, store: Store, text: str) -> None:
        self._store, self.text = store, text

    def matcher(self, records: Iterable[int]) -> Callable[[str, int | None], bool]:
        """Returns a predicate on a row's text and record ID. The ID must be one of `records`."""
        clauses = terms.parse(self.text)
        among = list(records)
        fields = (term for clause in clauses for term in clause if term.field)
        found = {term: filters.matching(self._store, [(term,)], among) for term in fields}

        def holds(term: Term, shown: str, record: int | None) -> bool:
            return record in found[term] if term.field else bool(term.find(shown)) != term.negated

        return lambda shown, record: all(any(holds(term, shown, record) for term in each) for each in clauses)
