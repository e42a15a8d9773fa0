"""Records in the order of a timeline, kept as a table of positions so that any page is one short query."""

import itertools
import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evtui.formats.events import Kind
from evtui.formats.identifiers import Identifier
from evtui.store.database import number_list
from evtui.store.query import calls, events, filters, mentions, transcripts
from evtui.store.query.calls import ToolCall
from evtui.store.query.scope import not_among
from evtui.store.record import Artifact, Record
from evtui.store.sql import key_names, literal, literal_list
from evtui.store.store import Store

PAUSE, BREAK, WHOLE = -1, 0, 1
"""The parts of a record: a long pause and a break in `seq` before it, and the record. Higher parts lie inside it."""

_NEARBY, _NEIGHBOURHOOD = 64, 5000
_TALK: tuple[Kind, ...] = ("reply", "call")
_numbers = itertools.count(1)
_FILE_COLUMNS = {"artifact": "INTEGER", "stream": "INTEGER", "from_one": "BOOLEAN", "is_log": "BOOLEAN"}
_HINT_COLUMNS = {"id": "BIGINT", "part": "INTEGER", "ts": "DOUBLE", "story": "BOOLEAN"}
_unused: weakref.WeakKeyDictionary[Store, list[str]] = weakref.WeakKeyDictionary()


class Hint(NamedTuple):
    """What the joins know of a record: a time for one that has none, and whether it is part of the story."""

    record: int
    part: int = WHOLE
    ts: float | None = None
    """For a pause, its length."""
    story: bool | None = None


class Slot(NamedTuple):
    position: int
    group: int
    """A record of the story and the routine ones after it are a group."""
    is_head: bool
    record: int
    part: int
    ts: float | None
    previous: int | None
    """The `seq` before a break, or the length of a pause."""


class FoldGroup(NamedTuple):
    number: int
    head: Slot
    hidden: int


_ENTRY = "position, grp, head, id, part, ts, previous"


