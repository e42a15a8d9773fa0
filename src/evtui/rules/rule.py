"""What a rule is, what it observes, and the finding that comes of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from evtui.formats.identifiers import Identifier
from evtui.model import Cite, Scenario

FailureClass = Literal[
    "setup",
    "capability_skip",
    "session_correlation",
    "sdk_run",
    "hook_normalization",
    "transport",
    "provider",
    "agent_session",
    "hook_handling",
    "replay",
    "integrity",
    "redaction",
    "coverage",
]
Severity = Literal["error", "warning", "info"]
Role = Literal["cause", "consequence", "note"]
Certainty = Literal["certain", "likely"]
Verdict = Literal["fail", "incomplete", "skip", "pass"]

MOST_CITATIONS = 20


@dataclass(frozen=True, slots=True)
class Observation:
    """One occurrence of what a rule looks for."""

    message: str
    evidence: Sequence[Cite | None]
    identifiers: Sequence[Identifier] = ()
    """What the message names. The runs and sessions among them are its subjects, which join it to other findings."""
    about: Sequence[Identifier] = ()
    """Further subjects."""
    advice: str = ""
    """In place of the rule's."""
    severity: Severity | None = None
    """In place of the rule's."""
    certain: bool = True
    signature: str = ""
    """What tells this fault from others of the rule, free of IDs, paths and times: a task's name, an HTTP status.

    It goes into the fingerprint. Observations with the same signature and subjects are one finding with a count.
    """
    count: int = 1
    time: int | None = None
    """When it happened, where its records do not say."""
    explains: Sequence[str] | None = None
    """In place of the rule's."""


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    failure_class: FailureClass
    severity: Severity
    about: str
    """When it fires, for the rule reference."""
    advice: str
    check: Callable[[Scenario], Iterable[Observation]]
    explains: tuple[str, ...] = ()
    """Patterns for the IDs of the rules whose findings follow from this one, among joined subjects."""
    verdict: Verdict | None = None
    """What a warning of this rule makes the verdict. An error always makes it `fail`."""
    is_audit: bool = False
    """Whether it holds evidence to a test's checklist, and so runs only for a test or when asked."""


RULES: dict[str, Rule] = {}
_Check = Callable[[Scenario], Iterable[Observation]]


def rule(
    id: str,
    failure_class: FailureClass,
    severity: Severity,
    advice: str,
    *,
    explains: str = "",
    verdict: Verdict | None = None,
    is_audit: bool = False,
) -> Callable[[_Check], _Check]:
    """Declare a rule. The function's docstring says when it fires."""

    def register(check: _Check) -> _Check:
        if id in RULES:
            raise ValueError(f"the rule {id} is declared twice")
        about = " ".join((check.__doc__ or "").split())
        RULES[id] = Rule(
            id, failure_class, severity, about, advice, check, tuple(explains.split()), verdict, is_audit
        )
        return check

    return register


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
    identifiers: tuple[Identifier, ...]
    evidence: tuple[Citation, ...]
    count: int
    fingerprint: str
    """The same for the same fault in another run."""
    subjects: tuple[Identifier, ...]
