"""Classification of a file, and splitting of its text into records."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from evtui import limits, values
from evtui.formats import gateway_index, splitting
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import recognise
from evtui.formats.splitting import Piece
from evtui.sources import decoding
from evtui.sources.decoding import UNDECODABLE
from evtui.sources.tail import can_be_followed

TOO_LARGE = f"larger than the limit of {limits.RECORD_SIZE // limits.MIB} MiB for one document"

_SAMPLE_RECORDS = 40
_MOST_PIECES_EXAMINED = 5000
_YAML_ENDINGS = (".yaml", ".yml")
_JSON_LINE = re.compile(r'^\{\s*"', re.MULTILINE)
_JSON_LINE_BYTES = re.compile(rb'\n\{\s*"')
_MAY_OPEN_JSON = re.compile(r'\{\s*["}]|\[\s*["\[]')
_OPENS_RECORDS = re.compile(r"\[\s*(?:\{|\Z)")
_NOT_TEXT = re.compile(f"\0+|[\x01-\x06\x0e-\x1a\x1c-\x1f{UNDECODABLE}]")
_PROSE_AND_CODE = (".md", ".mdx", ".rst", ".html", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".py")
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webm", ".mp4", ".pdf", ".css", ".map", ".woff2")
NON_LOG_ENDINGS = (*_PROSE_AND_CODE, *_MEDIA, ".db-wal", ".db-shm")
"""The endings of files that are never a log or a result."""
_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


class Classified(NamedTuple):
    way: Literal["database", "binary", "lines", "whole", "too large"]
    """How the file is to be read."""
    start: str = ""
    """The part of the text that was examined."""
    format: Format = UNKNOWN
    """Set only if `way` is `lines`, as is `is_json`."""
    is_json: bool = False


def classify(place: str, head: bytes, *, may_grow: bool = False) -> Classified:
    """Decides how to read a file from its `decoding.head`. A short event log that `may_grow` is read by lines too."""
    if head.startswith((gateway_index.MAGIC, *gateway_index.SIDECAR_MAGIC)):
        return Classified("database")
    start = decoding.start(head)
    if is_binary(start):
        return Classified("binary", start)
    is_large = len(head) >= decoding.FIRST_READ
    may_be_events = may_grow and "}\n" in start and ('"event"' in start or '"agent"' in start)
    lines = _as_lines(place, start) if is_large or may_be_events else None
    if lines is None or not (is_large or lines[0].producer) or (may_grow and not can_be_followed(head)):
        return Classified("whole", start)
    return Classified("lines", start, *lines)


def past_preamble(place: str, content: bytes) -> Classified | None:
    """Finds an agent's event log that starts far into a text, as it does after the set-up output of a CI job."""
    for found in islice(_JSON_LINE_BYTES.finditer(content), _SAMPLE_RECORDS):
        start = decoding.decode(content[found.start() + 1 : found.start() + decoding.FIRST_READ])
        if (format := detect_format(place, start)[0]).producer:
            return Classified("lines", start, format, True)
    return None


def classify_large(place: str, content: bytes, *, may_grow: bool) -> Classified:
    """Reads a file whole if it fits the record limit. A larger file must be text or consecutive documents."""
    text = decoding.whole_text(content)
    if len(content) <= limits.RECORD_SIZE:
        return Classified("whole", text)
    format, is_json = detect_format(place, text[: limits.MIB])
    if (is_json and "}\n{" not in text) or (may_grow and not can_be_followed(content)):
        return Classified("too large")
    return Classified("lines", text[: limits.MIB], format, is_json)


def is_unfinished(last: Piece, format: Format, place: str, text: str) -> bool:
    """True if more may still be written to the last piece of a growing file."""
    if last.problem:
        return not text.endswith("\n") or "cut short" in last.problem
    # A log's last line is unfinished until its newline; other text may simply lack the final newline.
    is_log = format.reader is not None or place.lower().endswith(".log")
    return is_log and format.syntax != "document" and last.line > text.count("\n") and not text.endswith("}")


def read(place: str, text: str) -> tuple[Format, list[Piece]]:
    """Returns the format and the records of a whole file."""
    if (document := splitting.whole_document(text)) is not None:
        format, pieces = _from_document(place, text, document)
    elif place.lower().endswith(_YAML_ENDINGS):
        format, pieces = _from_yaml(place, text)
    else:
        format, is_json = detect_format(place, text)
        pieces = _from_json(format, text) if is_json else _from_text(format, text)
    if format.record_list:
        pieces = [part for piece in pieces for part in splitting.document_parts(piece, format.record_list)]
    return format, pieces if text.isascii() else [splitting.with_decoding_problem(piece) for piece in pieces]


