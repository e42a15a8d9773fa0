"""The evidence in `sample-bundles/`."""

import shutil
from collections.abc import Callable
from pathlib import Path

from builder.files import Files
from builder.replay import bundle
from builder.whole_stack import stack

FOLDER = Path(__file__).resolve().parent.parent / "sample-bundles"


def _damaged_replay() -> Files:
    files = bundle("ledger_edited", seed=6)
    return files.remove(f"task-specs/{files.ids.tasks[1]}.json")


SAMPLES: dict[str, Callable[[], Files]] = {
    "healthy": lambda: stack(seed=1, complete=True),
    "session-mismatch": lambda: stack("stale_session_env", seed=2),
    "failed-run": lambda: stack("run_failed", seed=3),
    "cut-stream": lambda: stack("stream_cut", seed=4),
    "replay-healthy": lambda: bundle(seed=5),
    "replay-damaged": _damaged_replay,
}


def regenerate(folder: Path = FOLDER) -> list[Path]:
    """Write each sample afresh; other contents of the folder stay."""
    for name in SAMPLES:
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    return [build().write(folder / name) for name, build in SAMPLES.items()]
