"""Strips what differs between any two runs: IDs, paths, ports, times, hashes and a model's prose."""

import re

from evtui.values import Json

_GENERATED = re.compile(
    r"""\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?
    | (?<![A-Za-z0-9])(?:
        [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
        | (?=[a-f]*\d)[0-9a-f]{12,}
        | (?=[A-Za-z]*\d)[A-Za-z0-9]{20,}
        | 1\d{9}
    )(?![A-Za-z0-9])
    | (?<=localhost:)\d+ | (?<=\.\d:)\d{2,5} | (?<=\]:)\d{2,5}""",
    re.VERBOSE,
)
_FOLDERS = re.compile(r"(?<![^\s=\"'(])(?:[A-Za-z]:|~)?(?:[/\\][^\s/\\]+)+(?=[/\\])")
_GENERATED_FIELD = re.compile(
    r"(?:^|[._-])(?i:ids?|uuid|ts|time|timestamp|at|ms|duration|port|pid|digest|hash|checksum)(?:\.\d+)?$"
    r"|[a-z](?:Ids?|IDs?|At|Time|Timestamp|Ms|Sec|Port|Digest|Hash)(?:\.\d+)?$"
)
_SERIAL_NUMBER = re.compile(r"[A-Za-z]{1,12}[-_]\d{3,}")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_PROSE_WORDS = 5


def without_ids(text: str) -> str:
    return _GENERATED.sub("*", text)


def without_arguments(command_line: str) -> str:
    """The program, and its subcommand if it has one."""
    program, _, arguments = command_line.partition(" ")
    first = arguments.partition(" ")[0]
    return without_ids(f"{program} {first}" if _SUBCOMMAND.fullmatch(first) else program)


def comparable_value(name: str, value: Json, *, produced: bool) -> Json:
    """The comparable part of a field. For a value that a run `produced`, serial numbers and prose are dropped too."""
    if produced and _GENERATED_FIELD.search(name):
        return None
    if not isinstance(value, str):
        return type(value) is bool, value
    if produced and (_SERIAL_NUMBER.fullmatch(value) or value.count(" ") >= _PROSE_WORDS - 1):
        return None
    return without_ids(_FOLDERS.sub("*", value))
