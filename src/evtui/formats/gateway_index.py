"""The gateway's SQLite index, read from memory so that no journal file appears beside the evidence."""

from contextlib import closing

from evtui import limits, values
from evtui.formats.splitting import Piece

MAGIC = b"SQLite format 3\0"
SIDECAR = "-wal"
SIDECAR_MAGIC = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")

_SMALLEST_PAGE = 512


def runs(content: bytes, sidecar: bytes = b"") -> list[Piece] | None:
    """Returns a record for each run, numbered as lines, or None for some other database. Raises OSError."""
    import sqlite3

    content = _with_commits(content, sidecar)
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            # Bytes 18 and 19 ask for a write-ahead log, which memory cannot have.
            database.deserialize(content[:18] + b"\1\1" + content[20:])
            database.text_factory = lambda data: data.decode(errors="replace")
            is_table = "SELECT 1 FROM sqlite_master WHERE name = 'runs' AND type = 'table'"
            if not database.execute(is_table).fetchone():
                return None
            # A generated column would run the file's own SQL.
            names = [column[1] for column in database.execute("PRAGMA table_info(runs)")]
            if not {"run_id", "status"} <= set(names):
                return None
            quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
            cursor = database.execute(f"SELECT {quoted} FROM runs LIMIT {limits.FILES}")
            rows = [dict(zip(names, map(_plain, row), strict=True)) for row in cursor]
    except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
        raise OSError(f"corrupt database: {error}") from None
    return [Piece(number, values.dumps(row), row, True) for number, row in enumerate(rows, 1)]


def _with_commits(content: bytes, log: bytes) -> bytes:
    """Applies the write-ahead log's commits. A running or killed gateway has its latest rows only in that log."""
    size = int.from_bytes(log[8:12])
    if size < _SMALLEST_PAGE:
        return content
    pages, uncommitted = bytearray(content), {}
    for start in range(32, len(log) - size - 23, size + 24):
        number, total = int.from_bytes(log[start : start + 4]), int.from_bytes(log[start + 4 : start + 8])
        # A frame with another salt is left over from an earlier log.
        if log[start + 8 : start + 16] != log[16:24] or total * size > len(content) + len(log):
            break
        uncommitted[number] = log[start + 24 : start + 24 + size]
        if total:
            pages += bytes(max(0, total * size - len(pages)))
            for number, page in uncommitted.items():
                if 0 < number <= total:
                    pages[(number - 1) * size : number * size] = page
            uncommitted = {}
    return bytes(pages)


def _plain(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
