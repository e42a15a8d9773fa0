"""Loads one file into DuckDB, continuing from where the last read of it stopped."""

import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import IO

from evtui import limits, masking
from evtui.formats import gateway_index, reading, saved_logs
from evtui.formats.agent_mux import GATEWAY_INDEX
from evtui.formats.agents.agent_mux import GATEWAY_LOG
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import recognise
from evtui.formats.splitting import Piece
from evtui.record import Artifact
from evtui.sources import Entry, decoding, rotation, unread
from evtui.sources.tail import Tail
from evtui.store import blocks
from evtui.store.database import Database
from evtui.store.load.cache import Cache
from evtui.store.load.secrets import Secrets
from evtui.store.load.writing import Writer
from evtui.store.record_table import RecordTable

AWAITED = "still being written"
REMOVED = "removed while following"

_NOT_SHOWN = "This file holds credentials, so evtui does not show it."
_CREDENTIALS_SIZE = 256 * 1024
_RUN_ID = re.compile(r'(?<!\\)"runId": ?"([^"\\]+)"')


@dataclass(eq=False, slots=True)
class File:
    """The loader's state for one file."""

    artifact: Artifact
    may_grow: bool
    """True if the file is followed. An unfinished last record is then awaited, and not reported as damage."""
    format: Format = UNKNOWN
    """The format that the file was read as. Placement may give the artifact another."""
    last_line: int = 0
    tail: Tail | None = None
    is_json: bool | None = None
    """None unless the file is read line by line."""
    ids: list[int] = field(default_factory=list)
    digests: list[int] = field(default_factory=list)
    """A hash of each record of a followed file that is read whole."""
    disk: str | None = None
    """The path at which the lines can be reread. None if they are spooled, as for a file that may be rewritten."""
    has_failed: bool = False
    """True if the last read failed, as it can for a database in mid-write, and should be retried."""


