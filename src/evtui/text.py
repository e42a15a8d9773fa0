"""Formatting of evidence, numbers and times as text that is safe to print."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import PureWindowsPath

from evtui.limits import LATEST_TIME

# C0 and C1 controls, line separators, bidirectional controls, surrogates, and what else XML forbids.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-", re.IGNORECASE)
_DIGITS = re.compile(r"(\d{1,18})")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def printable(text: str) -> str:
    """Escapes each character that could control a terminal. Line breaks and tabs are kept."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_json(text: str) -> str:
    """Returns equivalent JSON in which each character that could control a terminal is escaped."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, width: int = 200) -> str:
    """Printable text on one line, cut to `width` characters."""
    flat = printable(" ".join(text[: width * 8].split()))
    return flat if len(flat) <= width and len(text) <= width * 8 else flat[: width - 1] + "…"


def short_id(value: str) -> str:
    """Shortens an identifier to the part that most likely differs from similar identifiers."""
    if _UUID.match(value):
        # A version 7 UUID begins with the time, as a ULID does.
        return "…" + value[-8:] if value[14:15] == "7" else value[:8]
    if len(value) == 26 and value.isalnum() and value.isupper():
        return "…" + value[-8:]
    return one_line(value if len(value) <= 24 else f"{value[:12]}…{value[-8:]}")


def capitalised(text: str) -> str:
    """Upper-cases the first letter. Unlike `str.capitalize`, keeps the case of the other letters."""
    return text[:1].upper() + text[1:]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def rounded(number: int) -> str:
    """Abbreviates a number, as in `540`, `1.2k`, `91k` or `3.4M`."""
    for size, unit in ((1_000_000_000, "G"), (1_000_000, "M"), (1000, "k")):
        if number >= size:
            return f"{number / size:.{1 if number < 10 * size else 0}f}".removesuffix(".0") + unit
    return str(number)


def listing(items: Iterable[object], most: int = 5) -> str:
    """Joins items as in `a, b and 3 more`."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def duration(millis: float) -> str:
    if millis < 1000:
        return f"{millis:.0f} ms"
    for limit, size, unit in (
        (120_000, 1000, "s"),
        (7_200_000, 60_000, "min"),
        (360_000_000, 3_600_000, "h"),
    ):
        if millis < limit:
            decimals = 1 if millis < 100 * size else 0
            return f"{millis / size:.{decimals}f}".removesuffix(".0") + f" {unit}"
    return f"{millis / 86_400_000:.0f} days"


def iso_time(millis: int) -> str:
    return (
        (_EPOCH + timedelta(milliseconds=min(millis, LATEST_TIME)))
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )


def base_name(path: str) -> str:
    """The last component of a POSIX or Windows path."""
    return PureWindowsPath(path).name


def natural_key(path: str) -> list[str | int]:
    """Sorts `x.json` before `x.2.json` before `x.10.json`."""
    stem = path.rpartition(".")[0] or path
    return [int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(stem))]
