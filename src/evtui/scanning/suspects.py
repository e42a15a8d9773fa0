"""The patterns that a scan searches for, and the lines that their matches select. Lines are counted from 0."""

import re
from contextlib import suppress
from typing import NamedTuple

from evtui import limits, values
from evtui.masking import nearby
from evtui.masking.screening import Trigger
from evtui.sources import decoding

MARKED = Trigger(f"{decoding.UNDECODABLE}|{decoding.OVERSIZE}")
OPEN_NAME = Trigger(f"(?m){nearby.ENDS_IN_WORD}")
# Outside a string, these are numbers past a float's range, which msgspec does not notice in a field that it skips.
DOUBTFUL_JSON = (Trigger(r"\d{200}"), Trigger(r"\d[eE]\+?\d{3,}[\s,}\]]"))

_NO_OPENER = bytes(set(range(256)) - set(b"{[\n"))
_MANY_OPENERS = re.compile(rb"\n[^\n]{%d}" % (limits.JSON_DEPTH + 1))


class Matched(NamedTuple):
    """The lines in which each kind of pattern matched."""

    secrets: set[int]
    open_names: set[int]
    """The lines that end in the name of a secret, whose value may be on the next line."""
    doubtful: set[int]
    """The lines that may have a number too large to parse."""


def suspects(content: bytes, matched: Matched, *, is_json: bool) -> set[int]:
    """The lines that must be masked and parsed one by one."""
    found = matched.secrets | _undecodable(content)
    if not is_json:
        return found | matched.open_names
    doubtful = (matched.doubtful | _with_many_openers(content)) - found
    return found | {
        number
        for number, line in decoding.lines_at(content, doubtful)
        if not values.parses_without_repair(line)
    }


def line_numbers(content: bytes, ends: list[int]) -> set[int]:
    """The numbers of the lines in which matches end. `ends` must be sorted."""
    numbers = set()
    line = position = 0
    for end in ends:
        if end > position:
            line += decoding.line_ends(content, position, end - 1)
            numbers.add(line)
            line, position = line + 1, content.find(b"\n", end - 1) + 1 or len(content)
    return numbers


def _undecodable(content: bytes) -> set[int]:
    """The lines that are not valid UTF-8. msgspec does not check the bytes of a string that it skips."""
    with suppress(UnicodeDecodeError):
        if content.isascii() or content.decode():
            return set()
    lines = decoding.decode(content).split("\n")
    return {number for number, line in enumerate(lines) if decoding.UNDECODABLE in line}


def _with_many_openers(content: bytes) -> set[int]:
    """The lines with enough brackets to be nested too deeply, although most have their brackets inside strings."""
    openers = b"\n" + content.translate(None, _NO_OPENER)
    ends = [line.end() for line in _MANY_OPENERS.finditer(openers)]
    return {number - 1 for number in line_numbers(openers, ends)}
