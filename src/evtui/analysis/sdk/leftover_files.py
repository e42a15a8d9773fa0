"""Finds leftover files in SDK run folders, and measures the size of a run's files."""

from collections import Counter

from evtui.analysis.scenario import Scenario
from evtui.formats import sdk_runs
from evtui.formats.generic import UNKNOWN
from evtui.model.sdk.runs import SdkRun
from evtui.record import Artifact


def unfinished_writes(scenario: Scenario) -> list[Artifact]:
    return scenario.files(sdk_runs.UNFINISHED_WRITE)


def has_nameless_lock(scenario: Scenario, run: SdkRun) -> bool:
    """True if the run has a lock file that names no PID. An empty lock file has no record."""
    if run.lock:
        return not run.lock.pid
    return any(lock.home == run.home for lock in scenario.files(sdk_runs.RUN_LOCK))


def ignored_journal_files(scenario: Scenario) -> list[Artifact]:
    """Returns the files in a run's `journal/` that the SDK does not read."""
    journals = {run.journal[0].artifact.folder for run in scenario.sdk_runs if run.metadata and run.journal}
    unknown = scenario.files(UNKNOWN)
    return [file for file in unknown if file.folder in journals and not file.name.endswith(".json")]


def file_sizes(scenario: Scenario) -> Counter[Artifact]:
    """Returns the size of each file of an SDK run, in characters."""
    sizes: Counter[Artifact] = Counter()
    for record in scenario.lines(*sdk_runs.FORMATS):
        sizes[record.artifact] += len(record.text)
    return sizes
