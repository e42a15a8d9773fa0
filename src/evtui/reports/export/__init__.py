"""Exports masked evidence for sharing: a zip, an HTML page, a bug report, a database, Parquet files or OTLP traces."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evtui.diagnosis.results import Diagnosis
from evtui.errors import EvtuiError
from evtui.masking import mask
from evtui.reports.export import archive, bug_report, destination, otlp, page, summary, tables
from evtui.reports.export.contents import Contents, contents_of
from evtui.reports.export.destination import check, suggest
from evtui.reports.export.sessions import TranscriptOptions
from evtui.store import Store
from evtui.store.query.tables import Tables
from evtui.text import printable

__all__ = ["TranscriptOptions", "bug_report_on", "check", "export", "suggest"]

_PRIVATE = TranscriptOptions()
_WHOLE = TranscriptOptions(full=True, all_sessions=True)
"""A bug report quotes only cited values and picked records, so no transcript needs shortening for it."""
_WRITERS = {
    "zip": archive.write,
    "html": page.write,
    "markdown": bug_report.write,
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
    notes: Mapping[str, str] | None = None,
    transcripts: TranscriptOptions = _PRIVATE,
) -> list[str]:
    """Writes the diagnosed scenarios, or only `records`, to `out` atomically. Returns summary lines for the user."""
    check(store, out, overwrite=overwrite)
    if records is not None and not records:
        raise EvtuiError("there are no records to export")
    kind = destination.kind(out)
    with (
        contents_of(
            store, tables, diagnoses, records, _WHOLE if kind == "markdown" else transcripts
        ) as contents,
        destination.staged(store, out, overwrite=overwrite) as draft,
    ):
        lines = [f"Wrote {out}: {_WRITERS[kind](_with_notes(contents, notes), draft)}."]
        if kind != "markdown":
            lines += [summary.included(contents), summary.left_out(contents)]
        return [printable(contents.mask(line)) for line in lines]


def bug_report_on(
    store: Store,
    tables: Tables,
    diagnosis: Diagnosis,
    finding: int,
    records: Collection[int],
    notes: Mapping[str, str],
) -> str:
    with contents_of(store, tables, [diagnosis], records or None, _WHOLE) as contents:
        return bug_report.text(_with_notes(contents, notes), finding)


def _with_notes(contents: Contents, notes: Mapping[str, str] | None) -> Contents:
    return replace(contents, notes={place: mask(note)[0] for place, note in (notes or {}).items()})
