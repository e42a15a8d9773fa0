"""Questions about agent-mux's event logs, which are too long to walk in Python."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evtui.formats.agent_mux import CALL_ERRORS, CALL_RESULTS, CALL_STARTS, ENDINGS, FAILURES
from evtui.store.database import number_list
from evtui.store.record import Artifact, Record
from evtui.store.sql import field_sql, literal
from evtui.store.store import RECORD_FIELDS, Store

NOTABLE = (
    *("user_message", "session_start", "session_resume", "session_fork", "session_end"),
    *("plugin_loaded", "plugin_invoked", "plugin_error", "retry", *FAILURES, *ENDINGS),
)
_NOTICE = "gateway.notification"
_SDK_OUTPUT = r"""(?:runId|committed|effectId)\\"|"runDir"|: (?:command )?not found|Cannot find module"""
_MOST_PROMPTS = 2000


@dataclass(frozen=True, slots=True)
class Span:
    """The extent of one log."""

    first_record: int
    last_record: int
    first_seq: int | None
    last_seq: int | None
    first_ts: int | None
    last_ts: int | None
    is_contiguous: bool


@dataclass(frozen=True, slots=True)
class Break:
    """A place where `seq` does not rise by one. `record` has `seq`; the one before it in that order has `previous`."""

    record: int
    previous: int
    seq: int


class ToolCall(NamedTuple):
    id: str
    name: str
    artifact: int
    call: int | None
    """The record with the whole input, or else the first start."""
    result: int | None
    started: int | None
    ended: int | None
    failed: bool
    """A `tool_error`, or a shell result that begins with a non-zero exit code."""
    input: str


def type_list(types: Iterable[str]) -> str:
    return ", ".join(map(literal, types))


def _logs(store: Store) -> str:
    return f"artifact IN ({number_list(a.number for a in store.artifacts if a.format.bulk)})"


def _event(path: str) -> str:
    return field_sql("|".join(f"event.{option}|{option}" for option in path.split("|")), "text")


def spans(store: Store) -> dict[int, Span]:
    """By artifact number. A log is contiguous if each line's `seq` is its line number plus one constant."""
    sql = """SELECT artifact, arg_min(id, line), arg_max(id, line), min(seq), max(seq), min(ts), max(ts),
            coalesce(min(seq - line) = max(seq - line) AND count(seq) = max(seq) - min(seq) + 1, true)
        FROM internal.records WHERE {} GROUP BY artifact"""
    return store.once(
        "spans", lambda: {row[0]: Span(*row[1:]) for row in store.database.rows(sql.format(_logs(store)))}
    )


