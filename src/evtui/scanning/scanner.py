"""The scan with Hyperscan, which reports where each pattern matches, so that only those places are examined."""

import re
import threading
from collections.abc import Sequence
from functools import lru_cache

import hyperscan

from evtui.masking import screening
from evtui.masking.screening import Trigger
from evtui.scanning.suspects import DOUBTFUL_JSON, MARKED, OPEN_NAME, Matched, line_numbers

# Each group is one pass. The exponent has no literal, and would halve the speed of the others.
_PASSES = ((*screening.TRIGGERS, MARKED, OPEN_NAME, *DOUBTFUL_JSON[:-1]), DOUBTFUL_JSON[-1:])
PASSES = len(_PASSES)


class Scanner:
    def __init__(self, compiled: Sequence[bytes] = ()) -> None:
        """Reuses an earlier scanner's `compiled` if given, since compiling takes as long as scanning 100 MB."""
        try:
            self._databases = [_loaded(each) for each, _ in zip(compiled, _PASSES, strict=True)]
        except (ValueError, hyperscan.error):  # Hyperscan refuses databases of another version or processor.
            self._databases = [_compiled([each.pattern.encode() for each in group]) for group in _PASSES]
        self.compiled: list[bytes] = [hyperscan.dumpb(database) for database in self._databases]

    def match(self, content: bytes, *, is_json: bool) -> Matched:
        secrets, open_names, doubtful = [], [], []
        checked_to: dict[Trigger, int] = {}
        confirmed_to = 0
        for end, trigger in self._matches(content):
            if trigger is OPEN_NAME:
                open_names.append(end)
            elif trigger in DOUBTFUL_JSON:
                doubtful.append(end)
            elif end > max(confirmed_to, checked_to.get(trigger, 0)):
                line_end = content.find(b"\n", end - 1, end + trigger.reach // 4)
                checked_to[trigger] = end + trigger.reach // 4 if line_end < 0 else line_end
                if screening.is_confirmed(trigger, content, end, is_json=is_json):
                    secrets.append(end)
                    # The line is masked whole, so its other matches need no check.
                    confirmed_to = content.find(b"\n", end - 1) + 1 or len(content)
        return Matched(*(line_numbers(content, ends) for ends in (secrets, open_names, doubtful)))

    def suspect_ranges(self, text: str) -> list[slice]:
        """The ranges of whole lines around each possible secret."""
        found: list[slice] = []
        for end, trigger in self._matches(text.encode("ascii", "replace")):
            if trigger not in DOUBTFUL_JSON:
                start = text.rfind("\n", 0, max(end - trigger.reach, 0)) + 1
                stop = text.find("\n", end + trigger.reach) + 1 or len(text)
                while found and found[-1].stop >= start:
                    earlier = found.pop()
                    start, stop = min(start, earlier.start), max(stop, earlier.stop)
                found.append(slice(start, stop))
        return found

    def _matches(self, content: bytes) -> list[tuple[int, Trigger]]:
        """The end offset and the trigger of each match, in order of offset."""
        passes = zip(_PASSES, self._databases, strict=True)
        found = [(end, group[id]) for group, database in passes for end, id in _scan(database, content)]
        return sorted(found, key=lambda match: match[0])


def word_ends(content: bytes, words: Sequence[str], ignores_case: bool) -> list[int]:
    return [end for end, _ in _scan(_of_words(tuple(words), ignores_case), content)]


@lru_cache(maxsize=1)
def _of_words(words: tuple[str, ...], ignores_case: bool) -> hyperscan.Database:
    return _compiled([b"(?i)" * ignores_case + re.escape(word).encode() for word in words])


def _compiled(patterns: list[bytes]) -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(patterns, ids=list(range(len(patterns))))
    return database


def _loaded(compiled: bytes) -> hyperscan.Database:
    database = hyperscan.loadb(compiled, hyperscan.HS_MODE_BLOCK)
    database.scratch = hyperscan.Scratch(database)
    return database


@lru_cache(maxsize=16)
def _scratch(database: hyperscan.Database, thread: int) -> hyperscan.Scratch:
    """Hyperscan's working memory for one thread. Threads cannot share it."""
    return database.scratch.clone()


def _scan(database: hyperscan.Database, content: bytes) -> list[tuple[int, int]]:
    """The end of each match, and the number of its pattern."""
    found: list[tuple[int, int]] = []
    scratch = _scratch(database, threading.get_ident())
    database.scan(content, lambda id, start, end, *_: found.append((end, id)), scratch=scratch)
    return found
