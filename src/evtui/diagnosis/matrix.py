"""Decides when scenarios or runs are grouped by root cause, and labels the groups."""

from collections import Counter
from collections.abc import Sequence

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis

_MANY_RUNS = 3


def is_matrix(diagnoses: Sequence[Diagnosis]) -> bool:
    """True unless there is just one scenario, and it is narrowed to a run, is a test, or has few runs."""
    if len(diagnoses) != 1:
        return True
    if diagnoses[0].scope:
        return False
    scenario = diagnoses[0].scenario
    kinds = Counter(run.kind for run in diagnoses[0].runs if not run.is_child)
    return (
        max(kinds.values(), default=0) >= _MANY_RUNS and not scenario.declaration and not scenario.live_tests
    )


def cause_label(finding: Finding) -> str:
    """A short label for a cause: its failure class, or its rule ID in words where the class is too vague."""
    if finding.failure_class in ("session_correlation", "capability_skip", "hook_normalization"):
        return finding.failure_class.replace("_", " ")
    area, _, fault = finding.rule.replace("-", " ").partition(".")
    if fault.startswith("no "):
        fault = f"with {fault}"
    area = "SDK run" if area == "sdk" and "run" not in fault else area.replace("sdk", "SDK")
    return f"{area} {fault.replace('failed', 'failure')}" if fault.endswith("failed") else f"{area} {fault}"
