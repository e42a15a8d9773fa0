"""Questions about agent-mux's event logs, which are too long to walk in Python."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evtui.formats.agent_mux import CALL_ERRORS, CALL_RESULTS, CALL_STARTS
from evtui.formats.summary import field_sql, literal
from evtui.store.database import number_list
from evtui.store.record import Artifact, Record
from evtui.store.store import Store

NOTABLE = [
    "user_message",
    "session_start",
    "session_resume",
    "session_fork",
    "session_end",
    "run.finalized",
    "run_result",
    "error",
    "crash",
    "timeout",
    "aborted",
    "interrupted",
    "turn_limit",
    "context_exceeded",
    "auth_error",
    "rate_limit_error",
    "rate_limited",
    "retry",
    "plugin_loaded",
    "plugin_invoked",
    "plugin_error",
]
_EACH_TYPE = 2000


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


def spans(store: Store, artifacts: list[Artifact]) -> dict[int, Span]:
    """By artifact number. A log is contiguous if each line's `seq` is its line number plus one constant."""
    rows = store.database.rows(
        f"""SELECT artifact, arg_min(id, line), arg_max(id, line), min(seq), max(seq), min(ts), max(ts),
            coalesce(min(seq - line) = max(seq - line) AND count(seq) = max(seq) - min(seq) + 1, true)
        FROM internal.records WHERE artifact IN ({number_list(a.number for a in artifacts)}) GROUP BY artifact"""
    )
    return {row[0]: Span(*row[1:]) for row in rows}


def breaks(store: Store, artifact: Artifact, most: int = 10_000) -> list[Break]:
    rows = store.database.rows(
        f"""SELECT id, lag(seq) OVER (ORDER BY seq, line) AS previous, seq FROM internal.records
        WHERE artifact = {artifact.number} AND seq IS NOT NULL QUALIFY seq <> previous + 1
        ORDER BY seq, line LIMIT {most}"""
    )
    return [Break(*row) for row in rows]


def notable(store: Store, artifacts: list[Artifact]) -> list[Record]:
    """Prompts, sessions, failures and endings, and the last retention notice, in order."""
    within = f"artifact IN ({number_list(a.number for a in artifacts)})"
    found = store.select(
        f"""{within} AND type IN ({type_list(NOTABLE)}) QUALIFY type <> 'user_message'
            OR row_number() OVER (PARTITION BY artifact, type ORDER BY line) <= {_EACH_TYPE}"""
    )
    found += store.select(
        f"""{within} AND type = 'gateway.notification' AND contains(text, 'events_truncated')
        QUALIFY row_number() OVER (PARTITION BY artifact ORDER BY seq DESC) = 1"""
    )
    return sorted(found, key=lambda record: (record.artifact.number, record.seq or record.line, record.line))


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


def results_with_sdk_output(store: Store, artifacts: list[Artifact]) -> list[Record]:
    """Tool results that may hold the JSON of a `babysitter` command, or the shell's complaint about a missing one."""
    marks = (
        r"""(?:runId|committed|effectId)\\"|: (?:command )?not found|MODULE_NOT_FOUND|Cannot find module"""
    )
    return store.select(
        f"""artifact IN ({number_list(a.number for a in artifacts)})
        AND type IN ({type_list(CALL_RESULTS + CALL_ERRORS)})
        AND (regexp_matches(text, {literal(marks)}) OR contains(text, '"runDir"'))"""
    )


def calls_table(store: Store) -> str:
    """A table with the columns of ToolCall, for every log."""

    def build() -> None:
        starts, errors = f"type IN ({type_list(CALL_STARTS)})", f"type IN ({type_list(CALL_ERRORS)})"
        fields = """{"toolCallId": "VARCHAR", "toolName": "VARCHAR", "input": "JSON", "output": "VARCHAR"}"""
        shape = f'{{"event": {fields}, {fields[1:]}'
        store.database.rows(
            f"""CREATE OR REPLACE TABLE internal.calls AS
            SELECT call_id AS id, coalesce(arg_min(name, line), '') AS name, artifact,
                coalesce(min(id) FILTER (type = 'tool_call_ready'), min(id) FILTER ({starts})) AS call,
                max(id) FILTER (NOT {starts}) AS result,
                min(ts) FILTER ({starts}) AS started, max(ts) FILTER (NOT {starts}) AS ended,
                coalesce(bool_or({errors} OR exited), false) AS failed, coalesce(arg_max(input, line), '') AS input
            FROM (
                SELECT id, artifact, line, ts, type, coalesce(f.event.toolCallId, f.toolCallId) AS call_id,
                    coalesce(f.event.toolName, f.toolName) AS name,
                    regexp_matches(left(coalesce(f.event.output, f.output), 20), '^Exit code [1-9]') AS exited,
                    left({field_sql("command|file_path|path|title", "coalesce(f.event.input, f.input)")}, 300) AS input
                FROM (SELECT *, json_transform(text, {literal(shape)}) AS f FROM internal.records
                    WHERE {_logs(store)} AND type IN ({type_list(CALL_STARTS + CALL_RESULTS + CALL_ERRORS)})))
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


def unanswered_calls(store: Store, artifacts: list[int], most: int = 20) -> list[ToolCall]:
    """The first calls of each log that were started and have no result."""
    rows = store.database.rows(
        f"""SELECT * FROM {calls_table(store)} WHERE result IS NULL
            AND artifact IN ({number_list(artifacts)})
        QUALIFY row_number() OVER (PARTITION BY artifact ORDER BY call) <= {most} ORDER BY call"""
    )
    return [ToolCall(*row) for row in rows]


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
