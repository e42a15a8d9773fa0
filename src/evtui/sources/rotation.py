"""Rotated logs, such as `x.log.2.gz`, `x.log.1` and `x.log`."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from evtui.sources import compression

_T = TypeVar("_T")

_ROTATED = re.compile(
    r"(?P<log>.+\.(?:ndjson|jsonl|log|txt))[.-](?:(?P<number>\d{1,4})|(?P<date>\d{4}[\dT_-]{4,})|old)",
    re.IGNORECASE,
)
# logrotate's `extension` puts the number first. A `.jsonl` with such a name is more often a separate session.
_NUMBER_FIRST = re.compile(r"(\.\d\d?)(\.ndjson)$", re.IGNORECASE)


def _rotated(path: str) -> re.Match[str] | None:
    return _ROTATED.fullmatch(_NUMBER_FIRST.sub(r"\2\1", compression.without_ending(path)))


def current_name(path: str) -> str:
    """The path that the file had before it was rotated or compressed."""
    found = _rotated(path)
    return found["log"] if found else compression.without_ending(path)


def is_rotated(path: str) -> bool:
    return _rotated(path) is not None


def age_order(path: str) -> tuple[bool, int, str]:
    """Sorts the files of one log from the oldest to the current one."""
    found = _rotated(path)
    return (False, -int(found["number"] or 0), found["date"] or "") if found else (True, 0, "")


def logs_among(items: Sequence[_T], path_of: Callable[[_T], str]) -> list[list[_T]]:
    """Groups the files of each rotated log, oldest first."""
    rotated = {current_name(path) for path in map(path_of, items) if is_rotated(path)}
    if not rotated:
        return []
    logs = defaultdict(list)
    for item in items:
        if (name := current_name(path_of(item))) in rotated:
            logs[name].append(item)
    return [sorted(parts, key=lambda part: age_order(path_of(part))) for parts in logs.values()]


def oldest_first(items: Sequence[_T], path_of: Callable[[_T], str]) -> list[_T]:
    """Reorders the files of each rotated log oldest first, so that record IDs follow the order of writing."""
    ordered = list(items)
    for positions in logs_among(range(len(items)), lambda position: path_of(items[position])):
        for target, position in zip(sorted(positions), positions, strict=True):
            ordered[target] = items[position]
    return ordered
