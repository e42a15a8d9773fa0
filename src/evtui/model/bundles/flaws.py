"""Something wrong with a bundle as a record, whatever became of its run."""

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
    """The part, join or hash that it is in."""
    message: str
    cites: tuple[Cite, ...]
    task: str = ""
    entry: str = ""
    lacked: str = ""
    """For a goal, context, plan or ledger that is missing: `its goal (goal/goal.json)`."""
    named: tuple[Identifier, ...] = ()
    certain: bool = True
    is_minor: bool = False
    """The bundle can still be replayed."""

    @property
    def is_absence(self) -> bool:
        return self.kind in ("part-missing", "field-missing")


@dataclass(frozen=True, slots=True)
class Agreement:
    """What was compared, and one of the records."""

    detail: str
    cite: Cite


@dataclass
class Inspection:
    flaws: list[Flaw] = field(default_factory=list)
    compared: dict[str, Agreement] = field(default_factory=dict)
    """By topic, the joins that had two sides to compare."""
