"""The evidence as far as it has been read, and the thread that reads it."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from evtui.errors import Cancelled, EvtuiError
from evtui.store import Artifact, Progress, Record
from evtui.store.query import mentions, timeline
from evtui.views.timeline.pane import Timelines

if TYPE_CHECKING:
    from evtui.api import Workspace
    from evtui.diagnosis.results import Diagnosis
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


_FAILURES = {
    Stage.LOADED: "The rules could not run: {why}. The timeline, the files and SQL still work.",
    Stage.DIAGNOSED: "The joins could not be worked out: {why}. All works but the jumps by identifier.",
}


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
        self.failure = ""
        """Why the next stage will not come."""
        self._timelines: dict[str, Timelines] = {}
        self._joins: dict[str, Joins] = {}
        self._remembered: dict[Hashable, Any] = {}

    @cached_property
    def is_matrix(self) -> bool:
        if not self.diagnoses:
            return False
        from evtui.diagnosis.matrix import is_matrix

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
        self._work_out(shows_stages=self._has_preview)

    def follow(self) -> None:
        self._workspace.watch(lambda: self._work_out(shows_stages=False), self.stopped)

    def _work_out(self, *, shows_stages: bool) -> None:
        """If a stage fails, the one before it serves."""
        evidence = Evidence(self._workspace, Stage.LOADED)
        try:
            if shows_stages:
                self._publish(self._prepared(evidence))
            evidence = Evidence(self._workspace, Stage.DIAGNOSED, evidence if shows_stages else None)
            if shows_stages:
                self._publish(self._prepared(evidence))
            mentions.table(evidence.store)
            evidence.stage = Stage.JOINED
        except Cancelled:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, EvtuiError) else repr(error)
            evidence.failure = _FAILURES[evidence.stage].format(why=why)
        self._publish(self._prepared(evidence))

    def _prepared(self, evidence: Evidence) -> Evidence:
        """The timeline on the screen serves until the next one is ready."""
        if self._has_preview and len(evidence.scenarios) == 1:
            # If this fails, so does the view, which then says why.
            with suppress(Exception):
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
