"""The result of `check`: the diagnoses, and which findings are failing, ignored or known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from evtui.diagnosis.engine import RULE_ERROR
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.reports.baseline import OldFinding
from evtui.text import count, listing
from evtui.views.matrix import Matrix, matrix_of

BaselineState = Literal["new", "known"]


@dataclass(frozen=True, eq=False)
class CheckResult:
    diagnoses: Sequence[Diagnosis]
    failing: Mapping[Finding, None]
    """The findings that make the check fail, as an ordered set."""
    ignored: set[Finding]
    baseline: Mapping[Finding, BaselineState]
    fixed: Sequence[OldFinding] | None
    """The baseline's findings that are gone. None without a baseline."""
    has_options: bool
    """True if any option changes which findings fail."""
    is_strict: bool

    @cached_property
    def matrix(self) -> Matrix:
        return matrix_of(self.diagnoses)

    def passes(self, diagnosis: Diagnosis) -> bool:
        return not any(finding in self.failing for finding in diagnosis.findings)

    @property
    def exit_code(self) -> int:
        rules = {finding.rule for finding in self.failing}
        return 2 if rules == {RULE_ERROR} else int(bool(rules))

    def count_of(self, state: BaselineState) -> int:
        return sum(each == state for each in self.baseline.values())

    def tags(self, finding: Finding) -> list[str]:
        """Such as `likely`, `3 times`, `ignored` and `known`."""
        tags = [
            "likely" if finding.certainty == "likely" else "",
            f"{finding.count:,} times" if finding.count > 1 else "",
            "ignored" if finding in self.ignored else "",
            self.baseline.get(finding, ""),
        ]
        return list(filter(None, tags))

    @property
    def conclusion(self) -> str:
        """Says why the exit code is what it is. It is empty unless options were given."""
        if not self.has_options:
            return ""
        result = "The check passes."
        if rules := [finding.rule for finding in self.failing]:
            result = f"The check fails on {count(len(rules), 'finding')}: {listing(dict.fromkeys(rules))}."
        if self.fixed is None:
            return result
        numbers = f"{self.count_of('new')} new, {self.count_of('known')} known, {len(self.fixed)} fixed"
        return f"Against the baseline: {numbers}. {result}"
