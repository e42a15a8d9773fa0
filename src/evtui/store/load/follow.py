"""Keeping a store level with files that are still being written."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import IO

from evtui import limits
from evtui.errors import EvtuiError, LimitError
from evtui.formats import gateway_index, reading
from evtui.formats.agent_mux import GATEWAY_INDEX
from evtui.formats.agents.agent_mux import GATEWAY_LOG
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.splitting import Piece
from evtui.sources import Entry, decoding, watching
from evtui.sources.files import read_file
from evtui.sources.folders import Root
from evtui.sources.source import is_pipe
from evtui.sources.tail import Tail
from evtui.store.database import number_list
from evtui.store.record import Artifact
from evtui.store.store import Progress, Store

AWAITED = "still being written"
REMOVED = "removed while following"


@dataclass(eq=False, slots=True)
class _File:
    """What was taken from one path. An archive has many artifacts."""

    root: Root
    artifacts: list[Artifact] = field(default_factory=list)
    status: tuple[int, ...] | None = None
    """Inode, size, time and mode when it was last read. None once it is gone."""
    format: Format = UNKNOWN
    tail: Tail | None = None
    is_json: bool | None = None
    """Set once it is read as a log, from `tail` on, rather than whole."""
    ids: list[int] = field(default_factory=list)
    digests: list[int] = field(default_factory=list)
    """Of its records, while it is read whole."""
    was_left: bool = False
    """In a checkout, a file is left until it has enough content to be recognised."""


class Follower:
    """Logs are read on from where they were left; any other file is read again, and keeps its record IDs."""

    def __init__(self, store: Store) -> None:
        if any(map(is_pipe, store.source.paths)):
            raise EvtuiError("a pipe cannot be followed; write it to a file and follow that")
        self._store, self._loader = store, store.loader
        self._files: dict[str, _File] = {}
        store.is_followed = True
        self._changed = self._has_removed = False
        self._retiring: list[Artifact] = []
        self._rewritten: list[tuple[_File, list[Piece]]] = []

    def load(self, on_progress: Callable[[Progress], None] | None = None) -> None:
        self._store.on_progress = on_progress
        with self._store.stoppable():
            if not self._update([root.disk for root in self._store.source.roots]):
                self._store.settle()
        self._store.on_progress = None

    def update(self, paths: Iterable[str]) -> bool:
        """Take in what changed at or below these paths, and settle the store. False if nothing did."""
        with self._store.stoppable():
            return self._update(sorted(paths))

    def _update(self, paths: list[str]) -> bool:
        source = self._store.source
        self._changed = self._has_removed = False
        seen: set[str] = set()
        searched = []
        touched = set(paths) - {root.disk for root in source.roots}
        is_scan = any(os.path.isdir(root.disk) for root in source.roots if root.disk in paths)
        source.survey(is_thorough=is_scan)
        for located in filter(None, map(watching.Finder(source).locate, paths)):
            for entry in located.listing():
                if entry.path not in seen and source.is_own(entry, located.root):
                    seen.add(entry.path)
                    self._visit(entry, located.root, was_touched=entry.disk in touched)
            if located.entry.path not in seen and not os.path.islink(located.disk):
                searched.append(located)
        self._drop_missing(searched, seen)
        if not self._store.scenarios:
            self._store.add_unreadable()
        reused = self._replace_records()
        if self._changed:
            self._restore_bundle_parts()
            self._store.settle(reused=reused, has_removed=self._has_removed)
        return self._changed

    def _visit(self, entry: Entry, root: Root, *, was_touched: bool) -> None:
        try:
            status = _status(entry)
        except OSError:
            return
        file = self._files.get(entry.path) or self._files.setdefault(entry.path, _File(root))
        if len(self._files) > limits.FILES:
            raise LimitError(f"{self._store.source.name}: more than the limit of {limits.FILES:,} files")
        # Two writes within one tick of the clock leave the same status, so an event counts for more.
        if status == file.status and not (was_touched and file.digests):
            return
        file.status, disk, is_first = status, entry.disk, True
        for part in read_file(entry, is_given=disk == root.disk, opened=[]):
            if part.disk and part.stream:
                try:
                    self._read(file, part, part.stream)
                except OSError:
                    file.status = ()  # A database in mid-write, say. It is tried again.
            elif not disk or os.path.exists(disk):
                if is_first:
                    self._retire(file)
                    file.artifacts, is_first = [], False
                file.artifacts.append(self._loader.add(part))
                file.was_left = bool(part.skipped)
        index = self._files.get(entry.path.removesuffix(gateway_index.SIDECAR))
        if index and index is not file and index.artifacts:
            self._loader.flush()
            index.status, known = (), index.artifacts[0]
            self._visit(Entry(known.path, known.place, disk=known.disk), root, was_touched=True)

    def _read(self, file: _File, entry: Entry, stream: IO[bytes]) -> None:
        if not file.artifacts or file.artifacts[0].disk is None or file.was_left:
            self._retire(file)
            file.artifacts = [self._loader.add(replace(entry, stream=None, skipped=AWAITED))]
            file.was_left = False
        if entry.excerpt is not None:
            self._read_whole(file, entry.place, entry.excerpt)
            return
        if file.tail and file.is_json is not None and self._read_on(file, file.tail, stream):
            return
        stream.seek(0)
        head = stream.read(decoding.FIRST_READ)
        found = reading.classify(entry.place, head, stream, may_grow=True)
        stream.seek(len(head))
        if head.startswith(gateway_index.MAGIC):
            rows = gateway_index.runs(head + stream.read(limits.DATABASE_SIZE), _sidecar(entry))
            self._hold(file, GATEWAY_INDEX if rows else UNKNOWN, rows or [], None if rows else "binary")
        elif found.way in ("database", "binary"):
            self._hold(file, UNKNOWN, [], "binary")
        elif found.way == "lines" and json.detect_encoding(head).startswith("utf-8"):
            # Only UTF-8 can be cut at bytes.
            self._start_log(file, found.format, found.is_json, found.start, stream)
        else:
            self._read_whole(file, entry.place, head + stream.read(limits.RECORD_SIZE))

    def _start_log(self, file: _File, format: Format, is_json: bool, head: str, stream: IO[bytes]) -> None:
        if not (file.tail and file.tail.is_intact(stream) and (file.format is format or not file.ids)):
            self._retire(file)
            self._replace_records(only_retire=True)
            file.tail = Tail()
        file.format, file.is_json, file.artifacts[0].note = format, is_json, None
        self._loader.name(file.artifacts[0], format, head)
        self._changed = True
        self._read_on(file, file.tail, stream)

    def _read_on(self, file: _File, tail: Tail, stream: IO[bytes]) -> bool:
        """False if the log was replaced, and must be read from its start."""
        if not tail.is_intact(stream):
            if file.format is not GATEWAY_LOG or tail.is_another_log(stream):
                file.tail = None
                return False
            if not tail.catch_up(stream):
                return True
        artifact, before = file.artifacts[0], tail.offset
        tail.line = self._loader.stream(artifact, bool(file.is_json), tail.blocks(stream), tail.line)
        self._changed |= tail.offset != before
        if 0 < before < decoding.FIRST_READ:
            # The gateway's own events come first, and do not name the run.
            stream.seek(0)
            self._loader.name(
                artifact, file.format, stream.read(decoding.FIRST_READ).decode(errors="replace")
            )
        return True

    def _read_whole(self, file: _File, place: str, data: bytes) -> None:
        if len(data) > limits.RECORD_SIZE:
            self._hold(file, UNKNOWN, [Piece(1, "", problem=reading.TOO_LARGE)], None)
            return
        text = decoding.whole_text(data)
        format, pieces = reading.read(place, text)
        unfinished = pieces.pop() if pieces and _is_unfinished(pieces[-1], format, place, text) else None
        if not pieces and (unfinished or format.essential or (file.ids and file.format is not UNKNOWN)):
            return
        self._hold(file, format, pieces, None)
        rest = data.split(b"\n", unfinished.line - 1)[-1] if unfinished else b""
        finished = data[: len(data) - len(rest)]
        file.tail = Tail(line=finished.count(b"\n") + 1) if finished.endswith(b"\n") else None
        if file.tail:
            file.tail.advance(finished)

    def _hold(self, file: _File, format: Format, pieces: list[Piece], note: str | None) -> None:
        artifact, known = file.artifacts[0], len(file.digests)
        digests = [hash((piece.line, piece.text)) for piece in pieces]
        if (digests, format, note) == (file.digests, file.format, artifact.note):
            return
        only_grew = file.is_json is None and format is file.format and digests[:known] == file.digests
        if artifact.count and not only_grew:
            self._retiring.append(artifact)
            self._rewritten.append((file, pieces))
        else:
            first_id = self._loader.next_id
            self._loader.name(artifact, format, pieces[0].text if pieces else "")
            self._loader.hold(artifact, pieces[known:])
            file.ids += range(first_id, self._loader.next_id)
        file.format, file.digests, file.is_json, file.tail = format, digests, None, None
        artifact.note, self._changed = note, True

    def _drop_missing(self, searched: list[watching.Located], seen: set[str]) -> None:
        if not searched:
            return
        folders: dict[Root, tuple[str, ...]] = defaultdict(tuple)
        for located in searched:
            folders[located.root] += (f"{located.entry.path}/" if located.entry.path else "",)
        for path, file in self._files.items():
            if file.status is None or path in seen or not f"{path}/".startswith(folders[file.root]):
                continue
            # A gateway log keeps its rows when the file goes, unless they came again under another name.
            status, file.status = file.status, None
            if file.format is not GATEWAY_LOG or any(
                other.format is GATEWAY_LOG and other.status and other.status[:1] == status[:1]
                for other in self._files.values()
            ):
                self._retire(file)

    def _retire(self, file: _File) -> None:
        for artifact in file.artifacts:
            if artifact.count:
                self._retiring.append(artifact)
            artifact.format, artifact.note, artifact.ids = UNKNOWN, REMOVED, {}
            artifact.problem = artifact.archive = artifact.home = None
        file.format, file.tail, file.is_json, file.ids, file.digests = UNKNOWN, None, None, [], []
        self._changed = True

    def _replace_records(self, *, only_retire: bool = False) -> list[int]:
        """Move old records aside, all at once, then hold the new ones. Returns the IDs used again."""
        database, secrets = self._store.database, self._store.secrets
        if self._retiring:
            self._has_removed = True
            old = f"FROM internal.records WHERE artifact IN ({number_list(a.number for a in self._retiring)})"
            database.rows(f"DELETE FROM internal.retired WHERE id IN (SELECT id {old})")
            database.rows(f"INSERT INTO internal.retired SELECT * {old}")
            for (record,) in database.rows(f"DELETE {old} RETURNING id"):
                secrets.leaks.pop(record, None)
                secrets.originals.pop(record, None)
        for artifact in self._retiring:
            artifact.count, artifact.problems, artifact.held = 0, 0, None
        self._retiring = []
        reused: list[int] = []
        while self._rewritten and not only_retire:
            file, pieces = self._rewritten.pop(0)
            first_id, kept = self._loader.next_id, file.ids[: len(pieces)]
            self._loader.name(file.artifacts[0], file.format, "")
            self._loader.hold(file.artifacts[0], pieces, kept)
            file.ids = [*kept, *range(first_id, self._loader.next_id)]
            reused += kept
        return reused

    def _restore_bundle_parts(self) -> None:
        """Placement disowns the parts of a bundle that is not yet whole, and proves one by what is held."""
        self._loader.flush()
        parts = [file for file in self._files.values() if file.format.layer == "replay"]
        for file in parts:
            self._loader.name(file.artifacts[0], file.format, "")
        self._store.records_of([file.artifacts[0] for file in parts if file.is_json is None])


def _status(entry: Entry) -> tuple[int, ...]:
    if entry.disk is None or entry.skipped:
        return ()
    if entry.excerpt is not None:
        return (hash(entry.excerpt),)
    found = os.stat(entry.disk)
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_mode


def _sidecar(index: Entry) -> bytes:
    disk = f"{index.disk}{gateway_index.SIDECAR}"
    if os.path.islink(disk) or not os.path.isfile(disk):
        return b""
    with open(disk, "rb") as file:
        return file.read(limits.DATABASE_SIZE)


def _is_unfinished(last: Piece, format: Format, place: str, text: str) -> bool:
    if last.problem:
        return not text.endswith("\n") or "cut short" in last.problem
    # A log's last line is still to be ended; other text may simply lack the final newline.
    is_log = format.reader is not None or place.lower().endswith(".log")
    return is_log and format.syntax != "document" and last.line > text.count("\n") and not text.endswith("}")
