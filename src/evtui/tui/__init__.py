"""The explorer: evtui's terminal interface."""

import gc
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
    # Textual draws on the original stderr, which the user may have sent to a file.
    stderr = sys.__stderr__
    sys.__stderr__ = sys.__stdout__  # type: ignore[misc]
    try:
        app.run()
    finally:
        sys.__stderr__ = stderr  # type: ignore[misc]
        app.explorer.stop()
    if app.explorer.load_error:
        raise app.explorer.load_error
    return 2 if app.return_code else 0
