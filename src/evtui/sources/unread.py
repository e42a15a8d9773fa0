"""Reasons why a file or folder that may hold evidence was not read. Every report lists such files and folders."""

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
"""A credentials file holds no evidence, so reports do not list it as not judged."""

REASONS = (FIXTURES, DEPENDENCY, CLONE, EXPORT, ARCHIVE, LINK, UNREADABLE, UNKNOWN_LOG, EMPTY)
