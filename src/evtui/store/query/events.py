"""The one table of agents' events, compiled from each producer's mapping. Logs are too long to walk in Python."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, get_args

from evtui.formats import FORMATS
from evtui.formats.events import CALLS, RESULTS, EventType, Kind, Producer
from evtui.formats.format import Format
from evtui.formats.harnesses import Harness
from evtui.store.database import number_list
from evtui.store.query import transcripts
from evtui.store.query.sequences import in_log
from evtui.store.query.transcripts import LONGEST_INPUT
from evtui.store.record import Artifact, Record
from evtui.store.sql import FieldList, field_sql, fits_sql, has_key, literal, literal_list
from evtui.store.store import RECORD_FIELDS, NewRecords, Store

_STREAMED: tuple[Kind, ...] = ("draft", "stdout", "turn_start")
"""Most of a log, and of use only to the timeline and to mentions."""
_CHATTER: tuple[Kind, ...] = ("reply", "hook", "usage", "stderr")
_RARE: tuple[Kind, ...] = (
    *("prompt", "error", "ending", "session_start", "session_end"),
    *("plugin_dispatch", "plugin_error", "retention", "notice"),
)
_SDK_OUTPUT = r"""(?:runId|committed|effectId)\\"|"runDir"|: (?:command )?not found|Cannot find module"""
_MOST_PROMPTS = 2000


class RunInLog(NamedTuple):
    log: int
    """The number of the artifact that stands for the log."""
    run: str
    """Nothing, unless several runs may share the file."""

    @property
    def condition(self) -> str:
        return f"(log = {self.log} AND run = {literal(self.run)})"


def formats(store: Store) -> list[Format]:
    """Those of the loaded event logs."""
    present = {artifact.format for artifact in store.artifacts if artifact.format.producer}
    return [format for format in FORMATS if format in present]


def _logs(store: Store) -> Iterator[tuple[Producer, str]]:
    """Without the harnesses, whose events come from their table of steps."""
    return ((producer, logs) for producer, logs in producers(store) if not isinstance(producer, Harness))


def producers(store: Store) -> Iterator[tuple[Producer, str]]:
    """Each with a condition on `internal.records` for its files."""
    for format in formats(store):
        assert format.producer is not None
        logs = number_list(artifact.number for artifact in store.artifacts if artifact.format is format)
        yield format.producer, f"artifact IN ({logs})"


def _fits(declared: EventType) -> str:
    """A condition on `internal.records`."""
    by_type = f"type IN ({literal_list(declared.types.split())})"
    if not declared.when:
        return by_type
    fields = FieldList()
    fits = fits_sql(declared, fields)
    # Searching the text first spares most records from being parsed.
    hints = "".join(
        f" AND contains(text, {literal(value)})" for value in declared.when.values() if isinstance(value, str)
    )
    return f"""CASE WHEN {by_type}{hints}
        THEN coalesce(list_transform([{fields.sql("text")}], lambda fields: {fits})[1], false) ELSE false END"""


def _types(producer: Producer, kinds: Collection[Kind]) -> list[str]:
    return [type for declared in producer.of_kind(*kinds) for type in declared.types.split()]


def may_be(producer: Producer, kinds: Collection[Kind]) -> str:
    """A condition on `internal.records` that looks only at the type."""
    types = _types(producer, kinds)
    return f"type IN ({literal_list(types)})" if types else "false"


def _kind(candidates: Iterable[EventType]) -> str:
    return f"CASE {' '.join(f'WHEN {_fits(each)} THEN {literal(each.kind)}' for each in candidates)} END"


def is_of(store: Store, *kinds: Kind) -> str:
    """A condition on `internal.records`, for use before the table is built, and for what it leaves out.

    It never holds in a harness's transcript.
    """
    options = []
    for producer, logs in _logs(store):
        types = set(_types(producer, kinds))
        candidates = [declared for declared in producer.events if types & set(declared.types.split())]
        condition = f"{logs} AND {may_be(producer, kinds)}"
        if any(declared.when for declared in candidates):
            condition = f"CASE WHEN {condition} THEN {_kind(candidates)} IN ({literal_list(kinds)}) END"
        options.append(f"({condition})")
    return f"coalesce({' OR '.join(options) or 'false'}, false)"


def table(store: Store, *kinds: Kind) -> str:
    """Made in one pass over the logs, which may have spilled to disk. Only for a store that has one.

    Beside the columns of a record: `kind, log, run, session, tool_call, tool, input, failed`.
    `text` is kept only for rare events, and for results that concern the SDK. The chatter is added in a second pass,
    when one of its `kinds` is first asked for: a healthy run's diagnosis needs none of it.
    """

    def first_pass(new: NewRecords) -> Iterator[str]:
        for producer, logs in _logs(store):
            yield _select(store, producer, f"{logs} AND {new.condition}", _first_pass(producer))
        if any(transcripts.harnesses(store)):
            yield f"{_calls_in_transcripts(store)} AND {new.condition}"

    def chatter(new: NewRecords) -> Iterator[str]:
        yield "FROM internal.events LIMIT 0"
        for producer, logs in _logs(store):
            if _announces_sessions(producer):
                yield _select(store, producer, f"{logs} AND {new.condition}", _CHATTER)

    events = store.extend("internal.events", first_pass)
    if any(kind in _CHATTER for kind in kinds):
        return f"(FROM {events} UNION ALL FROM {store.extend('internal.chatter', chatter)})"
    return events


