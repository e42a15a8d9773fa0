"""A timeline's order, stored as a table of positions so that any page takes one short query."""

import itertools
import weakref
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evtui.formats.identifiers import Identifier
from evtui.record import Record
from evtui.store.database import among_ids, number_list
from evtui.store.query import calls, filters, mentions, terms
from evtui.store.store import Store
from evtui.store_values import ToolCall

PAUSE, BREAK, WHOLE = -1, 0, 1
"""Part numbers: a pause before a record, a `seq` break before it, and the record. Higher parts lie inside it."""

_LONGEST_TAIL = 20_000
_MOST_LISTED_IDS = 200
_NEARBY_POSITIONS = 64
_TEXT_SEARCH_RECORDS = 5000
_numbers = itertools.count(1)
_unused: weakref.WeakKeyDictionary[Store, list[str]] = weakref.WeakKeyDictionary()


class Slot(NamedTuple):
    position: int
    group: int
    """The number of the fold group: one visible row and the folded rows after it."""
    is_head: bool
    record: int
    part: int
    ts: float | None
    previous: int | None
    """For a `BREAK`, the `seq` before it. For a `PAUSE`, its length."""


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
    """Milliseconds from the earliest entry to the latest, or None if no entry has a time."""

    def __init__(self, store: Store, select: str, base: "tuple[Order, int] | None" = None) -> None:
        """Stores the rows of `select`. `base` is (order, position): its earlier entries are shared, not copied."""
        self.store, self._table, self._base = store, f"internal.order_{next(_numbers)}", base
        self._located: dict[tuple[int, int], Slot | None] = {}
        self._grouped: dict[int, FoldGroup] = {}
        # The next Order drops unused tables, because a finalizer could run in the middle of any thread's query.
        unused = _unused.setdefault(store, [])
        weakref.finalize(self, unused.append, self._table)
        for table in [unused.pop() for _ in unused[:]]:
            store.database.rows(f"DROP TABLE IF EXISTS {table}")
        store.database.rows(f"CREATE TABLE {self._table} AS {select}")
        if base:
            self._table = f"(FROM {base[0]._table} WHERE position < {base[1]} UNION ALL FROM {self._table})"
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
        """Returns the tool call in each record. Of several in one record, a call that is not `ok` wins."""
        worst_last = sorted(calls.calls_at(self.store, records), key=lambda call: call.status != "ok")
        return {call.call: call for call in worst_last}

    def visible(self, groups: range, opened: Iterable[int], position: int, most: int) -> list[Slot]:
        """Returns the heads of `groups` and every entry of the `opened` groups, from `position` on."""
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

    def filtered(self, text: str) -> "Order":
        """Returns the records that match a filter, each in its own group, with its old position in `origin`."""
        return Order(
            self.store,
            f"""SELECT row_number() OVER (ORDER BY o.position) - 1 AS position,
                row_number() OVER (ORDER BY o.position) - 1 AS grp, true AS head,
                id, part, ts, previous, seq, o.position AS origin
            FROM {self._table} AS o WHERE part = {WHOLE}
                AND id IN (SELECT id FROM {self.store.texts()} WHERE {filters.condition(self.store, terms.parse(text))})
            ORDER BY 1""",
        )

    def section(self, first: int, last: int | None) -> "Order":
        """Returns the entries from record `first` to record `last`, or to the end."""
        start, stop = self.entry(first), self.entry(last) if last else None
        position, group = (start.position, start.group) if start else (0, 0)
        return Order(
            self.store,
            f"""SELECT position - {position} AS position, grp - {group} AS grp, head OR o.position = {position} AS head,
                id, part, ts, previous, seq
            FROM {self._table} AS o WHERE o.position BETWEEN {position} AND {stop.position if stop else self.size}
            ORDER BY 1""",
        )

    def continued(self, tail: "Order", anchor: Slot, *, first_new: int) -> "Order | None":
        """Returns this order up to `anchor`, followed by `tail` from there on.

        Returns None unless the only difference is new records after the anchor.
        """
        same = tail.entry(anchor.record, anchor.part)
        if same is None or same.is_head != anchor.is_head:
            return None
        theirs = tail.between(0, tail.size)
        mine = [(slot.record, slot.part) for slot in self.between(anchor.position, self.size)]
        if mine != [(slot.record, slot.part) for slot in theirs[same.position :] if slot.record < first_new]:
            return None
        if any(slot.record >= first_new for slot in theirs[: same.position]):
            return None
        base, position = self._base or (self, anchor.position)
        is_shared = position <= anchor.position and self.size - position < _LONGEST_TAIL
        return Order(
            self.store,
            f"""FROM {self._table} WHERE position >= {position if is_shared else 0} AND position < {anchor.position}
            UNION ALL SELECT position + {anchor.position - same.position}, grp + {anchor.group - same.group},
                head, id, part, ts, previous, seq
            FROM {tail._table} WHERE position >= {same.position}""",
            base=(base, position) if is_shared else None,
        )

    def after(self, origin: int, *, backwards: bool) -> Slot | None:
        """In a filtered order, returns the next entry past the unfiltered position `origin`, wrapping round."""
        sign, direction = ("<", "DESC") if backwards else (">", "ASC")
        found = self._entries(f"origin {sign} {origin}", 1, f"position {direction}")
        return next(iter(found or self._entries("true", 1, f"position {direction}")), None)

    def next_naming(
        self, identifier: Identifier, scenario: str | None, position: int, *, backwards: bool
    ) -> Slot | None:
        """Returns the next entry whose record names the identifier, wrapping round.

        Until the mentions table is built, this searches the text of nearby records instead.
        """
        if self.store.is_built("mentions"):
            naming = mentions.naming(self.store, identifier, scenario)
        else:
            here = next((entry.record for entry in self.between(position, position + 1)), 0)
            found_near = self.store.holding(
                identifier.value, range(here - _TEXT_SEARCH_RECORDS, here + _TEXT_SEARCH_RECORDS)
            )
            naming = f"SELECT record FROM (SELECT unnest([{number_list(found_near)}]) AS record) WHERE true"
        sign, direction = ("<", "DESC") if backwards else (">", "ASC")
        order = f"position {sign} {position} DESC, position {direction}"
        conditions = [f"id IN ({naming})"]
        if identifier.kind == "agent_run":
            # A million records may name an agent run, so look nearby first.
            start = position - _NEARBY_POSITIONS if backwards else position + 1
            ids = [entry.record for entry in self.between(start, start + _NEARBY_POSITIONS)] or [0]
            near = f"position >= {start} AND position < {start + _NEARBY_POSITIONS}"
            conditions.insert(0, f"{near} AND id IN ({naming} AND record BETWEEN {min(ids)} AND {max(ids)})")
        else:
            ids = [id for (id,) in self.store.database.rows(f"{naming} LIMIT {_MOST_LISTED_IDS}")]
            if len(ids) < _MOST_LISTED_IDS:
                conditions = [among_ids(ids)]
        found = (self._entries(f"part = {WHOLE} AND {condition}", 1, order) for condition in conditions)
        return next((entries[0] for entries in found if entries), None)
