"""What there is to download at a URL, and the names that it gets on disk."""

import hashlib
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import NamedTuple

_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^\.\.?$')
_LONGEST_NAME = 200
_QUERY = re.compile(r"""(?<=\S)\?[^\s"']+""")


class RemoteFile(NamedTuple):
    names: tuple[str, ...]
    """Its path below the download's folder, as the server has it."""
    size: int
    content: Callable[[], AsyncGenerator[bytes, None]]
    """Raises EvtuiError unless all of it came."""


class RemoteListing(NamedTuple):
    files: Sequence[RemoteFile]
    """All lie under one name, which is what gets opened."""
    note: str
    not_taken: Sequence[str] = ()
    """The names of the artifacts that were not chosen, or have expired."""


def local_name(name: str) -> str:
    """One step of a path that cannot lead anywhere else, on any system."""
    safe = _UNSAFE.sub(lambda found: "".join(f"%{ord(each):02X}" for each in found[0]), name) or "%"
    written = safe.encode(errors="replace")
    if len(written) <= _LONGEST_NAME:
        return written.decode()
    return f"{hashlib.sha256(written).hexdigest()[:16]}-{written[-100:].decode(errors='ignore')}"


def without_signatures(text: str) -> str:
    """A signed URL has its credentials in its query."""
    return _QUERY.sub("?[MASKED]", text)
