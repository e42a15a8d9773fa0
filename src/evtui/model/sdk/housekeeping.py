"""What lies in run folders besides the runs: leftovers, and bulk."""

from collections import Counter

from evtui.formats import sdk_runs
from evtui.formats.generic import UNKNOWN
from evtui.model.scenario import Scenario
from evtui.store import Artifact


def unfinished_writes(scenario: Scenario) -> list[Artifact]:
    return scenario.files(sdk_runs.UNFINISHED_WRITE)


def misnamed_events(scenario: Scenario) -> list[Artifact]:
    """The files in a run's `journal/` that have no sequence number."""
    journals = {
        run.journal[0].artifact.folder: run.journal
        for run in scenario.sdk_runs
        if run.metadata and run.journal
    }
    found = [artifact for artifact in scenario.files(UNKNOWN) if artifact.folder in journals]
    return found + [event.artifact for journal in journals.values() for event in journal if event.seq is None]


def file_sizes(scenario: Scenario) -> Counter[Artifact]:
    """In characters."""
    sizes: Counter[Artifact] = Counter()
    for record in scenario.lines(*sdk_runs.FORMATS):
        sizes[record.artifact] += len(record.text)
    return sizes
