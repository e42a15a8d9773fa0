"""Values that loading found to be secrets, to be masked wherever else they occur."""

import re
from collections import defaultdict
from collections.abc import Iterable

from evtui import masking

_PREFIX = 10
_RUN = re.compile(masking.SEARCHABLE)
_FEW = 100


class KnownSecrets:
    def __init__(self, values: Iterable[str]) -> None:
        """A value that could be an ordinary word elsewhere, such as a short password, is not kept."""
        self._values = {
            value
            for value in values
            if _RUN.fullmatch(value)
            and (masking.is_searchable(value) or masking.mask(value)[0] == masking.MASK)
        }
        self._by_prefix = defaultdict(list)
        for value in self._values:
            self._by_prefix[value[:_PREFIX]].append(value)

    def __contains__(self, value: str) -> bool:
        return value in self._values

    def occurring(self, text: str) -> list[str]:
        """Longest first."""
        if len(self._values) <= _FEW:
            found = {value for value in self._values if value in text}
        else:
            # A log may have a new token on every line, and a search for each would take hours.
            found = {
                value
                for run in set(_RUN.findall(text))
                for start in range(len(run) - _PREFIX + 1)
                for value in self._by_prefix.get(run[start : start + _PREFIX], ())
                if run.startswith(value, start)
            }
        return sorted(found, key=lambda value: (-len(value), value))

    def mask(self, text: str) -> str:
        return masking.mask_known(text, self.occurring(text))
