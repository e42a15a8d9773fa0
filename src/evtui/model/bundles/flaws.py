"""A defect in a bundle's files, regardless of how its run ended."""

from dataclasses import dataclass, field
from typing import Literal

from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite

FlawKind = Literal[
    "part-missing",
    "field-missing",
    "digest-mismatch",
    "context-changed",
    "id-mismatch",
    "ledger-gap",
    "ledger-order",
    "ledger-cut",
    "spec-differs",
    "unknown-task",
    "result-differs",
]


@dataclass(frozen=True, slots=True)
class Flaw:
    kind: FlawKind
    topic: str
    """The part, join or hash that the flaw is in."""
    message: str
    cites: tuple[Cite, ...]
    task: str = ""
    entry: str = ""
    lacked: str = ""
    """Describes a missing goal, context, plan or ledger, such as `its goal (goal/goal.json)`."""
    named: tuple[Identifier, ...] = ()
    certain: bool = True
    is_minor: bool = False
    """True if the bundle can still be replayed."""

    @property
    def is_absence(self) -> bool:
        return self.kind in ("part-missing", "field-missing")


@dataclass(frozen=True, slots=True)
class Agreement:
    """A description of what was compared, and one of the compared records."""

    detail: str
    cite: Cite


@dataclass
class Inspection:
    flaws: list[Flaw] = field(default_factory=list)
    compared: dict[str, Agreement] = field(default_factory=dict)
    """The comparisons that could be made, by topic."""
