"""The whole report."""

from dataclasses import dataclass

from evtui.text import count, listing
from evtui.views.report.matrix import Matrix
from evtui.views.report.scenario import ShownFinding, ShownScenario, Standing


@dataclass(frozen=True, slots=True)
class OldFinding:
    """One in a baseline."""

    scenario: str
    rule: str
    severity: str
    fingerprint: str
    message: str


@dataclass(frozen=True, slots=True)
class ReportDocument:
    scenarios: tuple[ShownScenario, ...]
    matrix: Matrix
    has_options: bool
    """Whether any option of `check` has a say in what fails."""
    is_strict: bool
    fixed: tuple[OldFinding, ...] | None
    """None without a baseline."""

    @property
    def leads_with_matrix(self) -> bool:
        return len(self.scenarios) != 1 or self.scenarios[0].is_store

    @property
    def passes(self) -> bool:
        return all(scenario.passes for scenario in self.scenarios)

    @property
    def findings(self) -> list[ShownFinding]:
        return [shown for scenario in self.scenarios for shown in scenario.findings]

    def tally(self, standing: Standing) -> int:
        return sum(shown.ruling.standing == standing for shown in self.findings)

    @property
    def outcome(self) -> str:
        """Why the exit code is what it is, where the options change it."""
        if not self.has_options:
            return ""
        result = "The check passes."
        if rules := [shown.finding.rule for shown in self.findings if shown.ruling.fails]:
            result = f"The check fails on {count(len(rules), 'finding')}: {listing(dict.fromkeys(rules))}."
        if self.fixed is None:
            return result
        numbers = f"{self.tally('new')} new, {self.tally('known')} known, {len(self.fixed)} fixed"
        return f"Against the baseline: {numbers}. {result}"
