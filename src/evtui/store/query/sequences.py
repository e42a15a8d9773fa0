"""The extent of each event log, and where its `seq` does not rise by one."""

from dataclasses import dataclass

from evtui.store.database import number_list
from evtui.store.record import Artifact
from evtui.store.store import Store


@dataclass(frozen=True, slots=True)
class Extent:
    first_record: int
    last_record: int
    first_seq: int | None
    last_seq: int | None
    first_ts: int | None
    last_ts: int | None
    is_contiguous: bool


@dataclass(frozen=True, slots=True)
class Break:
    """`record` has `seq`; the one before it has `previous`."""

    record: int
    previous: int
    seq: int


def extents(store: Store) -> dict[int, Extent]:
    """By artifact number. A log is contiguous if each line's `seq` is its line number plus one constant."""

    def fetch() -> dict[int, Extent]:
        logs = number_list(artifact.number for artifact in store.artifacts if artifact.format.producer)
        rows = store.database.rows(
            f"""SELECT artifact, arg_min(id, line), arg_max(id, line), min(seq), max(seq), min(ts), max(ts),
                coalesce(min(seq - line) = max(seq - line) AND count(seq) = max(seq) - min(seq) + 1, true)
            FROM internal.records WHERE artifact IN ({logs}) GROUP BY artifact"""
        )
        return {row[0]: Extent(*row[1:]) for row in rows}

    return store.once("extents", fetch)


def breaks(store: Store, log: Artifact, most: int = 10_000) -> list[Break]:
    """Gaps and repeats, in order of `seq`."""
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY seq, line) AS previous, seq FROM internal.records
        WHERE artifact = {log.number} AND seq IS NOT NULL QUALIFY seq <> previous + 1
        ORDER BY seq, line LIMIT {most}"""
    )
    return [Break(*row) for row in rows]


def first_out_of_order(store: Store, log: Artifact) -> Break | None:
    """The first line whose `seq` is lower than the one before it."""
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY line) AS previous, seq FROM internal.records
        WHERE artifact = {log.number} AND seq IS NOT NULL QUALIFY seq < previous ORDER BY line LIMIT 1"""
    )
    return Break(*rows[0]) if rows else None
