"""Bounds on untrusted input, set well above real evidence."""

MIB = 1 << 20

FILES = 500_000
ARCHIVE_DEPTH = 4
FOLDER_DEPTH = 100
# An archive may expand to its size times the ratio, clamped between the floor and the ceiling.
EXPANDED_FLOOR = 256 * MIB
EXPANDED_RATIO = 200
EXPANDED_CEILING = 16_384 * MIB
DOWNLOAD_SIZE = 16_384 * MIB
RECORD_SIZE = 64 * MIB
PREAMBLE = 16 * MIB
"""How many bytes of a text, such as a CI job's log, are searched for the first record."""
DATABASE_SIZE = 256 * MIB
JSON_DEPTH = 200
YAML_SIZE = 4 * MIB
YAML_NODES = 500_000
LATEST_TIME = 253_402_300_799_999
"""The end of the year 9999, in epoch milliseconds."""
BLOCKS = 100
"""The most content blocks of one transcript record that are read as events."""
SCRIPT_SIZE = MIB
"""How many bytes of a process file are read, to show the line that a stack trace names."""

CACHED_FROM = 32 * MIB
"""The least size of evidence whose index is cached. A smaller index is quicker to rebuild."""
CACHE_SIZE = 256 * MIB
