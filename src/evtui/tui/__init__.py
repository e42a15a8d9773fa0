"""The explorer."""

import gc
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evtui.workspace import Workspace

_COLLECTION_THRESHOLDS = 2000, 3, 500
"""Drawing leaves cycles behind. They go in many short pauses, and the evidence is seldom walked."""
_SWITCH_INTERVAL = 0.001
"""How long a key waits for a background thread to let go of the interpreter, each time that it needs it."""


def run(
    workspace: "Workspace",
    *,
    view: str | None,
    identifier: str | None,
    follow: bool,
    compare: bool = False,
    run: str | None = None,
) -> int:
    """Load the workspace while showing it. Raises EvtuiError if it cannot be loaded."""
    os.environ.setdefault("TEXTUAL_FPS", "120")  # A key waits for the next frame.
    gc.disable()
    from evtui.tui.app import ExplorerApp
    from evtui.tui.opening import Opening

    app = ExplorerApp(workspace, Opening(view, identifier, compare=compare, follow=follow, run=run))
    # What was imported lives for good, and a collection that walks it is a visible pause.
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
    if app.explorer.refusal:
        raise app.explorer.refusal
    return 2 if app.return_code else 0
