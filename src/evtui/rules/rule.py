"""The Rule and Observation types, and the decorator that declares a rule."""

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
    """The identifiers in the message. Its runs and sessions are the subjects, which link related findings."""
    about: Sequence[Identifier] = ()
    """Further subjects, which the message does not name."""
    advice: str = ""
    """If set, replaces the rule's advice."""
    fix: tuple[str, ...] = ()
    """Shell commands from `fixes.py` that are safe to paste as they are."""
    choices: Sequence[Choice] = ()
    advice_for_a_test: str = ""
    """If set, replaces any other advice when the run or the session took place in CI."""
    unless_explained: str = ""
    """Text that is appended to the message if no other finding is the cause."""
    severity: Severity | None = None
    """If set, replaces the rule's severity."""
    certain: bool = True
    signature: str = ""
    """The key that groups a rule's observations, such as a task's name. It is unrelated to a format's `Signature`.

    It goes into the fingerprint, so it must have no IDs, paths or times. Observations with the same signature and
    subjects are merged into one finding with a count.
    """
    count: int = 1
    time: int | None = None
    """The time of the fault in epoch milliseconds. If None, the first citation's time is used."""
    impacts: Sequence[Impact] | None = None
    """If set, replaces the rule's impacts."""


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    failure_class: FailureClass
    severity: Severity
    about: str
    """The description of when the rule fires, for the rule reference."""
    advice: str
    check: Callable[[Scenario], Iterable[Observation]]
    symptoms: tuple[Symptom, ...] = ()
    """The kinds of symptom that the rule's findings are. A finding with a matching impact may be their cause."""
    impacts: tuple[Impact, ...] = ()
    """The impacts of the rule's findings, which may explain other findings. See `causes.py`."""
    verdict: Verdict | None = None
    """The verdict that a warning of this rule leads to. An error always leads to `fail`."""
    is_audit: bool = False
    """True if the rule checks evidence against a test's checklist, and so runs only for a test or on request."""
    reads_fields: bool = True
    """False if the rule reads only the text of files, and so is valid even for records of an unknown shape."""
    only_if_passing: bool = False
    """True if the rule's findings are reported only when the scenario would otherwise pass."""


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
