"""The secrets that loading found. They stay in Python, where no query can reach them."""

import re
from itertools import islice

from evtui import masking
from evtui.masking import Leak
from evtui.store.database import Database

_PER_SWEEP = 200


class Secrets:
    def __init__(self, *, reveal: bool) -> None:
        self.reveal = reveal
        self.leaks: dict[int, list[Leak]] = {}
        """By record."""
        self.originals: dict[int, str] = {}
        """The text of each record that masking or a repair changed."""
        self._swept: dict[str, Leak] = {}

    def screen(self, record: int, text: str, is_json: bool) -> str:
        """The text to store. It is the same object if nothing changed."""
        masked, leaks = masking.mask(text, is_json=is_json)
        if not leaks:
            return text
        self.leaks[record] = leaks
        if self.reveal:
            return text
        self.originals.setdefault(record, text)
        return masked

    def known(self) -> dict[str, Leak]:
        """Values that only a field name gave away, so that they may also occur unmarked. Longest first."""
        found = {leak.value: leak for _, leaks in sorted(self.leaks.items(), reverse=True) for leak in leaks}
        found = self._swept | found
        unshaped = (value for value in found if masking.is_searchable(value) and not masking.mask(value)[1])
        return {value: found[value] for value in sorted(unshaped, key=lambda value: (-len(value), value))}

    def sweep(self, database: Database, fresh: str = "true") -> set[int]:
        """Mask the other occurrences of known values. Returns the artifacts that changed.

        `fresh` is a condition for the records since the last sweep. Only a new value is sought in the others.
        """
        known = {} if self.reveal else self.known()
        among = fresh if known.keys() <= self._swept.keys() else "true"
        self._swept |= known
        changed = set()
        remaining = iter(known)
        while batch := list(islice(remaining, _PER_SWEEP)):
            pattern = "|".join(map(re.escape, batch))
            matching = f"({among}) AND regexp_matches(text, $1)"
            hits = f"SELECT id, artifact, text FROM internal.records WHERE {matching}"
            for record, artifact, text in database.rows(hits, pattern):
                self.originals.setdefault(record, text)
                leaks = [Leak(known[value].kind, "", value) for value in batch if value in text]
                self.leaks.setdefault(record, []).extend(leaks)
                changed.add(artifact)
            update = f"UPDATE internal.records SET text = regexp_replace(text, $1, $2, 'g') WHERE {matching}"
            if changed:
                database.rows(update, pattern, masking.MASK)
        return changed
