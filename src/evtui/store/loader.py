"""Entries into DuckDB. Small files are split here and go in together; large ones go in chunk by chunk."""

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import IO

from evtui import limits, masking, values
from evtui.errors import Cancelled
from evtui.formats import gateway_index, reading, splitting
from evtui.formats.agent_mux import GATEWAY_INDEX, GATEWAY_LOG
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.reading import as_lines as as_lines
from evtui.formats.reading import is_binary as is_binary
from evtui.formats.recognition import recognise
from evtui.formats.splitting import Piece
from evtui.sources import Entry, decoding
from evtui.store import bulk, schema
from evtui.store.database import Database
from evtui.store.record import Artifact, Record
from evtui.store.secrets import Secrets

_WORKERS = 2
_BATCH_CHARACTERS = 2 * limits.MIB
_FIRST_BATCH = 200_000
_BETWEEN_CHECKS = 4000
_DATABASE_PARTS = (gateway_index.MAGIC, *gateway_index.SIDECAR_MAGIC)
_RUN_ID = re.compile(r'(?<!\\)"runId": ?"([^"\\]+)"')
_NUMBERED = re.compile(r"[A-Za-z_-]+-([0-9]{1,18})")


class Loader:
    """Record IDs are handed out in reading order, so they do not depend on thread timing."""

    def __init__(self, database: Database, secrets: Secrets, on_progress: Callable[[], None]) -> None:
        self.artifacts: list[Artifact] = []
        self.next_id = 1
        self.characters = 0
        self.cancelled = threading.Event()
        self._database, self._secrets, self._on_progress = database, secrets, on_progress
        self._batch: list[Record] = []
        self._batched = 0
        self._pool = ThreadPoolExecutor(_WORKERS, "evtui-load")
        self._running: deque[Future[None]] = deque()
        self._counting = threading.Lock()
        self._last_lines: dict[Artifact, int] = {}
        self._databases: dict[str, tuple[Artifact, bytes]] = {}

    def add(self, entry: Entry) -> Artifact:
        """Start loading an entry. Its records are all in after `flush`."""
        self._stop_if_cancelled()
        artifact = Artifact(len(self.artifacts), entry.path, entry.place, UNKNOWN, entry.disk, entry.archive)
        artifact.problem, artifact.note = entry.problem, entry.skipped
        self._secrets.screen_names(artifact)
        self.artifacts.append(artifact)
        try:
            if entry.stream is not None:
                self._read(artifact, entry.stream)
        except OSError as error:
            artifact.problem = f"cannot be read: {error.strerror}" if error.strerror else str(error)
        if artifact.problem:
            self._report(artifact, artifact.problem)
        return artifact

    def flush(self) -> None:
        self._read_databases()
        self._send_batch()
        self._wait(0)

    def close(self) -> None:
        self.cancelled.set()
        self._pool.shutdown(cancel_futures=True)

    def _report(self, artifact: Artifact, problem: str) -> None:
        """A record after the last, for a file that could not be read to its end."""
        self._wait(0)
        artifact.problem = problem = masking.mask(problem)[0]
        if artifact.format is UNKNOWN and not artifact.count:
            self.name(artifact, recognise(artifact.place, "", []), "")
        self.hold(artifact, [Piece(self._last_lines.get(artifact, 0) + 1, "", problem=problem)])

    def _read(self, artifact: Artifact, stream: IO[bytes]) -> None:
        head = stream.read(decoding.FIRST_READ)
        if head.startswith(_DATABASE_PARTS):
            artifact.note = "binary"
            self._databases[artifact.path] = artifact, head + stream.read(limits.DATABASE_SIZE)
            if sum(len(content) for _, content in self._databases.values()) > limits.DATABASE_SIZE:
                self._read_databases()
            return
        blocks = decoding.blocks(head, stream)
        block = next(blocks)
        text = decoding.decode(block)
        if is_binary(text):
            self._list_binary(artifact)
        elif len(head) < decoding.FIRST_READ:
            self._read_whole(artifact, text)
        elif lines := as_lines(artifact.place, text):
            self.name(artifact, lines[0], text)
            self.stream(artifact, lines[1], chain([block], blocks))
        else:
            self._read_large(artifact, text, block, blocks)

    def _read_databases(self) -> None:
        """Last, because a database's write-ahead log may come before it or after."""
        found, self._databases = self._databases, {}
        for path, (artifact, content) in found.items():
            _, sidecar = found.get(path + gateway_index.SIDECAR, (None, b""))
            try:
                rows = (
                    gateway_index.runs(content, sidecar) if content.startswith(gateway_index.MAGIC) else None
                )
            except OSError as error:
                artifact.note = None
                self._report(artifact, str(error))
                continue
            if rows is not None:
                artifact.format, artifact.note = GATEWAY_INDEX, None
                self.hold(artifact, rows)

    def _list_binary(self, artifact: Artifact) -> None:
        format = recognise(artifact.place, "", [])
        if format.essential:
            self.name(artifact, format, "")
            self.hold(artifact, [Piece(1, "", problem="binary data where text belongs")])
        else:
            artifact.note = "binary"

    def _read_large(self, artifact: Artifact, start: str, first: bytes, rest: Iterator[bytes]) -> None:
        """Whole if it fits. Past that, only text and documents in a row can be taken piece by piece."""
        parts, size = [first], len(first)
        for block in rest:
            parts.append(block)
            if (size := size + len(block)) > limits.RECORD_SIZE:
                format, is_json = reading.survey(artifact.place, start)
                if is_json and not any(b"}\n{" in part for part in parts):
                    raise OSError(reading.TOO_LARGE)
                self.name(artifact, format, start)
                self.stream(artifact, is_json, chain(parts, rest))
                return
        self._read_whole(artifact, "".join(map(decoding.decode, parts)))

    def _read_whole(self, artifact: Artifact, text: str) -> None:
        format, pieces = reading.read(artifact.place, text)
        self.name(artifact, format, text)
        if not pieces and format.essential:
            pieces = [Piece(1, "", problem="the file is empty")]
        self.hold(artifact, pieces)

    def name(self, artifact: Artifact, format: Format, text: str) -> None:
        """Give an artifact its format, and what its path then says."""
        artifact.format = format
        if found := format.search_path(artifact.place):
            ids = artifact.ids = {kind: value for kind, value in found.groupdict().items() if value}
            artifact.seq = int(ids.pop("seq")) if "seq" in ids else None
            if "sdk_run" in ids and "/(?" in format.in_path:
                artifact.home = artifact.place[: found.end("sdk_run") - 1]
        # A log that was renamed or piped still names its run in the agent's events.
        if format is GATEWAY_LOG and (named := _RUN_ID.search(text)):
            artifact.ids["agent_run"] = masking.mask(named[1])[0]

    def hold(self, artifact: Artifact, pieces: list[Piece], reused: Sequence[int] = ()) -> None:
        """Queue the records of a small file. The first take the IDs in `reused`."""
        format = artifact.format
        fresh = range(self.next_id, self.next_id + len(pieces) - len(reused))
        records = self._records(artifact, zip(chain(reused, fresh), pieces, strict=True))
        self.next_id += len(fresh)
        if not (format.bulk or format is UNKNOWN) and artifact.count == len(records):
            artifact.held = records
        elif artifact.held is not None:
            artifact.held += records
        if artifact.problem and pieces:
            self._last_lines[artifact] = pieces[-1].line + pieces[-1].text.count("\n")
        for record in records:
            self._batch.append(record)
            self._batched += len(record.text) + 40
            if self._batched > (_BATCH_CHARACTERS if self.characters else _FIRST_BATCH):
                self._send_batch()

    def stream(self, artifact: Artifact, is_json: bool, blocks: Iterable[bytes], line: int = 1) -> int:
        """Load the lines of a large file, the first being `line`. Returns the number of the next."""
        artifact.held = None
        for block in blocks:
            ended = block.count(b"\n")
            lines = ended + (not block.endswith(b"\n"))
            if block:
                chunk = bulk.Chunk(artifact, is_json, block, lines, self.next_id, line)
                self._submit(self._load_chunk, chunk)
                self.next_id += lines
                self._last_lines[artifact] = line + lines - 1
            line += ended
            if not self.characters:
                self._wait(0)  # The first report comes with rows to show.
            self.characters += len(block)
            self._on_progress()
        return line

    def _load_chunk(self, chunk: bulk.Chunk) -> None:
        inserted, left = bulk.insert_clean_lines(self._database, chunk)
        with self._counting:
            chunk.artifact.count += inserted
        split = splitting.json_pieces if chunk.is_json else splitting.text_pieces
        pieces = (piece for start, text in left for piece in split(text, start))
        numbered = (
            (chunk.first_id + piece.line - chunk.first_line, splitting.with_decoding_problem(piece))
            for piece in _one_per_line(pieces)
        )
        while records := self._records(chunk.artifact, islice(numbered, _BETWEEN_CHECKS)):
            self._stop_if_cancelled()
            schema.insert_records(self._database, records)

    def _records(self, artifact: Artifact, pieces: Iterable[tuple[int, Piece]]) -> list[Record]:
        format, secrets = artifact.format, self._secrets
        records = []
        problems = 0
        for id, (line, text, data, is_json, problem, source) in pieces:
            if source is not None:
                secrets.originals[id] = source
            if (stored := secrets.screen(id, text, is_json)) is not text and is_json:
                data = values.parse(stored)[0]
            seq = ts = kind = None
            if type(data) is dict:
                kind = values.as_text(values.dig(data, format.type)) or None if format.type else None
                ts = values.millis(values.dig(data, format.ts)) if format.ts else None
                if format.seq and (seq := _seq(given := values.dig(data, format.seq))) is None:
                    is_wrong = format.bulk and "event" in data and "seq" in data
                    problem = problem or (
                        f"seq is {values.dumps(given)[:40]}, not a whole number" if is_wrong else None
                    )
            elif is_json and format.essential and not format.opaque:
                problem = problem or "an object belongs here"
            if artifact.seq is not None and problem != splitting.STRAY_TEXT:
                seq = artifact.seq
            problems += problem is not None
            records.append(Record(id, artifact, line, seq, ts, kind, stored, is_json, problem, data))
        with self._counting:
            artifact.count += len(records)
            artifact.problems += problems
        return records

    def _send_batch(self) -> None:
        if self._batch:
            self._submit(schema.insert_records, self._database, self._batch)
            if not self.characters:
                self._wait(0)
            self.characters += self._batched
            self._batch, self._batched = [], 0
            self._on_progress()

    def _submit(self, work: Callable[..., None], *arguments: object) -> None:
        self._wait(_WORKERS)
        self._running.append(self._pool.submit(work, *arguments))

    def _wait(self, most: int) -> None:
        while len(self._running) > most:
            self._stop_if_cancelled()
            self._running.popleft().result()

    def _stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled("loading was stopped")


def _seq(given: values.Json) -> int | None:
    """A number, or the one that ends an ID such as `ledger-27`."""
    numbered = _NUMBERED.fullmatch(given) if isinstance(given, str) else None
    return int(numbered[1]) if numbered else values.whole(given)


def _one_per_line(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """In a large file a record's ID follows its line, so two that start on one line become one."""
    previous = None
    for piece in pieces:
        if previous is not None and previous.line == piece.line:
            piece = Piece(
                piece.line, previous.text + piece.text, problem="not valid JSON: two records on one line"
            )
        elif previous is not None:
            yield previous
        previous = piece
    if previous is not None:
        yield previous
