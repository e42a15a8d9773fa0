"""Many scenarios, or one store of many runs, grouped by root cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evtui.analysis.not_judged import in_one_line
from evtui.audit import permutations
from evtui.diagnosis.matrix import cause_label
from evtui.diagnosis.results import RunVerdict
from evtui.rules.rule import Severity, Verdict
from evtui.text import count
from evtui.views import symbols
from evtui.views.report.scenario import ShownFinding, ShownScenario, caveat


@dataclass(frozen=True, slots=True)
class MatrixMember:
    """A scenario, or a run in one."""

    scenario: ShownScenario
    run: RunVerdict | None
    verdict: Verdict
    cause: ShownFinding | None

    @property
    def name(self) -> str:
        return self.run.id if self.run else self.scenario.name

    @property
    def warnings(self) -> int:
        if self.run is None:
            return self.scenario.warnings
        findings = (shown.finding for shown in self.scenario.findings if shown.finding.severity == "warning")
        return sum(any(subject.value == self.run.id for subject in each.subjects) for each in findings)

    @property
    def setting(self) -> str:
        return (
            " · ".join(filter(None, [self.run.name, self.run.standing]))
            if self.run
            else self.scenario.setting
        )


@dataclass(frozen=True, slots=True)
class CauseGroup:
    verdict: Verdict
    cause: str
    """Such as `provider quota`; nothing for what passed."""
    members: tuple[MatrixMember, ...]

    @property
    def title(self) -> str:
        total = f"{len(self.members):,} {symbols.VERDICTS[self.verdict].word}"
        return f"{total}: {self.cause}" if self.cause else total


class Headline(NamedTuple):
    """Such as `31 failed: 29 provider quota, 2 session correlation`."""

    verdict: Verdict | None
    total: str
    causes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return f"{self.total}: {', '.join(self.causes)}" if self.causes else self.total


class Covering(NamedTuple):
    """A permutation or a flow, and the passing scenarios that support it."""

    id: str
    title: str
    scenarios: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Matrix:
    unit: Literal["scenario", "run"]
    groups: tuple[CauseGroup, ...]
    """Failures first, the largest group first."""
    bare_runs: int
    covered: tuple[Covering, ...]
    not_covered: tuple[Covering, ...]
    not_judged: str
    """One line on the evidence that no verdict covers, if there is any."""

    @property
    def members(self) -> list[MatrixMember]:
        return [member for group in self.groups for member in group.members]

    @property
    def shows_coverage(self) -> bool:
        """Only audited scenarios of the agent stack can cover anything."""
        return self.unit == "scenario" and any(member.scenario.audit.primary_path for member in self.members)

    @property
    def coverage_lines(self) -> list[str]:
        if not self.shows_coverage:
            return []
        return [
            f"Covered: {', '.join(each.id for each in self.covered) or 'none'}",
            f"Left out: {', '.join(each.id for each in self.not_covered) or 'none'}",
        ]

    @property
    def other_errors(self) -> list[tuple[str, ShownFinding]]:
        """Those that are nobody's root cause, such as a leaked key beside a failed run, by scenario."""
        return self._unlisted("error")

    @property
    def warnings(self) -> list[tuple[str, ShownFinding]]:
        """Likewise, such as a refused breakpoint in a run that passes."""
        return self._unlisted("warning")

    def _unlisted(self, severity: Severity) -> list[tuple[str, ShownFinding]]:
        scenarios = {member.scenario.name: member.scenario for member in self.members}
        listed = {(member.scenario.name, member.cause.finding.id) for member in self.members if member.cause}
        return [
            (name, shown)
            for name, scenario in scenarios.items()
            for shown in scenario.findings
            if shown.finding.role == "cause"
            and shown.finding.severity == severity
            and (name, shown.finding.id) not in listed
        ]

    @property
    def headlines(self) -> list[Headline]:
        lines = []
        for verdict in dict.fromkeys(group.verdict for group in self.groups):
            groups = [group for group in self.groups if group.verdict == verdict]
            total = sum(len(group.members) for group in groups)
            causes = tuple(f"{len(group.members):,} {group.cause}" for group in groups if group.cause)
            warnings = sum(member.warnings for group in groups for member in group.members)
            words = f"{total:,} {symbols.VERDICTS[verdict].word} {caveat(verdict, warnings)}"
            lines.append(Headline(verdict, words.rstrip(), causes))
        if self.bare_runs:
            lines.append(Headline(None, count(self.bare_runs, "empty bare-run folder")))
        return lines


def matrix_of(scenarios: Sequence[ShownScenario]) -> Matrix:
    is_by_run = len(scenarios) == 1 and scenarios[0].is_store
    if is_by_run:
        members = list(_runs(scenarios[0]))
    else:
        members = [MatrixMember(scenario, None, scenario.verdict, scenario.cause) for scenario in scenarios]
    grouped = defaultdict(list)
    for member in members:
        grouped[member.verdict, cause_label(member.cause.finding) if member.cause else ""].append(member)
    groups = [CauseGroup(verdict, cause, tuple(found)) for (verdict, cause), found in grouped.items()]
    groups.sort(key=lambda group: (symbols.verdict_rank(group.verdict), -len(group.members), group.cause))
    coverings = list(_coverings(scenarios))
    return Matrix(
        unit="run" if is_by_run else "scenario",
        groups=tuple(groups),
        bare_runs=sum(run.is_bare for scenario in scenarios for run in scenario.runs),
        covered=tuple(each for each in coverings if each.scenarios),
        not_covered=tuple(each for each in coverings if not each.scenarios),
        not_judged=in_one_line(each for scenario in scenarios for each in scenario.not_judged),
    )


def _runs(store: ShownScenario) -> Iterator[MatrixMember]:
    for run in reversed(store.runs):
        if not run.is_bare or run.verdict != "pass":
            yield MatrixMember(store, run, run.verdict, store.findings[run.cause - 1] if run.cause else None)


def _coverings(scenarios: Sequence[ShownScenario]) -> Iterator[Covering]:
    passed = [scenario for scenario in scenarios if scenario.verdict == "pass"]
    for each in (*permutations.STACK, *permutations.FLOWS):
        names = tuple(scenario.name for scenario in passed if each.id in scenario.full_audit.supported)
        yield Covering(each.id, each.title, names)
