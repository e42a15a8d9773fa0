"""The files to download from a URL, and their names on disk."""

import hashlib
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import NamedTuple

from evtui.errors import EvtuiError

_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^\.\.?$')
_LONGEST_NAME = 200
_QUERY = re.compile(r"""(?<=\S)\?[^\s"']+""")


class RemoteFile(NamedTuple):
    names: tuple[str, ...]
    """The components of the file's path below the download folder, as the server names them."""
    size: int
    content: Callable[[], AsyncGenerator[bytes, None]]
    """Yields the file's bytes. Raises EvtuiError if they do not all arrive."""
    name_if_raw: str = ""
    """The file's name if it turns out not to be a zip. GitHub does not say which artifacts were uploaded unzipped."""


class Archived(EvtuiError):
    """An object is in a storage class from which it must be restored before it can be read."""


class RemoteListing(NamedTuple):
    files: Sequence[RemoteFile]
    """All the files share their first path component, which is the path that gets opened."""
    note: str
    not_taken: Sequence[str] = ()
    """The names of the artifacts that were not chosen, or have expired."""


def local_name(name: str) -> str:
    """Makes a name safe as one path component on any system, so that it cannot lead out of its folder."""
    safe = _UNSAFE.sub(lambda found: "".join(f"%{ord(each):02X}" for each in found[0]), name) or "%"
    written = safe.encode(errors="replace")
    if len(written) <= _LONGEST_NAME:
        return written.decode()
    return f"{hashlib.sha256(written).hexdigest()[:16]}-{written[-100:].decode(errors='ignore')}"


def without_signatures(text: str) -> str:
    """Masks the query of each URL in a text, since a signed URL has its credentials there."""
    return _QUERY.sub("?[MASKED]", text)
