"""Many scenarios, or one store of many runs, grouped by root cause."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evtui import audit
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis, RunVerdict
from evtui.rules.rule import Verdict
from evtui.text import count

VERDICT_WORDS: dict[Verdict, str] = {
    "fail": "failed",
    "incomplete": "incomplete",
    "skip": "skipped",
    "pass": "passed",
}
_MANY_RUNS = 3


@dataclass(frozen=True, slots=True)
class Member:
    """A scenario, or a run in one."""

    diagnosis: Diagnosis
    run: RunVerdict | None
    verdict: Verdict
    cause: Finding | None

    @property
    def name(self) -> str:
        return self.run.id if self.run else self.diagnosis.name


@dataclass(frozen=True, slots=True)
class Group:
    verdict: Verdict
    cause: str
    """Such as `provider quota`; nothing for what passed."""
    members: tuple[Member, ...]


@dataclass(frozen=True, slots=True)
class Matrix:
    unit: str
    """`scenario` or `run`."""
    groups: tuple[Group, ...]
    """Failures first, the largest group first."""
    bare_runs: int
    covered: tuple[str, ...]
    """The permutations and flows that a passing scenario supports."""
    not_covered: tuple[str, ...]

    @property
    def is_audited(self) -> bool:
        return any(member.diagnosis.is_audited for group in self.groups for member in group.members)

    @property
    def other_errors(self) -> list[tuple[Diagnosis, Finding]]:
        """Those that are nobody's root cause, such as a leaked key beside a failed run."""
        members = [member for group in self.groups for member in group.members]
        listed = {(member.diagnosis, member.cause.id) for member in members if member.cause}
        return [
            (diagnosis, finding)
            for diagnosis in dict.fromkeys(member.diagnosis for member in members)
            for finding in diagnosis.findings
            if finding.role == "cause"
            and finding.severity == "error"
            and (diagnosis, finding.id) not in listed
        ]

    @property
    def headlines(self) -> list[str]:
        """Such as `31 failed: 29 provider quota, 2 session correlation`, one for each verdict."""
        lines = []
        for verdict, word in VERDICT_WORDS.items():
            if groups := [group for group in self.groups if group.verdict == verdict]:
                causes = ", ".join(f"{len(group.members):,} {group.cause}" for group in groups if group.cause)
                lines.append(
                    f"{sum(len(group.members) for group in groups):,} {word}" + (causes and f": {causes}")
                )
        return lines + ([count(self.bare_runs, "empty bare-run folder")] if self.bare_runs else [])


def is_matrix(diagnoses: Sequence[Diagnosis]) -> bool:
    """Whether there is more here than one screen of findings can tell."""
    if len(diagnoses) != 1:
        return True
    scenario = diagnoses[0].scenario
    kinds = Counter(run.kind for run in diagnoses[0].runs)
    return (
        max(kinds.values(), default=0) >= _MANY_RUNS and not scenario.declaration and not scenario.live_tests
    )


def cause_label(finding: Finding) -> str:
    """The class, with the rule's own words where the class alone would not say what to do."""
    if finding.failure_class in ("session_correlation", "capability_skip", "hook_normalization"):
        return finding.failure_class.replace("_", " ")
    area, _, fault = finding.rule.replace("-", " ").partition(".")
    fault = re.sub("^no ", "with no ", fault)
    area = "SDK run" if area == "sdk" and "run" not in fault else area.replace("sdk", "SDK")
    return f"{area} {fault.replace('failed', 'failure')}" if fault.endswith("failed") else f"{area} {fault}"


def matrix(diagnoses: Sequence[Diagnosis]) -> Matrix:
    by_run = len(diagnoses) == 1 and is_matrix(diagnoses)
    if by_run:
        only = diagnoses[0]
        runs = [run for run in reversed(only.runs) if not run.is_bare or run.verdict != "pass"]
        members = [
            Member(only, run, run.verdict, only.findings[run.cause - 1] if run.cause else None)
            for run in runs
        ]
    else:
        members = [Member(diagnosis, None, diagnosis.verdict, diagnosis.cause) for diagnosis in diagnoses]
    grouped = defaultdict(list)
    for member in members:
        grouped[member.verdict, cause_label(member.cause) if member.cause else ""].append(member)
    order = list(VERDICT_WORDS)
    groups = [Group(verdict, cause, tuple(found)) for (verdict, cause), found in grouped.items()]
    supported = {
        id for d in diagnoses if d.verdict == "pass" for id in (*d.audit.permutations, *d.audit.flows)
    }
    known = (*audit.PERMUTATIONS, *audit.FLOWS)
    return Matrix(
        "run" if by_run else "scenario",
        tuple(
            sorted(groups, key=lambda group: (order.index(group.verdict), -len(group.members), group.cause))
        ),
        sum(run.is_bare for diagnosis in diagnoses for run in diagnosis.runs),
        tuple(id for id in known if id in supported),
        tuple(id for id in known if id not in supported),
    )
