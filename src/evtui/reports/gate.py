"""Decides which findings make `check` fail."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import get_args

from evtui.diagnosis.engine import RULE_ERROR, all_rules
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.diagnosis.verdicts import deciding_findings
from evtui.errors import EvtuiError
from evtui.reports.baseline import Baseline, OldFinding
from evtui.reports.result import BaselineState, CheckResult
from evtui.rules.rule import FailureClass


@dataclass(frozen=True, slots=True)
class Gate:
    strict: bool = False
    fail_on: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    baseline: Baseline | None = None

    @classmethod
    def of(
        cls, strict: bool, fail_on: Iterable[str], ignore: Iterable[str], baseline: Baseline | None = None
    ) -> "Gate":
        """Builds a gate from the user's options. An unknown name is refused, as it would let failures through."""
        return cls(strict, tuple(_selectors(fail_on)), tuple(_selectors(ignore)), baseline)

    @property
    def asks_for_audit(self) -> bool:
        """True if the options fail on the audit's warnings, so that the audit must run."""
        audit_rules = [rule for rule in all_rules() if rule.is_audit]
        matches = (_matches_selector(rule.id, rule.failure_class, self.fail_on) for rule in audit_rules)
        return self.strict or any(matches)

    def check(self, diagnoses: Sequence[Diagnosis]) -> CheckResult:
        findings = [finding for diagnosis in diagnoses for finding in diagnosis.findings]
        ignored = {finding for finding in findings if self._is_ignored(finding)}
        baseline = {finding: state for finding in findings if (state := self._baseline_state(finding))}
        counted = {finding for diagnosis in diagnoses for finding in self._counted(diagnosis)}
        excused = ignored | {finding for finding, state in baseline.items() if state == "known"}
        counted -= excused
        # A rule that crashed might have found anything, so no option excuses it.
        failing = dict.fromkeys(
            finding for finding in findings if finding in counted or finding.rule == RULE_ERROR
        )
        return CheckResult(
            diagnoses,
            failing,
            ignored,
            baseline,
            fixed=self._fixed(diagnoses),
            has_options=self != DEFAULT,
            is_strict=self.strict,
        )

    def _is_ignored(self, finding: Finding) -> bool:
        """The consequences of an ignored finding are ignored too."""
        return any(_matches(each, self.ignore) for each in finding.with_causes())

    def _baseline_state(self, finding: Finding) -> BaselineState | None:
        """A known cause makes its consequences known, since they depend on how far the run got."""
        if self.baseline is None or (finding.severity == "info" and finding.rule not in self.fail_on):
            return None
        return "known" if any(map(self.baseline.contains, finding.with_causes())) else "new"

    def _counted(self, diagnosis: Diagnosis) -> list[Finding]:
        """The findings that fail the check, unless they are ignored or known. A note counts only by its exact ID."""
        faults = [finding for finding in diagnosis.findings if finding.severity != "info"]
        if not self.fail_on:
            return faults if self.strict else deciding_findings(diagnosis.findings)
        by_id = [finding for finding in diagnosis.findings if finding.rule in self.fail_on]
        return by_id + [finding for finding in faults if _matches(finding, self.fail_on)]

    def _fixed(self, diagnoses: Sequence[Diagnosis]) -> tuple[OldFinding, ...] | None:
        if self.baseline is None:
            return None
        fixed = self.baseline.fixed(finding for diagnosis in diagnoses for finding in diagnosis.findings)
        if any(diagnosis.is_audited for diagnosis in diagnoses):
            return tuple(fixed)
        not_run = {rule.id for rule in all_rules() if rule.is_audit}
        return tuple(old for old in fixed if old.rule not in not_run)


DEFAULT = Gate()


def _matches(finding: Finding, selectors: tuple[str, ...]) -> bool:
    return _matches_selector(finding.rule, finding.failure_class, selectors)


def _matches_selector(rule: str, failure_class: str, selectors: tuple[str, ...]) -> bool:
    return any(name == failure_class or fnmatchcase(rule, name) for name in selectors)


def _selectors(option_values: Iterable[str]) -> Iterator[str]:
    lists = [option_values] if isinstance(option_values, str) else option_values
    for name in (name.strip() for listed in lists for name in listed.split(",")):
        classes, rules = get_args(FailureClass), [rule.id for rule in all_rules()]
        if name not in classes and not any(fnmatchcase(rule, name) for rule in rules):
            near = difflib.get_close_matches(name, [*classes, *rules], 1)
            hint = f"did you mean {near[0]}?" if near else f"the classes are {', '.join(classes)}"
            raise EvtuiError(f"'{name}' is not a class or a rule ID; {hint}")
        yield name
