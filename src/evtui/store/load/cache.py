"""The user's cache folder, which stores each long-log block's index and the lines that may hold a secret.

An entry is named after the checksums of its block and a hash of evtui's code, so it is never stale. It contains no
message text and no secret. An entry that cannot be read or written counts as a cache miss.
"""

import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evtui import limits
from evtui.errors import NoSpace
from evtui.sources import compression
from evtui.store.blocks import Block, Index, Spool

_CODE = ("formats", "masking", "scanning", "store", "sources", "values.py", "limits.py")


class Cache:
    def __init__(self) -> None:
        self._drafts = Spool()
        self._found: set[Block] = set()
        self._new: dict[Block, tuple[int, int]] = {}
        """The offset and size in `_drafts` of each entry that is not yet written."""

    def entry(self, block: Block) -> tuple[Index, list[int]] | None:
        """Returns the block's cached index and the positions of the lines that need masking or repair."""
        import msgspec

        if (content := self.read(_name_of(block))) is None:
            return None
        self._found.add(block)
        return msgspec.msgpack.decode(compression.zstd().decompress(content), type=tuple[Index, list[int]])

    def prepare(self, block: Block, index: Index, suspects: list[int]) -> None:
        """Prepares a cache entry, which `save` writes once the secrets are known."""
        import msgspec

        # In a hook log a line's type is its message, and message text must not be cached.
        if block not in self._found and block.artifact.format.type != "msg":
            entry = compression.zstd().compress(msgspec.msgpack.encode((index, suspects)), 1)
            with suppress(NoSpace):
                self._new[block] = self._drafts.append(entry), len(entry)

    def save(self, secrets_by_block: dict[Block, set[str]]) -> None:
        """Writes the new entries. A block whose index contains a secret, as in a tool call's ID, is not cached."""
        new, self._new = self._new, {}
        for block, secrets in secrets_by_block.items():
            content = self._drafts.read(*new[block]) if block in new else self.read(_name_of(block))
            if content and _has_any(compression.zstd().decompress(content), secrets):
                new.pop(block, None)
                with suppress(OSError):
                    self._path(_name_of(block)).unlink()
        if sum(block.page_starts[-1] for block in (*new, *self._found)) >= limits.CACHED_FROM and new:
            for block, place in new.items():
                self.write(_name_of(block), self._drafts.read(*place))
            self._trim()

    def close(self) -> None:
        self._drafts.close()

    def read(self, name: str) -> bytes | None:
        path = self._path(name)
        with suppress(OSError):
            stored = path.read_bytes() if self._is_private else b""
            if len(stored) > 4 and stored[:4] == _checksum(stored[4:]):
                with suppress(OSError):
                    path.touch()
                return stored[4:]
            path.unlink()
        return None

    def write(self, name: str, content: bytes) -> None:
        """Writes by renaming, so that another evtui process reads an entry whole or not at all."""
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            if self._is_private:
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                    draft.write(_checksum(content) + content)
                os.replace(draft.name, self._path(name))

    def _trim(self) -> None:
        """Deletes the entries of other evtui versions, and the least recently used entries beyond the size limit."""
        entries = []
        with suppress(OSError):
            for entry in os.scandir(self._folder):
                with suppress(OSError):
                    entries.append((entry.stat().st_mtime, entry.stat().st_size, Path(entry.path)))
        room = limits.CACHE_SIZE
        for _, size, path in sorted(entries, reverse=True):
            # A file without a suffix may be an entry that another evtui process is writing.
            is_ours = path.suffix in ("", f".{self._version}")
            room -= size * is_ours
            if room < 0 or not is_ours:
                with suppress(OSError):
                    path.unlink()

    def _path(self, name: str) -> Path:
        return (
            self._folder / f"{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}.{self._version}"
        )

    @cached_property
    def _folder(self) -> Path:
        import platformdirs

        return platformdirs.user_cache_path("evtui", appauthor=False) / "index"

    @property
    def _is_private(self) -> bool:
        """True if only this user can access the folder. Another user's entry could keep a secret from being masked."""
        found = self._folder.stat()
        return not hasattr(os, "getuid") or (found.st_uid == os.getuid() and not found.st_mode & 0o077)

    @cached_property
    def _version(self) -> str:
        package, digest = Path(__file__).parents[2], hashlib.sha256()
        for name in _CODE:
            for file in sorted((package / name).rglob("*.py")) or [package / name]:
                digest.update(file.read_bytes())
        return digest.hexdigest()[:8]


def _name_of(block: Block) -> str:
    file = block.artifact
    return repr(
        (file.disk or file.place, file.format.name, block.is_json, block.page_starts, block.checksums)
    )


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")


def _has_any(content: bytes, secrets: Iterable[str]) -> bool:
    """The index is JSON, which escapes some characters, so only a secret's longest unescaped part is sought."""
    parts = (max(re.split(r'["\\\x00-\x1f]', secret), key=len) for secret in secrets)
    return any(part.encode(errors="replace") in content for part in parts)
