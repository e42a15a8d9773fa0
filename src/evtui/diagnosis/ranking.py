"""Observations as ranked findings: repeats merged, and each consequence placed beneath its cause."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from evtui.analysis.links.chains import Chain
from evtui.diagnosis.causes import Fault, link_causes
from evtui.diagnosis.findings import Citation, Finding, Role
from evtui.formats.identifiers import RUN_KINDS
from evtui.rules.rule import MOST_CITATIONS, Observation, Rule, Severity
from evtui.text import one_line

_SEVERITIES = get_args(Severity)
_SUBJECT_KINDS = (*RUN_KINDS, "session")
_SIDE_CLASSES = {"redaction": 1, "coverage": 2}


class Precedence(NamedTuple):
    """Findings are sorted by these in turn, the lowest first."""

    worst_severity: int
    """Among it and its consequences."""
    leaves_the_verdict: bool
    """The first finding says why the scenario does not pass, so a mere warning comes after one that decides."""
    side_class: int
    """A leak or a gap in coverage did not stop the run, so what did is read first."""
    is_bystander: bool
    severity: int
    is_uncertain: bool
    explains_nothing: bool
    time: float
    wording: tuple[str, str]
    """So that the order of files changes nothing."""


def _decides(fault: Fault) -> bool:
    return fault.severity == "error" or (fault.severity == "warning" and fault.rule.verdict is not None)


def _precedence(fault: Fault) -> Precedence:
    first = fault.first
    times = [cite.record.ts for cite in first.evidence if cite and cite.record.ts]
    return Precedence(
        worst_severity=min(_SEVERITIES.index(each.severity) for each in fault.with_consequences()),
        leaves_the_verdict=not any(map(_decides, fault.with_consequences())),
        side_class=_SIDE_CLASSES.get(fault.rule.failure_class, 0),
        is_bystander=fault.is_bystander,
        severity=_SEVERITIES.index(fault.severity),
        is_uncertain=not first.certain,
        explains_nothing=not fault.consequences,
        time=first.time or min(times, default=float("inf")),
        wording=(fault.rule.id, first.message),
    )


def rank(observed: Iterable[tuple[Rule, Observation]], chains: Sequence[Chain]) -> tuple[Finding, ...]:
    faults = sorted(_merged(observed), key=_precedence)
    link_causes(faults, chains)
    for fault in faults:
        fault.consequences.sort(key=_precedence)
    roots = sorted((fault for fault in faults if fault.cause is None), key=_precedence)
    ranked = (fault for root in roots for fault in root.with_consequences())
    numbers = {fault: number for number, fault in enumerate(ranked, 1)}
    return tuple(_finding(fault, numbers) for fault in numbers)


def _merged(observed: Iterable[tuple[Rule, Observation]]) -> list[Fault]:
    faults: dict[object, Fault] = {}
    for rule, seen in observed:
        named = (*seen.identifiers, *seen.about)
        subjects = tuple(dict.fromkeys(subject for subject in named if subject.kind in _SUBJECT_KINDS))
        severity = seen.severity or rule.severity
        # Notes are merged across runs, or a store of a hundred runs would bury its faults under them.
        key = (rule.id, seen.signature, severity, frozenset(subjects) if severity != "info" else None)
        faults.setdefault(key, Fault(rule, severity, subjects)).observations.append(seen)
    return list(faults.values())


def _role(fault: Fault) -> Role:
    if fault.severity == "info":
        return "note"
    if fault.cause:
        return "consequence"
    is_paperwork = fault.rule.failure_class == "coverage" and fault.severity == "warning"
    return "note" if is_paperwork and fault.rule.verdict is None else "cause"


def _finding(fault: Fault, numbers: dict[Fault, int]) -> Finding:
    rule, first, shown = fault.rule, fault.first, fault.observations[:MOST_CITATIONS]
    cites = list(dict.fromkeys(cite for seen in shown for cite in seen.evidence if cite))
    return Finding(
        id=numbers[fault],
        rule=rule.id,
        failure_class=rule.failure_class,
        severity=fault.severity,
        role=_role(fault),
        caused_by=numbers[fault.cause] if fault.cause else None,
        certainty="certain" if first.certain else "likely",
        message=one_line(first.message if fault.cause else first.message + first.unless_explained, 1200),
        advice=one_line(first.advice or rule.advice, 1200),
        fix=first.fix,
        choices=tuple(choice for choice in first.choices if choice.commands),
        identifiers=tuple(dict.fromkeys(identifier for seen in shown for identifier in seen.identifiers)),
        evidence=tuple(
            Citation(cite.record.path, cite.record.line, cite.field, cite.record.id)
            for cite in cites[:MOST_CITATIONS]
        ),
        count=sum(seen.count for seen in fault.observations),
        fingerprint=hashlib.sha256(f"{rule.id}\n{first.signature}".encode()).hexdigest()[:16],
        subjects=fault.subjects,
    )
