"""The two narrow tables under everything."""

from collections.abc import Sequence

from evtui.store.database import Database, number_list
from evtui.store.record import Artifact, Record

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
"""`internal.records`. `ts` is epoch milliseconds."""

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
"""`internal.files`."""


def create(database: Database) -> None:
    # `retired` has the records that left a followed file, so that their IDs still lead somewhere.
    tables = {"records": RECORD_COLUMNS, "retired": RECORD_COLUMNS, "files": FILE_COLUMNS}
    statements = (
        f"CREATE TABLE internal.{table} ({', '.join(map(' '.join, columns.items()))})"
        for table, columns in tables.items()
    )
    database.rows("; ".join(["CREATE SCHEMA internal", *statements]))


def insert_records(database: Database, records: Sequence[Record]) -> None:
    rows = [
        (r.id, r.artifact.number, r.line, r.seq, r.ts, r.type, r.text, r.is_json, r.problem) for r in records
    ]
    database.insert("internal.records", RECORD_COLUMNS, rows)


def retire(database: Database, artifacts: list[int]) -> list[int]:
    """Returns the IDs of their records."""
    old = f"FROM internal.records WHERE artifact IN ({number_list(artifacts)})"
    database.rows(f"DELETE FROM internal.retired WHERE id IN (SELECT id {old})")
    database.rows(f"INSERT INTO internal.retired SELECT * {old}")
    return [id for (id,) in database.rows(f"DELETE {old} RETURNING id")]


def write_files(database: Database, artifacts: Sequence[Artifact]) -> None:
    rows = [
        (
            *(a.number, a.scenario, a.path, a.format.name, a.format.layer, a.stream, a.scope, a.ids),
            *(a.count, a.problems, a.problem, a.note),
        )
        for a in artifacts
    ]
    database.replace("internal.files", FILE_COLUMNS, rows)
