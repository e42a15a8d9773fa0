"""What makes the SDK refuse to load a journal."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from evtui.analysis.scenario import Scenario
from evtui.model.sdk.journal import EffectRequest, JournalEvent
from evtui.model.sdk.runs import SdkRun
from evtui.record import Artifact


@dataclass(frozen=True, slots=True)
class Obstacles:
    misnamed: list[Artifact]
    regressions: list[tuple[JournalEvent, JournalEvent]]
    """Each event whose ULID is not above that of the one before it, after that one."""
    unwanted: list[JournalEvent]
    """Second resolutions, and those without a request before them. A repair keeps both."""
    needs_repair: bool
    """For events that are unreadable, missing, numbered alike or requested twice."""

    @property
    def strangers(self) -> list[Artifact]:
        """The misnamed files that are no events. A repair gives the others their proper names."""
        return [file for file in self.misnamed if not file.is_journal]

    def __bool__(self) -> bool:
        return bool(self.misnamed or self.regressions or self.unwanted or self.needs_repair)


def obstacles(scenario: Scenario, run: SdkRun) -> Obstacles:
    return scenario.remember(_of_every_run)[run]


def _of_every_run(scenario: Scenario) -> dict[SdkRun, Obstacles]:
    by_folder = defaultdict(list)
    for artifact in scenario.artifacts:
        if artifact.folder.endswith("journal") and _is_misnamed(artifact.name):
            by_folder[artifact.folder].append(artifact)
    return {run: _of_run(run, by_folder) for run in scenario.sdk_runs}


def _is_misnamed(name: str) -> bool:
    """The SDK passes over any other ending, and wants a number and a ULID before this one."""
    seq, _, ulid = name.removesuffix(".json").partition(".")
    return name.endswith(".json") and not (seq.isdecimal() and ulid)


def _of_run(run: SdkRun, misnamed: dict[str, list[Artifact]]) -> Obstacles:
    # Without run.json, the user opened some events and not a run.
    if not (run.metadata and run.journal):
        return Obstacles([], [], [], needs_repair=False)
    events = [event for event in run.journal if not _is_misnamed(event.artifact.name)]
    steps = [event.identity for event in events if isinstance(event, EffectRequest)]
    is_named = len(events) == len(run.journal)
    is_numbered = [event.seq for event in events] == list(range(1, len(events) + 1))
    is_readable = all(event.is_json for event in events)
    return Obstacles(
        misnamed=misnamed.get(run.journal[0].artifact.folder, []),
        regressions=[(a, b) for a, b in pairwise(events) if a.seq != b.seq and b.ulid <= a.ulid],
        unwanted=_unwanted_closings(run),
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
