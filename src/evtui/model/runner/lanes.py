"""Names the lanes of several CI runs, so that a lane has one name although its artifact's name has the run's number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from posixpath import commonpath
from typing import NamedTuple

from evtui.sources.archives import FOLDER_ENDINGS

ONLY_LANE = "all"
_LEFT_OVER = "other files"
_ARCHIVE = rf"(?:{'|'.join(map(re.escape, FOLDER_ENDINGS))})"
_ENDING = re.compile(rf"(?: ?\(\d+\))?{_ARCHIVE}?$", re.IGNORECASE)
"""An archive's ending, and the number that a browser gives a second download."""
_OF_A_WORKFLOW = re.compile(r"(live-stack|published)-\d+-(.+)")
_NUMBER = re.compile(
    r"(?<![^-_. ])(?P<long>\d{4}-\d\d-\d\d|\d{3,}|[\da-f]{7,40})(?![^-_. ])|(?<![^-_ ])\d\d?(?![^-_ ])"
)
"""A date, a commit, or the number of a run or of its attempt."""
_DOWNLOADED_ALONE = "artifact.zip"
"""The file of a run's only artifact, in a folder that has the lane's name."""


class Named(NamedTuple):
    """A scenario's name, the folder or archive that has all its files, and its model."""

    name: str
    folder: str
    model: str = ""


def lane_names(runs: Sequence[Sequence[Named]]) -> list[list[str]]:
    """Returns the lane of each scenario of each run. An archive and its unpacked folder get the same lane."""
    wrappers = {_wrapper(scenarios) for scenarios in runs if scenarios[1:]} - {""}
    artifacts = [_artifact_names(scenarios, wrappers) for scenarios in runs]
    lanes = _without_numbers(artifacts)
    every = [name for names in lanes for name in names]
    is_one_lane = all(len(names) <= 1 for names in lanes) and len(set(every)) == len(every) > 1
    if is_one_lane and not any(_OF_A_WORKFLOW.match(name) for names in artifacts for name in names):
        # Each run is one scenario under the name of its own folder, such as `monday`.
        return [[ONLY_LANE] * len(names) for names in lanes]
    return _across_models(lanes, runs)


def _wrapper(scenarios: Sequence[Named]) -> str:
    """The folder that has all the lanes."""
    return commonpath([each.name.rpartition("/")[0].lstrip("/") for each in scenarios if each.folder] or [""])


def _artifact_names(scenarios: Sequence[Named], wrappers: set[str]) -> list[str]:
    if len(scenarios) == 1:
        # A lone scenario has the name of what was opened, although its files may be in one artifact below that.
        name, folder, _ = scenarios[0]
        top = min((folder.removeprefix(f"{each}/") for each in wrappers), key=len, default=folder)
        top = top.partition("/")[0]
        is_artifact = top and top != _DOWNLOADED_ALONE and top[0] != "." and not _OF_A_WORKFLOW.match(name)
        return [_ENDING.sub("", top if is_artifact else name)]
    above = f"{_wrapper(scenarios)}/"
    names = [each.name.removeprefix(above) if each.folder else _LEFT_OVER for each in scenarios]
    short = [_ENDING.sub("", name) for name in names]
    # `shard (1)` and `shard (2)` are two lanes, but `shard` and `shard.zip` are one.
    places: dict[str, set[str]] = defaultdict(set)
    for name, each in zip(short, scenarios, strict=True):
        places[name].add(re.sub(f"{_ARCHIVE}$", "", each.folder.removeprefix(above).partition("/")[0]))
    return [own if len(places[own]) == 1 else name for name, own in zip(names, short, strict=True)]


def _numbers(name: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each number, under a key. A short one is the same in two names only with the same text before it or after it."""
    for found in _NUMBER.finditer(name):
        keys = [found[0]] if found["long"] else [f"^{name[: found.end()]}", f"{name[found.start() :]}$"]
        yield from ((key, found) for key in keys)


def _keys(name: str) -> set[str]:
    return {key for key, _ in _numbers(name)}


def _without_numbers(runs: Sequence[Sequence[str]]) -> list[list[str]]:
    """A run's own number is in most of its names, and not in every run.

    What precedes it is dropped too, as it is for a run's URL, unless that tells two lanes apart.
    """
    counts = [Counter(key for name in set(names) for key in _keys(name)) for names in runs]
    shared = [
        {key for key, number in each.items() if number * 2 > len(set(names))}
        for each, names in zip(counts, runs, strict=True)
    ]
    lasting = set.intersection(*shared) if shared else set()
    of_lanes = {
        (name, key)
        for names, own in zip(runs, shared, strict=True)
        for name in names
        for key in _keys(name) - own
    }

    def split(name: str, own: set[str]) -> tuple[str, str]:
        if known := _OF_A_WORKFLOW.fullmatch(name):
            return known[1], known[2]
        spans = {found.span() for key, found in _numbers(name) if key in own and (name, key) not in of_lanes}
        edges = [0, *(edge for span in sorted(spans) for edge in span), len(name)]
        before, *rest = (
            name[start:end].strip("-_. ") for start, end in zip(edges[::2], edges[1::2], strict=True)
        )
        after = "-".join(filter(None, rest))
        return (
            (before, after) if re.search(r"[^\W\d]", after) else ("", f"{before}-{after}".strip("-") or name)
        )

    parts = [[split(name, own - lasting) for name in names] for names, own in zip(runs, shared, strict=True)]
    repeated = {
        after for own in parts for after, number in Counter(a for _, a in set(own)).items() if number > 1
    }
    return [
        [f"{before}-{after}".lstrip("-") if after in repeated else after for before, after in own]
        for own in parts
    ]


def _across_models(lanes: list[list[str]], runs: Sequence[Sequence[Named]]) -> list[list[str]]:
    """A lane that has its model in its name is the same lane after the model changes, and takes the later name."""
    following: dict[str, str] = {}
    before: dict[str, str] = {}
    for names, scenarios in zip(lanes, runs, strict=True):
        models = (each.model.rpartition("/")[2] for each in scenarios)
        now = {name: name.replace(model, "") for name, model in zip(names, models, strict=True)}
        for rest in set(now.values()):
            gone = [name for name in before if before[name] == rest and name not in now]
            come = [name for name in now if now[name] == rest and name not in before]
            if len(gone) == len(come) == 1 and not any({*gone, *come} <= set(own) for own in lanes):
                following = {old: come[0] if new == gone[0] else new for old, new in following.items()}
                following |= {gone[0]: come[0], come[0]: come[0]}
        before = now
    return [[following.get(name, name) for name in names] for names in lanes]