class Order:
    size: int
    groups: int
    highest_seq: int | None
    extent: float | None
    """From its earliest time to its latest, if it has any."""

    def __init__(self, store: Store, select: str) -> None:
        self.store, self._table = store, f"internal.order_{next(_numbers)}"
        self._located: dict[tuple[int, int], Slot | None] = {}
        self._grouped: dict[int, FoldGroup] = {}
        # A table is dropped by the next build: a finalizer could run in the middle of any thread's query.
        unused = _unused.setdefault(store, [])
        weakref.finalize(self, unused.append, self._table)
        for table in [unused.pop() for _ in unused[:]]:
            store.database.rows(f"DROP TABLE IF EXISTS {table}")
        store.database.rows(f"CREATE TABLE {self._table} AS {select}")
        ((self.size, self.groups, self.highest_seq, self.extent),) = store.database.rows(
            f"SELECT count(*), coalesce(max(grp) + 1, 0), max(seq), max(ts) - min(ts) FROM {self._table}"
        )

    def _entries(self, condition: str, most: int, order: str = "position") -> list[Slot]:
        sql = f"SELECT {_ENTRY} FROM {self._table} WHERE {condition} ORDER BY {order} LIMIT {most}"
        entries = [Slot(*row) for row in self.store.database.rows(sql)]
        self._located |= {(entry.record, entry.part): entry for entry in entries}
        return entries

    def between(self, start: int, stop: int) -> list[Slot]:
        return self._entries(f"position >= {start} AND position < {stop}", stop - start)

    def records(self, slots: Iterable[Slot]) -> dict[int, Record]:
        return self.store.get_many(slot.record for slot in slots)

    def calls(self, records: Sequence[int]) -> dict[int | None, ToolCall]:
        """The tool calls that these records stand for. Of several in one record, one that did not end well."""
        worst_last = sorted(calls.calls_at(self.store, records), key=lambda call: call.status != "ok")
        return {call.call: call for call in worst_last}

    def visible(self, groups: range, opened: Iterable[int], position: int, most: int) -> list[Slot]:
        """The heads of these groups and all of the opened ones, from a position on."""
        within = f"grp >= {groups.start} AND grp < {groups.stop} AND position >= {position}"
        entries = self._entries(f"{within} AND (head OR grp IN ({number_list(opened)}))", most)
        for head, after in itertools.pairwise(entry for entry in entries if entry.is_head):
            self._grouped[head.group] = FoldGroup(head.group, head, after.position - head.position - 1)
        return entries

    def entry(self, record: int, part: int = WHOLE) -> Slot | None:
        if (record, part) not in self._located:
            self._located[record, part] = next(
                iter(self._entries(f"id = {record} AND part = {part}", 1)), None
            )
        return self._located[record, part]

    def group(self, number: int) -> FoldGroup:
        if number not in self._grouped:
            head, *after = self._entries(f"grp BETWEEN {number} AND {number + 1} AND head", 2)
            end = after[0].position if after else self.size
            self._grouped[number] = FoldGroup(number, head, end - head.position - 1)
        return self._grouped[number]

    def filtered(self, terms: Sequence[filters.Term]) -> "Order":
        """The records that match, each a group of its own. `origin` is its position here."""
        return Order(
            self.store,
            f"""SELECT row_number() OVER (ORDER BY o.position) - 1 AS position,
                row_number() OVER (ORDER BY o.position) - 1 AS grp, true AS head,
                id, part, ts, previous, seq, o.position AS origin
            FROM {self._table} AS o WHERE part = {WHOLE}
                AND id IN (SELECT id FROM internal.records WHERE {filters.condition(self.store, terms)})
            ORDER BY 1""",
        )

    def stretch(self, first: int, last: int | None) -> "Order":
        """From one record to another, or to the end."""
        start, stop = self.entry(first), self.entry(last) if last else None
        position, group = (start.position, start.group) if start else (0, 0)
        return Order(
            self.store,
            f"""SELECT position - {position} AS position, grp - {group} AS grp, head OR o.position = {position} AS head,
                id, part, ts, previous, seq
            FROM {self._table} AS o WHERE o.position BETWEEN {position} AND {stop.position if stop else self.size}
            ORDER BY 1""",
        )

    def after(self, origin: int, *, backwards: bool) -> Slot | None:
        """In a filtered order, the entry past a position of the order that it came from, wrapping round."""
        sign, direction = ("<", "DESC") if backwards else (">", "ASC")
        found = self._entries(f"origin {sign} {origin}", 1, f"position {direction}")
        return next(iter(found or self._entries("true", 1, f"position {direction}")), None)

    def next_naming(
        self, identifier: Identifier, scenario: str | None, position: int, *, backwards: bool
    ) -> Slot | None:
        """The next record that names the identifier, wrapping round.

        Until the joins are made, the text of the records in the neighbourhood decides.
        """
        if self.store.is_built("mentions"):
            naming = mentions.naming(self.store, identifier, scenario)
        else:
            here = next((entry.record for entry in self.between(position, position + 1)), 0)
            naming = f"""SELECT record FROM (SELECT id AS record, text FROM internal.records)
                WHERE record BETWEEN {here - _NEIGHBOURHOOD} AND {here + _NEIGHBOURHOOD}
                    AND contains(text, {literal(identifier.value)})"""
        sign, direction = ("<", "DESC") if backwards else (">", "ASC")
        order = f"position {sign} {position} DESC, position {direction}"
        conditions = [f"id IN ({naming})"]
        if identifier.kind == "agent_run":
            # A million records may name it, and the next is seldom far.
            start = position - _NEARBY if backwards else position + 1
            ids = [entry.record for entry in self.between(start, start + _NEARBY)] or [0]
            near = f"position >= {start} AND position < {start + _NEARBY}"
            conditions.insert(0, f"{near} AND id IN ({naming} AND record BETWEEN {min(ids)} AND {max(ids)})")
        found = (self._entries(f"part = {WHOLE} AND {condition}", 1, order) for condition in conditions)
        return next((entries[0] for entries in found if entries), None)


