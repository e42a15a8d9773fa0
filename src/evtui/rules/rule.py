"""What a rule is, and what it observes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import Choice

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
    fix: tuple[str, ...] = ()
    """Shell commands from `fixes.py` that are safe to paste as they are."""
    choices: Sequence[Choice] = ()
    advice_for_a_test: str = ""
    """In place of any other advice, if the run or the session took place in CI."""
    unless_explained: str = ""
    """Ends the message, if no other finding is its cause."""
    severity: Severity | None = None
    """In place of the rule's."""
    certain: bool = True
    signature: str = ""
    """What tells this fault from others of the rule, free of IDs, paths and times: a task's name, an HTTP status.

    It goes into the fingerprint. Observations with the same signature and subjects are one finding with a count.
    """
    count: int = 1
    time: int | None = None
    """When it happened, where its first citation does not say."""
    impacts: Sequence[Impact] | None = None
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
    symptoms: tuple[Symptom, ...] = ()
    """What its findings are, for other faults to explain."""
    impacts: tuple[Impact, ...] = ()
    """What its findings do."""
    verdict: Verdict | None = None
    """What a warning of this rule makes the verdict. An error always makes it `fail`."""
    is_audit: bool = False
    """Whether it holds evidence to a test's checklist, and so runs only for a test or when asked."""
    reads_fields: bool = True
    """False if it judges only the text of files, and so holds even where their shape is not understood."""
    only_if_passing: bool = False
    """Whether it counts only where the scenario would otherwise pass."""


RULES: dict[str, Rule] = {}
_Check = Callable[[Scenario], Iterable[Observation]]


def rule(
    id: str,
    failure_class: FailureClass,
    severity: Severity,
    advice: str,
    *,
    symptoms: Sequence[Symptom] = (),
    impacts: Sequence[Impact] = (),
    verdict: Verdict | None = None,
    is_audit: bool = False,
    reads_fields: bool = True,
    only_if_passing: bool = False,
) -> Callable[[_Check], _Check]:
    """Declare a rule. The function's docstring says when it fires."""

    def register(check: _Check) -> _Check:
        if id in RULES:
            raise ValueError(f"the rule {id} is declared twice")
        about = " ".join((check.__doc__ or "").split())
        RULES[id] = Rule(
            id=id,
            failure_class=failure_class,
            severity=severity,
            about=about,
            advice=advice,
            check=check,
            symptoms=tuple(symptoms),
            impacts=tuple(impacts),
            verdict=verdict,
            is_audit=is_audit,
            reads_fields=reads_fields,
            only_if_passing=only_if_passing,
        )
        return check

    return register
