"""The evidence in `sample-bundles/`."""

import shutil
from collections.abc import Callable
from pathlib import Path

from builder.files import Files
from builder.month import month_of_runs
from builder.replay import bundle
from builder.sdk import SdkRun
from builder.transcripts import ClaudeSession
from builder.whole_stack import stack
from builder.world import World

FOLDER = Path(__file__).resolve().parent.parent / "sample-bundles"


def _damaged_replay() -> Files:
    files = bundle("ledger_edited", seed=6)
    return files.remove(f"task-specs/{files.ids.tasks[1]}.json")


def _laptop() -> Files:
    """A project and its owner's home folder. A Node upgrade removed the stop hook's command in mid-run."""
    world = World(seed=7)
    world.cwd, world.home = "/home/dev/shop", "/home/dev"
    run = SdkRun(world, process="shop/fix-checkout", root="shop/.a5c/runs", session=True)
    session = ClaudeSession(world).prompt(
        "Checkout ignores discount codes. Fix it with the fix-checkout process."
    )
    session.creates(run).requests(run, "reproduce")
    helper = session.call("Agent", {"description": "Find the failing test"})
    found = "test_discount_code fails: the total is 50, and should be 45."
    subagent = session.subagent().prompt("Find a test that shows the fault.")
    subagent.shell(
        "pytest tests/test_checkout.py", "FAILED test_discount_code: assert 50 == 45\n1 failed, 11 passed", 1
    )
    subagent.say(found)
    session.result(helper, found).posts(run).say("The fault is reproduced.").stop(run).retry(529)
    session.requests(run, "mend").edit(
        "shop/checkout.py",
        "def total(cart):\n    amount = sum(line.price for line in cart.lines)\n    return amount",
        "def total(cart):\n    amount = sum(line.price for line in cart.lines)\n"
        "    if cart.discount:\n        amount -= cart.discount.on(amount)\n    return amount",
    )
    session.shell("pytest tests/test_checkout.py", "12 passed").posts(run).say("The discount now counts.")
    program = "/home/dev/.nvm/versions/node/v20.11.1/bin/babysitter"
    session.stop_fails(
        127, f"/bin/sh: 1: {program}: not found", f"{program} hook:run --hook-type stop --json"
    )
    return session.cost(0.21).files()


SAMPLES: dict[str, Callable[[], Files]] = {
    "healthy": lambda: stack(seed=1, complete=True),
    "session-mismatch": lambda: stack("stale_session_env", seed=2),
    "failed-run": lambda: stack("run_failed", seed=3),
    "cut-stream": lambda: stack("stream_cut", seed=4),
    "laptop": _laptop,
    "shop": lambda: month_of_runs(seed=8, runs=4),
    "replay-healthy": lambda: bundle(seed=5),
    "replay-damaged": _damaged_replay,
    "replay-broken-guard": lambda: bundle(seed=9, false_guard="outputs.match.unmatched === 0"),
}


def regenerate(folder: Path = FOLDER) -> list[Path]:
    """Delete and rewrite each sample, leaving the folder's other contents alone."""
    for name in SAMPLES:
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    return [build().write(folder / name) for name, build in SAMPLES.items()]
