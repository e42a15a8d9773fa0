"""What a rule concluded, once it is ranked."""

from dataclasses import dataclass
from typing import Literal

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.formats.identifiers import Identifier
from evtui.rules.fixes import Choice
from evtui.rules.rule import FailureClass, Severity

Role = Literal["cause", "consequence", "note"]
Certainty = Literal["certain", "likely"]


@dataclass(frozen=True, slots=True)
class Citation:
    """Where a finding's proof is. `record` is the `id` in the `records` table."""

    path: str
    line: int
    field: str
    record: int


@dataclass(frozen=True, slots=True)
class Finding:
    id: int
    """Its rank in the scenario, from 1. The first is the root cause."""
    rule: str
    failure_class: FailureClass
    severity: Severity
    role: Role
    caused_by: int | None
    certainty: Certainty
    message: str
    advice: str
    fix: tuple[str, ...]
    """Shell commands that are safe to paste as they are."""
    choices: tuple[Choice, ...]
    identifiers: tuple[Identifier, ...]
    evidence: tuple[Citation, ...]
    count: int
    fingerprint: str
    """The same for the same fault in another run."""
    subjects: tuple[Identifier, ...]
    excerpt: Excerpt | None = None
    """Of the process file, if it cites an error whose stack names a line there."""

    @property
    def advice_with_choices(self) -> str:
        """For an output that has one field for the advice."""
        choices = (f"{choice.label}: `{' && '.join(choice.commands)}`." for choice in self.choices)
        return " ".join([self.advice, *choices])

    @property
    def commands(self) -> list[Choice]:
        """The fix and then the choices, each with its heading."""
        return [*([Choice("Fix", self.fix)] if self.fix else []), *self.choices]
