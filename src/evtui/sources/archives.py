"""Zip, tar and compressed files, read in place. Nothing is extracted under a member's name."""

import io
import stat
import struct
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import IO, Any, TypeVar

from evtui import limits
from evtui.errors import LimitError
from evtui.sources import compression, rotation, scratch, unread
from evtui.sources.compression import Compression
from evtui.sources.decoding import FIRST_READ
from evtui.sources.entry import Entry
from evtui.sources.members import Members, member_path
from evtui.sources.walking import each_entry_once

_Info = TypeVar("_Info")

# Alone, `.br` is far more often a web page's script than evidence.
_UNSUPPORTED = (
    *(".7z", ".rar", ".zipx"),
    *(
        f".{inner}.{outer}"
        for inner in ("tar", "ndjson", "jsonl")
        for outer in ("lz4", "lz", "lzma", "lzo", "br")
    ),
)
FOLDER_ENDINGS = (".zip", *compression.TAR_ENDINGS, *_UNSUPPORTED)
"""The endings of archives that contain several files."""
ARCHIVE_ENDINGS = (*FOLDER_ENDINGS, *compression.ENDINGS)
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENTRY = b"PK\x01\x02"
_PER_MEMBER = 512
"""The size of a header in a tar."""


def is_archive(name: str, head: bytes, *, opened: bool = False) -> bool:
    """True if the name or first bytes show an archive or a compressed file.

    Documents and packages are zips too, so a zip counts only if the user `opened` it directly, or if its name has
    `.zip` or no extension.
    """
    if name.lower().endswith(ARCHIVE_ENDINGS) or head.startswith(compression.MAGIC) or _is_tar(head):
        return True
    return head.startswith(_ZIP_MAGIC) and (opened or "." not in name or ".zip" in name.lower())


def is_multi_file_archive(name: str, head: bytes) -> bool:
    """True for a zip or a tar, compressed or not. False for a single compressed file."""
    if name.lower().endswith(FOLDER_ENDINGS):
        return True
    if method := compression.of_content(head):
        name, head = compression.without_ending(name), method.start_of(head, _PER_MEMBER)
    return is_archive(name, head)


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


class ExpansionBudget:
    """The number of bytes that one archive on disk, with all the archives inside it, may expand to."""

    def __init__(self, size: int) -> None:
        self.limit = min(max(limits.EXPANDED_FLOOR, size * limits.EXPANDED_RATIO), limits.EXPANDED_CEILING)
        self.used = 0

    def spend(self, size: int) -> None:
        self.used += size
        if self.used > self.limit:
            raise LimitError(f"it expands past the limit of {self.limit // limits.MIB:,} MiB for its size")


class _Unreadable(OSError):
    """One member cannot be read, although the others may be."""


