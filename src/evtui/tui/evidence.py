"""The evidence as far as it has been read, and the thread that reads it."""

import threading
from collections.abc import Callable, Hashable
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from evtui.store import Artifact, Progress, Record, mentions, timeline
from evtui.views.timeline import Timelines

if TYPE_CHECKING:
    from evtui.api import Workspace
    from evtui.rules.diagnosis import Diagnosis
    from evtui.views.joins import Joins

_T = TypeVar("_T")
_LARGE = 5000
"""With fewer records, all is ready so soon that showing each stage would only flicker."""
_REMEMBERED = 32


class Stage(IntEnum):
    NOTHING = 0
    LOADING = 1
    LOADED = 2
    DIAGNOSED = 3
    JOINED = 4


class Evidence:
    """One moment of a workspace, with what was worked out from it. Any thread may use it."""

    def __init__(self, workspace: "Workspace", stage: Stage, earlier: "Evidence | None" = None) -> None:
        """`earlier` has the same records, at an earlier stage."""
        self.workspace, self.store, self.stage, self._earlier = workspace, workspace.store, stage, earlier
        loaded = stage >= Stage.LOADED
        self.scenarios = dict(self.store.scenarios) if loaded else {"": list(self.store.artifacts)}
        self.diagnoses = (
            {found.name: found for found in workspace.diagnoses()} if stage >= Stage.DIAGNOSED else {}
        )
        self._timelines: dict[str, Timelines] = {}
        self._joins: dict[str, Joins] = {}
        self._remembered: dict[Hashable, Any] = {}

    @cached_property
    def is_matrix(self) -> bool:
        if not self.diagnoses:
            return False
        from evtui.rules.matrix import is_matrix

        return is_matrix(list(self.diagnoses.values()))

    def record(self, id: int | None) -> Record | None:
        return None if id is None else self.store.get(id)

    def diagnosis(self, scenario: str) -> "Diagnosis | None":
        return self.diagnoses.get(scenario)

    def artifacts(self, scenario: str) -> list[Artifact]:
        """The files that belong to no scenario go by the empty name."""
        return self.scenarios.get(scenario) or [a for a in self.store.artifacts if a.scenario is None]

    def timelines(self, scenario: str) -> Timelines:
        if scenario not in self._timelines:
            earlier = self._earlier.timelines(scenario) if self._earlier else None
            is_loading = self.stage < Stage.LOADED
            made = Timelines(
                self.store,
                self.artifacts(scenario),
                self.diagnosis(scenario),
                is_loading=is_loading,
                earlier=earlier,
            )
            self._timelines.setdefault(scenario, made)
        return self._timelines[scenario]

    def joins(self, scenario: str | None) -> "Joins | None":
        if self.stage < Stage.JOINED or scenario is None or scenario not in self.diagnoses:
            return None
        from evtui.views.joins import Joins

        if scenario not in self._joins:
            self._joins[scenario] = Joins(self.diagnoses[scenario], self.timelines(scenario).story)
        return self._joins[scenario]

    def remember(self, key: Hashable, work: Callable[[], _T]) -> _T:
        """The last few results are kept, so that going back to a view is instant."""
        found: _T | None = self._remembered.get(key)
        if found is None:
            found = self._remembered[key] = work()
            for oldest in list(self._remembered)[:-_REMEMBERED]:
                self._remembered.pop(oldest, None)
        return found


class Reader:
    """Loads, diagnoses and joins, publishing each stage, and then follows. Its methods block."""

    def __init__(self, workspace: "Workspace", publish: Callable[[Evidence], None]) -> None:
        self._workspace, self._publish = workspace, publish
        self.progress: Progress | None = None
        self.stopped = threading.Event()
        self._has_preview = False

    def read(self) -> None:
        self._workspace.load(self._report)
        loaded = None
        if self._has_preview:
            self._publish(loaded := self._prepared(Evidence(self._workspace, Stage.LOADED)))
        evidence = Evidence(self._workspace, Stage.DIAGNOSED, loaded)
        if self._has_preview:
            self._publish(self._prepared(evidence))
        self._join(evidence)

    def follow(self) -> None:
        self._workspace.watch(lambda: self._join(Evidence(self._workspace, Stage.DIAGNOSED)), self.stopped)

    def _join(self, evidence: Evidence) -> None:
        mentions.table(evidence.store)
        evidence.stage = Stage.JOINED
        self._publish(self._prepared(evidence))

    def _prepared(self, evidence: Evidence) -> Evidence:
        """The timeline on the screen serves until the next one is ready."""
        if self._has_preview and len(evidence.scenarios) == 1:
            evidence.timelines(next(iter(evidence.scenarios))).order()
        return evidence

    def _report(self, progress: Progress) -> None:
        self.progress = progress
        if (
            not self._has_preview
            and progress.records >= _LARGE
            and timeline.has_arrived(self._workspace.store)
        ):
            self._has_preview = True
            self._publish(self._prepared(Evidence(self._workspace, Stage.LOADING)))
