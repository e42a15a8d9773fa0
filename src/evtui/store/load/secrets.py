"""The secrets that loading found. They stay in Python, where no query can reach them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from evtui import masking, values
from evtui.formats.identifiers import FIELD_WITH_VALUE
from evtui.masking import KnownSecrets, Leak, nearby, shapes
from evtui.masking.private_keys import MOST_LINES, KeyReader
from evtui.store.database import Database, Row, number_list
from evtui.store.record import Artifact

_MOST_IN_ONE_PATTERN = 300
_PAGE = 20_000
_ENDS_IN_WORD = re.compile(nearby.ENDS_IN_WORD)


class _Rewrite(NamedTuple):
    record: int
    artifact: int
    before: str
    after: str
    leaks: list[Leak]


class Secrets:
    def __init__(self, *, reveal: bool) -> None:
        self.reveal = reveal
        self.leaks: dict[int, list[Leak]] = {}
        """By record."""
        self.originals: dict[int, str] = {}
        """The text of each record that masking or a repair changed."""
        self.known = KnownSecrets()
        """The values that are masked wherever they occur."""
        self.identifiers: set[str] = set()
        """Those that stood under a secret's name somewhere, or hold a value that did. They are not masked."""
        self._open_keys: dict[int, KeyReader] = {}
        """By the record that was last read of each."""
        self._open_names: set[int] = set()
        """The lines that end in a secret's name."""

    def name(self, name: str) -> str:
        return name if self.reveal else masking.mask(name)[0]

    def screen_names(self, artifact: Artifact) -> None:
        """A path may hold a secret too. It is masked even under `reveal`, since exports match files by it."""
        if masking.mask(artifact.place)[1] or not artifact.place.endswith(artifact.path):
            artifact.path, artifact.place = masking.mask(artifact.path)[0], masking.mask(artifact.place)[0]
            artifact.archive = artifact.archive and masking.mask(artifact.archive)[0]

    def screen(self, record: int, text: str, is_json: bool) -> str:
        """The text to store. It is the same object if nothing changed."""
        key = KeyReader()
        masked, leaks = masking.mask(text, is_json=is_json, identifiers=self.identifiers, key=key)
        if key.is_open:
            self._open_keys[record] = key
        if not is_json and _ENDS_IN_WORD.search(text[-60:]):
            self._open_names.add(record)
        if not leaks:
            return text
        self.leaks[record] = leaks
        if self.reveal:
            return text
        self.originals.setdefault(record, text)
        return masked

    def sweep(self, database: Database, artifacts: Sequence[Artifact], fresh: str = "true") -> set[int]:
        """Settle what no record shows by itself. Returns the artifacts that changed.

        `fresh` is a condition for the records since the last sweep. Only new values are sought in the others.
        """
        changed = self._rewrite(database, list(self._key_lines(database)))
        changed |= self._rewrite(database, list(self._next_lines(database)))
        leaks = [*self.known.leaks.values(), *(leak for own in self.leaks.values() for leak in own)]
        found = KnownSecrets(leaks)
        if not found.leaks:
            return changed
        is_news = not found.leaks.keys() <= self.known.leaks.keys()
        among = "true" if is_news else fresh
        self.identifiers |= _identifiers_holding(found, database, artifacts, among)
        changed |= self._rewrite(database, list(self._without_identifiers(database)))
        spared = {value for identifier in self.identifiers for value in found.occurring(identifier)}
        self.known = KnownSecrets(
            leak for value, leak in found.leaks.items() if value not in spared or any(shapes.find(value, ""))
        )
        if self.known.leaks and not self.reveal:
            for page in _pages(database, among, self.known.leaks):
                changed |= self._rewrite(database, list(self._repeats(page)))
        return changed

    def _key_lines(self, database: Database) -> Iterator[_Rewrite]:
        """In a log, each line of a private key is a record."""
        open_keys, self._open_keys = self._open_keys, {}
        if not open_keys:
            return
        rows = database.rows(
            f"""SELECT header.id, r.id, artifact, text, is_json FROM (
                SELECT id, artifact, line, unnest(range(line + 1, line + {MOST_LINES})) AS below
                FROM internal.records WHERE id IN (SELECT unnest($1))
            ) AS header JOIN internal.records AS r USING (artifact) WHERE r.line = below ORDER BY 1, r.line""",
            list(open_keys),
        )
        last_read = {header: header for header in open_keys}
        for header, record, artifact, text, is_json in rows:
            if open_keys[header].is_open:
                last_read[header] = record
                unmasked = self._unmasked(record, text, is_json=is_json)
                masked, leaks = masking.mask(unmasked, is_json=is_json, key=open_keys[header])
                if leaks:
                    yield _Rewrite(record, artifact, text, masked, leaks)
        # The rest may be still to be written.
        self._open_keys = {last_read[header]: key for header, key in open_keys.items() if key.is_open}

    def _next_lines(self, database: Database) -> Iterator[_Rewrite]:
        """A value may stand on the line after its name, which in a log is another record."""
        if not self._open_names:
            return
        rows = database.rows(
            f"""WITH above AS (
                SELECT *, line + 1 AS below FROM internal.records WHERE id IN ({number_list(self._open_names)})
            )
            SELECT above.id, above.text, r.id, r.artifact, r.text FROM above
            JOIN internal.records AS r ON r.artifact = above.artifact AND r.line = below WHERE NOT r.is_json"""
        )
        for above, name, record, artifact, text in rows:
            self._open_names.discard(above)
            masked, leaks = masking.mask(f"{name}\n{text}", identifiers=self.identifiers)
            masked = masked.rpartition("\n")[2]
            if masked != text:
                yield _Rewrite(record, artifact, text, masked, [*self.leaks.get(record, []), *leaks])

    def _without_identifiers(self, database: Database) -> Iterator[_Rewrite]:
        """Masks again the records in which an identifier was taken for a secret."""
        if not self.identifiers:
            return
        mistaken = [
            record
            for record, leaks in self.leaks.items()
            if any(leak.token in self.identifiers for leak in leaks)
        ]
        select = (
            f"SELECT id, artifact, text, is_json FROM internal.records WHERE id IN ({number_list(mistaken)})"
        )
        for record, artifact, text, is_json in database.rows(select):
            unmasked = self._unmasked(record, text, is_json=is_json)
            masked, leaks = masking.mask(unmasked, is_json=is_json, identifiers=self.identifiers)
            yield _Rewrite(record, artifact, text, masked, leaks)

    def _unmasked(self, record: int, text: str, *, is_json: bool) -> str:
        """With its repair, if it needed one."""
        original = self.originals.get(record, text)
        return values.parse(original)[1] if is_json and record in self.originals else original

    def _repeats(self, page: list[Row]) -> Iterator[_Rewrite]:
        for record, artifact, text, is_json in page:
            masked, leaks = self.known.mask(text, is_json=is_json)
            if leaks:
                yield _Rewrite(record, artifact, text, masked, [*self.leaks.get(record, []), *leaks])

    def _rewrite(self, database: Database, changes: list[_Rewrite]) -> set[int]:
        for change in changes:
            self.leaks[change.record] = list(dict.fromkeys(change.leaks))
            if not change.leaks:
                del self.leaks[change.record]
            if not self.reveal:
                self.originals.setdefault(change.record, change.before)
        if changes and not self.reveal:
            texts = [(change.record, change.after) for change in changes]
            database.replace("internal.masked", {"id": "BIGINT", "text": "VARCHAR"}, texts)
            database.rows(
                "UPDATE internal.records AS r SET text = m.text FROM internal.masked m WHERE r.id = m.id"
            )
        return {change.artifact for change in changes}


def _identifiers_holding(
    secrets: KnownSecrets, database: Database, artifacts: Sequence[Artifact], among: str
) -> set[str]:
    fields = database.rows(
        f"""SELECT DISTINCT unnest(regexp_extract_all(text, $2)) FROM internal.records
        WHERE ({among}) AND regexp_matches(text, $1)""",
        *(_any_of(secrets.leaks), FIELD_WITH_VALUE),
    )
    identifiers = {field.rpartition('"')[2] for (field,) in fields}
    identifiers.update(value for artifact in artifacts for value in artifact.ids.values())
    return set(filter(secrets.occurring, identifiers))


def _any_of(secrets: Collection[str]) -> str:
    """A pattern for very many would be slower than no filter."""
    return "|".join(map(re.escape, secrets)) if len(secrets) <= _MOST_IN_ONE_PATTERN else ""


def _pages(database: Database, among: str, secrets: Collection[str]) -> Iterator[list[Row]]:
    """The records that may hold one of the secrets."""
    pattern = _any_of(secrets)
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
