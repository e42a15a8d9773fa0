"""Exports masked evidence for sharing: a zip, an HTML page, a database, Parquet files or OTLP traces."""

from collections.abc import Collection, Sequence
from pathlib import Path

from evtui.diagnosis.results import Diagnosis
from evtui.errors import EvtuiError
from evtui.reports.export import archive, destination, otlp, page, summary, tables
from evtui.reports.export.contents import contents_of
from evtui.reports.export.destination import check, suggest
from evtui.reports.export.sessions import TranscriptOptions
from evtui.store import Store
from evtui.store.query.tables import Tables
from evtui.text import printable

__all__ = ["TranscriptOptions", "check", "export", "suggest"]

_PRIVATE = TranscriptOptions()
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
    transcripts: TranscriptOptions = _PRIVATE,
) -> list[str]:
    """Writes the diagnosed scenarios, or only `records`, to `out` atomically. Returns summary lines for the user."""
    check(store, out, overwrite=overwrite)
    if records is not None and not records:
        raise EvtuiError("there are no records to export")
    write = _WRITERS[destination.kind(out)]
    with (
        contents_of(store, tables, diagnoses, records, transcripts) as contents,
        destination.staged(store, out, overwrite=overwrite) as draft,
    ):
        lines = [
            f"Wrote {out}: {write(contents, draft)}.",
            summary.included(contents),
            summary.left_out(contents),
        ]
        return [printable(contents.mask(line)) for line in lines]
