"""The gateway's SQLite index, read from memory so that no journal file appears beside the evidence."""

from contextlib import closing

from evtui import values
from evtui.formats.splitting import Piece

MAGIC = b"SQLite format 3\0"


def runs(content: bytes) -> list[Piece] | None:
    """A record for each run, numbered as lines. None if this is some other database. Raises OSError."""
    import sqlite3

    try:
        with closing(sqlite3.connect(":memory:")) as database:
            # Bytes 18 and 19 ask for a write-ahead log, which memory cannot have.
            database.deserialize(content[:18] + b"\1\1" + content[20:])
            database.text_factory = lambda data: data.decode(errors="replace")
            is_table = "SELECT 1 FROM sqlite_master WHERE name = 'runs' AND type = 'table'"
            if not database.execute(is_table).fetchone():
                return None
            cursor = database.execute("SELECT * FROM runs")
            names = [column[0] for column in cursor.description]
            rows = [dict(zip(names, map(_plain, row), strict=True)) for row in cursor]
    except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
        raise OSError(f"corrupt database: {error}") from None
    if not {"run_id", "status"} <= set(names):
        return None
    return [Piece(number, values.dumps(row), row, True) for number, row in enumerate(rows, 1)]


def _plain(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
