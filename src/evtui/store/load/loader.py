"""Entries into DuckDB. Small files are split here and go in together; large ones go in chunk by chunk."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import IO

from evtui import limits, masking
from evtui.formats import gateway_index, reading
from evtui.formats.agent_mux import GATEWAY_INDEX
from evtui.formats.agents.agent_mux import GATEWAY_LOG
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import recognise
from evtui.formats.splitting import Piece
from evtui.sources import Entry, decoding
from evtui.store.database import Database
from evtui.store.load.bulk import Block
from evtui.store.load.secrets import Secrets
from evtui.store.load.writing import Writer
from evtui.store.record import Artifact

_RUN_ID = re.compile(r'(?<!\\)"runId": ?"([^"\\]+)"')


class Loader:
    """Record IDs are handed out in reading order, so they do not depend on thread timing."""

    def __init__(self, database: Database, secrets: Secrets, on_progress: Callable[[], None]) -> None:
        self.artifacts: list[Artifact] = []
        self.next_id = 1
        self.cancelled = threading.Event()
        self._secrets, self._on_progress = secrets, on_progress
        self._writer = Writer(database, secrets, self.cancelled)
        self._last_lines: dict[Artifact, int] = {}
        self._databases: dict[str, tuple[Artifact, bytes]] = {}

    @property
    def characters(self) -> int:
        return self._writer.characters

    def add(self, entry: Entry) -> Artifact:
        """Start loading an entry. Its records are all in after `flush`."""
        self._writer.stop_if_cancelled()
        artifact = Artifact(
            len(self.artifacts),
            entry.path,
            entry.place,
            UNKNOWN,
            disk=entry.disk,
            archive=entry.archive,
            problem=entry.problem,
            note=entry.skipped,
            script=entry.script,
        )
        self._secrets.screen_names(artifact)
        self.artifacts.append(artifact)
        try:
            if entry.excerpt is not None:
                self._read_whole(artifact, decoding.decode(entry.excerpt))
            elif entry.stream is not None:
                self._read(artifact, entry.stream)
        except OSError as error:
            artifact.problem = f"cannot be read: {error.strerror}" if error.strerror else str(error)
        if artifact.problem:
            self._report(artifact, artifact.problem)
        return artifact

    def flush(self) -> None:
        self._read_databases()
        self._writer.flush()

    def close(self) -> None:
        self.cancelled.set()
        self._writer.close()

    def _report(self, artifact: Artifact, problem: str) -> None:
        """A record after the last, for a file that could not be read to its end."""
        if artifact in self._last_lines:
            self._writer.flush()
        artifact.problem = problem = masking.mask(problem)[0]
        if artifact.format is UNKNOWN and artifact not in self._last_lines:
            self.name(artifact, recognise(artifact.place, "", []), "")
        self.hold(artifact, [Piece(self._last_lines.get(artifact, 0) + 1, "", problem=problem)])

    def _read(self, artifact: Artifact, stream: IO[bytes]) -> None:
        head = stream.read(decoding.FIRST_READ)
        found = reading.classify(artifact.place, head, stream)
        if found.way == "database":
            artifact.note = "binary"
            self._databases[artifact.path] = artifact, head + stream.read(limits.DATABASE_SIZE)
            if sum(len(content) for _, content in self._databases.values()) > limits.DATABASE_SIZE:
                self._read_databases()
        elif found.way == "binary":
            self._list_binary(artifact)
        elif found.way == "lines":
            self.name(artifact, found.format, found.start)
            self.stream(artifact, found.is_json, found.blocks)
        elif len(head) < decoding.FIRST_READ:
            self._read_whole(artifact, found.start)
        else:
            self._read_large(artifact, found.start, found.blocks)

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

    def _read_large(self, artifact: Artifact, start: str, rest: Iterator[bytes]) -> None:
        """Whole if it fits. Past that, only text and documents in a row can be taken piece by piece."""
        parts, size = [], 0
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
        if artifact.problem and pieces:
            self._last_lines[artifact] = pieces[-1].line + pieces[-1].text.count("\n")
        elif not pieces and not artifact.count:
            artifact.held = []
        for position, piece in enumerate(pieces):
            is_new = position >= len(reused)
            self.next_id += is_new
            if self._writer.add_piece(self.next_id - 1 if is_new else reused[position], artifact, piece):
                self._on_progress()

    def stream(self, artifact: Artifact, is_json: bool, blocks: Iterable[bytes], line: int = 1) -> int:
        """Load the lines of a large file, the first being `line`. Returns the number of the next."""
        artifact.held = None
        for block in filter(None, blocks):
            ended = decoding.line_ends(block)
            lines = ended + (not block.endswith(b"\n"))
            self._writer.add_block(
                Block(artifact, is_json, block, lines=lines, first_id=self.next_id, first_line=line)
            )
            self._last_lines[artifact] = line + lines - 1
            self.next_id += lines
            line += ended
            self._on_progress()
        return line