def arrange(
    store: Store,
    artifacts: Sequence[Artifact],
    hints: Sequence[Hint],
    first: int | None = None,
    *,
    is_live: bool = False,
    without: frozenset[int] = frozenset(),
) -> Order:
    """Each stream in `seq` order, merged by time. While loading, only the `first` so many records.

    Streams without any time come last, or first if the evidence is followed, so that the end is the newest.
    """
    streams: dict[object, int] = {}
    files = [
        (
            artifact.number,
            streams.setdefault(artifact.stream or artifact.path, len(streams)),
            artifact.format.layer != "replay",
            artifact.format.syntax == "lines",
        )
        for artifact in artifacts
    ]
    prefix = f"internal.order_{next(_numbers)}"
    wanted = f"id <= {first}" if first else not_among(without)
    source = f"(FROM internal.records WHERE {wanted}) AS r JOIN {prefix}_files USING (artifact)"
    # Beside events, a file that has none gets no row of its own.
    has_events = len(streams) > 1 and any(artifact.format.ts and artifact.count for artifact in artifacts)
    usual = f"""CASE {_in_transcripts(store, has_hints=bool(hints))}
        WHEN type IS NOT NULL AND (r.ts IS NOT NULL OR is_log OR NOT {has_events})
            THEN {_story(store, artifacts, source, first)}
        WHEN is_log OR r.ts IS NOT NULL OR {len(streams) == 1} THEN true WHEN {has_events} THEN false END"""
    try:
        store.database.replace(f"{prefix}_files", _FILE_COLUMNS, files)
        store.database.replace(f"{prefix}_hints", _HINT_COLUMNS, hints)
        return Order(store, _arranged(artifacts, prefix, source, usual, is_live=is_live))
    finally:
        store.database.rows(f"DROP TABLE IF EXISTS {prefix}_files; DROP TABLE IF EXISTS {prefix}_hints")


def _story(store: Store, artifacts: Sequence[Artifact], source: str, first: int | None) -> str:
    """Whether a record with a type belongs to the story."""
    routine = defaultdict(list)
    for artifact in artifacts:
        if artifact.format.routine:
            routine[artifact.format.routine].append(artifact.number)
    folded = " OR ".join(
        f"(type IN ({literal_list(sorted(types))}) AND artifact IN ({number_list(numbers)}))"
        for types, numbers in routine.items()
    )
    is_usual = f"NOT ({folded or 'false'})"
    if not any(artifact.format.producer for artifact in artifacts):
        return is_usual
    is_draft, is_reply = events.is_of(store, "draft"), events.is_of(store, "reply")
    # A draft counts only if it is the last before a new turn, with no reply to finish it.
    never_finished = f"""id IN (SELECT id FROM (
            SELECT id, artifact, {is_draft} AS is_draft, {is_reply} AS is_reply FROM {source}
            WHERE {events.is_of(store, "draft", "reply", "turn_start")})
        QUALIFY is_draft
            AND NOT coalesce(lead(is_draft OR is_reply) OVER (PARTITION BY artifact ORDER BY id), false))"""
    never_whole = "false" if first else f"id IN (SELECT call FROM {calls.table(store)})"
    replies = [
        reply.message for producer, _ in events.producers(store) for reply in producer.of_kind("reply")
    ]
    empty_fields = [f'"{name}":""' for name in key_names("|".join(replies))]
    is_empty = " OR ".join(f"contains(text, {literal(field)})" for field in empty_fields)
    return f"""CASE WHEN {is_draft} THEN {"false" if first else never_finished}
        WHEN {events.is_of(store, "stderr")} THEN true
        WHEN {is_reply} THEN NOT ({is_empty or "false"})
        WHEN {events.is_of(store, "partial_call")} THEN {never_whole} ELSE {is_usual} END"""


