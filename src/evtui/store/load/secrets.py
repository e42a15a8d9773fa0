"""The secrets that loading found. They stay in Python, where no query can reach them."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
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
        """By record."""
        self.originals: dict[int, str | None] = {}
        """The text of each record that masking or a repair changed. None if it is to be read from its file."""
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
            text,
            is_json=is_json,
            identifiers=self.identifiers,
            key=key,
            task_timelines=self.prefilter.task_timelines,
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

    def has_noted(self, record: int) -> bool:
        """Whether screening the record found anything, in it or for the lines below it."""
        return any(
            record in noted for noted in (self.leaks, self.originals, self._open_keys, self._open_names)
        )

    def forget(self, records: list[int]) -> None:
        for record in records:
            self.leaks.pop(record, None)
            self.originals.pop(record, None)

    def sweep(self, table: RecordTable, artifacts: Sequence[Artifact], first_new: int) -> dict[int, int]:
        """Settle what no record shows by itself. Returns the artifact of each record that changed.

        The records before `first_new` were swept before, so only new values are sought in them.
        """
        changed = self.mask_across_lines(table)
        leaks = [*self.known.leaks.values(), *(leak for own in self.leaks.values() for leak in own)]
        # A guess does not spread, but it is sought too, since it may be an identifier.
        found = KnownSecrets(replace(leak, may_be_name=False) for leak in leaks)
        if not found.leaks:
            return changed
        spreading = KnownSecrets(leaks).leaks
        guesses = found.leaks.keys() - spreading.keys()
        is_news = not (spreading.keys() <= self.known.leaks.keys() and guesses <= self._guesses)
        self._guesses = guesses
        holding = self._holding(table, 0 if is_news else first_new, found.leaks)
        self.identifiers |= _identifiers_holding(found, artifacts, _in_pages(table, holding))
        unmasked = list(self._without_identifiers(table))
        changed |= self._rewrite(table, unmasked)
        spared = {value for identifier in self.identifiers for value in found.occurring(identifier)}
        self.known = KnownSecrets(
            leak for value, leak in spreading.items() if value not in spared or any(shapes.find(value, ""))
        )
        if self.known.leaks and not self.reveal:
            for page in _in_pages(table, [*holding, *(change.record.id for change in unmasked)]):
                changed |= self._rewrite(table, list(self._repeats(page)))
        return changed

    def _holding(self, table: RecordTable, first: int, secrets: Collection[str]) -> list[int]:
        """The records that may hold one of the secrets. This reads all their text, so it is done once."""
        starts = sorted({secret[:_START] for secret in secrets})
        blocks = table.blocks_between(first, sys.maxsize) if self.scans_blocks else []
        holds, found = "true", []
        if len(starts) > _MOST_SOUGHT:
            found = [id for block in blocks for id in range(block.first_id, block.stop_id)]
        else:
            holds = f"regexp_matches(text, {literal('|'.join(map(re.escape, starts)))})"
            for block in blocks:
                found += self.ids_holding(block, starts)
        stored = f"SELECT list(id) FROM internal.records WHERE id >= {first} AND text IS NOT NULL AND {holds}"
        return found + (table.database.value(stored) or [])

    def ids_holding(self, block: Block, words: Sequence[str]) -> list[int]:
        return [
            block.first_id + position for position in self.prefilter.lines_holding(block.content(), words)
        ]

    def mask_across_lines(self, table: RecordTable) -> dict[int, int]:
        """Mask what only the lines above show to be a secret. Returns the artifact of each record that changed."""
        changed = self._rewrite(table, list(self._key_lines(table)))
        return changed | self._rewrite(table, list(self._next_lines(table)))

    def _key_lines(self, table: RecordTable) -> Iterator[_Rewrite]:
        """In a log, each line of a private key is a record."""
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
        # The rest may be still to be written.
        self._open_keys = {last_read[header]: key for header, key in open_keys.items() if key.is_open}

    def _next_lines(self, table: RecordTable) -> Iterator[_Rewrite]:
        """A value may stand on the line after its name, which in a log is another record."""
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
        """With its repair, if it needed one."""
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
        """Its type and its problem may quote the secret too."""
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
    """Each of the IDs with each record in the next so many lines of its file, in order."""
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


def _identifiers_holding(
    secrets: KnownSecrets, artifacts: Sequence[Artifact], holding: Iterable[list[Record]]
) -> set[str]:
    identifiers = {value for artifact in artifacts for value in artifact.ids.values()}
    for record in chain.from_iterable(holding):
        identifiers.update(field.rpartition('"')[2] for field in re.findall(FIELD_WITH_VALUE, record.text))
    return set(filter(secrets.occurring, identifiers))
