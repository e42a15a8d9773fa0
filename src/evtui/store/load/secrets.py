"""The secrets found during loading. They are kept in Python, where no query can reach them."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from evtui import masking, values
from evtui.formats.identifiers import FIELD_WITH_VALUE
from evtui.masking import KnownSecrets, Leak, nearby, shapes
from evtui.masking.private_keys import MOST_LINES, KeyReader
from evtui.record import Artifact, Record
from evtui.store.blocks import Block
from evtui.store.database import among_ids
from evtui.store.load.prefilter import Prefilter
from evtui.store.record_table import RecordTable
from evtui.store.sql import literal

_MOST_SOUGHT = 300
_START = 10
_PAGE = 20_000
_ENDS_IN_WORD = re.compile(nearby.ENDS_IN_WORD)


class _Rewrite(NamedTuple):
    record: Record
    after: str
    leaks: list[Leak]


class Secrets:
    def __init__(self, prefilter: Prefilter, *, reveal: bool) -> None:
        self.prefilter, self.reveal = prefilter, reveal
        self.scans_blocks = True
        """False only if nothing will read the text of a long log."""
        self.leaks: dict[int, list[Leak]] = {}
        """The secrets of each record, by record ID."""
        self.originals: dict[int, str | None] = {}
        """The original text of each record that was masked or repaired. None if it can be reread from the file."""
        self.known = KnownSecrets()
        """The values that are masked wherever they occur."""
        self.identifiers: set[str] = set()
        """Identifiers that were found under a secret's name, or contain a value that was. They are not masked."""
        self._guesses: set[str] = set()
        """The suspected secrets that the last sweep searched for only to check whether they are identifiers."""
        self._open_keys: dict[int, KeyReader] = {}
        """The private keys whose end has not been read, by the ID of the last record read of each."""
        self._open_names: set[int] = set()
        """The IDs of the lines that end in a secret's name."""

    def name(self, name: str) -> str:
        """Masks a name or phrase for display, unless secrets are revealed."""
        return name if self.reveal else masking.mask(name)[0]

    def mask_paths(self, artifact: Artifact) -> None:
        """Masks secrets in an artifact's paths. This is done even with `reveal`, since exports match files by path."""
        if masking.mask(artifact.place)[1] or not artifact.place.endswith(artifact.path):
            artifact.path, artifact.place = masking.mask(artifact.path)[0], masking.mask(artifact.place)[0]
            artifact.archive = artifact.archive and masking.mask(artifact.archive)[0]

    def mask(self, record: int, text: str, is_json: bool) -> str:
        """Records a text's secrets and returns the text to store, which is the same object if nothing changed."""
        key = KeyReader()
        masked, leaks = masking.mask(
            text,
            is_json=is_json,
            identifiers=self.identifiers,
            key=key,
            suspect_ranges=self.prefilter.find_suspect_parts,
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

    def is_flagged(self, record: int) -> bool:
        """True if the record has a secret, was repaired, or may start a secret that continues on the next line."""
        return any(
            record in noted for noted in (self.leaks, self.originals, self._open_keys, self._open_names)
        )

    def forget(self, records: list[int]) -> None:
        for record in records:
            self.leaks.pop(record, None)
            self.originals.pop(record, None)

    def sweep(self, table: RecordTable, artifacts: Sequence[Artifact], first_new: int) -> dict[int, int]:
        """Masks the secrets that span or repeat across records, and unmasks identifiers that were taken for secrets.

        Returns the artifact number of each changed record, by record ID. The records before `first_new` were swept
        earlier, so they are searched only if there are new secrets.
        """
        changed = self.mask_across_lines(table)
        leaks = [*self.known.leaks.values(), *(leak for own in self.leaks.values() for leak in own)]
        # A guessed secret is not masked in other records, but is still searched for, since it may be an identifier.
        found = KnownSecrets(replace(leak, may_be_name=False) for leak in leaks)
        if not found.leaks:
            return changed
        masked_everywhere = KnownSecrets(leaks).leaks
        guesses = found.leaks.keys() - masked_everywhere.keys()
        has_new_secrets = not (
            masked_everywhere.keys() <= self.known.leaks.keys() and guesses <= self._guesses
        )
        self._guesses = guesses
        candidates = self._records_containing(table, 0 if has_new_secrets else first_new, found.leaks)
        self.identifiers |= _identifiers_containing(found, artifacts, _in_pages(table, candidates))
        unmasked = list(self._without_identifiers(table))
        changed |= self._rewrite(table, unmasked)
        spared = {value for identifier in self.identifiers for value in found.occurring(identifier)}
        self.known = KnownSecrets(
            leak
            for value, leak in masked_everywhere.items()
            if value not in spared or any(shapes.find(value, ""))
        )
        if self.known.leaks and not self.reveal:
            for page in _in_pages(table, [*candidates, *(change.record.id for change in unmasked)]):
                changed |= self._rewrite(table, list(self._repeats(page)))
        return changed

    def _records_containing(self, table: RecordTable, first: int, secrets: Collection[str]) -> list[int]:
        """Returns the IDs, from `first` on, of the records that may contain a secret. This reads all their text."""
        starts = sorted({secret[:_START] for secret in secrets})
        blocks = table.blocks_between(first, sys.maxsize) if self.scans_blocks else []
        condition, found = "true", []
        if len(starts) > _MOST_SOUGHT:
            found = [id for block in blocks for id in range(block.first_id, block.stop_id)]
        else:
            condition = f"regexp_matches(text, {literal('|'.join(map(re.escape, starts)))})"
            with ThreadPoolExecutor(2, "evtui-sweep") as pool:
                found += chain.from_iterable(
                    pool.map(lambda block: self.ids_containing(block, starts), blocks)
                )
        stored = (
            f"SELECT list(id) FROM internal.records WHERE id >= {first} AND text IS NOT NULL AND {condition}"
        )
        return found + (table.database.value(stored) or [])

    def ids_containing(self, block: Block, words: Sequence[str]) -> list[int]:
        return [
            block.first_id + position for position in self.prefilter.lines_containing(block.content(), words)
        ]

    def mask_across_lines(self, table: RecordTable) -> dict[int, int]:
        """Masks the secrets that begin on an earlier line. Returns each changed record's artifact number, by ID."""
        changed = self._rewrite(table, list(self._key_lines(table)))
        return changed | self._rewrite(table, list(self._next_lines(table)))

    def _key_lines(self, table: RecordTable) -> Iterator[_Rewrite]:
        """Masks the lines below a private key's header, which in a log are separate records."""
        open_keys, self._open_keys = self._open_keys, {}
        last_read = {header: header for header in open_keys}
        for header, record in _lines_below(table, open_keys, MOST_LINES - 1):
            if open_keys[header].is_open:
                last_read[header] = record.id
                masked, leaks = masking.mask(
                    self._unmasked(table, record), is_json=record.is_json, key=open_keys[header]
                )
                if leaks:
                    yield _Rewrite(record, masked, leaks)
        # The rest of a key that is still open may be written later.
        self._open_keys = {last_read[header]: key for header, key in open_keys.items() if key.is_open}

    def _next_lines(self, table: RecordTable) -> Iterator[_Rewrite]:
        """Masks a value on the line after a secret's name, which in a log is a separate record."""
        names = {record.id: record.text for record in table.get(self._open_names)}
        for above, record in _lines_below(table, names, 1):
            self._open_names.discard(above)
            if record.is_json:
                continue
            masked, leaks = masking.mask(f"{names[above]}\n{record.text}", identifiers=self.identifiers)
            masked = masked.rpartition("\n")[2]
            if masked != record.text:
                yield _Rewrite(record, masked, [*self.leaks.get(record.id, []), *leaks])

    def _without_identifiers(self, table: RecordTable) -> Iterator[_Rewrite]:
        """Masks again the records in which an identifier was taken for a secret."""
        if not self.identifiers:
            return
        mistaken = [
            id for id, leaks in self.leaks.items() if any(leak.token in self.identifiers for leak in leaks)
        ]
        for record in table.get(mistaken):
            masked, leaks = masking.mask(
                self._unmasked(table, record), is_json=record.is_json, identifiers=self.identifiers
            )
            yield _Rewrite(record, masked, leaks)

    def original(self, table: RecordTable, record: Record) -> str:
        kept = self.originals.get(record.id, record.text)
        return table.as_in_file(record.id) if kept is None else kept

    def _unmasked(self, table: RecordTable, record: Record) -> str:
        """The record's text before masking, but after any JSON repair."""
        original = self.original(table, record)
        return values.parse(original)[1] if record.is_json and record.id in self.originals else original

    def _repeats(self, records: list[Record]) -> Iterator[_Rewrite]:
        for record in records:
            masked, leaks = self.known.mask(record.text, is_json=record.is_json)
            if leaks:
                yield _Rewrite(record, masked, [*self.leaks.get(record.id, []), *leaks])

    def _rewrite(self, table: RecordTable, changes: list[_Rewrite]) -> dict[int, int]:
        for record, _, leaks in changes:
            self.leaks[record.id] = list(dict.fromkeys(leaks))
            if not leaks:
                del self.leaks[record.id]
            if not self.reveal:
                self.originals.setdefault(record.id, record.text)
        if not self.reveal:
            table.replace([self._with_text(record, text) for record, text, _ in changes])
        return {record.id: record.artifact.number for record, *_ in changes}

    def _with_text(self, record: Record, text: str) -> Record:
        """Copies a record with new text, and masks its type and problem, which may quote the secret too."""
        type, problem = (label and self.known.mask(label)[0] for label in (record.type, record.problem))
        return Record(
            record.id,
            record.artifact,
            record.line,
            seq=record.seq,
            ts=record.ts,
            type=type,
            text=text,
            is_json=record.is_json,
            problem=problem,
        )


def _lines_below(table: RecordTable, ids: Collection[int], most: int) -> list[tuple[int, Record]]:
    """Pairs each of the IDs with each record in the next `most` lines of its file, in order."""
    if not ids:
        return []
    pairs = table.database.rows(
        f"""SELECT above.id, r.id FROM (
            SELECT id, artifact, unnest(range(line + 1, line + {most + 1})) AS below
            FROM internal.records WHERE {among_ids(ids)}
        ) AS above JOIN internal.records AS r ON r.artifact = above.artifact AND r.line = below ORDER BY 1, r.line"""
    )
    records = {record.id: record for record in table.get({id for _, id in pairs})}
    return [(above, records[id]) for above, id in pairs]


def _in_pages(table: RecordTable, ids: list[int]) -> Iterator[list[Record]]:
    ordered = sorted(set(ids))
    return (table.get(ordered[start : start + _PAGE]) for start in range(0, len(ordered), _PAGE))


def _identifiers_containing(
    secrets: KnownSecrets, artifacts: Sequence[Artifact], candidates: Iterable[list[Record]]
) -> set[str]:
    identifiers = {value for artifact in artifacts for value in artifact.ids.values()}
    for record in chain.from_iterable(candidates):
        identifiers.update(field.rpartition('"')[2] for field in re.findall(FIELD_WITH_VALUE, record.text))
    return set(filter(secrets.occurring, identifiers))
