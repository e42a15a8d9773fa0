"""A defect in the files of a replay bundle (an exported ACM run), regardless of how that run ended."""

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
    "copies-differ",
    "digest-missing",
]


@dataclass(frozen=True, slots=True)
class Flaw:
    kind: FlawKind
    topic: str
    """What was checked: a document such as the plan, a comparison between documents, or a hash."""
    message: str
    cites: tuple[Cite, ...]
    task: str = ""
    entry: str = ""
    missing_part: str = ""
    """Describes a missing goal, context, plan or ledger, such as `its goal (goal/goal.json)`."""
    identifiers: tuple[Identifier, ...] = ()
    """The conflicting IDs of an `id-mismatch`."""
    certain: bool = True
    is_minor: bool = False
    """True if the bundle can still be replayed."""

    @property
    def is_absence(self) -> bool:
        return self.kind in ("part-missing", "field-missing")


@dataclass(frozen=True, slots=True)
class Comparison:
    """A description of what was compared, and one of the compared records."""

    detail: str
    cite: Cite


@dataclass
class Inspection:
    flaws: list[Flaw] = field(default_factory=list)
    compared: dict[str, Comparison] = field(default_factory=dict)
    """The comparisons that could be made, by topic, including those that found a flaw."""
