"""Turns observations into ranked findings. Repeats are merged, and each consequence follows its cause."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple, get_args

from evtui.analysis.links.chains import Chain
from evtui.diagnosis.causes import groups_of, link_causes
from evtui.diagnosis.findings import Finding
from evtui.formats.identifiers import RUN_KINDS
from evtui.rules.rule import Observation, Rule, Severity

_SEVERITIES = get_args(Severity)
_SUBJECT_KINDS = (*RUN_KINDS, "session")
_LATE_CLASSES = {"redaction": 1, "coverage": 2}


class SortKey(NamedTuple):
    """Findings are sorted by these fields in turn, the lowest first."""

    worst_severity: int
    """The worst severity among the finding and its consequences."""
    allows_a_pass: bool
    """The first finding must say why the scenario does not pass."""
    late_class: int
    """A leak or a gap in coverage did not stop the run, so whatever stopped it is read first."""
    is_of_another_run: bool
    """True for a run that is not joined to the agent under test, such as an older run in the home folder."""
    severity: int
    is_uncertain: bool
    explains_nothing: bool
    time: float
    wording: tuple[str, str]
    """Makes the order independent of the order of the files."""


def _sort_key(finding: Finding, of_other_runs: Collection[Finding] = ()) -> SortKey:
    first, family = finding.first, list(finding.with_consequences())
    times = [cite.record.ts for cite in first.evidence if cite and cite.record.ts]
    return SortKey(
        worst_severity=min(_SEVERITIES.index(each.severity) for each in family),
        allows_a_pass=not any(each.verdict for each in family),
        late_class=_LATE_CLASSES.get(finding.failure_class, 0),
        is_of_another_run=finding in of_other_runs,
        severity=_SEVERITIES.index(finding.severity),
        is_uncertain=not first.certain,
        explains_nothing=not finding.consequences,
        time=first.time or min(times, default=float("inf")),
        wording=(finding.rule, first.message),
    )


def rank(observed: Iterable[tuple[Rule, Observation]], chains: Sequence[Chain]) -> tuple[Finding, ...]:
    findings = sorted(_merged(observed), key=_sort_key)
    groups, tested = groups_of(findings, chains), {chain for chain in chains if chain.is_launched}
    link_causes(groups)
    of_other_runs = {finding for finding, own in groups.items() if tested and own and not tested & own}
    key = partial(_sort_key, of_other_runs=of_other_runs)
    for finding in findings:
        finding.consequences.sort(key=key)
    roots = sorted((finding for finding in findings if finding.cause is None), key=key)
    ranked = tuple(finding for root in roots for finding in root.with_consequences())
    for number, finding in enumerate(ranked, 1):
        finding.id = number
    return ranked


def _merged(observed: Iterable[tuple[Rule, Observation]]) -> list[Finding]:
    findings: dict[object, Finding] = {}
    for rule, seen in observed:
        identifiers = (*seen.identifiers, *seen.about)
        subjects = tuple(dict.fromkeys(subject for subject in identifiers if subject.kind in _SUBJECT_KINDS))
        severity = seen.severity or rule.severity
        # Notes are merged across runs. Otherwise the notes on a hundred runs would bury their faults.
        key = (rule.id, seen.signature, severity, frozenset(subjects) if severity != "info" else None)
        findings.setdefault(key, Finding(rule, severity, subjects)).observations.append(seen)
    return list(findings.values())
