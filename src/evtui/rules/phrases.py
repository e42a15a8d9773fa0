"""Pieces of messages, and the lists of rules that follow from a kind of fault."""

import re
from collections.abc import Iterable
from itertools import groupby

from evtui.text import listing, one_line

UNMET = "coverage.path-incomplete"
"""What the audit says of any run that did not get to its end."""
CHECKS = "agent.check-failed sdk.check-failed hook.check-failed"
"""A live-stack test's checks of what the run did."""
STALLED_RUN = f"sdk.pending sdk.not-posted sdk.unfinished sdk.no-journal sdk.lock sdk.bare-run {UNMET}"
"""What is left behind whenever the loop stops early."""
SILENT_LOOP = f"{STALLED_RUN} stop.silent stop.block-ignored hook.log-error {CHECKS} agent.test-failed"
"""The same, where the stop hook could not do its part."""
DEAD_SESSION = (
    f"{SILENT_LOOP} agent.crashed agent.timeout agent.aborted agent.unfinished agent.launch-failed "
    "transport.check-failed"
)

_VARYING = re.compile(r"\S*[/\\]\S*|\S*\d\S*")


def quote(text: str, width: int = 240) -> str:
    """Without its full stop, since the sentence around it has one."""
    line = one_line(text, width)
    return f"“{line if line.endswith('..') else line.removesuffix('.')}”"


def gist(text: str) -> str:
    """An error's words without its paths, numbers and IDs, for a signature."""
    return " ".join(_VARYING.sub("", text[:400]).lower().split()[:12])


def ranges(spans: Iterable[tuple[int, int]]) -> str:
    """`4, 7 to 9 and 12`."""
    return listing((str(first) if first == last else f"{first} to {last}" for first, last in spans), 8)


def spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Runs of consecutive numbers."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
