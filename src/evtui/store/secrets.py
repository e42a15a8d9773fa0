"""The secrets that loading found. They stay in Python, where no query can reach them."""

import re
from collections.abc import Iterator, Mapping

from evtui import masking
from evtui.masking import Leak
from evtui.store.database import Database, Row
from evtui.store.record import Artifact

_MOST_IN_ONE_PATTERN = 300
_PAGE = 20_000
_LONGEST_KEY = 200
"""In lines."""
_KEY_LINE = re.compile(r"(?<![^\s+-])([A-Za-z0-9+/]+={0,2})\s*$")
_RUN = re.compile(masking.SEARCHABLE)
_RUN_IN_JSON = re.compile(rf"\\(?:u....|.)|{masking.SEARCHABLE}")
_START = 10


class Secrets:
    def __init__(self, *, reveal: bool) -> None:
        self.reveal = reveal
        self.leaks: dict[int, list[Leak]] = {}
        """By record."""
        self.originals: dict[int, str] = {}
        """The text of each record that masking or a repair changed."""
        self._swept: dict[str, Leak] = {}
        self._open_keys: set[int] = set()

    def name(self, name: str) -> str:
        return name if self.reveal else masking.mask(name)[0]

    def screen_names(self, artifact: Artifact) -> None:
        """A path may hold a secret too. It is masked even under `reveal`, since exports match files by it."""
        if masking.mask(artifact.place)[1] or not artifact.place.endswith(artifact.path):
            artifact.path, artifact.place = masking.mask(artifact.path)[0], masking.mask(artifact.place)[0]
            artifact.archive = artifact.archive and masking.mask(artifact.archive)[0]

    def screen(self, record: int, text: str, is_json: bool) -> str:
        """The text to store. It is the same object if nothing changed."""
        if not is_json and "PRIVATE KEY" in text and re.search(rf"{masking.PRIVATE_KEY_HEADER}\s*$", text):
            self._open_keys.add(record)
        masked, leaks = masking.mask(text, is_json=is_json)
        if not leaks:
            return text
        self.leaks[record] = leaks
        if self.reveal:
            return text
        self.originals.setdefault(record, text)
        return masked

    def known(self) -> dict[str, Leak]:
        """Values that may also occur where nothing marks them. Longest first."""
        found = {leak.value: leak for _, leaks in sorted(self.leaks.items(), reverse=True) for leak in leaks}
        for value, leak in list(found.items()):
            # The token in `Bearer token`, and the values in a cookie.
            parts = (
                re.findall(r"(?:^[A-Za-z]+ +|=)([^\s;]+)", value)
                if leak.kind in ("auth header", "cookie")
                else []
            )
            found |= {part: Leak(leak.kind, leak.name, part) for part in parts}
        found = self._swept | found
        searchable = filter(masking.is_searchable, found)
        return {value: found[value] for value in sorted(searchable, key=lambda value: (-len(value), value))}

    def sweep(self, database: Database, fresh: str = "true") -> set[int]:
        """Mask what no record shows by itself to be a secret. Returns the artifacts that changed.

        `fresh` is a condition for the records since the last sweep. Only new values are sought in the others.
        """
        changed = self._rewrite(database, list(self._key_lines(database)))
        known = {} if self.reveal else self.known()
        among = fresh if known.keys() <= self._swept.keys() else "true"
        self._swept |= known
        starts: dict[str, list[Leak]] = {}
        for value, leak in known.items():
            starts.setdefault(value[:_START], []).append(Leak(leak.kind, "", value))
        for page in _pages(database, among, list(known)) if known else ():
            changed |= self._rewrite(database, [(row, *_without(starts, row[2], row[3])) for row in page])
        return changed

    def _key_lines(self, database: Database) -> Iterator[tuple[Row, str, list[Leak]]]:
        """In a text file, each line of a private key is a record."""
        if not self._open_keys:
            return
        rows = database.rows(
            f"""SELECT r.id, artifact, text, header.id FROM (
                SELECT id, artifact, line, unnest(range(line + 1, line + {_LONGEST_KEY})) AS below
                FROM internal.records WHERE id IN (SELECT unnest($1))
            ) AS header JOIN internal.records AS r USING (artifact) WHERE r.line = below ORDER BY 4, r.line""",
            list(self._open_keys),
        )
        for row in rows:
            found = _KEY_LINE.search(row[2][-200:])
            if found and row[3] in self._open_keys:
                head = row[2].rpartition(found[1])[0]
                yield row, head + masking.MASK, [Leak(masking.PRIVATE_KEY, "", found[1])]
            elif not row[2].endswith(masking.MASK) and not re.search(
                r"(?:Proc-Type|DEK-Info|Version):", row[2]
            ):
                self._open_keys.discard(row[3])

    def _rewrite(self, database: Database, results: list[tuple[Row, str, list[Leak]]]) -> set[int]:
        results = [result for result in results if result[2]]
        for (record, _, text, _), _, leaks in results:
            self.leaks[record] = list(dict.fromkeys([*self.leaks.get(record, []), *leaks]))
            if not self.reveal:
                self.originals.setdefault(record, text)
        if results and not self.reveal:
            database.replace(
                "internal.masked",
                {"id": "BIGINT", "text": "VARCHAR"},
                [(row[0], text) for row, text, _ in results],
            )
            database.rows(
                "UPDATE internal.records AS r SET text = m.text FROM internal.masked m WHERE r.id = m.id"
            )
        return {row[1] for row, _, _ in results}


def _pages(database: Database, among: str, secrets: list[str]) -> Iterator[list[Row]]:
    """The records that may hold one of the secrets. A pattern for very many would be slower than no filter."""
    pattern = "|".join(map(re.escape, secrets)) if len(secrets) <= _MOST_IN_ONE_PATTERN else r"\d"
    matching = (
        f"SELECT list(id ORDER BY id) FROM internal.records WHERE ({among}) AND regexp_matches(text, $1)"
    )
    ids = database.value(matching, pattern) or []
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        yield database.rows(
            """SELECT id, artifact, text, is_json FROM internal.records
            WHERE id BETWEEN $2 AND $3 AND regexp_matches(text, $1)""",
            *(pattern, page[0], page[-1]),
        )


def _without(starts: Mapping[str, list[Leak]], text: str, is_json: bool) -> tuple[str, list[Leak]]:
    """`starts` has the secrets by their first characters. An escape is left whole, so JSON stays valid."""
    leaks: list[Leak] = []

    def masked(found: re.Match[str]) -> str:
        run = found[0]
        for position in range(len(run) - _START + 1):
            for leak in starts.get(found[0][position : position + _START], ()):
                if leak.value in run:
                    run = run.replace(leak.value, masking.MASK)
                    leaks.append(leak)
        return run

    return (_RUN_IN_JSON if is_json else _RUN).sub(masked, text), leaks
