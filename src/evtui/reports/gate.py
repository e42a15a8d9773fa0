"""Which findings make `check` fail."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import get_args

from evtui.diagnosis.engine import RULE_ERROR, all_rules
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.diagnosis.verdicts import deciding, lineage
from evtui.errors import EvtuiError
from evtui.reports.baseline import Baseline
from evtui.rules.rule import FailureClass
from evtui.views.report.document import OldFinding, ReportDocument
from evtui.views.report.layout import lay_out
from evtui.views.report.matrix import matrix_of
from evtui.views.report.scenario import Ruling, Standing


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
        """From what a user typed. A name that matches nothing is refused, as it would let failures through."""
        return cls(strict, tuple(_selectors(fail_on)), tuple(_selectors(ignore)), baseline)

    @property
    def asks_for_audit(self) -> bool:
        """A check that is to fail on the audit's warnings needs them."""
        audit_rules = [rule for rule in all_rules() if rule.is_audit]
        named = (_is_named(rule.id, rule.failure_class, self.fail_on) for rule in audit_rules)
        return self.strict or any(named)

    def _is_ignored(self, diagnosis: Diagnosis, finding: Finding) -> bool:
        """What follows from an ignored finding is ignored with it."""
        return any(_matches(each, self.ignore) for each in lineage(finding, diagnosis.findings))

    def _standing(self, diagnosis: Diagnosis, finding: Finding) -> Standing | None:
        """A known cause makes its consequences known, since they depend on how far the run got."""
        if self.baseline is None or (finding.severity == "info" and finding.rule not in self.fail_on):
            return None
        related = lineage(finding, diagnosis.findings)
        return "known" if any(self.baseline.knows(each) for each in related) else "new"

    def _failing(self, diagnosis: Diagnosis) -> list[Finding]:
        loud = [finding for finding in diagnosis.findings if finding.severity != "info"]
        if self.fail_on:
            named = {finding.id for finding in loud if _matches(finding, self.fail_on)}
            counted = [f for f in diagnosis.findings if f.id in named or f.rule in self.fail_on]
        else:
            counted = loud if self.strict else deciding(diagnosis.findings)
        # A rule that crashed might have found anything, so no option excuses it.
        return [finding for finding in diagnosis.findings if finding.rule == RULE_ERROR] + [
            finding
            for finding in counted
            if not self._is_ignored(diagnosis, finding) and self._standing(diagnosis, finding) != "known"
        ]

    def _rulings(self, diagnosis: Diagnosis) -> dict[int, Ruling]:
        failing = {finding.id for finding in self._failing(diagnosis)}
        return {
            finding.id: Ruling(
                fails=finding.id in failing,
                is_ignored=self._is_ignored(diagnosis, finding),
                standing=self._standing(diagnosis, finding),
            )
            for finding in diagnosis.findings
        }

    def _fixed(self, diagnoses: Sequence[Diagnosis]) -> tuple[OldFinding, ...] | None:
        if self.baseline is None:
            return None
        fixed = self.baseline.fixed(finding for diagnosis in diagnoses for finding in diagnosis.findings)
        if any(diagnosis.is_audited for diagnosis in diagnoses):
            return tuple(fixed)
        not_run = {rule.id for rule in all_rules() if rule.is_audit}
        return tuple(old for old in fixed if old.rule not in not_run)

    def exit_code(self, diagnoses: Sequence[Diagnosis]) -> int:
        rules = {finding.rule for each in diagnoses for finding in self._failing(each)}
        return 2 if rules == {RULE_ERROR} else int(bool(rules))

    def document(self, diagnoses: Sequence[Diagnosis], *, with_values: bool = False) -> ReportDocument:
        """The report under these options. `with_values` also reads the value at each citation."""
        scenarios = tuple(lay_out(each, self._rulings(each), with_values=with_values) for each in diagnoses)
        return ReportDocument(
            scenarios,
            matrix_of(scenarios),
            has_options=self != DEFAULT,
            is_strict=self.strict,
            fixed=self._fixed(diagnoses),
        )


DEFAULT = Gate()


def _matches(finding: Finding, selectors: tuple[str, ...]) -> bool:
    return _is_named(finding.rule, finding.failure_class, selectors)


def _is_named(rule: str, failure_class: str, selectors: tuple[str, ...]) -> bool:
    return any(name == failure_class or fnmatchcase(rule, name) for name in selectors)


def _selectors(given: Iterable[str]) -> Iterator[str]:
    lists = [given] if isinstance(given, str) else given
    for name in (name.strip() for listed in lists for name in listed.split(",")):
        classes, rules = get_args(FailureClass), [rule.id for rule in all_rules()]
        if name not in classes and not any(fnmatchcase(rule, name) for rule in rules):
            near = difflib.get_close_matches(name, [*classes, *rules], 1)
            hint = f"did you mean {near[0]}?" if near else f"the classes are {', '.join(classes)}"
            raise EvtuiError(f"'{name}' is not a class or a rule ID; {hint}")
        yield name
