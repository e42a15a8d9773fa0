"""Parses what a user types to search or filter."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from evtui.errors import TermError

DAY = 86_400_000
TIME_FIELDS = ("ts", "time")
NUMBER_FIELDS = ("seq", "line")

_TERM = re.compile(
    r"""(?<=["/])\| | (?P<bang>!?)
    (?:(?P<field>[A-Za-z_][\w.-]*)(?P<gap>\ ?)(?P<operator>!=|>=?|<=?|=)(?P=gap)(?=\S))?
    (?:["“](?P<phrase>[^"”]+)["”](?![^\s|]) | /(?P<pattern>(?:[^/\\]|\\.)+)/(?P<flag>i?)(?![^\s|]) | (?P<bare>\S+))""",
    re.VERBOSE,
)
_TIME = re.compile(r"(?:(\d{4}-\d\d-\d\d)[T ]?)?(?:(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,3}))?)?Z?)?")
_A_TIME = "give a time in UTC, such as 17:06, 17:06:30, 2026-03-04 or 2026-03-04T17:06"
_A_NUMBER = "give a number, or put the whole term in double quotes to search for it as text"


class Bounds(NamedTuple):
    """A range of numbers or of epoch milliseconds, with its start and without its stop."""

    start: float
    stop: float
    is_time_of_day: bool = False


@dataclass(frozen=True, slots=True)
class Term:
    value: str
    field: str = ""
    negated: bool = False
    is_pattern: bool = False
    bounds: Bounds | None = None

    @property
    def ignores_case(self) -> bool:
        letters = re.sub(r"\\.", "", self.value) if self.is_pattern else self.value
        return letters == letters.lower()

    def find(self, text: str) -> re.Match[str] | None:
        """Case matters only if the value has a capital."""
        pattern = self.value if self.is_pattern else re.escape(self.value)
        return re.search(pattern, text, re.IGNORECASE if self.ignores_case else 0)


Clause = tuple[Term, ...]
"""Alternatives, of which one must hold."""


def parse(text: str) -> list[Clause]:
    """Returns the clauses that must all hold. `TERMS` in `tui/registry.py` lists the forms. Raises TermError."""
    clauses: list[Clause] = []
    is_alternative = False
    for found in _TERM.finditer(text.replace("\0", "")):
        if found[0] == "AND":
            continue
        if found[0] in ("OR", "|"):
            if is_alternative or not clauses:
                raise TermError(found[0], "it needs a term on each side")
            is_alternative = True
            continue
        own = _terms(found)
        if is_alternative and not (own[0].negated and own[1:]):
            clauses[-1] += own
        elif is_alternative:
            raise TermError(found[0], "an exclusion of several values cannot follow OR")
        else:
            clauses += [(term,) for term in own] if own[0].negated else [own]
        is_alternative = False
    if is_alternative:
        raise TermError("OR", "it needs a term on each side")
    return clauses


def spelled(field: str, value: str) -> str:
    """The term for exactly this value."""
    return f'{field}="{value}"' if re.search(r"[ |/]", value) else f"{field}={value}"


def _terms(found: re.Match[str]) -> Clause:
    typed, field, operator = found[0], found["field"] or "", found["operator"] or "="
    negated = bool(found["bang"]) != (operator == "!=")
    if "" in field.split(".") and field:
        raise TermError(typed, "a field's path has a name before and after each dot")
    if pattern := found["pattern"]:
        if field in (*TIME_FIELDS, *NUMBER_FIELDS) or operator[0] in "<>":
            raise TermError(typed, "a regular expression is for text")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise TermError(typed, f"not a regular expression: {error}") from None
        return (Term(f"(?i){pattern}" if found["flag"] else pattern, field, negated, is_pattern=True),)
    if (found["bare"] or "").startswith('"') and found.string.count('"') % 2:
        raise TermError(typed, "the quotation mark is not closed")
    # The screen shortens an identifier with an ellipsis.
    alternatives = [each.strip("…") for each in (found["bare"] or "").split("|")]
    return tuple(
        Term(value, field, negated, bounds=_bounds(typed, field, operator, value))
        for value in (alternatives if all(alternatives) else [found["phrase"] or found["bare"]])
    )


def _bounds(typed: str, field: str, operator: str, value: str) -> Bounds | None:
    is_equality = operator in ("=", "!=")
    if is_equality and field not in (*TIME_FIELDS, *NUMBER_FIELDS):
        return None
    read = _period if field in TIME_FIELDS else _number
    first, dots, last = value.partition("..") if is_equality else (value, "", "")
    start, stop, is_time_of_day = read(typed, first)
    if dots:
        _, stop, is_alike = read(typed, last)
        if is_alike != is_time_of_day or (stop <= start and not is_time_of_day):
            raise TermError(typed, "both ends must have the same form, and the earlier one comes first")
    # A time stands for its whole minute or day, yet 17:06:30 is after 17:06.
    after = start if field in TIME_FIELDS else stop
    ranges = {
        ">": (after, math.inf),
        ">=": (start, math.inf),
        "<": (-math.inf, start),
        "<=": (-math.inf, stop),
    }
    return Bounds(*ranges.get(operator, (start, stop)), is_time_of_day)


def _number(typed: str, text: str) -> Bounds:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return Bounds(number, math.nextafter(number, math.inf))
    raise TermError(typed, _A_NUMBER)


def _period(typed: str, text: str) -> Bounds:
    if not text or not (found := _TIME.fullmatch(text)):
        raise TermError(typed, _A_TIME)
    day, hour, minute, second, fraction = found.groups("")
    try:
        clock = f"{hour:0>2}:{minute or '00'}:{second or '00'}.{fraction:0<3}"
        start = round(
            datetime.fromisoformat(f"{day or '1970-01-01'}T{clock}").replace(tzinfo=UTC).timestamp() * 1000
        )
    except ValueError as error:
        raise TermError(typed, str(error)) from None
    length = 10 ** (3 - len(fraction)) if second else 60_000 if minute else DAY
    return Bounds(start, start + length, is_time_of_day=not day)
