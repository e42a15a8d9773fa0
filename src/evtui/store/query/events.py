"""Queries on the table of agent events, which loading fills from each producer's declaration."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import sub
from typing import Any, NamedTuple, get_args

from evtui.formats import FORMATS
from evtui.formats.events import CALLS, RESULTS, Kind, Producer
from evtui.formats.format import Format
from evtui.record import Artifact
from evtui.store.database import number_list
from evtui.store.schema import SESSION_FIELDS
from evtui.store.sql import literal, literal_list
from evtui.store.store import Store
from evtui.store_values import EventRow
from evtui.values import dumps

RARE: tuple[Kind, ...] = (
    *("prompt", "error", "ending", "session_start", "session_end"),
    *("plugin_dispatch", "plugin_error", "retention", "notice"),
)
"""A gateway log may have millions of events, but few of these kinds."""
_KINDS: dict[Kind | None, Any] = {kind: kind for kind in (None, *get_args(Kind))}
"""Interns the names of the kinds, so that a million rows share a few strings."""
_MOST_PROMPTS = 2000
_ROW = "id, ts, block, kind, coalesce(fault, ''), coalesce(tool_call, '')"
_IS_REPEATED = "row IN (SELECT row FROM internal.events GROUP BY row HAVING count(*) > 1)"


class RunInLog(NamedTuple):
    log: int
    """The number of the artifact that represents the log."""
    run: str
    """The run's ID if several runs may share the file, or the ID of an embedded subagent. Otherwise empty."""

    @property
    def condition(self) -> str:
        return f"(log = {self.log} AND run = {literal(self.run)})"


class Stated(NamedTuple):
    """The value of a session field in a log, and the first record that has it."""

    value: str
    record: int


class Usage(NamedTuple):
    """The tokens of one response, which several records may repeat."""

    source: int
    """The index in the producer's `tokens` of the declaration that was used."""
    response: str
    record: int
    ts: int | None
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self.input, self.output, self.cache_read, self.cache_write

    def since(self, earlier: "Usage") -> "Usage":
        """The growth of a running total. A total that fell has started again from zero."""
        sent, output, read, written = map(sub, self.counts, earlier.counts)
        if min(sent, output, read, written) < 0:
            return self
        return self._replace(input=sent, output=output, cache_read=read, cache_write=written)


def formats(store: Store) -> list[Format]:
    """The formats of the loaded agent logs and transcripts."""
    present = {artifact.format for artifact in store.artifacts if artifact.format.producer}
    return [format for format in FORMATS if format in present]


def files_of(store: Store, format: Format) -> str:
    """An SQL condition on `artifact` for the files of a format."""
    return f"artifact IN ({number_list(file.number for file in store.artifacts if file.format is format)})"


def producers(store: Store) -> Iterator[tuple[Producer, str]]:
    """Yields each loaded producer with an SQL condition for its files."""
    return ((format.producer, files_of(store, format)) for format in formats(store) if format.producer)


def may_be(producer: Producer, kinds: Collection[Kind]) -> str:
    """An SQL condition on `internal.records` for the record types that can be events of these kinds."""
    types = [type for declared in producer.of_kind(*kinds) for type in declared.types.split()]
    return f"type IN ({literal_list(types)})" if types else "false"


def is_draft(store: Store) -> str:
    """An SQL condition on `internal.records` for drafts, which are too many to have rows in the events table."""
    options = (f"({files} AND {may_be(producer, ['draft'])})" for producer, files in producers(store))
    return f"coalesce({' OR '.join(options) or 'false'}, false)"


def is_of(*kinds: Kind) -> str:
    """An SQL condition on `id` for the records with an event of these kinds."""
    return f"id IN (SELECT id FROM internal.events WHERE kind IN ({literal_list(kinds)}))"


def table(store: Store) -> str:
    """A subquery with `schema.EVENT_COLUMNS`, `id`, `artifact` and `log`."""
    # A result that has its own input needs no pairing, so it is a call even without an ID.
    call = f"coalesce(tool_call, if(has_text AND kind IN ({literal_list(RESULTS)}), 'record ' || id, NULL))"
    return f"""(SELECT * REPLACE (coalesce(run, '') AS run, {call} AS tool_call), {store.log_number} AS log
        FROM internal.events)"""


def held(store: Store, format: Format) -> dict[RunInLog, list[EventRow]]:
    """The events that are kept in memory, in order: all of a transcript's, and the RARE kinds of any other log.

    Such a log also keeps the tool results with SDK output, but only its last retention notice and its first prompts.
    """

    def fetch() -> dict[RunInLog, list[EventRow]]:
        assert format.producer is not None
        rare = f"""AND (kind IN ({literal_list(RARE)}) OR has_sdk_output)
            QUALIFY row_number() OVER (PARTITION BY log, kind ORDER BY if(kind = 'retention', -id, id))
                <= CASE kind WHEN 'retention' THEN 1 WHEN 'prompt' THEN {_MOST_PROMPTS} ELSE 1e18 END"""
        found = defaultdict(list)
        for log, run, record, ts, block, kind, *rest in store.database.each_row(
            f"""SELECT log, run, {_ROW}, if({_IS_REPEATED}, row, '') FROM {table(store)} WHERE {files_of(store, format)}
            {"" if format.producer.is_transcript else rare} ORDER BY log, coalesce(seq, id), id, block"""
        ):
            found[log, run].append(EventRow(record, ts, block, _KINDS[kind], *rest))
        return {RunInLog(*place): rows for place, rows in found.items()}

    return store.once(f"events of {format.name}", fetch)


