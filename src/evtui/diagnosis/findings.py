"""A finding: everything that one rule observed about one fault, with its place among causes and consequences."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.rules.causes import Impact
from evtui.rules.fixes import Choice
from evtui.rules.rule import MOST_CITATIONS, FailureClass, Observation, Rule, Severity, Verdict
from evtui.text import one_line

Role = Literal["cause", "consequence", "note"]
Certainty = Literal["certain", "likely"]

_LONGEST_TEXT = 1200


@dataclass(eq=False)
class Finding:
    """`ranking.rank` makes findings and sets their `id`, `cause` and `consequences`."""

    definition: Rule
    severity: Severity
    subjects: tuple[Identifier, ...]
    """The runs and sessions that the finding is about."""
    observations: list[Observation] = field(default_factory=list)
    """The first observation gives the message and the advice."""
    id: int = 0
    """The rank in the scenario, from 1. The first finding is the root cause."""
    cause: "Finding | None" = field(default=None, repr=False)
    consequences: "list[Finding]" = field(default_factory=list, repr=False)
    excerpt: Excerpt | None = None
    """The lines of the Babysitter process file that the stack trace of a cited error names."""

    @property
    def rule(self) -> str:
        return self.definition.id

    @property
    def failure_class(self) -> FailureClass:
        return self.definition.failure_class

    @property
    def first(self) -> Observation:
        return self.observations[0]

    @property
    def impacts(self) -> tuple[Impact, ...]:
        return self.definition.impacts if self.first.impacts is None else tuple(self.first.impacts)

    @property
    def verdict(self) -> Verdict | None:
        """The verdict that this finding calls for. None if a scenario can pass with it."""
        if self.severity == "warning":
            return self.definition.verdict
        return "fail" if self.severity == "error" else None

    @property
    def role(self) -> Role:
        if self.severity == "info":
            return "note"
        if self.cause:
            return "consequence"
        return "note" if self.failure_class == "coverage" and self.verdict is None else "cause"

    @property
    def caused_by(self) -> int | None:
        return self.cause.id if self.cause else None

    @property
    def certainty(self) -> Certainty:
        return "certain" if self.first.certain else "likely"

    @property
    def message(self) -> str:
        ending = "" if self.cause else self.first.unless_explained
        return one_line(self.first.message + ending, _LONGEST_TEXT)

    @property
    def advice(self) -> str:
        return one_line(self.first.advice or self.definition.advice, _LONGEST_TEXT)

    @property
    def fix(self) -> tuple[str, ...]:
        """Shell commands that are safe to paste as they are."""
        return self.first.fix

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(choice for choice in self.first.choices if choice.commands)

    @property
    def advice_with_choices(self) -> str:
        """The advice and then each choice, for an output that has only one field for both."""
        choices = (f"{choice.label}: `{' && '.join(choice.commands)}`." for choice in self.choices)
        return " ".join([self.advice, *choices])

    @property
    def commands(self) -> list[Choice]:
        """The fix and then the choices, each with its label."""
        return [*([Choice("Fix", self.fix)] if self.fix else []), *self.choices]

    @cached_property
    def identifiers(self) -> tuple[Identifier, ...]:
        observations = self.observations[:MOST_CITATIONS]
        return tuple(dict.fromkeys(identifier for seen in observations for identifier in seen.identifiers))

    @cached_property
    def evidence(self) -> tuple[Cite, ...]:
        cites = (cite for seen in self.observations[:MOST_CITATIONS] for cite in seen.evidence if cite)
        return tuple(dict.fromkeys(cites))[:MOST_CITATIONS]

    def cites(self, record: int | None) -> bool:
        return any(cite.record.id == record for cite in self.evidence)

    @property
    def count(self) -> int:
        return sum(seen.count for seen in self.observations)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the rule and the signature, which is the same for the same fault in another run."""
        return hashlib.sha256(f"{self.rule}\n{self.first.signature}".encode()).hexdigest()[:16]

    def with_causes(self) -> "list[Finding]":
        """This finding, its cause, and so on to the root."""
        return [self, *self.cause.with_causes()] if self.cause else [self]

    @property
    def root(self) -> "Finding":
        return self.cause.root if self.cause else self

    def with_consequences(self) -> "Iterator[Finding]":
        yield self
        for consequence in self.consequences:
            yield from consequence.with_consequences()
