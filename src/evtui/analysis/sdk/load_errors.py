"""Finds the faults that make the SDK refuse to load a journal."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from evtui.analysis.scenario import Scenario
from evtui.model.sdk.journal import EffectRequest, JournalEvent
from evtui.model.sdk.runs import SdkRun
from evtui.record import Artifact


@dataclass(frozen=True, slots=True)
class LoadErrors:
    misnamed: list[Artifact]
    regressions: list[tuple[JournalEvent, JournalEvent]]
    """Pairs of consecutive events in which the second ULID is not greater than the first."""
    invalid_resolutions: list[JournalEvent]
    """Repeated resolutions, and resolutions with no request before them. A journal repair keeps both."""
    needs_repair: bool
    """True if events are unreadable, missing, misnamed, numbered alike or requested twice."""

    @property
    def non_event_files(self) -> list[Artifact]:
        """The misnamed files that are not journal events. A repair renames the misnamed events."""
        return [file for file in self.misnamed if not file.is_journal]

    def __bool__(self) -> bool:
        return bool(self.misnamed or self.regressions or self.invalid_resolutions or self.needs_repair)


def load_errors_of(scenario: Scenario, run: SdkRun) -> LoadErrors:
    return scenario.remember(_of_every_run)[run]


def _of_every_run(scenario: Scenario) -> dict[SdkRun, LoadErrors]:
    by_folder = defaultdict(list)
    for artifact in scenario.artifacts:
        if artifact.folder.endswith("journal") and _is_misnamed(artifact.name):
            by_folder[artifact.folder].append(artifact)
    return {run: _of_run(run, by_folder) for run in scenario.sdk_runs}


def _is_misnamed(name: str) -> bool:
    """True for a `.json` name that is not `<number>.<ULID>.json`. The SDK ignores other extensions."""
    seq, _, ulid = name.removesuffix(".json").partition(".")
    return name.endswith(".json") and not (seq.isdecimal() and ulid)


def _of_run(run: SdkRun, misnamed: dict[str, list[Artifact]]) -> LoadErrors:
    # Without run.json, the user opened some journal events and not a whole run.
    if not (run.metadata and run.journal):
        return LoadErrors([], [], [], needs_repair=False)
    events = [event for event in run.journal if not _is_misnamed(event.artifact.name)]
    steps = [event.identity for event in events if isinstance(event, EffectRequest)]
    is_named = len(events) == len(run.journal)
    is_numbered = [event.seq for event in events] == list(range(1, len(events) + 1))
    is_readable = all(event.is_json for event in events)
    return LoadErrors(
        misnamed=misnamed.get(run.journal[0].artifact.folder, []),
        regressions=[(a, b) for a, b in pairwise(events) if a.seq != b.seq and b.ulid <= a.ulid],
        invalid_resolutions=_unwanted_closings(run),
        needs_repair=not (is_named and is_numbered and is_readable and len(set(steps)) == len(steps)),
    )


def _unwanted_closings(run: SdkRun) -> list[JournalEvent]:
    found: list[JournalEvent] = []
    for effect in run.effects.values():
        if effect.request:
            early = [closing for closing in effect.closings if (closing.seq or 0) < effect.request_seq]
            found += early + effect.closings[len(early) + 1 :]
        else:
            found += effect.closings
    return found
