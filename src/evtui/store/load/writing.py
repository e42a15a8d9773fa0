"""Writes records to DuckDB. Two worker threads insert and scan for secrets while the caller's thread reads."""

import threading
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import NamedTuple

from evtui import limits
from evtui.errors import Cancelled
from evtui.formats import splitting
from evtui.formats.generic import UNKNOWN
from evtui.formats.splitting import Piece
from evtui.record import Artifact, Record
from evtui.sources import decoding
from evtui.store import schema
from evtui.store.blocks import Block, Index
from evtui.store.load import building
from evtui.store.load.cache import Cache
from evtui.store.load.secrets import Secrets
from evtui.store.record_table import RecordTable

BATCH_CHARACTERS = 2 * limits.MIB
FIRST_BATCH_CHARACTERS = 300_000
"""The first batch is small so that rows appear early.

A batch below this size is masked faster without the prefilter.
"""

_INDEX_BATCH = 3 * limits.MIB
_SCAN_BATCH = 4 * limits.MIB
_MOST_CHANGED = 6 * limits.MIB
_MOST_WAITING = 6
"""The number of batches that may be queued, so that reading continues while the patterns are compiled."""
_WORKERS = 2
_PER_RECORD = 100

Batch = list[tuple[int, Artifact, Piece]]


class _Unscanned(NamedTuple):
    block: Block
    content: bytes
    indexed: Index
    suspects: list[int] | None
    """The positions of the lines to mask, if the cache has them."""


