"""Which lines need care: those with a secret, and those whose damage the index did not notice."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from evtui import limits, values
from evtui.masking import nearby, screening
from evtui.masking.masker import Stretches
from evtui.masking.screening import Trigger
from evtui.sources import decoding
from evtui.store.database import Database
from evtui.store.load.cache import Cache
from evtui.store.sql import literal

if TYPE_CHECKING:
    import hyperscan

HAS_HYPERSCAN = find_spec("hyperscan") is not None
SCAN_FROM = 2 * limits.MIB
"""Less than this in all is not worth the time that compiling the patterns takes."""

_MARKED = Trigger(f"{decoding.UNDECODABLE}|{decoding.OVERSIZE}")
_OPEN_NAME = Trigger(f"(?m){nearby.ENDS_IN_WORD}")
# Outside a string, these are numbers past a float's range, which msgspec does not notice in a field that it skips.
_DOUBTFUL_JSON = (Trigger(r"\d{200}"), Trigger(r"\d[eE]\+?\d{3,}[\s,}\]]"))
# Each group is one pass. The exponent has no literal, and would halve the speed of the others.
_PASSES = ((*screening.TRIGGERS, _MARKED, _OPEN_NAME, *_DOUBTFUL_JSON[:-1]), _DOUBTFUL_JSON[-1:])
_NO_OPENER = bytes(set(range(256)) - set(b"{[\n"))
_MANY_OPENERS = re.compile(rb"\n[^\n]{%d}" % (limits.JSON_DEPTH + 1))

_FEW_WORDS = 4

_compiling = threading.Lock()
_compiled: "list[hyperscan.Database]" = []


class Care:
    """Hyperscan tells where a pattern matches, so only that place is looked at. DuckDB tells only the line."""

    def __init__(self, database: Database, cache: Cache | None = None) -> None:
        self._database, self._cache = database, cache
        self._seen = 0

    def count(self, size: int) -> None:
        """So many more bytes are loaded."""
        self._seen += size

    @property
    def stretches(self) -> Stretches | None:
        return partial(_stretches, self._cache) if self._is_scanning else None

    @property
    def _is_scanning(self) -> bool:
        return HAS_HYPERSCAN and self._seen >= SCAN_FROM

    def with_secrets(self, texts: list[str], are_json: list[bool]) -> set[int]:
        """The positions of the records that may hold one."""
        lines = (text.replace("\n", " ").encode(errors="replace") for text in texts)
        suspects, open_names, _ = self._search(b"\n".join(lines), is_json=all(are_json))
        several_lines = (number for number, text in enumerate(texts) if not are_json[number] and "\n" in text)
        return {*suspects, *several_lines, *(number for number in open_names if not are_json[number])}

    def lines(self, content: bytes, *, is_json: bool) -> set[int]:
        """Counted from 0."""
        suspects, open_names, doubtful = self._search(content, is_json=is_json)
        if not is_json:
            return suspects | open_names
        doubtful = (doubtful | _with_many_openers(content)) - suspects
        return suspects | {
            number for number, line in decoding.lines_at(content, doubtful) if not values.is_sound(line)
        }

    def _search(self, content: bytes, *, is_json: bool) -> tuple[set[int], set[int], set[int]]:
        """The lines that may hold a secret, those that end in the name of one, and those that may not be JSON."""
        self.count(len(content))
        if not self._is_scanning:
            return self._in_duckdb(content)
        suspects, open_names, doubtful = [], [], []
        looked_to: dict[Trigger, int] = {}
        confirmed_to = 0
        for end, trigger in _matches(self._cache, content):
            if trigger is _OPEN_NAME:
                open_names.append(end)
            elif trigger in _DOUBTFUL_JSON:
                doubtful.append(end)
            elif end > max(confirmed_to, looked_to.get(trigger, 0)):
                line_end = content.find(b"\n", end - 1, end + trigger.reach // 4)
                looked_to[trigger] = end + trigger.reach // 4 if line_end < 0 else line_end
                if screening.is_confirmed(trigger, content, end, is_json=is_json):
                    suspects.append(end)
                    # The line is masked whole, so its other matches need no look.
                    confirmed_to = content.find(b"\n", end - 1) + 1 or len(content)
        return _numbers(content, suspects), _numbers(content, open_names), _numbers(content, doubtful)

    def _in_duckdb(self, content: bytes) -> tuple[set[int], set[int], set[int]]:
        doubts = "|".join(f"(?:{trigger.pattern})" for trigger in _DOUBTFUL_JSON)
        patterns = (f"{screening.SUSPECT}|{_MARKED.pattern}", _OPEN_NAME.pattern, doubts)
        lists = (f"list(number) FILTER (regexp_matches(text, {literal(each)}))" for each in patterns)
        ((suspects, open_names, doubtful),) = self._database.rows(
            f"""SELECT {", ".join(lists)} FROM (SELECT unnest(lines) AS text, unnest(range(len(lines))) AS number
                FROM (SELECT string_split(content, chr(10)) AS lines FROM (SELECT $1::VARCHAR AS content)))""",
            decoding.decode(content),
        )
        return set(suspects or ()), set(open_names or ()), set(doubtful or ())


def _scanners(cache: Cache | None) -> "list[hyperscan.Database]":
    with _compiling:
        if not _compiled:
            _compiled.extend(
                [_scanner(cache, [each.pattern.encode() for each in triggers]) for triggers in _PASSES]
            )
    return _compiled


def _scanner(cache: Cache | None, patterns: list[bytes]) -> "hyperscan.Database":
    """Compiling takes as long as scanning 100 MB, so the result is kept."""
    import hyperscan

    name = repr(patterns)
    # One that was compiled by another version or for another processor is refused.
    with suppress(hyperscan.error):
        if cache and (kept := cache.read(name)):
            scanner = hyperscan.loadb(kept, hyperscan.HS_MODE_BLOCK)
            scanner.scratch = hyperscan.Scratch(scanner)
            return scanner
    scanner = hyperscan.Database()
    scanner.compile(patterns, ids=list(range(len(patterns))))
    if cache:
        cache.write(name, hyperscan.dumpb(scanner))
    return scanner


def lines_holding(content: bytes, words: Sequence[str]) -> set[int]:
    """Counted from 0."""
    ends: list[int] = []
    if len(words) > _FEW_WORDS and HAS_HYPERSCAN:
        scanner = _word_scanner(tuple(words))
        scanner.scan(content, lambda id, start, end, *_: ends.append(end), scratch=scanner.scratch.clone())
        return _numbers(content, sorted(ends))
    for word in map(str.encode, words):
        start = 0
        while (start := content.find(word, start) + 1) > 0:
            ends.append(start)
    return _numbers(content, sorted(ends))


@lru_cache(maxsize=1)
def _word_scanner(words: tuple[str, ...]) -> "hyperscan.Database":
    import hyperscan

    scanner = hyperscan.Database()
    scanner.compile([re.escape(word).encode() for word in words], ids=list(range(len(words))))
    return scanner


def _matches(cache: Cache | None, content: bytes) -> list[tuple[int, Trigger]]:
    """Where each ends, in order."""
    found: list[tuple[int, Trigger]] = []

    def note(id: int, start: int, end: int, flags: int, triggers: object) -> None:
        found.append((end, triggers[id]))  # type: ignore[index]

    for triggers, scanner in zip(_PASSES, _scanners(cache), strict=True):
        # Each scan needs working memory of its own.
        scanner.scan(content, note, context=triggers, scratch=scanner.scratch.clone())
    return sorted(found, key=lambda match: match[0])


def _stretches(cache: Cache | None, text: str) -> list[slice]:
    """Whole lines around each match."""
    found: list[slice] = []
    for end, trigger in _matches(cache, text.encode("ascii", "replace")):
        if trigger not in _DOUBTFUL_JSON:
            start = text.rfind("\n", 0, max(end - trigger.reach, 0)) + 1
            stop = text.find("\n", end + trigger.reach) + 1 or len(text)
            while found and found[-1].stop >= start:
                earlier = found.pop()
                start, stop = min(start, earlier.start), max(stop, earlier.stop)
            found.append(slice(start, stop))
    return found


def _numbers(content: bytes, ends: list[int]) -> set[int]:
    """Of the lines in which matches end."""
    numbers = set()
    line = position = 0
    for end in ends:
        line += decoding.line_ends(content, position, end - 1)
        position = end - 1
        numbers.add(line)
    return numbers


def _with_many_openers(content: bytes) -> set[int]:
    """Only these lines can be nested too deeply, although most have their brackets inside strings."""
    openers = b"\n" + content.translate(None, _NO_OPENER)
    return {
        number - 1 for number in _numbers(openers, [line.end() for line in _MANY_OPENERS.finditer(openers)])
    }