class _MemberStream(io.RawIOBase):
    """A member's bytes, with each library's own errors for corrupt data converted to OSError."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(len(buffer))
        except _corruption() as error:
            raise OSError(f"corrupt archive: {error}") from None
        buffer[: len(data)] = data
        return len(data)


def _corruption() -> tuple[type[Exception], ...]:
    import tarfile
    import zipfile

    # zipfile raises RuntimeError for encrypted members.
    errors = (zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error)
    return (*errors, OSError, EOFError, RuntimeError, ValueError, OverflowError)


def members(entry: Entry, stream: IO[bytes], budget: ExpansionBudget, depth: int = 1) -> Iterator[Entry]:
    """Yields the files in a seekable archive, then an entry for the archive itself if reading it failed."""
    try:
        if depth > limits.ARCHIVE_DEPTH:
            raise LimitError(f"archives are nested deeper than the limit of {limits.ARCHIVE_DEPTH}")
        head = stream.read(512)
        stream.seek(0)
        if _is_tar(head):
            yield from _tar(entry, stream, budget, depth)
        elif method := compression.of_content(head):
            yield from _decompressed(entry, method, stream, budget, depth)
        elif entry.place.lower().endswith(_UNSUPPORTED) and not head.startswith(_ZIP_MAGIC):
            yield _failed(entry, "archive refused: evtui cannot open this kind of archive")
        else:
            yield from _zip(entry, stream, budget, depth)
    except LimitError as error:
        yield _failed(entry, f"archive refused: {error}")
    except _corruption() as error:
        yield _failed(entry, f"corrupt archive: {error}")


def _failed(entry: Entry, problem: str) -> Entry:
    path = entry.path or entry.place.rpartition("/")[2]
    if entry.path_filter and not entry.path_filter.expects_evidence(path.rpartition("/")[2]):
        return Entry(path, entry.place, skipped=unread.ARCHIVE)
    return Entry(path, entry.place, archive=path, problem=problem)


def _decompressed(
    entry: Entry, method: Compression, stream: IO[bytes], budget: ExpansionBudget, depth: int
) -> Iterator[Entry]:
    # The file need not state its size. Decompressing it to disk is quick, and keeps what precedes any damage.
    with scratch.new_file() as plain, method.open(stream) as packed:
        damage = None
        try:
            while data := packed.read1(limits.MIB):
                budget.spend(len(data))
                # Checking the ratio of the part read so far refuses a bomb sooner than checking that of the whole.
                ExpansionBudget(stream.tell()).spend(plain.tell())
                scratch.append(plain, data)
        except (*_corruption(), *method.errors) as error:
            damage = OSError(str(error))
        size = plain.tell()
        plain.seek(0)
        head = plain.read(512)
        plain.seek(0)
        if _is_tar(head):
            # A .tar.gz is one archive, and its members are about to be counted themselves.
            budget.spend(-size)
            yield from members(entry, plain, budget, depth)
        elif is_archive("", head):
            yield from members(entry, plain, budget, depth + 1)
        else:
            path = entry.path or entry.place.rpartition("/")[2]
            problem = f"corrupt archive: {damage}" if damage else None
            yield Entry(path, entry.place, plain, archive=entry.archive, problem=problem)
            return
        if damage:
            raise damage


def _zip(entry: Entry, stream: IO[bytes], budget: ExpansionBudget, depth: int) -> Iterator[Entry]:
    import zipfile

    _count_zip_entries(stream)
    if not zipfile.is_zipfile(stream):
        stream.seek(0)
        raise OSError(
            "its end is missing" if stream.read(2) == b"PK" else "it is not a zip, a tar or a compressed file"
        )
    with zipfile.ZipFile(stream) as archive:
        infos = sorted(archive.infolist(), key=lambda info: info.filename)
        files = [
            (member_path(info.filename), info) for info in infos if not info.filename.endswith(("/", "\\"))
        ]
        budget.spend(sum(info.file_size + _PER_MEMBER for _, info in files))

        def content(info: zipfile.ZipInfo) -> IO[bytes] | None:
            if stat.S_ISLNK(info.external_attr >> 16):
                return None
            # zipfile inflates the other methods without a bound.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise _Unreadable("cannot be read: it is packed by another method than deflate")
            if info.flag_bits & 1:
                raise _Unreadable("cannot be read: it is encrypted")
            try:
                return archive.open(info)
            except _corruption() as error:
                raise _Unreadable(f"corrupt archive: {str(error).replace(repr(info), 'it')}") from None

        sizes = {path: info.file_size for path, info in files}
        yield from each_entry_once(_filtered_members(entry, files, content, budget, depth, sizes=sizes))
        yield from _empty_folders(entry, [info.filename for info in infos if info.is_dir()], sizes)


def _count_zip_entries(stream: IO[bytes]) -> None:
    """Enforces the file limit before zipfile builds an object for each entry."""
    found = 0
    while data := stream.read(limits.MIB):
        if (found := found + data.count(_ZIP_ENTRY)) > limits.FILES:
            raise LimitError(f"it holds more than the limit of {limits.FILES:,} files")


def _tar(entry: Entry, stream: IO[bytes], budget: ExpansionBudget, depth: int) -> Iterator[Entry]:
    import tarfile

    with tarfile.open(fileobj=stream, mode="r:") as archive:
        files, folders = [], []
        by_name: dict[str, int] = {}
        damage: Exception | None = None
        try:
            for info in archive:
                if info.isdir():
                    folders.append(info.name)
                else:
                    # A hard link states no size, and expands to that of the member that it names.
                    budget.spend(size := by_name.get(info.linkname, 0) if info.islnk() else info.size)
                    by_name[info.name] = size
                    files.append((member_path(info.name), info))
        except LimitError as error:
            damage = error
        except _corruption() as error:
            damage = error

        names = {info.name for _, info in files if info.isfile()}

        def content(info: tarfile.TarInfo) -> IO[bytes] | None:
            return (
                archive.extractfile(info)
                if info.isfile() or (info.islnk() and info.linkname in names)
                else None
            )

        sizes = {path: by_name[info.name] for path, info in files}
        yield from each_entry_once(_filtered_members(entry, files, content, budget, depth, sizes=sizes))
        if damage:
            raise damage
        yield from _empty_folders(entry, folders, sizes)
        # tarfile treats a damaged or missing header as the end of the archive.
        stream.seek(archive.offset)
        if stream.read(_PER_MEMBER) != bytes(_PER_MEMBER):
            raise OSError("it breaks off before its end")
        if stream.read(limits.MIB).strip(b"\0"):
            raise OSError("more follows its end, as if two archives were joined")


def _empty_folders(archive: Entry, folders: Iterable[str], files: Collection[str]) -> Iterator[Entry]:
    """Yields an entry for an empty archive or top-level folder, which may be a CI lane that uploaded nothing."""
    if not files:
        path = archive.path or archive.place.rpartition("/")[2]
        yield Entry(path, archive.place, archive=path, skipped=unread.EMPTY)
    elif not archive.path:
        # An archive often has all its files in one top-level folder.
        depth = 2 if len({path.partition("/")[0] for path in files}) == 1 else 1
        tops = {"/".join(member_path(folder).split("/")[:depth]) for folder in folders if folder.strip("./")}
        filled = {"/".join(path.split("/")[:level]) for path in files for level in (1, 2)}
        for name in sorted(tops - filled):
            yield replace(archive.child(name), skipped=unread.EMPTY)


def _filtered_members(
    archive: Entry,
    files: Sequence[tuple[str, _Info]],
    content: Callable[[_Info], IO[bytes] | None],
    budget: ExpansionBudget,
    depth: int,
    *,
    sizes: Mapping[str, int],
) -> Iterator[Entry]:
    """Yields the members through the path filter. `content` opens one, or returns None for a link or device."""
    infos = dict(files)

    def peek(path: str, size: int) -> bytes:
        try:
            stream = content(infos[path]) if path in infos else None
            return stream.read(size) if stream else b""
        except _corruption():
            return b""

    tree = Members(archive, sizes, peek)
    for path, info in rotation.oldest_first(files, itemgetter(0)):
        member, stream = tree.entry(path), None
        try:
            if not member.skipped and (stream := content(info)) is None:
                member.skipped = "a link or device"
        except _Unreadable as error:
            member.problem = str(error)
        if stream is None:
            yield member
        else:
            with stream:
                yield from _contents(
                    member, io.BufferedReader(_MemberStream(stream), FIRST_READ), budget, depth
                )


def _contents(
    member: Entry, content: io.BufferedReader, budget: ExpansionBudget, depth: int
) -> Iterator[Entry]:
    name = member.path.rpartition("/")[2]
    try:
        is_nested = is_archive(name, content.peek()) and not member.holds_credentials
        seekable = scratch.copy_of(content) if is_nested else None
    except OSError as error:
        yield _failed(member, str(error)) if is_archive(name, b"") else replace(member, problem=str(error))
        return
    if seekable is None:
        member.stream = content
        yield member
        return
    with seekable:
        yield from members(member, seekable, budget, depth + 1)
