"""Whole screens as text. EVTUI_UPDATE_SNAPSHOTS=1 writes them again."""

import os
from pathlib import Path

import pytest

from builder import stack
from tests.driver import explore


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("timeline-80x24", (80, 24), "3jjjjj"),
        ("timeline-150x40", (150, 40), "3jjjjj"),
        ("files-80x24", (80, 24), "6"),
    ],
)
async def test_the_screen(on_disk, name, size, keys):
    snapshot = Path(__file__).parent / "snapshots" / f"{name}.txt"
    async with explore(on_disk(stack()), size=size) as screen:
        await screen.press(*keys)
        if os.environ.get("EVTUI_UPDATE_SNAPSHOTS"):
            snapshot.write_text(screen.text + "\n", encoding="utf-8")
        assert screen.text + "\n" == snapshot.read_text(encoding="utf-8")
