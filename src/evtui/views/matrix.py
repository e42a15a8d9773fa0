"""Many scenarios, or the many runs of one scenario, grouped by root cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evtui.analysis.not_judged import in_one_line
from evtui.audit import permutations
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.matrix import cause_label, is_matrix
from evtui.diagnosis.results import Diagnosis, RunVerdict
from evtui.rules.rule import Severity, Verdict
from evtui.text import count
from evtui.views import symbols
from evtui.views.phrases import caveat, setting


@dataclass(frozen=True, slots=True)
class MatrixMember:
    """A scenario, or a run in one."""

    diagnosis: Diagnosis
    run: RunVerdict | None
    verdict: Verdict
    cause: Finding | None

    @property
    def name(self) -> str:
        return self.run.id if self.run else self.diagnosis.name

    @property
    def warnings(self) -> int:
        if self.run is None:
            return self.diagnosis.warnings
        findings = (finding for finding in self.diagnosis.findings if finding.severity == "warning")
        return sum(any(subject.value == self.run.id for subject in each.subjects) for each in findings)

    @property
    def setting(self) -> str:
        return (
            " · ".join(filter(None, [self.run.name, self.run.display_state]))
            if self.run
            else setting(self.diagnosis)
        )


@dataclass(frozen=True, slots=True)
class CauseGroup:
    verdict: Verdict
    cause: str
    """Such as `provider quota`. It is empty for the members that passed."""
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


class Coverage(NamedTuple):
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
    covered: tuple[Coverage, ...]
    not_covered: tuple[Coverage, ...]
    not_judged: str
    """One line on the evidence that no verdict covers, if there is any."""

    @property
    def members(self) -> list[MatrixMember]:
        return [member for group in self.groups for member in group.members]

    @property
    def shows_coverage(self) -> bool:
        """True if the members are scenarios, and at least one is an audited scenario of the agent stack."""
        return self.unit == "scenario" and any(
            member.diagnosis.shown_audit.primary_path for member in self.members
        )

    @property
    def coverage(self) -> str:
        total = len(self.covered) + len(self.not_covered)
        line = f"passing scenarios cover {len(self.covered)} of {total} permutations and flows"
        return f"{line}: {', '.join(each.id for each in self.covered)}" if self.covered else line

    @property
    def other_errors(self) -> list[tuple[str, Finding]]:
        """The errors that are no member's root cause, such as a leaked key, each with its scenario's name."""
        return self._unlisted("error")

    @property
    def warnings(self) -> list[tuple[str, Finding]]:
        """The warnings that are no member's root cause, such as a refused breakpoint in a run that passes."""
        return self._unlisted("warning")

    def _unlisted(self, severity: Severity) -> list[tuple[str, Finding]]:
        diagnoses = {member.diagnosis.name: member.diagnosis for member in self.members}
        listed = {(member.diagnosis.name, member.cause.id) for member in self.members if member.cause}
        return [
            (name, finding)
            for name, diagnosis in diagnoses.items()
            for finding in diagnosis.findings
            if finding.role == "cause" and finding.severity == severity and (name, finding.id) not in listed
        ]

    @property
    def headlines(self) -> list[Headline]:
        lines = []
        for verdict in dict.fromkeys(group.verdict for group in self.groups):
            groups = [group for group in self.groups if group.verdict == verdict]
            total = sum(len(group.members) for group in groups)
            causes = tuple(f"{len(group.members):,} {group.cause}" for group in groups if group.cause)
            warnings = sum(member.warnings for group in groups for member in group.members)
            headline = f"{total:,} {symbols.VERDICTS[verdict].word} {caveat(verdict, warnings)}"
            lines.append(Headline(verdict, headline.rstrip(), causes))
        if self.bare_runs:
            lines.append(Headline(None, count(self.bare_runs, "empty bare-run folder")))
        return lines


def matrix_of(diagnoses: Sequence[Diagnosis]) -> Matrix:
    is_by_run = len(diagnoses) == 1 and is_matrix(diagnoses)
    if is_by_run:
        members = list(_runs(diagnoses[0]))
    else:
        members = [
            MatrixMember(diagnosis, None, diagnosis.verdict, diagnosis.cause) for diagnosis in diagnoses
        ]
    grouped = defaultdict(list)
    for member in members:
        grouped[member.verdict, cause_label(member.cause) if member.cause else ""].append(member)
    groups = [CauseGroup(verdict, cause, tuple(found)) for (verdict, cause), found in grouped.items()]
    groups.sort(key=lambda group: (symbols.verdict_rank(group.verdict), -len(group.members), group.cause))
    coverage = list(_coverage(diagnoses))
    return Matrix(
        unit="run" if is_by_run else "scenario",
        groups=tuple(groups),
        bare_runs=sum(run.is_bare for diagnosis in diagnoses for run in diagnosis.runs),
        covered=tuple(each for each in coverage if each.scenarios),
        not_covered=tuple(each for each in coverage if not each.scenarios),
        not_judged=in_one_line(each for diagnosis in diagnoses for each in diagnosis.not_judged),
    )


def _runs(diagnosis: Diagnosis) -> Iterator[MatrixMember]:
    for run in reversed(diagnosis.runs):
        if not run.is_bare or run.verdict != "pass":
            yield MatrixMember(
                diagnosis, run, run.verdict, diagnosis.findings[run.cause - 1] if run.cause else None
            )


def _coverage(diagnoses: Sequence[Diagnosis]) -> Iterator[Coverage]:
    passed = [diagnosis for diagnosis in diagnoses if diagnosis.verdict == "pass"]
    for each in (*permutations.STACK, *permutations.FLOWS):
        names = tuple(diagnosis.name for diagnosis in passed if each.id in diagnosis.audit.supported)
        yield Coverage(each.id, each.title, names)
