"""The real explorer without a terminal, for the tests and the screenshots."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from os import PathLike

from textual import events
from textual.keys import _character_to_key
from textual.pilot import Pilot

from evtui.record import Record
from evtui.tui.app import ExplorerApp
from evtui.tui.opening import Opening
from evtui.tui.place import Place
from evtui.workspace import Workspace

_PATIENCE = 300
"""Only a test that hangs waits this many seconds, so a busy machine fails none."""


def _key_event(key: str) -> events.Key:
    if key in (" ", "space"):
        return events.Key("space", " ")
    if len(key) == 1:
        return events.Key(_character_to_key(key), key)
    return events.Key(key, None)


class Driver:
    def __init__(self, app: ExplorerApp, pilot: Pilot[None], *, patience: float = _PATIENCE) -> None:
        """`patience` is the most seconds to wait for one outcome."""
        self._patience = patience
        self.app, self.pilot, self.explorer, self.panes = app, pilot, app.explorer, app.explorer.ui.panes

    async def until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + self._patience
        while not holds():
            if self.explorer.command_queue.internal_errors:
                raise self.explorer.command_queue.internal_errors[0]
            if time.monotonic() > deadline:
                raise TimeoutError(f"the explorer never got there:\n{self.text}")
            await asyncio.sleep(0.002)

    async def settle(self) -> None:
        """An answer may change the layout, and a new layout asks for new rows, so it takes two calm rounds."""
        calm = 0
        await self.pilot.pause(0)
        while calm < 2 and not self.app._exit:
            calm = calm + 1 if self.explorer.is_settled else 0
            await self.until(lambda: self.explorer.is_settled or self.app._exit)
            await self.pilot.pause(0)
        if self.explorer.command_queue.internal_errors:
            raise self.explorer.command_queue.internal_errors[0]

    def send(self, *keys: str) -> None:
        """Type ahead, without waiting for anything."""
        for key in keys:
            self.app.post_message(_key_event(key))

    async def press(self, *keys: str) -> None:
        for key in keys:
            self.send(key)
            await self.settle()

    async def submit(self, key: str, text: str) -> None:
        """Open a prompt with its key, and answer it."""
        await self.press(key, "ctrl+u")
        self.send(*text)
        await self.press("enter")

    async def down_to(self, text: str) -> None:
        """Move down from the top of the active pane, to the first row that shows the text."""
        await self.press("g")
        listing = self.panes.active.listing
        stops = [row.text for row in listing.window(0, len(listing)) if row.selectable]
        self.send(*"j" * next((number for number, shown in enumerate(stops) if text in shown), 0))
        await self.settle()
        if text not in self.row:
            raise LookupError(f"no row shows {text!r}:\n{self.text}")

    async def resize(self, width: int, height: int) -> None:
        await self.pilot.resize_terminal(width, height)
        await self.settle()

    @property
    def text(self) -> str:
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def place(self) -> Place:
        return self.explorer.ui.place

    @property
    def record(self) -> Record:
        """The selected one."""
        record = self.explorer.evidence.record(self.place.selection.record)
        assert record is not None
        return record

    @property
    def row(self) -> str:
        """What is under the cursor of the active pane."""
        return self.panes.active.row.text if self.panes.active.row else ""


@asynccontextmanager
async def explore(
    *paths: str | PathLike[str],
    size: tuple[int, int] = (160, 48),
    view: str | None = None,
    identifier: str | None = None,
    compare: bool = False,
    follow: bool = False,
    each: bool = False,
    home: bool = False,
    audit: bool = False,
    reveal: bool = False,
    run: str | None = None,
    settled: bool = True,
    patience: float = _PATIENCE,
) -> AsyncIterator[Driver]:
    workspace = Workspace(*paths, each=each or compare, follow=follow, home=home, audit=audit, reveal=reveal)
    app = ExplorerApp(workspace, Opening(view, identifier, compare=compare, follow=follow, run=run))
    try:
        async with app.run_test(size=size) as pilot:
            driver = Driver(app, pilot, patience=patience)
            if settled:
                await driver.settle()
            yield driver
            app.explorer.ui.background.stop_callbacks()
    finally:
        app.explorer.stop()
