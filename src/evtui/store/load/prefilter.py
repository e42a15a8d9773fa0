"""Selects the lines that must be masked and parsed one by one, by the quickest method for the evidence's size."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from evtui import limits
from evtui.masking import screening
from evtui.masking.masker import SuspectRanges
from evtui.scanning.suspects import DOUBTFUL_JSON, MARKED, OPEN_NAME, Matched, line_numbers, suspects
from evtui.sources import decoding
from evtui.store.database import Database
from evtui.store.load.cache import Cache
from evtui.store.sql import literal

if TYPE_CHECKING:
    from evtui.scanning.scanner import Scanner
    from evtui.scanning.worker import Contents, Worker

HAS_HYPERSCAN = find_spec("hyperscan") is not None
HYPERSCAN_FROM = 2 * limits.MIB
"""Below this total size, compiling the patterns for Hyperscan is not worth the time, so DuckDB searches the text."""
WORKER_FROM = 16 * limits.MIB

_compiling = threading.Lock()
_compiled: "list[Scanner]" = []


class Prefilter:
    """Searches text with Hyperscan or DuckDB. Line numbers are 0-based."""

    def __init__(self, database: Database, cache: Cache | None = None) -> None:
        self._database, self._cache = database, cache
        self._seen = self._scanned = 0
        self._worker: Worker | None = None
        self._starting = threading.Lock()

    def count(self, size: int) -> None:
        """Adds to the number of bytes loaded, which decides the search method."""
        self._seen += size

    @property
    def find_suspect_parts(self) -> SuspectRanges | None:
        """A function that finds the parts of a text that may hold a secret. None without Hyperscan."""
        return (lambda text: self._scanner().suspect_ranges(text)) if self._uses_hyperscan else None

    @property
    def _uses_hyperscan(self) -> bool:
        return HAS_HYPERSCAN and self._seen >= HYPERSCAN_FROM

    def with_secrets(self, texts: list[str], are_json: list[bool]) -> set[int]:
        """Returns the positions of the texts that may hold a secret."""
        content = b"\n".join(text.replace("\n", " ").encode(errors="replace") for text in texts)
        self.count(len(content))
        found = (
            self._scanner().match(content, is_json=all(are_json))
            if self._uses_hyperscan
            else self._in_duckdb(content)
        )
        several_lines = (number for number, text in enumerate(texts) if not are_json[number] and "\n" in text)
        return {
            *found.secrets,
            *several_lines,
            *(number for number in found.open_names if not are_json[number]),
        }

    def suspects(self, contents: "Contents") -> list[set[int]]:
        """Returns, for each content, the lines that may hold a secret or be damaged."""
        if not self._uses_hyperscan:
            return [suspects(lines, self._in_duckdb(lines), is_json=is_json) for lines, is_json in contents]
        from evtui.scanning.worker import Worker, scan

        scanner = self._scanner()
        with self._starting, suppress(OSError):
            self._scanned += sum(len(lines) for lines, _ in contents)
            if self._worker is None and self._scanned >= WORKER_FROM:
                self._worker = Worker(scanner)
        worker = self._worker
        return (worker and worker.suspects(contents)) or scan(scanner, contents)

    def stop_worker(self) -> None:
        with self._starting:
            worker, self._worker, self._scanned = self._worker, None, 0
        if worker:
            worker.close()

    def lines_containing(
        self, content: bytes, words: Sequence[str], *, ignores_case: bool = False
    ) -> set[int]:
        if self._uses_hyperscan:
            from evtui.scanning.scanner import word_ends

            return line_numbers(content, sorted(word_ends(content, words, ignores_case)))
        encoded = [word.encode().lower() if ignores_case else word.encode() for word in words]
        content = content.lower() if ignores_case else content
        return {
            number for number, line in enumerate(content.split(b"\n")) if any(map(line.__contains__, encoded))
        }

    def _scanner(self) -> "Scanner":
        from evtui.scanning.scanner import PASSES, Scanner

        with _compiling:
            if not _compiled:
                names = [f"patterns {number}" for number in range(PASSES)]
                kept = list(filter(None, map(self._cache.read, names))) if self._cache else []
                _compiled.append(Scanner(kept))
                if self._cache and _compiled[0].compiled != kept:
                    for name, patterns in zip(names, _compiled[0].compiled, strict=True):
                        self._cache.write(name, patterns)
        return _compiled[0]

    def _in_duckdb(self, content: bytes) -> Matched:
        doubtful_json = "|".join(f"(?:{trigger.pattern})" for trigger in DOUBTFUL_JSON)
        patterns = (f"{screening.SUSPECT}|{MARKED.pattern}", OPEN_NAME.pattern, doubtful_json)
        lists = (f"list(number) FILTER (regexp_matches(text, {literal(each)}))" for each in patterns)
        (found,) = self._database.rows(
            f"""SELECT {", ".join(lists)} FROM (SELECT unnest(lines) AS text, unnest(range(len(lines))) AS number
                FROM (SELECT string_split(content, chr(10)) AS lines FROM (SELECT $1::VARCHAR AS content)))""",
            decoding.decode(content),
        )
        return Matched(*(set(numbers or ()) for numbers in found))
