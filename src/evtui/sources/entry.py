"""One file or archive member, on its way to the loader."""

from dataclasses import dataclass
from typing import IO

from evtui.sources.path_filter import PathFilter

SCRIPT_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")


@dataclass(slots=True)
class Entry:
    """`stream` is open only until the next entry is asked for; without one, there is nothing to read."""

    path: str
    """Relative to what the user opened. What was added from elsewhere starts with `~/` or `/`."""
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
    holds_credentials: bool = False
    """Then it is read only to learn which values are secret, and none of its text is kept."""
    is_cover: bool = False
    """Whether it is a folder that stands for all that is left in it."""
    excerpt: bytes | None = None
    """What is read in place of the file: its lines that count, with the others blank."""
    script: bytes | None = None
    """The start of a script in an archive, which cannot be read later as one on disk can."""
    path_filter: PathFilter | None = None
    """That of its folder, which has a say in what is read of an archive."""

    def child(self, name: str) -> "Entry":
        return Entry(
            f"{self.path}/{name}" if self.path else name, f"{self.place}/{name}", archive=self.archive
        )


def clean_name(name: str) -> str:
    """Unpacking a zip from Windows may leave its backslashes in the names."""
    name = name.replace("\\", "/")
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
