"""The internal tables, on which all views and queries are built."""

from collections.abc import Iterable, Sequence

from evtui.record import Artifact
from evtui.store.blocks import Block, Index
from evtui.store.database import Database
from evtui.store.sql import literal
from evtui.values import Json, dumps

RECORD_COLUMNS = {
    "id": "BIGINT",
    "artifact": "INTEGER",
    "line": "BIGINT",
    "seq": "BIGINT",
    "ts": "BIGINT",
    "type": "VARCHAR",
    "text": "VARCHAR",
    "is_json": "BOOLEAN",
    "problem": "VARCHAR",
}
"""The columns of `internal.records`. `ts` is epoch milliseconds. `text` is NULL for a line that stays in its file."""

FILE_COLUMNS = {
    "artifact": "INTEGER",
    "scenario": "VARCHAR",
    "path": "VARCHAR",
    "format": "VARCHAR",
    "layer": "VARCHAR",
    "stream": "VARCHAR",
    "scope": "VARCHAR",
    "ids": "JSON",
    "records": "BIGINT",
    "problems": "BIGINT",
    "problem": "VARCHAR",
    "note": "VARCHAR",
}
"""The columns of `internal.files`."""


SESSION_FIELDS = ("own_id", "parent", "parent_call", "forked_from", "cleared_from", "cwd", "version", "model")
"""The fields of a `Producer` that describe the whole session."""

EVENT_COLUMNS = {
    **dict.fromkeys(("seq", "ts"), "BIGINT"),
    **dict.fromkeys(("block", "usage_source"), "TINYINT"),
    **dict.fromkeys(
        ("kind", "fault", "run", "session", "row", "tool_call", "tool", "sdk_command"), "VARCHAR"
    ),
    **dict.fromkeys(("response", "previous_row", *SESSION_FIELDS), "VARCHAR"),
    **dict.fromkeys(("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"), "INTEGER"),
    **dict.fromkeys(("has_text", "has_sdk_output"), "BOOLEAN"),
    "cost": "DOUBLE",
}
"""The columns of `internal.events` after `id` and `artifact`.

`has_text` refers to a reply's message or a call's input.
"""

_INDEXED = {"position": "BIGINT", "seq": "BIGINT", "ts": "BIGINT", "type": "VARCHAR"}


def create(database: Database) -> None:
    # `retired` has the records that were removed from a followed file, so that their IDs can still be looked up.
    events = {"id": "BIGINT", "artifact": "INTEGER", **EVENT_COLUMNS}
    tables = {"records": RECORD_COLUMNS, "retired": RECORD_COLUMNS, "events": events, "files": FILE_COLUMNS}
    statements = (
        f"CREATE TABLE internal.{table} ({', '.join(map(' '.join, columns.items()))})"
        for table, columns in tables.items()
    )
    database.rows("; ".join(["CREATE SCHEMA internal", *statements]))


def insert_indexed(database: Database, indexed: Sequence[tuple[Block, Index]]) -> None:
    """Inserts several blocks at once, since planning a statement takes as long as inserting thousands of rows."""
    shape = {"block": ["BIGINT"], "rows": {name: [kind] for name, kind in _INDEXED.items()}}
    parts = (
        b'{"block":[%d,%d,%d,%d,%d],"rows":%b}'
        % (b.first_id, b.artifact.number, b.first_line, b.is_json, index.page_positions[-1], index.records)
        for b, index in indexed
    )
    database.rows(
        f"""INSERT INTO internal.records SELECT first_id + position, artifact, first_line + position, seq, ts, type,
            NULL, is_json, NULL
        FROM (SELECT part.block[1] AS first_id, part.block[2] AS artifact, part.block[3] AS first_line,
                part.block[4] = 1 AS is_json, unnest(coalesce(part.rows.position, range(part.block[5]))) AS position,
                unnest(part.rows.seq) AS seq, unnest(part.rows.ts) AS ts, unnest(part.rows.type) AS type
            FROM ({_parts(shape)}))""",
        b"[%b]" % b",".join(parts),
    )
    insert_events(
        database, [(block.artifact.number, block.first_id, index.events) for block, index in indexed]
    )


def insert_events(database: Database, files: Iterable[tuple[int, int, bytes]]) -> None:
    """Each item of `files` is an artifact number, the record ID of position 0, and JSON with a list of `Rows`."""
    columns = {name: [kind] for name, kind in {"position": "BIGINT", **EVENT_COLUMNS}.items()}
    shape = {"artifact": "INTEGER", "first_id": "BIGINT", "rows": [columns]}
    unnested = ", ".join(f'unnest(own."{name}")' for name in EVENT_COLUMNS)
    if parts := [b'{"artifact":%d,"first_id":%d,"rows":%b}' % file for file in files if file[2] != b"[]"]:
        database.rows(
            f"""INSERT INTO internal.events
            SELECT first_id + unnest(own.position), artifact, {unnested}
            FROM (SELECT part.artifact, part.first_id, unnest(part.rows) AS own FROM ({_parts(shape)}))""",
            b"[%b]" % b",".join(parts),
        )


def _parts(shape: Json) -> str:
    # A parameter that is used directly is folded into a constant, value by value.
    return f"SELECT unnest(from_json(decode(json), {literal(dumps([shape]))})) AS part FROM (SELECT $1::BLOB AS json)"


def write_files(database: Database, artifacts: Sequence[Artifact]) -> None:
    rows = [
        (
            *(a.number, a.scenario, a.path, a.format.name, a.format.layer, a.stream, a.scope, a.ids),
            *(a.count, a.problems, a.problem, a.note),
        )
        for a in artifacts
    ]
    database.replace("internal.files", FILE_COLUMNS, rows)
