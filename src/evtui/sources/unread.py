"""Why something that may hold evidence was not read. Each keeps a row of its own, and every report names it."""

FIXTURES = "fixtures or examples"
DEPENDENCY = "a dependency"
CLONE = "a clone"
EXPORT = "an export"
ARCHIVE = "an archive"
LINK = "a link that leads out"
UNREADABLE = "cannot be read"
UNKNOWN_LOG = "a log in no known format"
EMPTY = "empty"

CREDENTIALS = "credentials"
"""Such a file holds no evidence, so no report names it as not judged."""

REASONS = (FIXTURES, DEPENDENCY, CLONE, EXPORT, ARCHIVE, LINK, UNREADABLE, UNKNOWN_LOG, EMPTY)
