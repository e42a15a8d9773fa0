"""One file or archive member, on its way to the loader."""

from dataclasses import dataclass
from typing import IO


@dataclass(slots=True)
class Entry:
    """`stream` is open only until the next entry is asked for; without one, there is nothing to read."""

    path: str
    """Relative to what the user opened."""
    place: str
    """The path with the nearest folders above what was opened, which may name its run or its role."""
    stream: IO[bytes] | None = None
    disk: str | None = None
    """Where it lies, unless it is inside an archive."""
    archive: str | None = None
    """The path of the innermost archive that holds it."""
    problem: str | None = None
    skipped: str | None = None
    """Why it is listed and not read."""

    def child(self, name: str) -> "Entry":
        return Entry(
            f"{self.path}/{name}" if self.path else name, f"{self.place}/{name}", archive=self.archive
        )
