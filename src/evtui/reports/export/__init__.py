"""Exports masked evidence for sharing: a zip, an HTML page, a bug report, a database, Parquet files or OTLP traces."""

from collections.abc import Collection, Sequence
from pathlib import Path

from evtui.diagnosis.results import Diagnosis
from evtui.errors import EvtuiError
from evtui.masking import mask
from evtui.model.facts import Cite
from evtui.reports.export import archive, bug_report, destination, otlp, page, summary, tables
from evtui.reports.export.bug_report import Subject
from evtui.reports.export.contents import contents_of
from evtui.reports.export.destination import check, suggest
from evtui.reports.export.sessions import TranscriptOptions
from evtui.store import Store
from evtui.store.query.tables import Tables
from evtui.text import printable

__all__ = ["Subject", "TranscriptOptions", "bug_report_on", "check", "export", "suggest"]

_PRIVATE = TranscriptOptions()
_WHOLE = TranscriptOptions(full=True, all_sessions=True)
_ROOT_CAUSES = Subject()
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
    subject: Subject = _ROOT_CAUSES,
    transcripts: TranscriptOptions = _PRIVATE,
) -> list[str]:
    """Writes the diagnosed scenarios, or only `records`, to `out` atomically. Returns summary lines for the user.

    A bug report has its `subject` in place of `records`.
    """
    check(store, out, overwrite=overwrite)
    if records is not None and not records:
        raise EvtuiError("there are no records to export")
    if (kind := destination.kind(out)) == "markdown":
        with destination.staged(store, out, overwrite=overwrite) as draft:
            draft.write_bytes(bug_report_on(store, tables, diagnoses, subject).encode())
        return [printable(mask(f"Wrote {out}: a bug report, masked.")[0])]
    with (
        contents_of(store, tables, diagnoses, records, transcripts) as contents,
        destination.staged(store, out, overwrite=overwrite) as draft,
    ):
        lines = [
            f"Wrote {out}: {_WRITERS[kind](contents, draft)}.",
            summary.included(contents),
            summary.left_out(contents),
        ]
        return [printable(contents.mask(line)) for line in lines]


def bug_report_on(store: Store, tables: Tables, diagnoses: Sequence[Diagnosis], subject: Subject) -> str:
    # It quotes only cited values and marked records, so no transcript is shortened for it.
    notes = {Cite(record).location: subject.marks[id] for id, record in store.get_many(subject.marks).items()}
    with contents_of(store, tables, diagnoses, subject.marks or None, _WHOLE) as contents:
        return bug_report.text(contents, subject.finding, notes)
