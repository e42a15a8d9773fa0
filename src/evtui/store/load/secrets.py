"""The secrets that loading found. They stay in Python, where no query can reach them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from evtui import masking, values
from evtui.formats.identifiers import FIELD_WITH_VALUE
from evtui.masking import KnownSecrets, Leak, nearby, shapes
from evtui.masking.private_keys import MOST_LINES, KeyReader
from evtui.store.database import Database, Row, among_ids, number_list
from evtui.store.load.care import Care
from evtui.store.record import Artifact
from evtui.store.sql import literal

_MOST_SOUGHT_APART, _MOST_IN_ONE_PATTERN = 3, 300
_START = 10
_PAGE = 20_000
_ENDS_IN_WORD = re.compile(nearby.ENDS_IN_WORD)


class _Rewrite(NamedTuple):
    record: int
    artifact: int
    before: str
    after: str
    leaks: list[Leak]


class Secrets:
    def __init__(self, care: Care, *, reveal: bool) -> None:
        self.care, self.reveal = care, reveal
        self.leaks: dict[int, list[Leak]] = {}
        """By record."""
        self.originals: dict[int, str] = {}
        """The text of each record that masking or a repair changed."""
        self.known = KnownSecrets()
        """The values that are masked wherever they occur."""
        self.identifiers: set[str] = set()
        """Those that stood under a secret's name somewhere, or hold a value that did. They are not masked."""
        self._guesses: set[str] = set()
        """The values that the last sweep sought only to tell whether they are identifiers."""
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
        masked, leaks = masking.mask(
            text, is_json=is_json, identifiers=self.identifiers, key=key, stretches=self.care.stretches
        )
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

    def forget(self, records: list[int]) -> None:
        for record in records:
            self.leaks.pop(record, None)
            self.originals.pop(record, None)

    def sweep(self, database: Database, artifacts: Sequence[Artifact], fresh: str) -> dict[int, int]:
        """Settle what no record shows by itself. Returns the artifact of each record that changed.

        `fresh` is a condition for the records since the last sweep. Only new values are sought in the others.
        """
        changed = self.mask_across_lines(database)
        leaks = [*self.known.leaks.values(), *(leak for own in self.leaks.values() for leak in own)]
        # A guess does not spread, but it is sought too, since it may be an identifier.
        found = KnownSecrets(replace(leak, may_be_name=False) for leak in leaks)
        if not found.leaks:
            return changed
        spreading = KnownSecrets(leaks).leaks
        guesses = found.leaks.keys() - spreading.keys()
        is_news = not (spreading.keys() <= self.known.leaks.keys() and guesses <= self._guesses)
        self._guesses = guesses
        among = "true" if is_news else fresh
        holding = _holding(database, among, found.leaks)
        self.identifiers |= _identifiers_holding(found, database, artifacts, holding)
        unmasked = list(self._without_identifiers(database))
        changed |= self._rewrite(database, unmasked)
        spared = {value for identifier in self.identifiers for value in found.occurring(identifier)}
        self.known = KnownSecrets(
            leak for value, leak in spreading.items() if value not in spared or any(shapes.find(value, ""))
        )
        if self.known.leaks and not self.reveal:
            for page in _pages([*holding, *(change.record for change in unmasked)]):
                rows = database.rows(f"SELECT id, artifact, text, is_json FROM internal.records WHERE {page}")
                changed |= self._rewrite(database, list(self._repeats(rows)))
        return changed

    def mask_across_lines(self, database: Database) -> dict[int, int]:
        """Mask what only the lines above show to be a secret. Returns the artifact of each record that changed."""
        changed = self._rewrite(database, list(self._key_lines(database)))
        return changed | self._rewrite(database, list(self._next_lines(database)))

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

    def _rewrite(self, database: Database, changes: list[_Rewrite]) -> dict[int, int]:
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
        return {change.record: change.artifact for change in changes}


def _holding(database: Database, among: str, secrets: Collection[str]) -> list[int]:
    """The records that may hold one of the secrets. This reads all their text, so it is done once."""
    starts = sorted({secret[:_START] for secret in secrets})
    if len(starts) <= _MOST_SOUGHT_APART:
        holds = " OR ".join(f"contains(text, {literal(start)})" for start in starts)
    elif len(starts) <= _MOST_IN_ONE_PATTERN:
        holds = f"regexp_matches(text, {literal('|'.join(map(re.escape, starts)))})"
    else:
        holds = "true"
    return database.value(f"SELECT list(id) FROM internal.records WHERE ({among}) AND ({holds})") or []


def _pages(records: list[int]) -> Iterator[str]:
    """Conditions on `id`."""
    ids = sorted(set(records))
    for start in range(0, len(ids), _PAGE):
        yield among_ids(ids[start : start + _PAGE])


def _identifiers_holding(
    secrets: KnownSecrets, database: Database, artifacts: Sequence[Artifact], holding: list[int]
) -> set[str]:
    identifiers = {value for artifact in artifacts for value in artifact.ids.values()}
    for page in _pages(holding):
        sql = f"SELECT DISTINCT unnest(regexp_extract_all(text, $1)) FROM internal.records WHERE {page}"
        identifiers.update(field.rpartition('"')[2] for (field,) in database.rows(sql, FIELD_WITH_VALUE))
    return set(filter(secrets.occurring, identifiers))