class Writer:
    """Searches a batch of pieces for secrets before writing it. A block is indexed first and searched later."""

    def __init__(
        self, table: RecordTable, secrets: Secrets, cache: Cache | None, cancelled: threading.Event
    ) -> None:
        self.characters = 0
        self.has_retired = False
        self._table, self._secrets, self._cache, self._cancelled = table, secrets, cache, cancelled
        self._batch: Batch = []
        self._batched = 0
        self._retiring: list[int] = []
        self._indexed: list[tuple[Block, Index]] = []
        self._unscanned: list[_Unscanned] = []
        self._changed: list[Record] = []
        """The records of blocks that the scan masked or found damaged."""
        self._changed_size = 0
        self._screening: deque[tuple[Batch, Future[set[int]]]] = deque()
        self._pool = ThreadPoolExecutor(_WORKERS, "evtui-load")
        self._running: deque[Future[None]] = deque()

    def add_piece(self, id: int, artifact: Artifact, piece: Piece) -> bool:
        """Queues a piece. Returns True if that filled a batch."""
        self._batch.append((id, artifact, piece))
        self._batched += len(piece.text) + _PER_RECORD
        if self._batched < (BATCH_CHARACTERS if self.characters else FIRST_BATCH_CHARACTERS):
            return False
        is_first = not self.characters
        self._send_batch()
        if is_first:
            self.flush()
        return True

    def add_block(self, block: Block, content: bytes) -> None:
        from evtui.store.load import indexing

        is_scanned = self._secrets.scans_blocks
        self.characters += len(content)
        self._secrets.prefilter.count(len(content))
        kept = self._cache.entry(block) if self._cache else None
        index, suspects = kept or (indexing.index(block, content, with_events=is_scanned), None)
        block.page_positions = index.page_positions
        block.artifact.count += index.page_positions[-1] - len(index.skipped)
        self._table.blocks.append(block)
        self._indexed.append((block, index))
        if is_scanned and suspects != []:
            self._unscanned.append(_Unscanned(block, content, index, suspects))
        if sum(len(each.content) for each in self._unscanned) >= _SCAN_BATCH:
            self._send_unscanned()
        if sum(len(each.records) + len(each.events) for _, each in self._indexed) >= _INDEX_BATCH:
            self._send_indexed()
        for id, piece in _pieces(block, content, index.skipped):
            self.stop_if_cancelled()
            self.add_piece(id, block.artifact, piece)
        if self._changed_size >= _MOST_CHANGED:
            self.flush()

    def _send_unscanned(self) -> None:
        unscanned, self._unscanned = self._unscanned, []
        if unscanned:
            self._start(partial(self._scan, unscanned))

    def _scan(self, unscanned: list[_Unscanned]) -> None:
        contents = [(each.content, each.block.is_json) for each in unscanned if each.suspects is None]
        found = iter(self._secrets.prefilter.suspects(contents) if contents else ())
        for block, content, index, suspects in unscanned:
            confirmed = self._screen(block, content, suspects or next(found).difference(index.skipped))
            if self._cache:
                self._cache.prepare(block, index, confirmed)

    def _screen(self, block: Block, content: bytes, positions: Iterable[int]) -> list[int]:
        """Masks and parses these lines. Returns the positions of the lines with a secret or a problem."""
        confirmed = []
        for id, piece in _pieces(block, content, positions, joins_lines=False):
            self.stop_if_cancelled()
            record = building.record(id, block.artifact, piece, self._secrets, True)
            if record.problem or record.text != (piece.source or piece.text):
                self._changed.append(record)
                self._changed_size += len(record.text)
            if record.is_json and id in self._secrets.originals:
                self._secrets.originals[id] = None
            if record.problem or self._secrets.is_flagged(id):
                confirmed.append(id - block.first_id)
        return confirmed

    def retire(self, artifact: Artifact) -> None:
        """Retires a file's records before any more are written. None of its records may still be queued."""
        self._retiring.append(artifact.number)
        artifact.count, artifact.problems, artifact.held = 0, 0, None
        self.has_retired = True

    def _move_aside(self) -> None:
        retiring, self._retiring = self._retiring, []
        if retiring:
            self._secrets.forget(self._table.retire(retiring))

    def _send_indexed(self) -> None:
        self._move_aside()
        indexed, self._indexed = self._indexed, []
        if indexed:
            self._start(partial(schema.insert_indexed, self._table.database, indexed))

    def flush(self) -> None:
        self._send_unscanned()
        self._send_indexed()
        self._send_batch()
        self._finish_screening()
        self._wait(0)
        changed, self._changed, self._changed_size = self._changed, [], 0
        for record in changed:
            record.artifact.problems += record.problem is not None
        self._table.replace(changed)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._secrets.prefilter.stop_worker()

    def stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled("loading was stopped")

    def _send_batch(self) -> None:
        self._move_aside()
        batch, size = self._batch, self._batched
        self._batch, self._batched = [], 0
        self.characters += size
        if size < FIRST_BATCH_CHARACTERS:
            self._finish_screening()
            self._write_batch(batch, range(len(batch)))
        else:
            texts, are_json = [piece.text for *_, piece in batch], [piece.is_json for *_, piece in batch]
            self._screening.append(
                (batch, self._pool.submit(self._secrets.prefilter.with_secrets, texts, are_json))
            )
            self._finish_screening(most_waiting=_MOST_WAITING)

    def _finish_screening(self, most_waiting: int = 0) -> None:
        while self._screening and (len(self._screening) > most_waiting or self._screening[0][1].done()):
            batch, suspects = self._screening.popleft()
            self._write_batch(batch, suspects.result())

    def _write_batch(self, batch: Batch, suspects: Container[int]) -> None:
        records = [
            building.record(id, artifact, piece, self._secrets, position in suspects)
            for position, (id, artifact, piece) in enumerate(batch)
        ]
        for record in records:
            artifact = record.artifact
            if not artifact.count and not artifact.is_indexed:
                artifact.held = None if artifact.format.producer or artifact.format is UNKNOWN else []
            if artifact.held is not None:
                artifact.held.append(record)
            artifact.count += 1
            artifact.problems += record.problem is not None
        if records:
            self._start(partial(self._table.insert, records))

    def _start(self, work: Callable[[], None]) -> None:
        self._wait(_MOST_WAITING)
        self._running.append(self._pool.submit(work))

    def _wait(self, most: int) -> None:
        while len(self._running) > most:
            self.stop_if_cancelled()
            self._running.popleft().result()


def _pieces(
    block: Block, content: bytes, positions: Iterable[int], *, joins_lines: bool = True
) -> Iterator[tuple[int, Piece]]:
    """Yields the lines at these positions as pieces with their IDs. Consecutive lines may form one document."""
    split = splitting.json_pieces if block.is_json else splitting.text_pieces
    numbered = enumerate(decoding.lines_at(content, positions))
    for _, run in groupby(numbered, key=lambda each: each[1][0] - each[0] * joins_lines):
        numbers, lines = zip(*(line for _, line in run), strict=True)
        for piece in split(decoding.decode(b"\n".join(lines)), block.first_line + numbers[0]):
            yield block.first_id + piece.line - block.first_line, splitting.with_decoding_problem(piece)
