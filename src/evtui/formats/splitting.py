"""Splitting of text into records: JSON lines, documents or array items, mixed with any other output."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from evtui import limits, values
from evtui.sources.decoding import OVERSIZE, UNDECODABLE
from evtui.values import Json

STRAY_TEXT = "text among the JSON"

_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_OPENS_JSON = re.compile(r'\{|\[\s*(?:[{\["]|$)')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_BLOCK_LINE = re.compile(r'\n(?=[^\s}\]"])')


class Piece(NamedTuple):
    line: int
    text: str
    data: Json = None
    is_json: bool = False
    problem: str | None = None
    source: str | None = None
    """The text before a repair."""


def _parsed(line: int, text: str) -> Piece:
    try:
        data, repaired = values.parse(text)
    except orjson.JSONDecodeError as error:
        if error.pos >= len(text) - 1 or "end of data" in error.msg:
            return Piece(line, text, problem="the JSON is cut short")
        where = f"line {line + error.lineno - 1}, " if error.lineno > 1 else ""
        return Piece(line, text, problem=f"not valid JSON: {error.msg} at {where}column {error.colno}")
    except ValueError as error:
        return Piece(line, text, problem=str(error))
    return Piece(line, repaired, data, is_json=True, source=None if repaired is text else text)


def whole_document(text: str) -> Piece | None:
    """Parses the text as one JSON value. None if the text is anything else."""
    stripped = text.strip()
    if not stripped:
        return None
    piece = _parsed(
        1 if text[0] == stripped[0] else text.count("\n", 0, text.index(stripped[0])) + 1, stripped
    )
    return piece if piece.is_json else None


def array_items(array: Piece) -> Iterator[Piece]:
    """Yields each object of an array with its own line number. Everything after any damage is one piece."""
    has_objects = next(_objects(array.source or array.text, 1), None)
    return _items(array, 1) if has_objects else iter([array])


def document_parts(document: Piece, field: str) -> list[Piece]:
    """Splits a document into its other fields, and each object of the list in `field`. It may be damaged."""
    text = document.source or document.text
    opening = re.search(rf'"{field}"\s*:\s*\[', text) if text.startswith("{") else None
    start = _parsed(document.line, text[: opening.end()] + "]}") if opening else document
    if not (opening and start.is_json):
        return [document]
    others = {name: value for name, value in (document.data or start.data).items() if name != field}
    items = list(_items(document, opening.end()))
    if document.is_json and len(items) != len(values.items(document.data, field)):
        items.append(Piece(document.line, text, problem=f"{field} has an item that is not an object"))
    return [Piece(document.line, values.dumps(others), others, is_json=True), *items]


def _items(holder: Piece, position: int) -> Iterator[Piece]:
    text = holder.source or holder.text
    line = holder.line + text.count("\n", 0, position)
    for start, end in _objects(text, position):
        line += text.count("\n", position, start)
        yield _parsed(line, text[start:end])
        line, position = line + text.count("\n", start, end), end
    if not holder.is_json:
        start = _after_gap(text, position)
        yield Piece(line + text.count("\n", position, start), text[start:], problem=holder.problem)


def _objects(text: str, position: int) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each object, while the objects are valid and separated by commas."""
    while text.startswith("{", start := _after_gap(text, position)):
        if (end := values.document_end(text, start)) is None:
            return
        yield start, (position := end)
        if "," not in text[end : _after_gap(text, end)]:
            return


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN_ITEMS.match(text, position)
    return gap.end() if gap else position


def json_pieces(text: str, line: int = 1) -> Iterator[Piece]:
    """Yields pieces that cover every non-blank line. No two start on one line. `line` numbers the first line."""
    position = 0
    while found := _NOT_BLANK.search(text, position):
        start = found.start()
        line += text.count("\n", position, start)
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        first = text[start:end].rstrip()
        if not _OPENS_JSON.match(first):
            piece = Piece(
                line,
                first,
                problem="not valid JSON: its start is missing" if _is_fragment(first) else STRAY_TEXT,
            )
        elif not (piece := _parsed(line, first)).is_json and first[-1] in "{[,":
            end = _block_end(text, start, end)
            piece = _parsed(line, text[start:end].rstrip())
        yield piece
        line, position = line + text.count("\n", start, end), end


def _is_fragment(line: str) -> bool:
    """True if the line looks like the end of a record. The braces in a CI log's `bash -e {0}` do not count."""
    closes_record = line.endswith("}") and ('"' in line or line.count("}") > line.count("{"))
    return closes_record or line.endswith('",') or "\0" in line


def _block_end(text: str, start: int, first_line_end: int) -> int:
    """The end of a document that continues past its first line or, if it is damaged, the end of its indented lines."""
    if first_line_end - start < 3 and text[start] == "[":
        if end := values.document_end(text, start):
            return end
        # The items of a damaged array need not be indented.
        whole = [end for _, end in _objects(text, start + 1)]
        if whole and text.startswith(",", whole[0]):
            first_line_end = _after_gap(text, whole[-1])
    # A growing window keeps many small documents in one long block from costing a pass each.
    window = 2048
    while True:
        limit = min(first_line_end + window, len(text))
        following = _BLOCK_LINE.search(text, first_line_end, limit + 1)
        end = following.start() if following else limit
        length = values.document_end(text[start:end], 0)
        if length or following or limit == len(text):
            return max(start + length, first_line_end) if length else end
        window *= 8


def text_pieces(text: str, line: int = 1) -> Iterator[Piece]:
    """Yields a piece for each non-blank line. A line that is a JSON object is parsed."""
    for number, content in enumerate(text.split("\n"), line):
        if content.startswith("{") and (piece := _parsed(number, content)).is_json:
            yield piece
        elif content and not content.isspace():
            yield Piece(number, content)


def with_decoding_problem(piece: Piece) -> Piece:
    """Replaces the UNDECODABLE and OVERSIZE markers in a piece, and sets the matching problem."""
    if piece.text.startswith(OVERSIZE):
        problem = f"larger than the limit of {limits.RECORD_SIZE // limits.MIB} MiB for one record"
        return Piece(piece.line, piece.text[1:], problem=problem)
    if UNDECODABLE not in piece.text:
        return piece
    text = piece.text.replace(UNDECODABLE, "\ufffd")
    problem = "has bytes that are not valid UTF-8, shown as \ufffd"
    return Piece(piece.line, text, values.parse(text)[0] if piece.is_json else None, piece.is_json, problem)
