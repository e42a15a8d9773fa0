"""Fits segments to a width in terminal cells, and builds the rows that all panes use, such as headings and notes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len, chop_cells

from evtui.text import printable
from evtui.views.rows import Row, Segment, Tone

Line = tuple[Segment, ...]

_WORDS = re.compile(r" +|[^ ]+")
_PATH = re.compile(r"[\w.~@+-]*(?:/[\w.~@+-]+){2,}(?::\d+)?(?!\S)")
_SHORTEST_PATH = 12
_SENTENCE = re.compile(r"(?:“[^”]*”|[^“])*?\.(?= [A-Z])")
_FOLD_MARKS = {None: "  ", True: "▾ ", False: "▸ "}
_BREAKS = str.maketrans("\n\t", "  ")
_LEAST_WIDTH = 8
_LONGEST_UNBROKEN_PHRASE = 30


def printable_line(text: str) -> str:
    """Returns the text as it is drawn: on one line, with control codes made visible."""
    return text if text.isprintable() else printable(text).translate(_BREAKS)


def _flat(segment: Segment) -> Segment:
    return segment if segment.text.isprintable() else replace(segment, text=printable_line(segment.text))


def _cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _head(text: str, width: int) -> str:
    if width <= 0 or text.isascii():
        return text[: max(width, 0)]
    head = next(iter(chop_cells(text[: width * 4], width)), "")
    return head if _cells(head) <= width else ""


def measure(segments: Iterable[Segment]) -> int:
    return sum(_cells(printable_line(segment.text)) for segment in segments)


def clip(segments: Iterable[Segment], width: int) -> Line:
    """Cuts segments to `width` cells, ending in an ellipsis if anything was cut."""
    line = tuple(_flat(segment) for segment in segments if segment.text)
    if sum(_cells(segment.text) for segment in line) <= width:
        return line
    kept: list[Segment] = []
    for segment in line:
        if _cells(segment.text) >= width:
            return (*kept, replace(segment, text=_cut(segment.text, width))) if width > 0 else ()
        kept.append(segment)
        width -= _cells(segment.text)
    return tuple(kept)


def _cut(text: str, width: int) -> str:
    """Cuts the end of a text. If that would be inside a path, the path loses its start, so that its name shows."""
    head = _head(text, width - 1)
    start = head.rfind(" ") + 1
    if found := _PATH.match(text, start):
        rest = "…" if found.end() < len(text) else ""
        room = width - _cells(text[:start]) - len(rest)
        if (
            found.end() > len(head)
            and room >= _SHORTEST_PATH
            and (end := path_end(found[0], room)) != found[0]
        ):
            return text[:start] + end + rest
    return head + "…"


def pad(segments: Iterable[Segment], width: int) -> Line:
    """Clips or pads segments to exactly `width` cells."""
    line = clip(segments, width)
    gap = width - measure(line)
    return (*line, Segment(" " * gap)) if gap > 0 else line


def squeeze(text: str, width: int, share: float = 1 / 3) -> str:
    """Cuts out the middle of a text to fit `width`, since the end of a path or name is what distinguishes it.

    `share` is the part of the width that the text's start gets.
    """
    text = printable_line(text)
    if _cells(text) <= width:
        return text
    start = _head(text, int((width - 1) * share))
    return f"{start}…{_head(text[::-1], width - 1 - _cells(start))[::-1]}"


def path_end(path: str, width: int) -> str:
    """Drops leading folders until the path fits `width`. Only a file name that is too long by itself is cut."""
    names = path.split("/")
    ends = (f"…/{'/'.join(names[first:])}" for first in range(1, len(names)))
    fitting = (end for end in (path, *ends, names[-1]) if measure([Segment(end)]) <= width)
    return next(fitting, None) or squeeze(names[-1], width)


def first_sentence(message: str) -> str:
    """Returns a message's first sentence. A full stop inside quotation marks does not end a sentence."""
    found = _SENTENCE.match(message)
    return found[0] if found else message


def wrap(segments: Iterable[Segment], width: int, most: int | None = None) -> list[Line]:
    """Wraps segments into one to `most` lines, between words where possible. Text beyond the last line is clipped."""
    whole = tuple(_flat(segment) for segment in segments if segment.text)
    width = max(width, _LEAST_WIDTH)
    if measure(whole) <= width:
        return [whole]
    lines: list[list[Segment]] = [[]]
    used = 0
    for word in _words(whole, width):
        word_width = measure(word)
        if used + word_width > width and word[0].text.strip():
            if len(lines) == most:
                lines[-1] = list(clip([*lines[-1], *word], width))
                break
            lines.append([])
            used = 0
        lines[-1] += word
        used += word_width
    return [_joined(line) for line in lines]


