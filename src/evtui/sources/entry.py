"""The description of one file or archive member that is passed to the loader."""

from dataclasses import dataclass
from typing import IO

from evtui.sources.path_filter import PathFilter

SCRIPT_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")


@dataclass(slots=True)
class Entry:
    """A file or archive member. `stream` is open only until the next entry is requested, and None if it is not read."""

    path: str
    """Relative to what the user opened. The path of a file added from elsewhere starts with `~/` or `/`."""
    place: str
    """The path with the nearest folders above what was opened, which may show the file's run or role."""
    stream: IO[bytes] | None = None
    disk: str | None = None
    """The file's path on disk. None for a member of an archive."""
    archive: str | None = None
    """The path of the innermost archive that contains the file."""
    problem: str | None = None
    skipped: str | None = None
    """Why the file is listed but not read."""
    holds_credentials: bool = False
    """True if the file is read only to learn which values are secret. None of its text is kept."""
    is_group: bool = False
    """True if this entry represents all the skipped files in a folder."""
    excerpt: bytes | None = None
    """Content to read instead of the file: the relevant lines, with the other lines blank."""
    is_altered: bool = False
    """True if `stream` has other content than the file on disk."""
    script: bytes | None = None
    """The start of a script in an archive. Unlike a script on disk, it cannot be read later."""
    path_filter: PathFilter | None = None
    """The filter of the file's folder. If the file is an archive, it also decides which members are read."""

    def child(self, name: str) -> "Entry":
        return Entry(
            f"{self.path}/{name}" if self.path else name, f"{self.place}/{name}", archive=self.archive
        )


def clean_name(name: str) -> str:
    """Turns the backslashes that a zip from Windows leaves into slashes, and escapes what is not valid Unicode."""
    name = name.replace("\\", "/")
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
