"""Restoration of a log from a copy that has CR line ends, or line prefixes from CI or a container runtime."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, NamedTuple

from evtui import limits, masking, values
from evtui.formats import markers, reading
from evtui.formats.generic import UNKNOWN
from evtui.sources import decoding, scratch
from evtui.text import COLOUR_CODE

_COLOUR = f"(?:{COLOUR_CODE.pattern})?"
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)"
_PREFIX = re.compile(
    rf"""
    (?: [^\t{{]*\t[^\t]*\t(?=\ufeff?\d{{4}}-)           # gh run view --log: the job and the step
      | \[pod/[^\]\s]+\][ ]                             # kubectl logs --prefix
      | {_COLOUR}\w[\w.-]*[ ]+\|[ ]?{_COLOUR}[ ]?       # docker compose logs
    )?
    (?: \ufeff?{_TIME}                                  # GitHub Actions, Azure Pipelines, --timestamps
        (?: [ ](?P<stream>stdout|stderr)[ ](?:F|(?P<partial>P))  # the kubelet's own files
          | [ ]\d\d[OE]                                 # GitLab
        )? (?:[ ]|$)
      | \[{_TIME}\][ ]                                  # Jenkins
      | [A-Z][a-z]{{2}}[ ][ \d]\d[ ][\d:]{{8}}[ ]\S+[ ][^\s:]+:[ ]  # journald, syslog
    )?""",
    re.VERBOSE,
)
_DOCKER = '{"log":"'
_BEFORE_A_RECORD = re.compile(r'^(?!\s*\{)[^{"]{1,200}(?=\{".*\}\s*$)')
_PLAIN_JSON = re.compile(rb'\s*[{\[]\s*[{"](?!log":")')
_SAMPLE_LINES = 50
_LINES_CHECKED_FOR_SECRETS = 5


class _Written(NamedTuple):
    """One saved line without its prefix or wrapper."""

    text: str
    stream: str = ""
    is_partial: bool = False
    """True if the next line of the same stream continues this line. Container runtimes split lines at 16 kB."""


_Split = Callable[[str], _Written]


@contextmanager
def restored(place: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yields the stream itself, or a temporary copy as the producer wrote it. Each line keeps its number."""
    head = _peek(stream)
    if _PLAIN_JSON.match(head) and b"\r" not in head:
        yield stream
        return
    start = decoding.whole_text(head)
    # In other logs a CR redraws a progress bar, and ends no line.
    has_cr_ends = "}\r{" in start or ("\r" in start.rstrip() and "\n" not in start.rstrip())
    has_cr_ends = has_cr_ends and not reading.is_binary(start)
    start = start.replace("\r", "\n") if has_cr_ends else start
    with ExitStack() as stack:
        candidates = _candidates(start)
        split = next((each for each in candidates if _has_known_format(place, start, each)), None)
        if split is None and _without_prefix in candidates and len(head) >= decoding.FIRST_READ:
            # On a job's page the records may start far down.
            stream = stream if stream.seekable() else stack.enter_context(scratch.copy_of(stream))
            split = _without_prefix if markers.occur_in(stream.read(limits.PREAMBLE)) else None
            stream.seek(0)
        if split or has_cr_ends:
            copy = stack.enter_context(scratch.new_file())
            _rewrite(stream, copy, json.detect_encoding(head), split, has_cr_ends=has_cr_ends)
            stream = copy
        # A temporary file has no buffer of its own.
        yield io.BufferedReader(stream) if isinstance(stream, io.RawIOBase) else stream


def _rewrite(
    stream: IO[bytes], copy: IO[bytes], encoding: str, split: _Split | None, *, has_cr_ends: bool
) -> None:
    text = io.TextIOWrapper(stream, encoding, "evtui", None if has_cr_ends else "\n")
    lines: Iterator[str] = iter(lambda: text.readline(limits.RECORD_SIZE), "")
    lines = _unwrapped(lines, split) if split else lines
    try:
        while batch := list(islice(lines, _SAMPLE_LINES)):
            scratch.append(copy, "".join(batch).encode())
    finally:
        text.detach()
    copy.seek(0)


def _peek(stream: IO[bytes]) -> bytes:
    """Returns the first bytes without consuming them. A member of an archive cannot be rewound."""
    if isinstance(stream, io.BufferedReader) and not stream.seekable():
        return stream.peek()
    stream.seek(0)
    head = stream.read(decoding.FIRST_READ)
    stream.seek(0)
    return head


def _candidates(start: str) -> list[_Split]:
    """The ways of splitting that change at least half of the first lines."""
    lines = [line for line in start.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line]
    return [
        split
        for split in (_without_prefix, _only_the_record)
        if 2 * sum(split(line).text != line for line in lines) >= max(len(lines), 1)
        # A secret in a prefix must stay where the scan for secrets sees it.
        if not any(
            _secrets_in(line) > _secrets_in(split(line).text) for line in lines[:_LINES_CHECKED_FOR_SECRETS]
        )
    ]


def _secrets_in(text: str) -> int:
    return sum(leak.is_certain for leak in masking.mask(text[: decoding.FIRST_READ])[1])


def _has_known_format(place: str, start: str, split: _Split) -> bool:
    """True if the lines have a known format once they are split. Another program's log keeps its timestamps."""
    inner = "".join(_unwrapped(io.StringIO(start), split))
    format, is_json = reading.detect_format(place, inner)
    if split is _only_the_record:
        return format is not UNKNOWN and is_json and ('{"' in inner or "{\n" in inner)
    return format is not UNKNOWN and not _BEFORE_A_RECORD.match(inner)


def _only_the_record(line: str) -> _Written:
    """Removes colour codes, and any prefix that journald, turbo or the like put before a JSON record."""
    return _Written(_BEFORE_A_RECORD.sub("", COLOUR_CODE.sub("", line)))


def _without_prefix(line: str) -> _Written:
    if line.startswith(_DOCKER) and isinstance(wrapper := values.unfold(line), dict) and "stream" in wrapper:
        written = values.string(wrapper, "log")
        text = written.removesuffix("\n").removesuffix("\r")
        return _Written(text, values.string(wrapper, "stream"), is_partial=not written.endswith("\n"))
    prefix = _PREFIX.match(line)
    assert prefix is not None
    return _Written(line[prefix.end() :], prefix["stream"] or "", is_partial=bool(prefix["partial"]))


def _unwrapped(lines: Iterable[str], split: _Split) -> Iterator[str]:
    """Yields the restored lines. A line that was split is joined at its last part, and its other parts are blank."""
    parts: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        written = split(line.rstrip("\r\n"))
        parts[written.stream].append(written.text)
        whole = "" if written.is_partial else "".join(parts.pop(written.stream))
        yield whole + ("\n" if line.endswith("\n") else "")
    yield "\n".join(map("".join, parts.values()))