def is_binary(start: str) -> bool:
    """True if a large share of the characters are not text. A log with a stray NUL or a bad line is still text."""
    if _JSON_LINE.search(start, 0, 4096) or not _NOT_TEXT.search(start):
        return False
    rest, odd = _NOT_TEXT.subn("", start[: 64 * 1024])
    if odd < 4 and "\0" not in start:
        return False
    if "\0" in start[:64] and len(_NOT_TEXT.findall(start, 0, 256)) >= 8:
        return True  # A binary header, then strings.
    return odd > len(rest) / 10 or (odd > len(rest) / 100 and len(rest.encode()) > 2 * len(rest))


def _as_lines(place: str, start: str) -> tuple[Format, bool] | None:
    """Returns a file's format and whether each line should be JSON, or None if the file cannot be read by lines."""
    if place.endswith(".json") and start.startswith("{\n"):
        return None
    format, is_json = detect_format(place, start)
    is_one_document = format.syntax == "document" and format is not UNKNOWN
    if format.record_list and re.match(rf'\s*\{{[^{{]*"{format.record_list}"', start):
        return None
    if format.reader or is_one_document or place.lower().endswith(_YAML_ENDINGS):
        return None
    if format.syntax == "text":
        return format, is_json
    for piece in islice(splitting.json_pieces(start), _SAMPLE_RECORDS):
        if "\n" in piece.text or _OPENS_RECORDS.match(piece.text):
            return None
        if piece.is_json:
            break
    return format, is_json


def detect_format(place: str, text: str) -> tuple[Format, bool]:
    """Returns the format that the start of a file shows, and whether each line should be JSON."""
    sample: list[values.Json] = []
    other = 0
    # JSON in a manual or a program is an example.
    has_no_records = place.lower().endswith(_PROSE_AND_CODE) or not _MAY_OPEN_JSON.search(text)
    pieces = () if has_no_records else _records_in(text)
    for piece in islice(pieces, _MOST_PIECES_EXAMINED):
        other += not piece.is_json
        if piece.is_json:
            sample.append(piece.data)
        if len(sample) >= _SAMPLE_RECORDS:
            break
    format = recognise(place, text, sample)
    if format.syntax == "text":
        return format, False
    by_content = format.syntax == "lines" or (
        bool(sample) and any(signature.keys for signature in format.signatures)
    )
    return format, by_content or place.lower().endswith(_JSON_ENDINGS) or len(sample) > other


def _is_list_of_records(data: values.Json) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(item, dict) for item in data)


def _from_document(place: str, text: str, document: Piece) -> tuple[Format, list[Piece]]:
    is_list = _is_list_of_records(document.data)
    format = recognise(place, text, document.data[:_SAMPLE_RECORDS] if is_list else [document.data])
    is_scalar = not isinstance(document.data, dict | list)
    if format.syntax == "text" or (is_scalar and not place.lower().endswith(_JSON_ENDINGS)):
        return format, _from_text(format, text)
    return format, list(splitting.array_items(document)) if is_list and not format.opaque else [document]


def _from_json(format: Format, text: str) -> list[Piece]:
    return list(splitting.json_pieces(text) if format.opaque else _records_in(text))


def _records_in(text: str) -> Iterator[Piece]:
    for piece in splitting.json_pieces(text):
        is_damaged_list = not piece.is_json and _OPENS_RECORDS.match(piece.text)
        if is_damaged_list or _is_list_of_records(piece.data):
            yield from splitting.array_items(piece)
        else:
            yield piece


def _from_text(format: Format, text: str) -> list[Piece]:
    if format.reader is None or not text.strip():
        return list(splitting.text_pieces(text))
    return [
        Piece(line, item) if isinstance(item, str) else Piece(line, values.dumps(item), item, True)
        for line, item in format.reader(text)
        if not isinstance(item, str) or item.strip()
    ]


def _from_yaml(place: str, text: str) -> tuple[Format, list[Piece]]:
    from evtui.formats.yaml_documents import YamlError, documents

    try:
        found = documents(text)
    except YamlError as error:
        return recognise(place, text, []), [Piece(error.line, text.rstrip(), problem=str(error))]
    format = recognise(place, text, [data for _, data in found[:_SAMPLE_RECORDS]])
    if format is UNKNOWN or not found:
        # As lines, its comments can be searched too.
        return format, list(splitting.text_pieces(text))
    return format, [Piece(line, values.dumps(data), data, True) for line, data in found]
