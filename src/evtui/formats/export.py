"""The files that evtui adds to an exported zip. Every later release must open what is declared here.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

from evtui.formats.format import Format, Signature

VERSION = 2
"""Version 2 may have shortened transcripts, and its manifest has what the rules need from omitted transcripts."""
VERSION_KEY = "evtuiExport"

MANIFEST_NAME = "evtui-export.json"
REPORT_STEM = "evtui-report"
REDACTIONS_FOLDER = "evtui-redaction"
EXCERPT_NAME = "evtui-records.ndjson"

EXPORT_MANIFEST = Format(
    "evtui.export",
    "other",
    "`evtui-export.json`: the format version of an exported zip, and its scenarios",
    (Signature(VERSION_KEY),),
    "Exported by evtui {evtuiVersion}, with secrets masked",
    fallback_path=r"evtui-export\.json",
)
EXPORT_REPORT = Format(
    "evtui.report",
    "other",
    "The reports inside an exported zip. They are about the evidence and not part of it, so they have no records",
    (Signature(path=rf"{REPORT_STEM}\.(?:json|md)|{REDACTIONS_FOLDER}/[^/]+\.json"),),
    syntax="text",
    reader=lambda text: (),
)
EXPORT_EXCERPT = Format(
    "evtui.excerpt",
    "other",
    "`evtui-records.ndjson`: the records that were picked for an export. No rule judges an excerpt",
    (Signature(path=r"evtui-records\.ndjson"),),
    "{path}:{line} {summary}",
    syntax="lines",
    ts="time",
    type="type",
)

FORMATS = (EXPORT_REPORT, EXPORT_EXCERPT, EXPORT_MANIFEST)
