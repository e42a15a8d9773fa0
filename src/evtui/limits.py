"""Bounds on untrusted input, set well above real evidence."""

MIB = 1 << 20

FILES = 500_000
ARCHIVE_DEPTH = 4
FOLDER_DEPTH = 100
# An archive may always expand to the floor, and beyond it by the ratio, up to the ceiling.
EXPANDED_FLOOR = 256 * MIB
EXPANDED_RATIO = 200
EXPANDED_CEILING = 16_384 * MIB
DOWNLOAD_SIZE = 16_384 * MIB
RECORD_SIZE = 64 * MIB
PREAMBLE = 16 * MIB
"""So far into a text, such as a CI job's page, its first record is looked for."""
DATABASE_SIZE = 256 * MIB
JSON_DEPTH = 200
YAML_SIZE = 4 * MIB
YAML_NODES = 500_000
LATEST_TIME = 253_402_300_799_999
"""The end of the year 9999, in epoch milliseconds."""
BLOCKS = 100
"""So many blocks of one record in a transcript are read as events."""
SCRIPT_SIZE = MIB
"""So much of a process file is read, to show the line that a stack names."""

CACHED_FROM = 32 * MIB
"""The index of less evidence is quicker to make again than to keep."""
CACHE_SIZE = 256 * MIB