def links(store: Store, format: Format) -> dict[RunInLog, list[tuple[int, str, str | None]]]:
    """The record ID, `row` and `previous_row` of each row of a format that has branches, by run and in order."""
    sql = f"""SELECT log, run, list((id, row, previous_row) ORDER BY id) FROM {table(store)}
        WHERE {files_of(store, format)} AND block = 0 AND row IS NOT NULL AND kind <> 'session_start' GROUP BY ALL"""
    return store.once(
        f"links of {format.name}", lambda: {RunInLog(*row[:2]): row[2] for row in store.database.rows(sql)}
    )


def latest(store: Store, place: RunInLog, kinds: Collection[Kind], most: int) -> list[EventRow]:
    rows = store.database.rows(
        f"""SELECT {_ROW} FROM {table(store)} WHERE {place.condition} AND kind IN ({literal_list(kinds)})
        ORDER BY id DESC, block DESC LIMIT {most}"""
    )
    return [EventRow(*row) for row in reversed(rows)]


def between(store: Store, place: RunInLog, first: int, last: int) -> list[EventRow]:
    """The run's events strictly between the times `first` and `last`."""
    during = f"{place.condition} AND ts > {first} AND ts < {last} AND kind IS NOT NULL"
    return [
        EventRow(*row) for row in store.database.rows(f"SELECT {_ROW} FROM {table(store)} WHERE {during}")
    ]


def stated(store: Store) -> dict[RunInLog, dict[str, list[Stated]]]:
    """The distinct values of each run's session fields, by field name and in order of appearance."""

    def fetch() -> dict[RunInLog, dict[str, list[Stated]]]:
        found: dict[RunInLog, dict[str, list[Stated]]] = defaultdict(lambda: defaultdict(list))
        names = ", ".join(("session", *SESSION_FIELDS))
        for log, run, name, value, record in store.database.rows(
            f"""SELECT log, run, name, value, arg_min(id, coalesce(seq, id)) AS first
            FROM (SELECT log, run, id, seq, {names} FROM {table(store)} WHERE coalesce({names}) IS NOT NULL)
            UNPIVOT (value FOR name IN ({names}))
            WHERE value <> '' GROUP BY ALL ORDER BY min(coalesce(seq, id)), first"""
        ):
            found[RunInLog(log, run)][name].append(Stated(value, record))
        return found

    return store.once("stated", fetch)


def usage(store: Store) -> dict[RunInLog, list[Usage]]:
    """Each run's token usage per response. Of the records of one response, the one with the most output counts."""

    def fetch() -> dict[RunInLog, list[Usage]]:
        found = defaultdict(list)
        for log, run, *row in store.database.each_row(
            f"""SELECT log, run, usage_source, coalesce(response, 'record ' || id) AS own, min(id) OVER same AS first,
                min(ts) OVER same, coalesce(model, ''),
                input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
            FROM {table(store)} WHERE usage_source IS NOT NULL WINDOW same AS (PARTITION BY log, run, usage_source, own)
            QUALIFY row_number() OVER (same ORDER BY output_tokens DESC, id DESC) = 1 ORDER BY first"""
        ):
            found[RunInLog(log, run)].append(Usage(*row))
        return found

    return store.once("usage", fetch)


def costs(store: Store) -> dict[RunInLog, list[tuple[int, float]]]:
    """The ID and cost of each record that has a cost, by run and in order."""
    sql = f"SELECT log, run, list((id, cost) ORDER BY id) FROM {table(store)} WHERE cost IS NOT NULL GROUP BY ALL"
    return store.once(
        "costs", lambda: {RunInLog(log, run): own for log, run, own in store.database.rows(sql)}
    )


def calls_without_id(store: Store) -> dict[RunInLog, int]:
    """The ID of each run's first call or result record that has no tool call ID."""
    sql = f"""SELECT log, run, min(id) FROM {table(store)}
        WHERE kind IN ({literal_list(CALLS + RESULTS)}) AND tool_call IS NULL GROUP BY ALL"""
    return store.once(
        "calls without ID", lambda: {RunInLog(*row[:2]): row[2] for row in store.database.rows(sql)}
    )


def runs_in(store: Store, log: Artifact) -> list[str]:
    """The IDs of the runs in a log that several runs append to, in order."""
    sql = (
        f"SELECT run FROM {table(store)} WHERE log = {log.number} AND run <> '' GROUP BY run ORDER BY min(id)"
    )
    return [run for (run,) in store.database.rows(sql)]


def by_run(store: Store, records: Sequence[int]) -> dict[str, list[int]]:
    """Groups records by the run that their events name. The empty name has those that name none."""
    found = store.database.rows(
        """SELECT run, list(id ORDER BY id) FROM (
            SELECT id, coalesce(min(run), '') AS run
            FROM (SELECT unnest(from_json($1, '["BIGINT"]')) AS id) LEFT JOIN internal.events USING (id) GROUP BY id)
        GROUP BY run""",
        dumps(list(records)),
    )
    return dict(found)