class Loader:
    """Reads a log from where it last stopped. Any other file is read whole, and keeps its record IDs if rewritten.

    IDs are assigned in reading order, so they do not depend on thread timing.
    """

    def __init__(
        self, database: Database, secrets: Secrets, cache: Cache | None, on_progress: Callable[[], None]
    ) -> None:
        self.artifacts: list[Artifact] = []
        self.table = RecordTable(database, self.artifacts)
        self.next_id = 1
        self.has_changed = False
        self.cancelled = threading.Event()
        self.writer = Writer(self.table, secrets, cache, self.cancelled)
        self._secrets, self._on_progress = secrets, on_progress
        self._databases: dict[str, tuple[File, bytes]] = {}
        self._rotated: set[str] = set()

    def new_file(self, entry: Entry, *, is_followed: bool = False) -> File:
        artifact = Artifact(
            len(self.artifacts),
            entry.path,
            rotation.current_name(entry.place),
            UNKNOWN,
            disk=entry.disk,
            archive=entry.archive,
            script=entry.script,
        )
        self._secrets.mask_paths(artifact)
        self.artifacts.append(artifact)
        self.has_changed = True
        if rotation.is_rotated(entry.place):
            self._rotated.add(artifact.place)
        return File(artifact, may_grow=is_followed and entry.disk is not None)

    def ingest(self, file: File, entry: Entry) -> None:
        """Loads what is new in a file. All its records are in the database after `flush`."""
        self.writer.stop_if_cancelled()
        problem, file.has_failed = entry.problem, False
        try:
            if entry.excerpt is not None:
                self._read_whole(file, entry.excerpt, decoding.decode(entry.excerpt))
            elif entry.stream is None:
                self._set_records(file, UNKNOWN, [], note=entry.skipped)
            elif entry.holds_credentials:
                self._read_credentials(file, entry.stream)
            else:
                with saved_logs.restored(file.artifact.place, entry.stream) as stream:
                    is_as_on_disk = stream is entry.stream and not (file.may_grow or entry.is_altered)
                    file.disk = entry.disk if is_as_on_disk else None
                    if not self._read_appended(file, stream):
                        self._read(file, stream)
        except OSError as error:
            self._fail(file, f"cannot be read: {error.strerror}" if error.strerror else str(error))
        else:
            if problem:
                self._add_problem(file, problem)

    def remove(self, file: File) -> None:
        self.forget(file)
        file.artifact.note, file.artifact.archive = REMOVED, None

    def flush(self) -> None:
        self._read_databases()
        self.writer.flush()

    def close(self) -> None:
        self.cancelled.set()
        self.writer.close()
        self.table.spool.close()

    def set_format(self, file: File, format: Format, start: str = "") -> None:
        """Sets a file's format, and the IDs and `seq` that this format takes from the path."""
        artifact = file.artifact
        artifact.format = file.format = format
        if found := format.search_path(artifact.place):
            ids = artifact.ids = {kind: value for kind, value in found.groupdict().items() if value}
            artifact.seq = int(ids.pop("seq")) if "seq" in ids else None
            if "sdk_run" in ids and "/(?" in format.path_captures:
                artifact.home = artifact.place[: found.end("sdk_run") - 1]
        # A log that was renamed or piped still names its run in the agent's events.
        if format is GATEWAY_LOG and (named := _RUN_ID.search(start)):
            artifact.ids["agent_run"] = masking.mask(named[1])[0]

    def _read(self, file: File, stream: IO[bytes]) -> None:
        place, head = file.artifact.place, decoding.head(stream)
        found = reading.classify(place, head, may_grow=file.may_grow)
        if found.way == "lines" and found.format is UNKNOWN and not found.is_json:
            head += stream.read(limits.PREAMBLE) + stream.readline(limits.RECORD_SIZE)
            found = reading.past_preamble(place, head) or found
        if found.way == "whole" and len(head) >= decoding.FIRST_READ:
            head += stream.read(limits.RECORD_SIZE)
            found = reading.classify_large(place, head, may_grow=file.may_grow)
        if found.way == "whole":
            self._read_whole(file, head, found.start)
        elif found.way == "lines":
            self._start_log(file, found, head, stream)
        elif found.way == "database":
            self._databases[file.artifact.path] = file, head + stream.read(limits.DATABASE_SIZE)
            if sum(len(content) for _, content in self._databases.values()) > limits.DATABASE_SIZE:
                self._read_databases()
        elif found.way == "too large":
            self.forget(file)
            self._add_problem(file, reading.TOO_LARGE)
        elif (format := recognise(place, "", [])).essential:
            self._set_records(file, format, [Piece(1, "", problem="binary data where text belongs")])
        else:
            self._set_records(file, UNKNOWN, [], note="binary")

    def _read_credentials(self, file: File, stream: IO[bytes]) -> None:
        """Stores a placeholder record for findings to cite. The file's secrets are masked in all other files."""
        content = stream.read(limits.RECORD_SIZE)
        text = decoding.whole_text(content)
        # Evidence can have such a file name too, like the result of a test called `missing-credentials`.
        if not file.artifact.name.startswith(".env") and reading.read("", text)[0] is not UNKNOWN:
            self._read_whole(file, content, text)
            return
        self._set_records(file, UNKNOWN, [Piece(1, _NOT_SHOWN)], note=unread.CREDENTIALS)
        if leaks := masking.mask(text[:_CREDENTIALS_SIZE])[1]:
            self._secrets.leaks[file.ids[0]] = leaks

    def _read_databases(self) -> None:
        """Reads the collected databases. This is deferred because a write-ahead log may come before or after."""
        found, self._databases = self._databases, {}
        for path, (file, content) in found.items():
            _, sidecar = found.get(path + gateway_index.SIDECAR, (None, b""))
            try:
                rows = (
                    gateway_index.runs(content, sidecar) if content.startswith(gateway_index.MAGIC) else None
                )
            except OSError as error:
                self._fail(file, str(error))
                continue
            if rows is None:
                self._set_records(file, UNKNOWN, [], note="binary")
            else:
                self._set_records(file, GATEWAY_INDEX, rows)

    def _start_log(self, file: File, found: reading.Classified, head: bytes, stream: IO[bytes]) -> None:
        has_only_grown = file.tail and file.tail.is_intact(stream) and file.format is found.format
        if not has_only_grown:
            self.forget(file)
            file.tail = Tail() if file.may_grow else None
        file.is_json, file.artifact.note = found.is_json, None
        self.set_format(file, found.format, found.start)
        self._stream(file, file.tail.blocks(stream) if file.tail else decoding.Blocks(head, stream))

    def _read_appended(self, file: File, stream: IO[bytes]) -> bool:
        """Reads a log's new lines. Returns False if the file is no log, or must be read again from its start."""
        tail = file.tail
        if tail is None or file.is_json is None:
            return False
        if not tail.is_intact(stream):
            # Retention drops a gateway log's start, whose records evtui keeps. Rotation moves it to another file.
            is_rotated = file.artifact.place in self._rotated
            if file.format is not GATEWAY_LOG or is_rotated or tail.is_another_log(stream):
                file.tail = None
                stream.seek(0)
                return False
            if not tail.catch_up(stream):
                return True
        # The gateway's own events come first and do not name the run, so the name may only appear now.
        may_be_unnamed = tail.offset < decoding.FIRST_READ
        self._stream(file, tail.blocks(stream))
        if may_be_unnamed:
            stream.seek(0)
            self.set_format(file, file.format, decoding.decode(stream.read(decoding.FIRST_READ)))
        return True

    def _stream(self, file: File, contents: Iterable[bytes]) -> None:
        artifact, line, offset = file.artifact, file.tail.line if file.tail else 1, 0
        for content in filter(None, contents):
            artifact.held, artifact.is_indexed, self.has_changed = None, True, True
            # Decoding moves the lines of a file in UTF-16 or with CRLF, so its offsets no longer hold.
            if isinstance(contents, decoding.Blocks) and not contents.is_verbatim:
                file.disk = None
            block = self._block(file, content, line, offset)
            self.writer.add_block(block, content)
            lines, self.next_id = block.stop_id - block.first_id, block.stop_id
            file.last_line, line = line + lines - 1, line + lines - (not content.endswith(b"\n"))
            offset += len(content)
            self._on_progress()
        if file.tail:
            file.tail.line = line

    def _block(self, file: File, content: bytes, line: int, offset: int) -> blocks.Block:
        starts = blocks.page_starts(content)
        return blocks.Block(
            file.artifact,
            bool(file.is_json),
            first_id=self.next_id,
            first_line=line,
            source=file.disk or self.table.spool,
            offset=offset if file.disk else self.table.spool.append(content),
            page_starts=starts,
            checksums=blocks.checksums(content, starts),
        )

    def _read_whole(self, file: File, content: bytes, text: str) -> None:
        place = file.artifact.place
        format, pieces = reading.read(place, text)
        if not file.may_grow:
            # A log that was just rotated has nothing in it yet.
            is_document = bool(format.record_list) and place.endswith(".json")
            if (format.essential or is_document) and not pieces and place not in self._rotated:
                pieces = [Piece(1, "", problem="the file is empty")]
            self._set_records(file, format, pieces, start=text)
            # Damage to a log costs one line, but damage to a document hides all that follows.
            if is_document and pieces and not pieces[-1].is_json:
                file.artifact.problem = pieces[-1].problem
            return
        unfinished = (
            pieces.pop() if pieces and reading.is_unfinished(pieces[-1], format, place, text) else None
        )
        if pieces or not (unfinished or format.essential or (file.ids and file.format is not UNKNOWN)):
            self._set_records(file, format, pieces, start=text)
            file.tail = Tail.before(content, unfinished.line if unfinished else None)
        elif not file.artifact.count:
            file.artifact.note = AWAITED

    def _set_records(
        self, file: File, format: Format, pieces: list[Piece], *, start: str = "", note: str | None = None
    ) -> None:
        """Makes these pieces the file's records. If the file has only grown, only the new ones are written."""
        artifact, ids, known = file.artifact, file.ids[: len(pieces)], len(file.digests)
        digests = [hash((piece.line, piece.text)) for piece in pieces] if file.may_grow else []
        has_only_grown = artifact.count == known and format is file.format and digests[:known] == file.digests
        if file.may_grow and has_only_grown and len(pieces) == known and note == artifact.note:
            return
        if artifact.count and not has_only_grown:
            self.forget(file)
            known = 0
        self.set_format(file, format, start)
        artifact.note, self.has_changed = note, True
        first_new, self.next_id = self.next_id, self.next_id + len(pieces) - len(ids)
        file.ids, file.digests = [*ids, *range(first_new, self.next_id)], digests
        if pieces:
            file.last_line = pieces[-1].line + pieces[-1].text.count("\n")
        else:
            artifact.held = []
        for id, piece in zip(file.ids[known:], pieces[known:], strict=True):
            if self.writer.add_piece(id, artifact, piece):
                self._on_progress()

    def forget(self, file: File) -> None:
        """Drops a file's records, so that it is next read from its start."""
        artifact = file.artifact
        if artifact.count:
            self.writer.retire(artifact)
        artifact.format, artifact.ids, artifact.is_indexed = UNKNOWN, {}, False
        artifact.problem = artifact.home = artifact.note = None
        file.format, file.last_line, file.tail, file.is_json = UNKNOWN, 0, None, None
        file.ids, file.digests, self.has_changed = [], [], True

    def _fail(self, file: File, problem: str) -> None:
        file.has_failed = True
        if not file.may_grow:
            self._add_problem(file, problem)

    def _add_problem(self, file: File, problem: str) -> None:
        """Appends a record with the problem to a file that could not be read to its end."""
        artifact = file.artifact
        if file.last_line:
            self.writer.flush()
        elif file.format is UNKNOWN:
            self.set_format(file, recognise(artifact.place, "", []))
        artifact.problem = masking.mask(problem)[0]
        self.writer.add_piece(self.next_id, artifact, Piece(file.last_line + 1, "", problem=artifact.problem))
        self.next_id += 1
