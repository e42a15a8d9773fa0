"""Strips what differs between any two executions of a test: IDs, folders, ports, times, hashes and prose."""

import re
from collections.abc import Callable

from evtui.values import Json

_GENERATED = re.compile(
    r"""\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?  # ISO time
    | (?<![A-Za-z0-9])(?:
        [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}  # UUID
        | (?=[a-f]*\d)[0-9a-f]{12,}  # hash
        | (?=[A-Za-z]*\d)[A-Za-z0-9]{20,}  # ULID or other long ID
        | 1\d{9}  # epoch seconds
    )(?![A-Za-z0-9])
    | (?<=localhost:)\d+ | (?<=\.\d:)\d{2,5} | (?<=\]:)\d{2,5}  # port
    """,
    re.VERBOSE,
)
_FOLDERS = re.compile(r"(?<![^\s=\"'(])(?:[A-Za-z]:|~)?(?:[/\\][^\s/\\]+)+(?=[/\\])")
_GENERATED_FIELD = re.compile(
    r"(?:^|[._-])(?i:ids?|uuid|ts|time|timestamp|at|ms|duration|port|pid|digest|hash|checksum)(?:\.\d+)?$"
    r"|[a-z](?:Ids?|IDs?|At|Time|Timestamp|Ms|Sec|Port|Digest|Hash)(?:\.\d+)?$"
)
_SERIAL_NUMBER = re.compile(r"[A-Za-z]{1,12}[-_]\d{3,}")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_TASK_IN_GUARD = re.compile(r"""\b(outputs|policy)(?:\??\.([\w$]+)|\[['"]([^'"]+)['"]\])""")
_SPACE_OUTSIDE_STRINGS = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`)|\s+""")
_PROSE_WORDS = 5


def without_generated(text: str) -> str:
    """Replaces IDs, hashes, times and ports with `*`."""
    return _GENERATED.sub("*", text)


def without_arguments(command_line: str) -> str:
    """The program, and its subcommand if it has one."""
    program, _, arguments = command_line.partition(" ")
    first = arguments.partition(" ")[0]
    return without_generated(f"{program} {first}" if _SUBCOMMAND.fullmatch(first) else program)


def comparable_value(name: str, value: Json, *, is_output: bool) -> Json:
    """Returns the part of a field that is worth comparing, or None. A path keeps only its file name.

    In a task's output, serial numbers, prose and fields named like an ID or a time are dropped too.
    """
    if is_output and _GENERATED_FIELD.search(name):
        return None
    if not isinstance(value, str):
        # In Python, True == 1 and False == 0. The first item keeps them apart.
        return type(value) is bool, value
    if is_output and (_SERIAL_NUMBER.fullmatch(value) or value.count(" ") >= _PROSE_WORDS - 1):
        return None
    return without_generated(_FOLDERS.sub("*", value))


def comparable_expression(expression: str, task_name: Callable[[str], str]) -> str:
    """Returns a guard or a check without its spacing, and with `task_name` of each task's ID."""
    renamed = _TASK_IN_GUARD.sub(lambda found: f"{found[1]}.{task_name(found[2] or found[3])}", expression)
    return _SPACE_OUTSIDE_STRINGS.sub(r"\1", renamed)
