"""Reads a workspace in stages, and publishes a snapshot of each."""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress

from evtui.browsing.snapshot import Snapshot, Stage
from evtui.errors import Cancelled, EvtuiError
from evtui.store.query import mentions
from evtui.store_values import Progress
from evtui.workspace import Workspace

_RECORDS_FOR_PREVIEW = 5000
"""The number of records from which a preview is shown. Less loads so fast that a preview would only flicker."""
_RECORDS_FOR_SECOND_PREVIEW = 50_000
"""The number of records at which the preview is redone, since the first may not fill a screen."""
_SLOW_TO_ORDER = 80_000
"""From this many records, ordering a timeline takes longer than the rules, so the rules run first."""
_MOST_SECONDS_TO_DRAW = 2
_FAILURES = {
    Stage.LOADED: "The rules could not run: {why}. The timeline, the files and SQL still work.",
    Stage.DIAGNOSED: "The joins could not be worked out: {why}. Everything works except jumps by identifier.",
}


class Reader:
    """`read` and `follow` block, and publish on the calling thread. Any thread may call the other methods."""

    def __init__(self, workspace: Workspace, publish: Callable[[Snapshot], None]) -> None:
        self._workspace, self._publish = workspace, publish
        self.progress: Progress | None = None
        self.text_loaded: float | None = None
        """The fraction of the text of long logs that has loaded, or None if no text is loading."""
        workspace.store.on_text_progress = self._report_text
        self._stopped = threading.Event()
        self.is_drawn = threading.Event()
        """Set by the explorer once the findings are on the screen. The joins use every core, so they wait for it."""
        self._has_preview = self._has_second_preview = False

    def read(self) -> None:
        """Loads the evidence, runs the rules and computes the joins."""
        self._workspace.load(self._report)
        self._diagnose_and_join(shows_stages=self._has_preview)

    def follow(self) -> None:
        self._workspace.watch(self._publish_changes, self._stopped)

    def interrupt(self, thread: threading.Thread) -> None:
        """Stop the query that a thread is waiting for."""
        self._workspace.store.database.interrupt(thread.ident)

    def stop_loading(self) -> None:
        self._workspace.store.loader.cancelled.set()

    def close(self) -> None:
        self._stopped.set()
        self.is_drawn.set()
        self._workspace.close()

    def _publish_changes(self) -> None:
        """Publishes a snapshot after files changed. For a long log, the joins are computed after publishing."""
        self._diagnose_and_join(shows_stages=False, joins_later=self._has_preview)
        with suppress(EvtuiError):  # A jump that needs the joins reports the error.
            mentions.table(self._workspace.store)
        # An old snapshot refers to itself, and its tables stay in DuckDB until it is collected.
        gc.collect()

    def _diagnose_and_join(self, *, shows_stages: bool, joins_later: bool = False) -> None:
        """Runs the rules and the joins. If a stage fails, the stage before it is published with the reason."""
        snapshot = Snapshot(self._workspace, Stage.LOADED)
        try:
            shows_loaded = shows_stages and self._workspace.store.settled < _SLOW_TO_ORDER
            if shows_loaded:
                self._publish(self._prepared(snapshot))
            snapshot = Snapshot(self._workspace, Stage.DIAGNOSED, snapshot if shows_loaded else None)
            if shows_stages:
                # Several runs open on their overview, which needs no timeline.
                self._publish(snapshot if snapshot.has_several_runs else self._prepared(snapshot))
                self.is_drawn.wait(_MOST_SECONDS_TO_DRAW)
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
        """Orders the snapshot's timeline before publishing, so that the old timeline stays on screen meanwhile."""
        if self._has_preview and len(snapshot.scenarios) == 1:
            # The Timeline view meets the same error, and reports it.
            with suppress(Exception):
                snapshot.timelines(snapshot.first_scenario).order()
        return snapshot

    def _report(self, progress: Progress) -> None:
        self.progress = progress
        expected = progress.records / (progress.fraction or 1)
        if not self._has_preview and expected >= _RECORDS_FOR_PREVIEW:
            self._preview()
        elif not self._has_second_preview and progress.records >= _RECORDS_FOR_SECOND_PREVIEW:
            self._has_second_preview = True
            self._preview()

    def _report_text(self, progress: Progress) -> None:
        self.text_loaded = None if progress.fraction == 1 else progress.fraction

    def _preview(self) -> None:
        self._has_preview = True
        self._workspace.store.prepare_preview()
        self._publish(self._prepared(Snapshot(self._workspace, Stage.LOADING)))
