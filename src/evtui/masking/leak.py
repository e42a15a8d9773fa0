"""A secret, and its place in a text."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

MASK = "[MASKED]"


@dataclass(frozen=True, slots=True)
class Leak:
    kind: str
    name: str
    """The field or variable that held it, if any."""
    value: str = field(repr=False)
    is_certain: bool
    """Whether the value is plainly a credential. Otherwise only its name or its place suggests so."""
    may_be_name: bool = False
    """Whether it is only a guess and reads like a name, so that elsewhere the same text is likely no secret."""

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
    """On first use, since most evidence needs few of them."""
    return re.compile(pattern, re.ASCII)
