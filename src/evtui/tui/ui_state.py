"""What the parts of the explorer share: the evidence, the place in it, the screen and the threads."""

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
_HOLD = 0.025


class UiState:
    def __init__(
        self, reader: Reader, evidence: Snapshot, opening: Opening, styles: Styles, listener: Listener
    ) -> None:
        self.reader, self.whole, self.styles = reader, evidence, styles
        self.background = Background(reader.interrupt)
        self.marks: set[int] = set()
        self.panes = Panes(styles, self.marks, listener)
        self.place = opening.place(evidence)
        self.opening: Opening | None = opening
        """Where to go once the rules have run, unless the user has gone somewhere by then."""
        self.is_following = opening.follow
        self.reveals = False
        """Whether secrets are shown."""
        self.shows_json = False
        """Whether a transcript's records are shown as they were written."""
        self.visited_finding: dict[str, int] = {}
        """The number of the one finding that `e` last went to, by its scenario."""
        self.message: list[Segment] = []
        self.notice = ""
        """Where the evidence was looked for. It stands above the keys until one is pressed."""
        self.ticks_waited = 0
        """For the main pane's rows."""
        self._held = ExitStack()

    @property
    def evidence(self) -> Snapshot:
        """As much as shows."""
        return self.whole.within(self.place.run)

    @property
    def view(self) -> View:
        return VIEWS[self.place.view]

    @property
    def is_slow(self) -> bool:
        """Whether the user has been kept waiting long enough to notice."""
        return self.ticks_waited > 1 and self.background.is_busy("main")

    def say(self, text: str, tone: Tone = "plain") -> None:
        """In the footer, until the next key."""
        self.message = [Segment(text, tone)]

    def work(self, work: Callable[[], _T], done: Callable[[_T], object]) -> None:
        """Drawing is held for a moment, so rows that come quickly replace the old ones with no blank frame."""
        self.ticks_waited = 0
        self._held.enter_context(self.panes.app.batch_update())
        asyncio.get_running_loop().call_later(_HOLD, self.resume_drawing)
        self.background.start("main", work, done)

    def resume_drawing(self) -> None:
        self._held.close()
        self.panes.check_idle()

    def leave(self) -> None:
        self.background.mute()
        self.reader.stop_loading()
        self.panes.app.exit()
