"""Indexes a block of a long log in one pass: each line's `seq`, time, type and events, without its text."""

import io
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import msgspec

from evtui import limits, values
from evtui.formats.events import Producer
from evtui.formats.format import Format
from evtui.sources import decoding
from evtui.store.blocks import Block, Index
from evtui.store.load import building
from evtui.store.load.columns import FieldColumns, decoder_of
from evtui.store.load.event_rows import Rows, event_rows, paths_read
from evtui.values import Json

Decode = Callable[[bytes], Json]

_EARLIEST_MILLIS, _HIGHEST_SEQ = 10**11, 2**62


def index(block: Block, content: bytes, *, with_events: bool = True) -> Index:
    lines: list[bytes] = []
    page_positions = [0]
    for start, stop in pairwise(block.page_starts):
        lines += io.BytesIO(content[start:stop]).readlines()  # Twice as fast as `split`.
        page_positions.append(len(lines))
    format, events = block.artifact.format, []
    skipped: set[int] = set()
    if block.is_json:
        producer = format.producer if with_events else None
        records, data = _json_lines(format, _decoder(format, producer), lines, skipped)
        events = list(event_rows(producer, records, data)) if producer else []
    else:
        texts = enumerate(decoding.decode(content).split("\n")[: len(lines)])
        skipped.update(position for position, text in texts if text.startswith("{") or not text.strip())
        records = {"position": [position for position in range(len(lines)) if position not in skipped]}
    listed = {name: column for name, column in records.items() if skipped or name != "position"}
    return Index(page_positions, sorted(skipped), msgspec.json.encode(listed), msgspec.json.encode(events))


def _json_lines(
    format: Format, decode: Decode, lines: list[bytes], skipped: set[int]
) -> tuple[Rows, list[Json]]:
    """Returns the record columns and declared fields of the ordinary lines, and adds the other lines to `skipped`."""
    try:
        data = list(map(decode, lines))
    except (ValueError, RecursionError):
        data = [_object_in(line, decode) for line in lines]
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
def _decoder(format: Format, producer: Producer | None) -> Decode:
    return decoder_of(
        [format.seq, format.ts, format.type, *(paths_read(producer) if producer else ())]
    ).decode


def _object_in(line: bytes, decode: Decode) -> Json:
    """Returns None for an invalid line, and for an indented one, which may be part of a multi-line document."""
    try:
        return decode(line) if line.startswith(b"{") else None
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
