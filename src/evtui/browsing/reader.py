"""Reads a workspace in stages, and publishes a snapshot of each."""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress

from evtui.browsing.snapshot import Snapshot, Stage
from evtui.errors import Cancelled, EvtuiError
from evtui.store import Progress
from evtui.store.query import mentions
from evtui.workspace import Workspace

_LARGE = 5000
"""With fewer records, all is ready so soon that showing each stage would only flicker."""
_WORTH_A_WHOLE_PREVIEW = 50_000
"""The first preview has only what has arrived, which may be less than a screen."""
_SLOW_TO_ORDER = 80_000
"""With more, a timeline without the findings would take longer than the rules do."""
_LONGEST_DRAWING = 2
_FAILURES = {
    Stage.LOADED: "The rules could not run: {why}. The timeline, the files and SQL still work.",
    Stage.DIAGNOSED: "The joins could not be worked out: {why}. All works but the jumps by identifier.",
}


class Reader:
    """`read` and `follow` block, and publish on their own thread. Any other may call the rest."""

    def __init__(self, workspace: Workspace, publish: Callable[[Snapshot], None]) -> None:
        self._workspace, self._publish = workspace, publish
        self.progress: Progress | None = None
        self.text_loaded: float | None = None
        """While the text of long logs loads, how much of it has."""
        workspace.store.on_text_progress = self._report_text
        self._stopped = threading.Event()
        self.is_drawn = threading.Event()
        """To be set once the findings are on the screen. The joins take every core, so they wait for that."""
        self._has_preview = self._has_whole_preview = False

    def read(self) -> None:
        """Load, diagnose and join."""
        self._workspace.load(self._report)
        self._work_out(shows_stages=self._has_preview)

    def follow(self) -> None:
        self._workspace.watch(self._take_in, self._stopped)

    def interrupt(self, thread: threading.Thread) -> None:
        """Stop the query that a thread is waiting for."""
        self._workspace.store.database.interrupt(thread.ident)

    def stop_loading(self) -> None:
        self._workspace.store.loader.cancelled.set()

    def close(self) -> None:
        self._stopped.set()
        self.is_drawn.set()
        self._workspace.close()

    def _take_in(self) -> None:
        """On a long log the new rows go out ahead of their joins, for which a jump then waits."""
        self._work_out(shows_stages=False, joins_later=self._has_preview)
        with suppress(EvtuiError):  # The jump says why.
            mentions.table(self._workspace.store)
        # An old snapshot refers to itself, and its tables stay in DuckDB until it is collected.
        gc.collect()

    def _work_out(self, *, shows_stages: bool, joins_later: bool = False) -> None:
        """If a stage fails, the one before it serves."""
        snapshot = Snapshot(self._workspace, Stage.LOADED)
        try:
            shows_loaded = shows_stages and self._workspace.store.settled < _SLOW_TO_ORDER
            if shows_loaded:
                self._publish(self._prepared(snapshot))
            snapshot = Snapshot(self._workspace, Stage.DIAGNOSED, snapshot if shows_loaded else None)
            if shows_stages:
                # Several runs open on their overview, which needs no timeline.
                self._publish(snapshot if snapshot.has_several_runs else self._prepared(snapshot))
                self.is_drawn.wait(_LONGEST_DRAWING)
            if not joins_later:
                mentions.table(self._workspace.store)
            snapshot.stage = Stage.JOINED
        except Cancelled:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, EvtuiError) else repr(error)
            snapshot.failure = _FAILURES[snapshot.stage].format(why=why)
        self._publish(self._prepared(snapshot))

    def _prepared(self, snapshot: Snapshot) -> Snapshot:
        """The timeline on the screen serves until the next one is ready."""
        if self._has_preview and len(snapshot.scenarios) == 1:
            # If this fails, so does the view, which then says why.
            with suppress(Exception):
                snapshot.timelines(snapshot.first_scenario).order()
        return snapshot

    def _report(self, progress: Progress) -> None:
        self.progress = progress
        expected = progress.records / (progress.fraction or 1)
        if not self._has_preview and expected >= _LARGE:
            self._preview()
        elif not self._has_whole_preview and progress.records >= _WORTH_A_WHOLE_PREVIEW:
            self._has_whole_preview = True
            self._preview()

    def _report_text(self, progress: Progress) -> None:
        self.text_loaded = None if progress.fraction == 1 else progress.fraction

    def _preview(self) -> None:
        self._has_preview = True
        self._workspace.store.prepare_preview()
        self._publish(self._prepared(Snapshot(self._workspace, Stage.LOADING)))
