"""Exports the SQL tables as DuckDB or Parquet, for analysis across many runs."""

import uuid
from pathlib import Path

from evtui.reports.export.contents import Contents
from evtui.store.query import copying
from evtui.text import count

FORMAT_VERSION = 1


def write_duckdb(contents: Contents, out: Path) -> str:
    written = copying.to_duckdb(contents.store, contents.tables, _scope(contents), out)
    return f"{count(written, 'table')} of {contents.extent}, masked"


def write_parquet(contents: Contents, out: Path) -> str:
    written = copying.to_parquet(contents.store, contents.tables, _scope(contents), out)
    return f"{count(written, 'Parquet file')} of {contents.extent}, masked"


def _scope(contents: Contents) -> copying.Scope:
    about: dict[str, str | int] = {
        "export_id": str(uuid.uuid4()),
        "format_version": FORMAT_VERSION,
        "evtui_version": contents.version,
        "exported_at": contents.time,
        "source": contents.name,
    }
    return copying.Scope(
        about,
        None if contents.is_everything else [diagnosis.name for diagnosis in contents.diagnoses],
        None if contents.records is None else [record.id for record in contents.records],
        contents.secrets.occurring(contents.file_names),
    )
