"""Paths, archives and standard input, as named streams of text."""

from evtui.sources.entry import Entry
from evtui.sources.source import Source

__all__ = ["Entry", "Source"]
