"""Evidence for someone else, always masked: a zip, a page, a database, Parquet files or traces."""

from collections.abc import Collection, Sequence
from pathlib import Path

from evtui.diagnosis.results import Diagnosis
from evtui.errors import EvtuiError
from evtui.reports.export import archive, destination, otlp, page, tables
from evtui.reports.export.contents import masked_contents
from evtui.reports.export.destination import check, suggest
from evtui.store import Store
from evtui.store.query.tables import Tables
from evtui.text import printable

__all__ = ["check", "export", "suggest"]

_WRITERS = {
    "zip": archive.write,
    "html": page.write,
    "duckdb": tables.write_duckdb,
    "otlp": otlp.write,
    "parquet": tables.write_parquet,
}


def export(
    store: Store,
    tables: Tables,
    diagnoses: Sequence[Diagnosis],
    out: Path,
    *,
    overwrite: bool,
    records: Collection[int] | None = None,
) -> str:
    """Write these scenarios, or only `records` of them, whole or not at all. Returns a line for the user."""
    check(store, out, overwrite=overwrite)
    if records is not None and not records:
        raise EvtuiError("there are no records to export")
    write = _WRITERS[destination.kind(out)]
    with (
        masked_contents(store, tables, diagnoses, records) as contents,
        destination.staged(store, out, overwrite=overwrite) as draft,
    ):
        summary = write(contents, draft)
    return printable(f"Wrote {out}: {summary}")