def _in_transcripts(store: Store, *, has_hints: bool) -> str:
    """Branches of a CASE. Until the hints name a transcript's story, its types must do."""
    return " ".join(
        f"WHEN {files} THEN coalesce({events.may_be(harness, () if has_hints else _TALK)}, false)"
        for harness, files in transcripts.harnesses(store)
    )


def _arranged(artifacts: Sequence[Artifact], prefix: str, source: str, usual: str, *, is_live: bool) -> str:
    """`usual` is whether a record of `source` is part of the story, or NULL if only the first of its file is."""
    # A line that cannot be read stays behind the line before it.
    carried = "last_value(seq IGNORE NULLS) OVER (PARTITION BY stream ORDER BY id)"
    rank = f"coalesce({carried if any(a.problems for a in artifacts) else 'seq'}, 0)"
    return f"""
    WITH own AS (
        SELECT id, stream, seq, from_one, coalesce(r.ts, h.ts) AS ts, {rank} AS rank,
            problem IS NOT NULL AND problem NOT LIKE 'text%' AS damaged, h.story AS hinted,
            {usual} AS usual
        FROM {source} LEFT JOIN (FROM {prefix}_hints WHERE part = {WHOLE}) AS h USING (id)
    ), streamed AS MATERIALIZED (
        SELECT id, stream, seq, ts, rank, max(ts) OVER w AS reached,
            damaged OR coalesce(hinted, usual, row_number() OVER w = 1) AS story,
            coalesce(lag(seq IGNORE NULLS) OVER w, if(from_one AND seq > 0, 0, NULL)) AS previous
        FROM own WINDOW w AS (PARTITION BY stream ORDER BY rank, id ROWS UNBOUNDED PRECEDING)
    ), entries AS (
        SELECT id, {WHOLE} AS part, stream, rank, seq, ts, reached, story, NULL AS previous FROM streamed
        UNION ALL
        SELECT id, {BREAK}, stream, rank, seq, NULL, reached, true, previous FROM streamed WHERE seq <> previous + 1
        UNION ALL
        SELECT id, {PAUSE}, stream, rank, NULL, NULL, reached, true, pause::BIGINT
        FROM streamed JOIN (SELECT id, ts AS pause FROM {prefix}_hints WHERE part = {PAUSE}) USING (id)
        UNION ALL
        SELECT id, part, -1, 0, NULL, ts, ts, story, NULL FROM {prefix}_hints
        WHERE part > {WHOLE} AND id IN (SELECT id FROM streamed WHERE seq IS NULL)
    ), placed AS (
        SELECT *, row_number() OVER w - 1 AS position, sum(story::INTEGER) OVER w AS heads,
            first_value(story) OVER w AS opens_with_head
        FROM entries LEFT JOIN (SELECT stream, min(ts) AS began FROM streamed GROUP BY 1) USING (stream)
        WINDOW w AS (ORDER BY coalesce(reached, began) NULLS {"FIRST" if is_live else "LAST"}, stream, rank, id, part
            ROWS UNBOUNDED PRECEDING)
    )
    SELECT position, (heads - opens_with_head::INTEGER)::BIGINT AS grp, story OR position = 0 AS head,
        id, part, ts, previous, seq
    FROM placed ORDER BY position"""


def count_naming(store: Store, identifier: Identifier, scenario: str | None) -> int:
    naming = mentions.naming(store, identifier, scenario)
    return int(store.database.value(f"SELECT count(DISTINCT record) FROM ({naming})"))


def has_arrived(store: Store) -> bool:
    """Whether the first record can be read, while the rest is loading."""
    return bool(store.database.value("SELECT true FROM internal.records WHERE id < 1000 LIMIT 1"))


def first_records(store: Store) -> dict[int, int]:
    """By artifact number."""
    return dict(store.database.rows("SELECT artifact, min(id) FROM internal.records GROUP BY artifact"))