def breaks(store: Store, artifact: Artifact, most: int = 10_000) -> list[Break]:
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY seq, line) AS previous, seq FROM internal.records
        WHERE artifact = {artifact.number} AND seq IS NOT NULL QUALIFY seq <> previous + 1
        ORDER BY seq, line LIMIT {most}"""
    )
    return [Break(*row) for row in rows]


def _sifted(store: Store) -> str:
    """All that rules need from the logs, in one pass over their text, which may have spilled to disk.

    A call keeps only its fields. `text` is kept for notable events and for results that concern the SDK.
    """
    answers = type_list(CALL_RESULTS + CALL_ERRORS)
    calls = f"type IN ({type_list(CALL_STARTS)}, {answers})"
    fields = """{"toolCallId": "VARCHAR", "toolName": "VARCHAR", "input": "JSON", "output": "VARCHAR"}"""
    shape = f'{{"event": {fields}, {fields[1:]}'
    command = field_sql("command|file_path|path|title", "coalesce(f.event.input, f.input)")

    def build() -> None:
        store.database.rows(
            f"""CREATE OR REPLACE TABLE internal.sifted AS
            SELECT id, artifact, line, seq, ts, type, is_json, problem,
                CASE WHEN NOT {calls} OR (type IN ({answers}) AND regexp_matches(text, {literal(_SDK_OUTPUT)}))
                    THEN text END AS text,
                coalesce(f.event.toolCallId, f.toolCallId) AS call_id, coalesce(f.event.toolName, f.toolName) AS name,
                regexp_matches(left(coalesce(f.event.output, f.output), 20), '^Exit code [1-9]') AS exited,
                left({command}, 300) AS input
            FROM (
                SELECT *, json_transform(CASE WHEN {calls} THEN text END, {literal(shape)}) AS f
                FROM internal.records
                WHERE {_logs(store)} AND type IN ({type_list((*NOTABLE, _NOTICE, *CALL_STARTS))}, {answers})
                    AND (type <> '{_NOTICE}' OR contains(text, 'events_truncated')))"""
        )

    store.once("sifted", build)
    return "internal.sifted"


def _kept(store: Store) -> dict[int, list[Record]]:
    """By artifact number, in order. Of the retention notices only the last, and of the prompts only the first."""

    def fetch() -> dict[int, list[Record]]:
        found = defaultdict(list)
        for row in store.database.rows(
            f"""SELECT {RECORD_FIELDS} FROM {_sifted(store)} WHERE text IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY artifact, type ORDER BY if(type = '{_NOTICE}', -line, line))
                <= CASE type WHEN '{_NOTICE}' THEN 1 WHEN 'user_message' THEN {_MOST_PROMPTS} ELSE 1e18 END
            ORDER BY artifact, coalesce(seq, line), line"""
        ):
            found[row[1]].append(store.record(row))
        return found

    return store.once("kept", fetch)


def notable(store: Store, log: Artifact) -> list[Record]:
    """Prompts, sessions, failures and endings, and the last retention notice, in order."""
    return [record for record in _kept(store).get(log.number, ()) if record.type in (*NOTABLE, _NOTICE)]


def results_with_sdk_output(store: Store, log: Artifact) -> list[Record]:
    """Tool results that may hold the JSON of a `babysitter` command, or a complaint about a missing one."""
    return [
        record for record in _kept(store).get(log.number, ()) if record.type in CALL_RESULTS + CALL_ERRORS
    ]


def last_of_type(
    store: Store, artifact: Artifact, types: Iterable[str], lines: tuple[int, int] | None = None
) -> Record | None:
    condition = f"artifact = {artifact.number} AND type IN ({type_list(types)})"
    condition += f" AND line BETWEEN {lines[0]} AND {lines[1]}" if lines else ""
    return next(iter(store.select(condition, order="line DESC", limit=1)), None)


def last_stderr(store: Store, artifact: Artifact, most: int = 200) -> list[Record]:
    condition = f"artifact = {artifact.number} AND type = 'log' AND {_event('source')} = 'stderr'"
    return store.select(condition, order="line DESC", limit=most)[::-1]


def count_types(store: Store, artifact: Artifact) -> dict[str, int]:
    counted = f"SELECT type, count(*) FROM internal.records WHERE artifact = {artifact.number} GROUP BY type"
    return {kind: number for kind, number in store.database.rows(counted) if kind}


def calls_table(store: Store) -> str:
    """A table with the columns of ToolCall, for every log."""

    def build() -> None:
        starts, errors = f"type IN ({type_list(CALL_STARTS)})", f"type IN ({type_list(CALL_ERRORS)})"
        store.database.rows(
            f"""CREATE OR REPLACE TABLE internal.calls AS
            SELECT call_id AS id, coalesce(arg_min(name, line), '') AS name, artifact,
                coalesce(min(id) FILTER (type = 'tool_call_ready'), min(id) FILTER ({starts})) AS call,
                max(id) FILTER (NOT {starts}) AS result,
                min(ts) FILTER ({starts}) AS started, max(ts) FILTER (NOT {starts}) AS ended,
                coalesce(bool_or({errors} OR exited), false) AS failed, coalesce(arg_max(input, line), '') AS input
            FROM {_sifted(store)}
            WHERE call_id <> '' GROUP BY artifact, call_id ORDER BY artifact, min(line)"""
        )

    store.once("calls", build)
    return "internal.calls"


def tool_calls(store: Store, artifacts: list[Artifact], ids: Iterable[str] | None = None) -> list[ToolCall]:
    """The calls of these logs in order: all of them, or those with the given IDs."""
    sql = f"SELECT * FROM {calls_table(store)} WHERE artifact IN ({number_list(a.number for a in artifacts)})"
    if ids is None:
        rows = store.database.rows(f"{sql} ORDER BY rowid")
    else:
        rows = store.database.rows(
            f"{sql} AND id IN (SELECT unnest(string_split($1, chr(10)))) ORDER BY rowid", "\n".join(ids)
        )
    return [ToolCall(*row) for row in rows]


def unanswered_calls(store: Store, most: int = 20) -> dict[int, list[ToolCall]]:
    """By artifact number, the last calls that were started and have no result."""

    def fetch() -> dict[int, list[ToolCall]]:
        found = defaultdict(list)
        for row in store.database.rows(
            f"""FROM {calls_table(store)} WHERE result IS NULL
            QUALIFY row_number() OVER (PARTITION BY artifact ORDER BY call DESC) <= {most} ORDER BY call"""
        ):
            found[row[2]].append(ToolCall(*row))
        return found

    return store.once("unanswered", fetch)


def first_out_of_order(store: Store, artifact: Artifact) -> Break | None:
    """The first line whose `seq` is lower than the one before it."""
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY line) AS previous, seq FROM internal.records
        WHERE artifact = {artifact.number} AND seq IS NOT NULL QUALIFY seq < previous ORDER BY line LIMIT 1"""
    )
    return Break(*rows[0]) if rows else None


def stream_runs(store: Store, artifact: Artifact) -> list[tuple[str, int, int]]:
    """Each run in `run --json` output, which reruns append to, with its first and last line."""
    rows = store.database.rows(
        f"""SELECT {_event("runId")} AS run, min(line), max(line) FROM internal.records
        WHERE artifact = {artifact.number} AND is_json AND type IS NOT NULL GROUP BY run HAVING run <> '' ORDER BY 2"""
    )
    return [(run, first, last) for run, first, last in rows]