def _words(segments: Line, width: int) -> Iterator[list[Segment]]:
    """Yields words and runs of blanks. A word may have several tones, so punctuation stays with its identifier."""
    word: list[Segment] = []
    for segment in segments:
        for piece in _pieces(segment, width):
            is_blank = piece[0] == " "
            if word and (is_blank or word[0].text[0] == " " or measure(word) + _cells(piece) > width):
                yield word
                word = []
            word.append(Segment(piece, segment.tone, segment.identifier))
    yield word


def _pieces(segment: Segment, width: int) -> Iterator[str]:
    texts = [segment.text] if _is_phrase(segment, width) else _WORDS.findall(segment.text)
    for text in texts:
        if text[0] == " " or _cells(text) <= width:
            yield text
        else:
            yield from chop_cells(text, width)


def _is_phrase(segment: Segment, width: int) -> bool:
    """True for a short segment, such as `✓ 2 ok`, which is not broken across lines."""
    return len(segment.text) <= min(_LONGEST_UNBROKEN_PHRASE, width) and segment.text == segment.text.strip()


def _joined(pieces: list[Segment]) -> Line:
    while pieces and not pieces[-1].text.strip():
        pieces.pop()
    line: list[Segment] = []
    for piece in pieces:
        if line and (line[-1].tone, line[-1].identifier) == (piece.tone, piece.identifier):
            line[-1] = replace(piece, text=line[-1].text + piece.text)
        else:
            line.append(piece)
    return tuple(line)


def paragraph(
    row: Row,
    width: int,
    lead: Sequence[Segment] = (),
    hang: Sequence[Segment] | None = None,
    most: int | None = None,
) -> list[Row]:
    """Wraps a row. `lead` goes before the first line, and `hang`, padded to the same width, before the others."""
    indent = measure(lead)
    hang = pad(hang or (), indent)
    first, *rest = wrap(row.segments, width - indent, most)
    return [
        replace(row, segments=clip((*lead, *first), width)),
        *(continuation(row, number, clip((*hang, *line), width)) for number, line in enumerate(rest, 1)),
    ]


def continuation(row: Row, number: int, segments: Line) -> Row:
    return Row(f"{row.key}\n{number}", segments, selectable=False)


def note(key: str, text: str, width: int, tone: Tone = "dim", indent: int = 1) -> list[Row]:
    """Returns a wrapped sentence that the cursor skips."""
    return paragraph(Row(key, (Segment(text, tone),), selectable=False), width, [Segment(" " * indent)])


def legend(key: str, entries: Iterable[Sequence[Segment]], width: int) -> list[Row]:
    """Returns a blank row, then the entries, with as many whole entries on each row as fit."""
    lines: list[Line] = []
    for entry in entries:
        if lines and measure(longer := (*lines[-1], Segment("   "), *entry)) <= width:
            lines[-1] = longer
        else:
            lines.append(clip(entry, width))
    return [blank(key), *(Row(f"{key}\n{n}", line, selectable=False) for n, line in enumerate(lines))]


def blank(key: str) -> Row:
    return Row(f"gap before {key}", (), selectable=False)


def heading(
    key: str, title: str, width: int, remark: Sequence[Segment] = (), *, expanded: bool | None = None
) -> Row:
    """Returns a title on a horizontal line. The row is selectable only if it folds."""
    start = Segment("─ ", "dim") if expanded is None else fold_mark(expanded)
    line = clip((start, Segment(title, "heading"), *((Segment("  "), *remark) if remark else ())), width)
    rule = Segment(f" {'─' * width}"[: width - measure(line)], "dim")
    return Row(key, (*line, rule), expanded=expanded, selectable=expanded is not None)


def fold_mark(expanded: bool | None) -> Segment:
    return Segment(_FOLD_MARKS[expanded], "accent")


def separated(parts: Iterable[Segment | None], separator: str = " · ") -> list[Segment]:
    """Returns the parts that have text, with a dim separator between them."""
    shown = [part for part in parts if part and part.text]
    return [segment for part in shown for segment in (Segment(separator, "dim"), part)][1:]
