"""A log as its producer wrote it, from a copy that has CR line ends or went through CI or a container runtime."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

from evtui import limits, values
from evtui.formats import reading
from evtui.formats.generic import UNKNOWN
from evtui.sources import decoding, scratch

_COLOUR = r"(?:\x1b\[[\d;]*m)?"
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)"
_PREFIX = re.compile(
    rf"""
    (?: [^\t{{]*\t[^\t]*\t(?=\ufeff?\d{{4}}-)           # gh run view --log: the job and the step
      | \[pod/[^\]\s]+\][ ]                             # kubectl logs --prefix
      | {_COLOUR}\w[\w.-]*[ ]+\|[ ]?{_COLOUR}[ ]?       # docker compose logs
    )?
    (?: \ufeff?{_TIME}                                  # GitHub Actions, Azure Pipelines, --timestamps
        (?: [ ]std(?:out|err)[ ](?:F|(?P<partial>P))    # the kubelet's own files
          | [ ]\d\d[OE]                                 # GitLab
        )? (?:[ ]|$)
      | \[{_TIME}\][ ]                                  # Jenkins
    )?""",
    re.VERBOSE,
)
_DOCKER = '{"log":"'
_PLAIN_JSON = re.compile(rb'\s*[{\[]\s*[{"](?!log":")')
_SAMPLE = 50


@contextmanager
def restored(place: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The stream itself, or a temporary copy of it as it was written. Each line keeps its number."""
    head = _peek(stream)
    has_cr_ends, has_prefixes = _changes(place, head)
    if not (has_cr_ends or has_prefixes):
        yield stream
        return
    text = io.TextIOWrapper(stream, json.detect_encoding(head), "evtui", None if has_cr_ends else "\n")
    lines: Iterable[str] = iter(lambda: text.readline(limits.RECORD_SIZE), "")
    if has_prefixes:
        lines = _unwrapped(lines)
    with scratch.new_file() as copy:
        try:
            for line in lines:
                scratch.append(copy, line.encode())
        finally:
            text.detach()
        copy.seek(0)
        yield io.BufferedReader(copy)  # type: ignore[type-var]


def _peek(stream: IO[bytes]) -> bytes:
    """A member of an archive cannot be read twice."""
    if isinstance(stream, io.BufferedReader) and not stream.seekable():
        return stream.peek()
    stream.seek(0)
    head = stream.read(decoding.FIRST_READ)
    stream.seek(0)
    return head


def _changes(place: str, head: bytes) -> tuple[bool, bool]:
    """Whether its lines end in CR, and whether they have prefixes or wrappers to take off."""
    if _PLAIN_JSON.match(head) and b"\r" not in head:
        return False, False
    text = decoding.whole_text(head)
    # In other logs a CR redraws a progress bar, and ends no line.
    has_cr_ends = "}\r{" in text or ("\r" in text.rstrip() and "\n" not in text.rstrip())
    if has_cr_ends and reading.is_binary(text):
        return False, False
    text = text.replace("\r", "\n") if has_cr_ends else text
    lines = [line for line in text.split("\n", _SAMPLE)[:_SAMPLE] if line]
    if 2 * sum(_split(line)[0] != line for line in lines) < max(len(lines), 1):
        return has_cr_ends, False
    # Any other program's log keeps its own times.
    inner = "".join(_unwrapped(io.StringIO(text)))
    is_ci_log = "##[group]" in inner or text.startswith(_DOCKER)
    return has_cr_ends, is_ci_log or reading.survey(place, inner)[0] is not UNKNOWN


def _split(line: str) -> tuple[str, bool]:
    """What the producer wrote, and whether its line goes on in the next."""
    if line.startswith(_DOCKER) and isinstance(wrapper := values.unfold(line), dict) and "stream" in wrapper:
        written = values.string(wrapper, "log")
        return written.removesuffix("\n").removesuffix("\r"), not written.endswith("\n")
    prefix = _PREFIX.match(line)
    assert prefix is not None
    return line[prefix.end() :], bool(prefix["partial"])


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Container runtimes split a line at 16 kB. It is put together at its first number, and blank lines follow it."""
    blanks = ""
    for line in chain(lines, [""]):
        written, goes_on = _split(line.rstrip("\r\n"))
        if goes_on:
            blanks += "\n"
            yield written
        else:
            yield written + ("\n" + blanks if line.endswith("\n") else "")
            blanks = ""
