"""Temporary files. When they cannot be written, that is no fault of the evidence."""

import tempfile
from typing import IO

from evtui.errors import NoSpace


def new_file() -> IO[bytes]:
    """Unbuffered, so that `append` is the only place where writing can fail."""
    try:
        return tempfile.TemporaryFile(buffering=0)
    except OSError as error:
        raise NoSpace from error


def append(file: IO[bytes], data: bytes) -> None:
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise NoSpace from error


def copy_of(stream: IO[bytes]) -> IO[bytes]:
    """A copy that can be read twice and sought in. An error in reading comes out as it is."""
    copy = new_file()
    try:
        while data := stream.read(1 << 20):
            append(copy, data)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy
