"""Records into DuckDB, on two threads beside the one that reads."""

import threading
from collections import deque
from collections.abc import Container
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from evtui import limits
from evtui.errors import Cancelled
from evtui.formats import splitting
from evtui.formats.generic import UNKNOWN
from evtui.formats.splitting import Piece
from evtui.store import schema
from evtui.store.database import Database
from evtui.store.load import building, bulk
from evtui.store.load.secrets import Secrets
from evtui.store.record import Artifact

BATCH_CHARACTERS = 2 * limits.MIB
FIRST_BATCH_CHARACTERS = 300_000
"""Small, so that the first rows come early. Up to this much is screened quicker without DuckDB."""

_CHUNK_SIZE = 3 * limits.MIB
_MOST_BLOCKS = 64
_MOST_WAITING = 6
"""Batches, so that reading goes on while the patterns are compiled."""
_WORKERS = 2
_PER_RECORD = 100
_BETWEEN_CHECKS = 4000

Batch = list[tuple[int, Artifact, Piece]]


class Writer:
    """A batch of pieces is searched for suspects while the next one is read, and only then becomes records."""

    def __init__(self, database: Database, secrets: Secrets, cancelled: threading.Event) -> None:
        self.characters = 0
        self.has_retired = False
        self._database, self._secrets, self._cancelled = database, secrets, cancelled
        self._batch: Batch = []
        self._batched = 0
        self._retiring: list[int] = []
        self._blocks: list[bulk.Block] = []
        self._screening: deque[tuple[Batch, Future[set[int]]]] = deque()
        self._pool = ThreadPoolExecutor(_WORKERS, "evtui-load")
        self._running: deque[Future[None]] = deque()
        self._counting = threading.Lock()

    def add_piece(self, id: int, artifact: Artifact, piece: Piece) -> bool:
        """True if that filled a batch."""
        self._batch.append((id, artifact, piece))
        self._batched += len(piece.text) + _PER_RECORD
        if self._batched < (BATCH_CHARACTERS if self.characters else FIRST_BATCH_CHARACTERS):
            return False
        is_first = not self.characters
        self._send_batch()
        if is_first:
            self.flush()
        return True

    def add_block(self, block: bulk.Block) -> None:
        last = self._blocks[-1] if self._blocks else block
        if (last.artifact.format, last.is_json) != (block.artifact.format, block.is_json):
            self._send_blocks()
        self._blocks.append(block)
        is_first = not self.characters
        self.characters += len(block.content)
        size = sum(len(each.content) for each in self._blocks)
        if is_first or size >= _CHUNK_SIZE or len(self._blocks) >= _MOST_BLOCKS:
            self._send_blocks()
        if is_first:
            self._wait(0)

    def retire(self, artifact: Artifact) -> None:
        """Its records, none of which may be on their way in, are moved aside before any more are written."""
        self._retiring.append(artifact.number)
        artifact.count, artifact.problems, artifact.held = 0, 0, None
        self.has_retired = True

    def _move_aside(self) -> None:
        retiring, self._retiring = self._retiring, []
        if retiring:
            self._secrets.forget(schema.retire(self._database, retiring))

    def _send_blocks(self) -> None:
        self._move_aside()
        blocks, self._blocks = self._blocks, []
        if blocks:
            self._wait(_WORKERS)
            self._running.append(self._pool.submit(self._write_blocks, blocks))

    def flush(self) -> None:
        self._send_blocks()
        self._send_batch()
        self._finish_screening()
        self._wait(0)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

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
                (batch, self._pool.submit(self._secrets.care.with_secrets, texts, are_json))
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
        with self._counting:
            for record in records:
                artifact = record.artifact
                if not artifact.count:
                    artifact.held = None if artifact.format.producer or artifact.format is UNKNOWN else []
                if artifact.held is not None:
                    artifact.held.append(record)
                artifact.count += 1
                artifact.problems += record.problem is not None
        if records:
            self._wait(_WORKERS)
            self._running.append(self._pool.submit(schema.insert_records, self._database, records))

    def _write_blocks(self, blocks: list[bulk.Block]) -> None:
        chunk = bulk.Chunk(blocks)
        left = list(zip(blocks, chunk.insert_clean_lines(self._database, self._secrets.care), strict=True))
        with self._counting:
            for block, positions in left:
                block.artifact.count += block.lines - len(positions)
        split = splitting.json_pieces if chunk.is_json else splitting.text_pieces
        pieces = (
            (block, splitting.with_decoding_problem(piece))
            for block, positions in left
            for line, text in bulk.texts_of(block, positions)
            for piece in split(text, line)
        )
        while records := [
            building.record(
                block.first_id + piece.line - block.first_line, block.artifact, piece, self._secrets, True
            )
            for block, piece in islice(pieces, _BETWEEN_CHECKS)
        ]:
            self.stop_if_cancelled()
            schema.insert_records(self._database, records)
            with self._counting:
                for record in records:
                    record.artifact.count += 1
                    record.artifact.problems += record.problem is not None

    def _wait(self, most: int) -> None:
        while len(self._running) > most:
            self.stop_if_cancelled()
            self._running.popleft().result()
