"""The state that the explorer's parts share: the evidence, the current place, the panes and the background jobs."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from evtui.browsing import Reader, Snapshot
from evtui.tui.background import Background
from evtui.tui.opening import Opening
from evtui.tui.panes import Listener, Panes
from evtui.tui.theme import Styles
from evtui.tui.views import VIEWS, View
from evtui.views.rows import Segment, Tone

_T = TypeVar("_T")
_DRAWING_PAUSE_SECONDS = 0.025


class UiState:
    def __init__(
        self, reader: Reader, evidence: Snapshot, opening: Opening, styles: Styles, listener: Listener
    ) -> None:
        self.reader, self.whole, self.styles = reader, evidence, styles
        self.background = Background(reader.interrupt)
        self.marks: dict[int, str] = {}
        """The note of each marked record, by its ID. It may be empty."""
        self.panes = Panes(styles, self.marks, listener)
        self.place = opening.place(evidence)
        self.opening: Opening | None = opening
        """The options to open with once the rules have run. None after that, or once the user has navigated."""
        self.is_following = opening.follow
        self.shows_secrets = False
        self.shows_json = False
        """True if transcript records are shown as JSON instead of text blocks."""
        self.visited_finding: dict[str, int] = {}
        """The number of the finding that `e` last went to, keyed by its scenario. At most one entry."""
        self.message: list[Segment] = []
        self.notice = ""
        """A line on where evidence was looked for, shown above the footer until a key is pressed."""
        self.ticks_waited = 0
        """For how many timer ticks the main pane's rows have been loading."""
        self._paused_drawing = ExitStack()

    @property
    def evidence(self) -> Snapshot:
        """The current snapshot, narrowed to the place's run if it has one."""
        return self.whole.within(self.place.run)

    @property
    def view(self) -> View:
        return VIEWS[self.place.view]

    @property
    def is_slow(self) -> bool:
        """True if the main pane's rows have been loading long enough for the user to notice."""
        return self.ticks_waited > 1 and self.background.is_busy("main")

    def say(self, text: str, tone: Tone = "plain") -> None:
        """Shows a message in the footer until the next key press."""
        self.message = [Segment(text, tone)]

    def start_main_job(self, work: Callable[[], _T], done: Callable[[_T], object]) -> None:
        """Starts the job `main`, and pauses drawing briefly so that quick results show without a blank frame."""
        self.ticks_waited = 0
        self._paused_drawing.enter_context(self.panes.app.batch_update())
        asyncio.get_running_loop().call_later(_DRAWING_PAUSE_SECONDS, self.resume_drawing)
        self.background.start("main", work, done)

    def resume_drawing(self) -> None:
        self._paused_drawing.close()
        self.panes.check_idle()

    def quit(self) -> None:
        self.background.stop_callbacks()
        self.reader.stop_loading()
        self.panes.app.exit()
