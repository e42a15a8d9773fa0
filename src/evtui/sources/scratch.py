"""Temporary files. A failure to write one raises NoSpace, so that it is not reported as damaged evidence."""

import tempfile
from typing import IO

from evtui.errors import NoSpace


def new_file() -> IO[bytes]:
    """Creates an unbuffered temporary file, so that `append` is the only place where writing can fail."""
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
    """Copies a stream to a seekable temporary file. An error in reading the stream propagates unchanged."""
    copy = new_file()
    try:
        while data := stream.read(1 << 20):
            append(copy, data)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy
