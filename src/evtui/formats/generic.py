"""The format of files that match no other format."""

from evtui.formats.format import Format

UNKNOWN = Format(
    "unknown",
    "other",
    "Any other file. JSON, YAML and text load and join on their identifiers; binary files are only listed",
    (),
    "«{msg|message}»",
    ts="ts|timestamp|time",
    type="type",
)
