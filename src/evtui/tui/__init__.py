"""The explorer: evtui's terminal interface."""

import gc
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evtui.compare.history import History
    from evtui.workspace import Workspace

_COLLECTION_THRESHOLDS = 2000, 3, 500
"""Drawing creates reference cycles. These thresholds free them in short pauses, and seldom scan the evidence."""
_SWITCH_INTERVAL = 0.001
"""The seconds that the UI thread waits for the GIL each time a background thread holds it."""


def run(
    workspace: "Workspace",
    *,
    view: str | None,
    identifier: str | None,
    follow: bool,
    compare: bool = False,
    run: str | None = None,
) -> int:
    """Runs the explorer while the workspace loads, and returns the exit code. Raises EvtuiError if loading fails."""
    os.environ.setdefault("TEXTUAL_FPS", "120")  # A key waits for the next frame.
    gc.disable()
    from evtui.tui.app import ExplorerApp
    from evtui.tui.opening import Opening

    app = ExplorerApp(workspace, Opening(view, identifier, compare=compare, follow=follow, run=run))
    # Imported objects are never freed, and a collection that scans them is a visible pause.
    gc.freeze()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    gc.enable()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        app.run_on_stdout()
    finally:
        app.explorer.stop()
    if app.explorer.load_error:
        raise app.explorer.load_error
    return 2 if app.return_code else 0


def run_history(history: "History") -> int:
    """Shows the grid of lanes by nights. A cell opens the explorer, and quitting that returns to the grid."""
    from evtui.browsing.nights import workspace_of
    from evtui.tui.history import HistoryApp

    choice = None
    while choice := HistoryApp(history, choice).run_on_stdout():
        with workspace_of(choice.lane, *choice.nights) as workspace:
            run(workspace, view=None, identifier=None, follow=False, compare=len(choice.nights) > 1)
        gc.unfreeze()
    return 0
