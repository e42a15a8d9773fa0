"""Wherever the keys lead, nothing breaks."""

import os
import random
from pathlib import Path

import pytest

from evtui.tui.keys import KEYS
from tests.driver import explore

SAMPLES = Path(__file__).parents[2] / "sample-bundles"
STEPS = int(os.environ.get("EVTUI_WALK_STEPS", "30"))
SIZES = [(80, 24), (160, 48), (130, 30), (100, 16), (40, 10), (12, 4)]
TYPED = ["session", "type=tool", "'", '"[/b]', "!a x.y=1", "FROM records", "SELECT 1 AS id, 'x'", "01", ""]
# These would end the walk, start a program or write a file.
WALKED = [key.keys.split()[0] for id, key in KEYS.items() if id not in ("quit", "edit", "export")]


@pytest.mark.large
@pytest.mark.parametrize("sample", ["session-mismatch", "cut-stream", "replay-damaged", "."])
async def test_a_random_walk_of_keys_clicks_and_resizes(sample):
    chance = random.Random(sample + os.environ.get("EVTUI_WALK_SEED", ""))
    async with explore(SAMPLES / sample, size=(100, 30)) as screen:
        for _ in range(STEPS):
            roll, (width, height) = chance.random(), screen.app.size
            if screen.panes.is_typing or screen.app.screen is not screen.panes:
                screen.send(*chance.choice(TYPED), "enter")
                await screen.settle()
                await screen.press("escape")
            elif roll < 0.06:
                await screen.resize(*chance.choice(SIZES))
            elif roll < 0.16:
                await screen.pilot.click(
                    offset=(chance.randrange(width), chance.randrange(height - 1)), times=2
                )
                await screen.settle()
            else:
                screen.send(*chance.choices(["j", "enter", "tab"], [4, 1, 1], k=chance.randrange(4)))
                await screen.press(chance.choice(WALKED))
            assert len(screen.panes.main.listing) > 0
        assert screen.app.is_running
        assert screen.explorer.command_queue.internal_errors == []


@pytest.mark.corpus
@pytest.mark.parametrize("layer", ["acm", "agent-mux", "hooks", "public", "sdk", "stack"])
async def test_every_case_opens_in_every_view(corpus, layer):
    for number, folder in enumerate(sorted((corpus / layer).iterdir())):
        async with explore(folder, size=[(80, 24), (160, 48)][number % 2]) as screen:
            for key in "1234567":
                await screen.press(key, "G") if key != "7" else await screen.press(key)
                listing = screen.panes.main.listing
                assert len(listing.window(0, len(listing))) == len(listing) > 0, (folder.name, key)
