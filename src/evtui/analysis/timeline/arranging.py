"""Builds the SQL that sorts records into a timeline and decides which are visible when it is folded."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evtui.analysis.timeline.order import BREAK, PAUSE, WHOLE, Order
from evtui.formats.events import Kind
from evtui.record import Artifact
from evtui.store.database import Row, number_list
from evtui.store.query import calls, events
from evtui.store.query.scope import not_among
from evtui.store.sql import literal_list
from evtui.store.store import Store

OVERLAP = 1000
"""The number of entries at the end of an order that may change when records are added."""

_VISIBLE_BY_DEFAULT: tuple[Kind, ...] = ("reply", "call")
_FILE_COLUMNS = {"artifact": "INTEGER", "stream": "INTEGER", "from_one": "BOOLEAN", "is_log": "BOOLEAN"}
_HINT_COLUMNS = {
    "id": "BIGINT",
    "part": "INTEGER",
    "ts": "DOUBLE",
    "is_visible": "BOOLEAN",
    "under": "BIGINT",
}
_numbers = itertools.count(1)


class Hint(NamedTuple):
    """A time for a record that has none, and whether the record is visible while the timeline is folded."""

    record: int
    part: int = WHOLE
    ts: float | None = None
    """The time, or for a `PAUSE` part the length of the pause."""
    is_visible: bool | None = None
    under: int | None = None
    """The ID of an earlier record of the same file, which this record is listed directly after."""


class _Arranged(NamedTuple):
    """A cached order of the records with IDs below `stop`, and the inputs that it was built from."""

    order: Order
    stop: int
    files: list[Row]
    hints: frozenset[Hint]


def arrange(
    store: Store,
    artifacts: Sequence[Artifact],
    hints: Sequence[Hint],
    first: int | None = None,
    *,
    is_live: bool = False,
    without: frozenset[int] = frozenset(),
) -> Order:
    """Merges the streams by time, each in `seq` order. `first` limits the number of records during loading.

    Streams without any time come last, or first if the evidence is followed, so that the end is the newest.
    """
    files = _files(artifacts)
    # If some files have timed events, a document without a time is folded away.
    streams = len({stream for _, stream, *_ in files})
    has_events = streams > 1 and any(artifact.format.ts and artifact.count for artifact in artifacts)

    def of(wanted: str) -> Order:
        prefix = f"internal.arranging_{next(_numbers)}"
        source = f"""(FROM internal.records WHERE {wanted}) AS r JOIN {prefix}_files USING (artifact)
            LEFT JOIN (SELECT id, kind, has_text FROM internal.events WHERE {wanted} AND block = 0
                AND kind IN ('reply', 'turn_start', 'stderr', 'partial_call')) AS e USING (id)"""
        usual = f"""CASE {_in_transcripts(store, has_hints=bool(hints))}
            WHEN type IS NOT NULL AND (r.ts IS NOT NULL OR is_log OR NOT {has_events})
                THEN {_is_visible(store, artifacts, source, first)}
            WHEN is_log OR r.ts IS NOT NULL OR {streams == 1} THEN true WHEN {has_events} THEN false END"""
        try:
            store.database.replace(f"{prefix}_files", _FILE_COLUMNS, files)
            store.database.replace(f"{prefix}_hints", _HINT_COLUMNS, hints)
            return Order(store, _arranged(artifacts, prefix, source, usual, is_live=is_live))
        finally:
            store.database.rows(f"DROP TABLE IF EXISTS {prefix}_files; DROP TABLE IF EXISTS {prefix}_hints")

    if first:
        return of(f"id <= {min(first, store.previewed)}")
    carried, stop = store.carried, store.settled
    key = ("order", *files[:1], streams == 1, has_events, bool(hints), without)
    earlier: _Arranged | None = carried.get(key) if is_live else None
    order = None
    if earlier and files[: len(earlier.files)] == earlier.files:
        order = _continued(
            earlier, hints, lambda among: of(f"{among} AND id < {stop} AND {not_among(without)}")
        )
    order = order or of(f"id < {stop} AND {not_among(without)}")
    if is_live and order.size > 2 * OVERLAP:
        carried[key] = _Arranged(order, stop, files, frozenset(hints))
    return order


def _files(artifacts: Sequence[Artifact]) -> list[Row]:
    streams: dict[str, int] = {}
    return [
        (
            artifact.number,
            streams.setdefault(artifact.stream or artifact.path, len(streams)),
            artifact.format.layer != "replay",
            artifact.format.syntax == "lines",
        )
        for artifact in artifacts
    ]


def _continued(
    earlier: _Arranged, hints: Sequence[Hint], arrange_among: Callable[[str], Order]
) -> Order | None:
    """Re-sorts only the end of an order, with the new records. Returns None if earlier entries could change.

    The end is 2 * OVERLAP entries long. Its first half is only context for sorting the second.
    """
    order, store = earlier.order, earlier.order.store
    end = order.between(order.size - 2 * OVERLAP, order.size)
    anchor, open_to_change = end[OVERLAP], {slot.record for slot in end[OVERLAP + 1 :]}
    changed = {hint.record for hint in earlier.hints.symmetric_difference(hints)} | _finished_since(
        store, earlier.stop
    )
    if any(record < earlier.stop and record not in open_to_change for record in changed):
        return None
    before = {slot.record for slot in end} | _last_before_new(store, earlier)
    tail = arrange_among(f"id >= {min(before)} AND (id >= {earlier.stop} OR id IN ({number_list(before)}))")
    return order.continued(tail, anchor, first_new=earlier.stop)


def _finished_since(store: Store, stop: int) -> set[int]:
    """Returns the drafts and partial calls that newer events continue, and that must therefore be folded away."""
    if not events.formats(store):
        return set()
    is_draft = events.is_draft(store)
    is_reply_or_turn = f"({is_draft} OR {events.is_of('reply', 'turn_start')})"
    table = events.table(store)
    rows = store.database.rows(
        f"""SELECT id FROM (
            SELECT max(id) AS id, arg_max({is_draft}, id) AS is_draft FROM internal.records
            WHERE id < {stop} AND {is_reply_or_turn}
                AND artifact IN (SELECT artifact FROM internal.records WHERE id >= {stop} AND {is_reply_or_turn})
            GROUP BY artifact) WHERE is_draft
        UNION ALL SELECT id FROM {table} WHERE id < {stop} AND kind = 'partial_call'
            AND tool_call IN (SELECT tool_call FROM {table} WHERE id >= {stop} AND kind = 'call')"""
    )
    return {id for (id,) in rows}


def _last_before_new(store: Store, earlier: _Arranged) -> set[int]:
    """Returns the last earlier record of each stream that has grown. New records need its `seq` and time."""
    sql = f"SELECT DISTINCT artifact FROM internal.records WHERE id >= {earlier.stop}"
    grown = {store.artifacts[number].stream for (number,) in store.database.rows(sql)} - {None}
    members = [number for number, *_ in earlier.files if store.artifacts[number].stream in grown]
    rows = store.database.rows(
        f"""SELECT max(id) FROM internal.records
        WHERE id < {earlier.stop} AND artifact IN ({number_list(members)}) GROUP BY artifact"""
    )
    return {id for (id,) in rows}


def _is_visible(store: Store, artifacts: Sequence[Artifact], source: str, first: int | None) -> str:
    """Returns SQL that is true if a record with a type is visible while the timeline is folded."""
    routine = defaultdict(list)
    for artifact in artifacts:
        if artifact.format.routine_types:
            routine[artifact.format.routine_types].append(artifact.number)
    folded = " OR ".join(
        f"(type IN ({literal_list(sorted(types))}) AND artifact IN ({number_list(numbers)}))"
        for types, numbers in routine.items()
    )
    is_usual = f"NOT ({folded or 'false'})"
    logs = [each for each in artifacts if each.format.producer and not each.format.producer.is_transcript]
    if not logs:
        return is_usual
    is_draft = events.is_draft(store)
    # A draft is visible only if it is the last before a new turn, with no reply to finish it.
    never_finished = f"""id IN (SELECT id FROM (
            SELECT id, artifact, {is_draft} AS is_draft, e.kind = 'reply' AS is_reply FROM {source}
            WHERE {is_draft} OR e.kind IN ('reply', 'turn_start'))
        QUALIFY is_draft
            AND NOT coalesce(lead(is_draft OR is_reply) OVER (PARTITION BY {store.log_number} ORDER BY id), false))"""
    never_whole = "false" if first else f"id IN (SELECT call FROM {calls.table(store)})"
    return f"""CASE WHEN {is_draft} THEN {"false" if first else never_finished}
        WHEN e.kind = 'stderr' THEN true WHEN e.kind = 'reply' THEN e.has_text
        WHEN e.kind = 'partial_call' THEN {never_whole} ELSE {is_usual} END"""


def _in_transcripts(store: Store, *, has_hints: bool) -> str:
    """Returns the CASE branches for transcript records. Without hints, their types decide which are visible."""
    return " ".join(
        f"WHEN {files} THEN coalesce({events.may_be(producer, () if has_hints else _VISIBLE_BY_DEFAULT)}, false)"
        for producer, files in events.producers(store)
        if producer.is_transcript
    )


def _arranged(artifacts: Sequence[Artifact], prefix: str, source: str, usual: str, *, is_live: bool) -> str:
    """Returns the query for an order. `usual` is SQL for a record's visibility: NULL shows only a stream's first."""
    # An unreadable line has no `seq`, so it sorts right after the line before it.
    carried = "last_value(seq IGNORE NULLS) OVER (PARTITION BY stream ORDER BY id)"
    rank = f"coalesce({carried if any(a.problems for a in artifacts) else 'seq'}, 0)"
    return f"""
    WITH own AS (
        SELECT id, stream, seq, from_one, coalesce(r.ts, h.ts) AS ts, {rank} AS rank,
            problem IS NOT NULL AND problem NOT LIKE 'text%' AS damaged, h.is_visible AS hinted,
            coalesce(h.under, id) AS anchor, {usual} AS usual
        FROM {source} LEFT JOIN (FROM {prefix}_hints WHERE part = {WHOLE}) AS h USING (id)
    ), streamed AS MATERIALIZED (
        SELECT id, stream, seq, ts, rank, anchor, max(ts) OVER w AS reached,
            damaged OR coalesce(hinted, usual, row_number() OVER w = 1) AS is_visible,
            coalesce(lag(seq IGNORE NULLS) OVER w, if(from_one AND seq > 0, 0, NULL)) AS previous
        FROM own WINDOW w AS (PARTITION BY stream ORDER BY rank, anchor, id ROWS UNBOUNDED PRECEDING)
    ), entries AS (
        SELECT id, {WHOLE} AS part, stream, rank, anchor, seq, ts, reached, is_visible, NULL AS previous FROM streamed
        UNION ALL
        SELECT id, {BREAK}, stream, rank, anchor, seq, NULL, reached, true, previous
        FROM streamed WHERE seq <> previous + 1
        UNION ALL
        SELECT id, {PAUSE}, stream, rank, anchor, NULL, NULL, reached, true, pause::BIGINT
        FROM streamed JOIN (SELECT id, ts AS pause FROM {prefix}_hints WHERE part = {PAUSE}) USING (id)
        UNION ALL
        SELECT id, part, -1, 0, id, NULL, ts, ts, is_visible, NULL FROM {prefix}_hints
        WHERE part > {WHOLE} AND id IN (SELECT id FROM streamed WHERE seq IS NULL)
    ), placed AS (
        SELECT *, row_number() OVER w - 1 AS position, sum(is_visible::INTEGER) OVER w AS heads,
            first_value(is_visible) OVER w AS opens_with_head
        FROM entries LEFT JOIN (SELECT stream, min(ts) AS began FROM streamed GROUP BY 1) USING (stream)
        WINDOW w AS (ORDER BY coalesce(reached, began) NULLS {"FIRST" if is_live else "LAST"},
            stream, rank, anchor, id, part ROWS UNBOUNDED PRECEDING)
    )
    SELECT position, (heads - opens_with_head::INTEGER)::BIGINT AS grp, is_visible OR position = 0 AS head,
        id, part, ts, previous, seq
    FROM placed ORDER BY position"""
