"""Takes each screenshot by pressing keys in the explorer, and saves it as SVG."""

import asyncio
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from builder.nights import night
from evtui.browsing import nights
from evtui.tui.history import HistoryApp
from tests.driver import explore

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "sample-bundles"


class Shot(NamedTuple):
    name: str
    samples: str
    keys: str = ""
    """Space-separated keys. After `/` or `;`, the rest of the word is prompt text, with `_` for a space."""
    size: tuple[int, int] = (150, 40)
    compare: bool = False


SHOTS = (
    Shot("findings", "session-mismatch"),
    Shot("graph", "session-mismatch", "2 g j j j"),
    Shot("hooks", "session-mismatch", "4"),
    Shot("timeline", "failed-run", "3"),
    Shot("conversation", "laptop", "3 /cart.discount escape"),
    Shot("runs", "shop", size=(110, 14)),
    Shot("run", "shop", "S S S enter j j j j", (150, 26)),
    Shot("thrown", "shop", "S enter", (150, 26)),
    Shot("replay", "replay-damaged", "5"),
    Shot("guard", "replay-broken-guard", "5"),
    Shot("sql", "cut-stream", ";SELECT_id,_seq,_type,_summary_FROM_journal_ORDER_BY_seq escape j"),
    Shot("overview", "."),
    Shot("compare", "healthy cut-stream", compare=True),
    Shot("light", "cut-stream", "T 3"),
    Shot("narrow", "session-mismatch", "2 g j j j", (80, 24)),
)

LANES = {
    "claude-interactive": "....Q.....",
    "claude-resume": "....Q....F",
    "codex-interactive": ".S..Q.S.S.",
    "codex-resume": "....Q..III",
    "gemini": "....Q..FF.",
    "pi": "   .Q.....",
}
"""Each lane's result in each night, for the picture of a history."""


def _portable(svg: str) -> str:
    """Removes the web font that Rich's SVG fetches, and keeps leading spaces, which some viewers drop."""
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "'DejaVu Sans Mono', Menlo, Consolas, monospace")
    return svg.replace("<text ", '<text xml:space="preserve" ')


async def take(shot: Shot) -> None:
    paths = [SAMPLES / name for name in shot.samples.split()]
    async with explore(*paths, size=shot.size, compare=shot.compare) as screen:
        for key in shot.keys.split():
            if key[0] in "/;":
                await screen.submit(key[0], key[1:].replace("_", " "))
            else:
                await screen.press(key)
        (HERE / f"{shot.name}.svg").write_text(_portable(screen.app.export_screenshot()), encoding="utf-8")


async def take_history() -> None:
    with TemporaryDirectory() as folder:
        paths = [f"{folder}/run-{8800 + number}" for number in range(len(LANES["pi"]))]
        for number, path in enumerate(paths):
            results = {lane: own[number] for lane, own in LANES.items()}
            night(number, results, version="aug" if path == paths[-1] else "may").write(Path(path))
        with nights.read(paths, each=False, artifacts=(), on_progress=lambda step: None) as history:
            async with (app := HistoryApp(history)).run_test(size=(110, 26)) as pilot:
                await pilot.pause()
                (HERE / "history.svg").write_text(_portable(app.export_screenshot()), encoding="utf-8")


def main() -> None:
    for name in ("NO_COLOR", "COLORFGBG", "TEXTUAL_THEME"):
        os.environ.pop(name, None)
    for shot in SHOTS:
        asyncio.run(take(shot))
        print(f"screenshots/{shot.name}.svg")
    asyncio.run(take_history())
    print("screenshots/history.svg")


main()
