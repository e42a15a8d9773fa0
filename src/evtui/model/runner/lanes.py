"""Names the lanes of several CI runs, so that a lane has one name although its artifact's name has the run's number."""

import re
from collections import Counter
from collections.abc import Sequence
from posixpath import commonpath
from typing import NamedTuple

from evtui.sources.archives import FOLDER_ENDINGS

_ENDING = re.compile(rf"(?: ?\(\d+\))?(?:{'|'.join(map(re.escape, FOLDER_ENDINGS))})?$", re.IGNORECASE)
"""An archive's ending, and the number that a browser gives a second download."""
_OF_A_WORKFLOW = re.compile(r"(live-stack|published)-\d+-(.+)")
_NUMBER = re.compile(r"(?<![^-_. ])(?:\d{4}-\d\d-\d\d|\d{3,})(?![^-_. ])")
_DOWNLOADED_ALONE = "artifact.zip"
"""The file of a run's only artifact, in a folder that has the lane's name."""


class Named(NamedTuple):
    """A scenario's name, and the folder or archive that has all its files."""

    name: str
    folder: str


def lane_names(runs: Sequence[Sequence[Named]]) -> list[list[str]]:
    """Returns the lane of each scenario of each run."""
    artifacts = list(map(_artifact_names, runs))
    seen = Counter(name for names in artifacts for name in set(names))
    lanes = [_without_numbers(names, seen) for names in artifacts]
    every = [name for names in lanes for name in names]
    is_one_lane = all(len(names) <= 1 for names in lanes) and len(set(every)) == len(every) > 1
    if is_one_lane and not any(_OF_A_WORKFLOW.match(name) for name in seen):
        # Each run is one scenario under the name of its own folder, such as `monday`.
        return [["all"] * len(names) for names in lanes]
    return lanes


def _artifact_names(scenarios: Sequence[Named]) -> list[str]:
    if len(scenarios) == 1:
        # A lone scenario has the name of what was opened, although its files may be in one artifact below that.
        (name, folder), top = scenarios[0], scenarios[0].folder.partition("/")[0]
        is_artifact = (
            folder and top != _DOWNLOADED_ALONE and not top.startswith(".") and not _OF_A_WORKFLOW.match(name)
        )
        return [_ENDING.sub("", top if is_artifact else name)]
    # A scenario without a folder has the files that are left over beside the lanes.
    names = [each.name if each.folder else "other files" for each in scenarios]
    above = commonpath(
        [name.rpartition("/")[0].lstrip("/") for name in names if name != "other files"] or [""]
    )
    return [_ENDING.sub("", name.removeprefix(f"{above}/")) for name in names]


def _without_numbers(names: Sequence[str], seen: Counter[str]) -> list[str]:
    """A run's number is in most of its names. What precedes it is dropped too, as it is for a run's URL."""
    numbers = Counter(number for name in names for number in set(_NUMBER.findall(name)))

    def split(name: str) -> tuple[str, str]:
        if known := _OF_A_WORKFLOW.fullmatch(name):
            return known[1], known[2]
        own = (found for found in _NUMBER.finditer(name) if numbers[found[0]] * 2 > len(names))
        if seen[name] > 1 or (found := next(own, None)) is None:
            return "", name
        before, after = name[: found.start()].rstrip("-_. "), name[found.end() :].lstrip("-_. ")
        return (before, after) if after else ("", before or name)

    parts = list(map(split, names))
    short = Counter(rest for _, rest in parts)
    lanes = [rest if short[rest] == 1 else f"{before}-{rest}".lstrip("-") for before, rest in parts]
    return [
        lane if lanes.count(lane) == 1 else f"{name} #{number}"
        for number, (lane, name) in enumerate(zip(lanes, names, strict=True), 1)
    ]
