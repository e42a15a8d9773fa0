"""Entries into DuckDB. Small files are split here and go in together; large ones go in chunk by chunk."""

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

from evtui import limits, masking, values
from evtui.errors import Cancelled
from evtui.formats import gateway_index, reading, splitting
from evtui.formats.agent_mux import GATEWAY_INDEX, GATEWAY_LOG
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import recognise
from evtui.formats.splitting import Piece
from evtui.sources import Entry, decoding
from evtui.store import bulk, schema
from evtui.store.database import Database
from evtui.store.record import Artifact, Record
from evtui.store.secrets import Secrets

_WORKERS = 2
_BATCH_CHARACTERS = 2 * limits.MIB
_STARTS_A_DOCUMENT = re.compile(r'\s*(?:\{[ \t]*\n|\[\s*[{\["])')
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

    def add(self, entry: Entry) -> Artifact:
        """Start loading an entry. Its records are all in after `flush`."""
        self._stop_if_cancelled()
        path = masking.mask(entry.path)[0]
        artifact = Artifact(len(self.artifacts), path, entry.place, UNKNOWN, entry.disk, entry.archive)
        artifact.problem, artifact.note = entry.problem, entry.skipped
        self.artifacts.append(artifact)
        try:
            if entry.stream is not None:
                self._read(artifact, entry)
        except OSError as error:
            artifact.problem = f"cannot be read: {error.strerror}" if error.strerror else str(error)
        if artifact.problem:
            if artifact.format is UNKNOWN and not artifact.count:
                self.name(artifact, recognise(entry.place, "", []), "")
            self.hold(artifact, [Piece(artifact.count + 1, "", problem=artifact.problem)])
        return artifact

    def flush(self) -> None:
        self._send_batch()
        self._wait(0)

    def close(self) -> None:
        self.cancelled.set()
        self._pool.shutdown(cancel_futures=True)

    def _read(self, artifact: Artifact, entry: Entry) -> None:
        assert entry.stream is not None
        head = entry.stream.read(decoding.FIRST_READ)
        if head.startswith(gateway_index.MAGIC):
            rows = gateway_index.runs(head + entry.stream.read(limits.RECORD_SIZE * 4))
            artifact.format, artifact.note = (UNKNOWN, "binary") if rows is None else (GATEWAY_INDEX, None)
            self.hold(artifact, rows or [])
            return
        chunks = decoding.chunks(head, entry.stream)
        first = next(chunks)
        if is_binary(first):
            self._list_binary(artifact)
            return
        if len(head) == decoding.FIRST_READ and (lines := as_lines(entry.place, first)):
            self.name(artifact, lines[0], first)
            self.stream(artifact, lines[1], chain([first], chunks))
            return
        self._read_whole(artifact, first, chunks)

    def _list_binary(self, artifact: Artifact) -> None:
        format = recognise(artifact.place, "", [])
        if format.essential:
            self.name(artifact, format, "")
            self.hold(artifact, [Piece(1, "", problem="binary data where text belongs")])
        else:
            artifact.note = "binary"

    def _read_whole(self, artifact: Artifact, first: str, rest: Iterator[str]) -> None:
        parts, size = [first], len(first)
        for chunk in rest:
            parts.append(chunk)
            if (size := size + len(chunk)) > limits.RECORD_SIZE:
                raise OSError(
                    f"larger than the limit of {limits.RECORD_SIZE // limits.MIB} MiB for one document"
                )
        text = "".join(parts)
        format, pieces = reading.read(artifact.place, text)
        self.name(artifact, format, text)
        if not pieces and format.essential:
            pieces = [Piece(1, "", problem="the file is empty")]
        self.hold(artifact, pieces)

    def name(self, artifact: Artifact, format: Format, text: str) -> None:
        artifact.format = format
        if found := format.search_path(artifact.place):
            artifact.ids = {
                kind: value for kind, value in found.groupdict().items() if value and kind != "seq"
            }
            if "sdk_run" in artifact.ids and "/(?" in format.in_path:
                artifact.home = artifact.place[: found.end("sdk_run") - 1]
        # A log that was renamed or piped still names its run in the agent's events.
        if format is GATEWAY_LOG and (named := _RUN_ID.search(text)):
            artifact.ids["agent_run"] = named[1]

    def hold(self, artifact: Artifact, pieces: list[Piece], reused: Sequence[int] = ()) -> None:
        """Queue the records of a small file. The first take the IDs in `reused`."""
        format = artifact.format
        fresh = range(self.next_id, self.next_id + len(pieces) - len(reused))
        records = self._records(artifact, zip(chain(reused, fresh), pieces, strict=True))
        self.next_id += len(fresh)
        if "<seq>" in format.in_path and (found := format.search_path(artifact.place)) and found["seq"]:
            for record in records:
                record.seq = int(found["seq"]) if record.problem != splitting.STRAY_TEXT else None
        if not (format.bulk or format is UNKNOWN) and artifact.count == len(records):
            artifact.held = records
        elif artifact.held is not None:
            artifact.held += records
        self._batch += records
        for piece in pieces:
            self._batched += len(piece.text) + 40
        if self._batched > _BATCH_CHARACTERS:
            self._send_batch()

    def stream(self, artifact: Artifact, is_json: bool, chunks: Iterable[str], line: int = 1) -> int:
        """Load the lines of a large file, the first being `line`. Returns the number of the next."""
        artifact.held = None
        for chunk in chunks:
            lines = chunk.count("\n") + (not chunk.endswith("\n"))
            if chunk and not chunk.isspace():
                self._submit(self._load_chunk, artifact, is_json, chunk, lines, self.next_id, line)
                self.next_id += lines
            line += chunk.count("\n")
            self.characters += len(chunk)
            self._on_progress()
        return line

    def _load_chunk(
        self, artifact: Artifact, is_json: bool, chunk: str, lines: int, first_id: int, line: int
    ) -> None:
        inserted, left = bulk.insert_clean_lines(
            self._database, artifact.format, is_json, chunk, lines, first_id, artifact.number, line
        )
        with self._counting:
            artifact.count += inserted
        split = splitting.json_pieces if is_json else splitting.text_pieces
        pieces = (
            splitting.with_decoding_problem(piece) for start, text in left for piece in split(text, start)
        )
        numbered = ((first_id + piece.line - line, piece) for piece in _one_per_line(pieces))
        schema.insert_records(self._database, self._records(artifact, numbered))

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
            problems += problem is not None
            records.append(Record(id, artifact, line, seq, ts, kind, stored, is_json, problem, data))
        with self._counting:
            artifact.count += len(records)
            artifact.problems += problems
        return records

    def _send_batch(self) -> None:
        if self._batch:
            self._submit(schema.insert_records, self._database, self._batch)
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


def is_binary(first: str) -> bool:
    return "\0" in first[:4096] and '{"' not in first[:4096] and not first.startswith("{")


def as_lines(place: str, first: str) -> tuple[Format, bool] | None:
    """If a file can be loaded line by line: its format, and whether each line ought to be JSON."""
    if _STARTS_A_DOCUMENT.match(first) or place.lower().endswith((".yaml", ".yml")):
        return None
    format, is_json = reading.survey(place, first)
    return None if format.reader else (format, is_json)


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
