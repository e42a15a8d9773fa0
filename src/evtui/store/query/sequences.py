"""The range of each event log, and the places where its `seq` does not rise by one."""

from dataclasses import dataclass

from evtui.record import Artifact
from evtui.store.database import number_list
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
    """True if `seq` rises by one with each line or record ID. If False, `breaks` finds any gaps and repeats."""


@dataclass(frozen=True, slots=True)
class Break:
    """A record whose `seq` does not follow `previous`, the `seq` of the record before it."""

    record: int
    previous: int
    seq: int


def in_log(log: Artifact) -> str:
    """An SQL condition on `internal.records` for all the files of a log."""
    return f"artifact IN ({number_list(file.number for file in log.log_files)})"


def extents(store: Store) -> dict[int, Extent]:
    """Each agent log's extent, by the log's artifact number."""

    def fetch() -> dict[int, Extent]:
        logs = number_list(artifact.number for artifact in store.artifacts if artifact.format.producer)
        rows = store.database.rows(
            f"""SELECT {store.log_number} AS log, min(id), max(id), min(seq), max(seq), min(ts), max(ts),
                coalesce(count(seq) = max(seq) - min(seq) + 1
                    AND (min(seq - id) = max(seq - id) OR min(seq - line) = max(seq - line)), true)
            FROM internal.records WHERE artifact IN ({logs}) GROUP BY log"""
        )
        return {row[0]: Extent(*row[1:]) for row in rows}

    return store.once("extents", fetch)


def breaks(store: Store, log: Artifact, most: int = 10_000) -> list[Break]:
    """The log's gaps and repeats, in order of `seq`."""
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY seq, id) AS previous, seq FROM internal.records
        WHERE {in_log(log)} AND seq IS NOT NULL QUALIFY seq <> previous + 1
        ORDER BY seq, id LIMIT {most}"""
    )
    return [Break(*row) for row in rows]


def first_out_of_order(store: Store, log: Artifact) -> Break | None:
    """The first line whose `seq` is lower than the one before it."""
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY id) AS previous, seq FROM internal.records
        WHERE {in_log(log)} AND seq IS NOT NULL QUALIFY seq < previous ORDER BY id LIMIT 1"""
    )
    return Break(*rows[0]) if rows else None