def _calls_in_transcripts(store: Store) -> str:
    return f"""SELECT id, artifact, line, NULL::BIGINT AS seq, ts, type, true AS is_json, NULL::VARCHAR AS problem,
            kind, log, '' AS run, NULL::VARCHAR AS session, tool_call, tool, left(input, {LONGEST_INPUT}) AS input,
            kind = 'failed_result' AS failed, NULL::VARCHAR AS text
        FROM {transcripts.table(store)} WHERE kind IN ({literal_list(CALLS + RESULTS)})"""


def _announces_sessions(producer: Producer) -> bool:
    """Otherwise any event may be the first to name one."""
    return bool(producer.of_kind("session_start"))


def _first_pass(producer: Producer) -> list[Kind]:
    left = (*_STREAMED, *_CHATTER) if _announces_sessions(producer) else _STREAMED
    return [kind for kind in get_args(Kind) if kind not in left]


def _select(store: Store, producer: Producer, logs: str, kinds: Collection[Kind]) -> str:
    fields = FieldList()
    failed = f"kind = 'failed_result' OR {fields.take(producer.is_error)} = 'true'"
    if producer.failed_output:
        outputs = "|".join(declared.message for declared in producer.of_kind("result"))
        failed += f" OR regexp_matches(left({fields.take(outputs)}, 20), {literal(producer.failed_output)})"
    is_call = f"kind IN ({literal_list(CALLS + RESULTS)})"
    columns = f"""{store.log_number} AS log,
        coalesce({fields.take(producer.run if producer.shares_file else "")}, '') AS run,
        {"NULL::VARCHAR" if kinds is _CHATTER else fields.take(producer.session)} AS session,
        if({is_call}, {fields.take(producer.tool_call)}, NULL) AS tool_call,
        {fields.take(producer.tool)} AS tool, left({fields.take(producer.input)}, {LONGEST_INPUT}) AS input,
        coalesce(kind IN ({literal_list(RESULTS)}) AND ({failed}), false) AS failed"""
    has_fields = "true" if producer.shares_file else f"{is_call} OR {has_key(producer.session)}"
    return f"""SELECT id, artifact, line, seq, ts, type, is_json, problem, kind, {columns},
            CASE WHEN kind IN ({literal_list(_RARE)})
                OR (kind IN ({literal_list(RESULTS)}) AND regexp_matches(text, {literal(_SDK_OUTPUT)}))
                THEN text END AS text
        FROM (SELECT *, {fields.sql(f"CASE WHEN {has_fields} THEN text END")} AS fields
            FROM (SELECT *, {_kind(producer.events)} AS kind FROM internal.records
                WHERE {logs} AND {may_be(producer, kinds)} OFFSET 0)
            WHERE kind IN ({literal_list(kinds)}))"""


def kept(store: Store) -> dict[RunInLog, list[Record]]:
    """The events with text, in order. Of the retention notices only the last, and of the prompts only the first."""

    def fetch() -> dict[RunInLog, list[Record]]:
        found = defaultdict(list)
        for row in store.database.rows(
            f"""SELECT {RECORD_FIELDS}, log, run FROM {table(store)} WHERE text IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY log, kind ORDER BY if(kind = 'retention', -id, id))
                <= CASE kind WHEN 'retention' THEN 1 WHEN 'prompt' THEN {_MOST_PROMPTS} ELSE 1e18 END
            ORDER BY log, coalesce(seq, id), id"""
        ):
            found[RunInLog(*row[-2:])].append(store.record(row))
        return found

    return store.once("kept", fetch)


def session_openers(store: Store) -> dict[RunInLog, list[Record]]:
    """The first event that names each session, in order."""

    def fetch() -> dict[RunInLog, list[Record]]:
        rows = store.database.rows(
            f"""SELECT log, run, arg_min(id, (coalesce(seq, id), id)) FROM {table(store)}
            WHERE session <> '' GROUP BY log, run, session ORDER BY min((coalesce(seq, id), id))"""
        )
        records = {record.id: record for rare in kept(store).values() for record in rare}
        records |= store.get_many(id for _, _, id in rows if id not in records)
        found = defaultdict(list)
        for log, run, id in rows:
            found[RunInLog(log, run)].append(records[id])
        return found

    return store.once("session openers", fetch)


def calls_without_id(store: Store) -> dict[RunInLog, int]:
    """The first call or result of each run that has none."""

    def fetch() -> dict[RunInLog, int]:
        rows = store.database.rows(
            f"""SELECT log, run, min(id) FROM {table(store)}
            WHERE kind IN ({literal_list(CALLS + RESULTS)}) AND tool_call IS NULL GROUP BY ALL"""
        )
        return {RunInLog(log, run): id for log, run, id in rows}

    return store.once("calls without ID", fetch)


def latest(store: Store, place: RunInLog, kinds: Collection[Kind], most: int) -> list[Record]:
    rows = store.database.rows(
        f"""SELECT id FROM {table(store, *kinds)} WHERE {place.condition} AND kind IN ({literal_list(kinds)})
        ORDER BY id DESC LIMIT {most}"""
    )
    return list(store.get_many(id for (id,) in rows).values())


def between(store: Store, place: RunInLog, first: int, last: int) -> list[tuple[int, Kind]]:
    """The record and kind of each event between two times."""
    events = table(store, *_CHATTER)
    sql = f"SELECT id, kind FROM {events} WHERE {place.condition} AND ts > {first} AND ts < {last}"
    return [(id, kind) for id, kind in store.database.rows(sql)]


def runs_in(store: Store, log: Artifact) -> list[str]:
    """In a file that reruns append to."""
    assert log.format.producer is not None
    rows = store.database.rows(
        f"""SELECT {field_sql(log.format.producer.run, "text")} AS run FROM internal.records
        WHERE {in_log(log)} AND is_json AND type IS NOT NULL
        GROUP BY run HAVING run <> '' ORDER BY min(id)"""
    )
    return [run for (run,) in rows]
