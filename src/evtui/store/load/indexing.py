"""One pass over a block of a long log. It finds each line's number, time, type and events, and keeps no text."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import msgspec

from evtui import limits, values
from evtui.formats.format import Format
from evtui.sources import decoding
from evtui.store.blocks import Block, Index
from evtui.store.load import building
from evtui.store.load.columns import FieldColumns, decoder_of
from evtui.store.load.event_rows import Rows, event_rows, paths_read
from evtui.values import Json

_EARLIEST_MILLIS, _HIGHEST_SEQ = 10**11, 2**62


def index(block: Block, content: bytes) -> Index:
    lines: list[bytes] = []
    page_positions = [0]
    for start, stop in pairwise(block.page_starts):
        lines += content[start:stop].split(b"\n")
        if not lines[-1]:
            lines.pop()
        page_positions.append(len(lines))
    format, events = block.artifact.format, []
    skipped = _undecodable(content, lines)
    if block.is_json:
        records, data = _json_lines(format, lines, skipped)
        events = list(event_rows(format.producer, records, data)) if format.producer else []
    else:
        texts = enumerate(decoding.decode(content).split("\n")[: len(lines)])
        skipped.update(position for position, text in texts if text.startswith("{") or not text.strip())
        records = {"position": [position for position in range(len(lines)) if position not in skipped]}
    listed = {name: column for name, column in records.items() if skipped or name != "position"}
    return Index(page_positions, sorted(skipped), msgspec.json.encode(listed), msgspec.json.encode(events))


def _undecodable(content: bytes, lines: list[bytes]) -> set[int]:
    """msgspec does not check the bytes of a string that it skips."""
    with suppress(UnicodeDecodeError):
        if content.isascii() or decoding.OVERSIZE not in content.decode():
            return set()
    texts = enumerate(map(decoding.decode, lines))
    return {position for position, line in texts if decoding.UNDECODABLE in line or decoding.OVERSIZE in line}


def _json_lines(format: Format, lines: list[bytes], skipped: set[int]) -> tuple[Rows, list[Json]]:
    """The columns and the declared fields of the usual lines. The others are added to `skipped`."""
    decode = _decoder(format).decode
    try:
        data = list(map(decode, lines))
    except (ValueError, RecursionError):
        data = [_object_in(line, format) for line in lines]
        skipped.update(position for position, fields in enumerate(data) if fields is None)
    columns = FieldColumns(data)
    records: Rows = {
        "position": range(len(lines)),
        "seq": _seqs(columns.values(format.seq), skipped) if format.seq else [None] * len(lines),
        "ts": _times(columns.values(format.ts), skipped),
        "type": _types(columns.values(format.type), skipped),
    }
    if not skipped:
        return records, data
    usual = [position for position in range(len(lines)) if position not in skipped]
    return {name: [column[n] for n in usual] for name, column in records.items()}, [data[n] for n in usual]


@cache
def _decoder(format: Format) -> "msgspec.json.Decoder[Any]":
    of_events = paths_read(format.producer) if format.producer else ()
    return decoder_of([format.seq, format.ts, format.type, *of_events])


def _object_in(line: bytes, format: Format) -> Json:
    """An indented object may be part of a document that spans lines."""
    try:
        return _decoder(format).decode(line) if line.startswith(b"{") else None
    except (ValueError, RecursionError):
        return None


def _are_whole_within(column: Sequence[Json], least: int, most: int) -> bool:
    return set(map(type, column)) == {int} and least <= min(column) and max(column) <= most


def _seqs(given: Sequence[Json], skipped: set[int]) -> Sequence[int | None]:
    if _are_whole_within(given, 0, _HIGHEST_SEQ - 1):
        return given
    seqs = list(map(building.seq_of, given))
    skipped.update(position for position, seq in enumerate(seqs) if seq is None)
    return seqs


def _times(given: Sequence[Json], skipped: set[int]) -> Sequence[int | None]:
    if _are_whole_within(given, _EARLIEST_MILLIS, limits.LATEST_TIME):
        return given
    times = list(map(values.millis, given))
    skipped.update(n for n, time in enumerate(times) if time is None and given[n] is not None)
    return times


def _types(given: Sequence[Json], skipped: set[int]) -> Sequence[str | None]:
    if not set(map(type, given)) <= {str, type(None)} or "" in given:
        skipped.update(
            n for n, each in enumerate(given) if each is not None and not (each and type(each) is str)
        )
    return given
