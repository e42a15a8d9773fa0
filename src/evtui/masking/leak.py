"""The types that describe a secret and its position in a text."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

MASK = "[MASKED]"


@dataclass(frozen=True, slots=True)
class Leak:
    kind: str
    name: str
    """The field or variable that held the value, if any."""
    value: str = field(repr=False)
    is_certain: bool
    """True if the value is clearly a credential. False if only its name or its position suggests so."""
    may_be_name: bool = False
    """True for a guess that reads like a name, so that the same text elsewhere is likely no secret."""

    @property
    def token(self) -> str:
        """The value without a scheme such as `Bearer`."""
        return self.value.rpartition(" ")[2]


class Occurrence(NamedTuple):
    start: int
    leak: Leak

    @property
    def end(self) -> int:
        return self.start + len(self.leak.value)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern on first use, since most evidence needs few of the patterns."""
    return re.compile(pattern, re.ASCII)
