"""Files that no producer's format matches, and evtui's own."""

from evtui.formats.format import Format, Sign

UNKNOWN = Format(
    "unknown",
    "other",
    "Any other file. JSON, YAML and text load and join on their identifiers; binary files are only listed",
    (),
    "«{msg|message}»",
    ts="ts|timestamp|time",
    type="type",
)
EXPORT_MANIFEST = Format(
    "export-manifest",
    "scenario",
    "`evtui-export.json`: the format version of an exported zip, and what was masked in it",
    (Sign("evtuiExport"),),
    "Exported by evtui in format {evtuiExport}",
)
EXPORT_REPORT = Format(
    "export-report",
    "scenario",
    "The report inside an exported zip",
    (Sign(path=r"evtui-report\.(?:json|md)"),),
    syntax="text",
)

FORMATS = (EXPORT_MANIFEST, EXPORT_REPORT)
