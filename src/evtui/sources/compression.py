"""The compression formats, each read and written by its library."""

import importlib
import sys
import zlib
from contextlib import suppress
from io import BufferedIOBase, BytesIO
from typing import IO, Any, Literal, NamedTuple


class Compression(NamedTuple):
    ending: str
    tar_endings: tuple[str, ...]
    magic: tuple[bytes, ...]
    module: str
    error: str = ""
    """The module's exception for corrupt data, unless that is an OSError."""

    def open(self, stream: IO[bytes], mode: Literal["rb", "wb"] = "rb") -> BufferedIOBase:
        opened: BufferedIOBase = importlib.import_module(self.module).open(stream, mode)
        return opened

    def start_of(self, head: bytes, size: int) -> bytes:
        """Decompresses up to about `size` bytes from `head`, the first bytes of a compressed file."""
        plain = b""
        with suppress(OSError, EOFError, zlib.error, *self.errors), self.open(BytesIO(head)) as packed:
            while len(plain) < size and (data := packed.read1(size)):
                plain += data
        return plain

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return (getattr(importlib.import_module(self.module), self.error),) if self.error else ()


_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_ALL = (
    Compression(".gz", (".tgz",), (b"\x1f\x8b",), "gzip"),
    # pzstd starts with a skippable frame.
    Compression(".zst", (".tzst",), (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), _ZSTD, "ZstdError"),
    Compression(".xz", (".txz",), (b"\xfd7zXZ\0",), "lzma", "LZMAError"),
    Compression(".bz2", (".tbz2", ".tbz"), tuple(b"BZh%d" % level for level in range(1, 10)), "bz2"),
)
ENDINGS = tuple(each.ending for each in _ALL)
TAR_ENDINGS = (".tar", *(ending for each in _ALL for ending in (f".tar{each.ending}", *each.tar_endings)))
MAGIC = tuple(magic for each in _ALL for magic in each.magic)


def of_content(head: bytes) -> Compression | None:
    return next((each for each in _ALL if head.startswith(each.magic)), None)


def of_name(name: str) -> Compression | None:
    return next((each for each in _ALL if name.lower().endswith(each.ending)), None)


def without_ending(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(ENDINGS) else name


def zstd() -> Any:
    return importlib.import_module(_ZSTD)
