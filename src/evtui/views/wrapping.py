"""Fitting spans to a width in terminal cells, and the rows that every pane repeats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len, chop_cells

from evtui.text import printable
from evtui.views.rows import Row, Segment, Tone

Line = tuple[Segment, ...]

_WORDS = re.compile(r" +|[^ ]+")
_SENTENCE = re.compile(r"(?:“[^”]*”|[^“])*?\.(?= [A-Z])")
_FOLD_MARKS = {None: "  ", True: "▾ ", False: "▸ "}
_BREAKS = str.maketrans("\n\t", "  ")
_LEAST_ROOM = 8
_PHRASE = 30


def _flat(segment: Segment) -> Segment:
    """As the explorer will draw it, so that it can be measured."""
    return (
        segment
        if segment.text.isprintable()
        else replace(segment, text=printable(segment.text).translate(_BREAKS))
    )


def _cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _head(text: str, width: int) -> str:
    if width <= 0 or text.isascii():
        return text[: max(width, 0)]
    head = next(iter(chop_cells(text[: width * 4], width)), "")
    return head if _cells(head) <= width else ""


def measure(segments: Iterable[Segment]) -> int:
    return sum(_cells(_flat(segment).text) for segment in segments)


def clip(segments: Iterable[Segment], width: int) -> Line:
    """Ends in an ellipsis if anything was cut."""
    line = tuple(_flat(segment) for segment in segments if segment.text)
    if sum(_cells(segment.text) for segment in line) <= width:
        return line
    kept: list[Segment] = []
    for segment in line:
        if _cells(segment.text) >= width:
            return (*kept, replace(segment, text=_head(segment.text, width - 1) + "…")) if width > 0 else ()
        kept.append(segment)
        width -= _cells(segment.text)
    return tuple(kept)


def pad(segments: Iterable[Segment], width: int) -> Line:
    """Exactly `width` cells."""
    line = clip(segments, width)
    gap = width - measure(line)
    return (*line, Segment(" " * gap)) if gap > 0 else line


def squeeze(text: str, width: int) -> str:
    """Cut in the middle, for a path or a name whose end tells it from its neighbours."""
    text = _flat(Segment(text)).text
    if _cells(text) <= width:
        return text
    start = _head(text, (width - 1) // 3)
    return f"{start}…{_head(text[::-1], width - 1 - _cells(start))[::-1]}"


def path_end(path: str, width: int) -> str:
    """Without as many of its first folders as it takes, so that every name that is left is whole."""
    names = path.split("/")
    ends = (f"…/{'/'.join(names[first:])}" for first in range(1, len(names)))
    fitting = (end for end in (path, *ends, names[-1]) if measure([Segment(end)]) <= width)
    return next(fitting, None) or squeeze(names[-1], width)


def first_sentence(message: str) -> str:
    """A full stop inside quotation marks does not end it."""
    found = _SENTENCE.match(message)
    return found[0] if found else message


def wrap(segments: Iterable[Segment], width: int, most: int | None = None) -> list[Line]:
    """At least one line, broken between words where they fit a line. The last of `most` lines is clipped."""
    whole = tuple(_flat(segment) for segment in segments if segment.text)
    width = max(width, _LEAST_ROOM)
    if measure(whole) <= width:
        return [whole]
    lines: list[list[Segment]] = [[]]
    used = 0
    for word in _words(whole, width):
        size = measure(word)
        if used + size > width and word[0].text.strip():
            if len(lines) == most:
                lines[-1] = list(clip([*lines[-1], *word], width))
                break
            lines.append([])
            used = 0
        lines[-1] += word
        used += size
    return [_joined(line) for line in lines]


def _words(segments: Line, width: int) -> Iterator[list[Segment]]:
    """Runs of blanks, and words, which may span several tones: punctuation stays with its identifier."""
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
    """A few words in a tone of their own, such as `✓ 2 ok`, read best unbroken."""
    return len(segment.text) <= min(_PHRASE, width) and segment.text == segment.text.strip()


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
    """The row, wrapped. `lead` goes before its first line, and `hang` (or else blanks) before the others."""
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
    """A sentence that the cursor passes over."""
    return paragraph(Row(key, (Segment(text, tone),), selectable=False), width, [Segment(" " * indent)])


def legend(key: str, entries: Iterable[Sequence[Segment]], width: int) -> list[Row]:
    """As many entries to a line as fit whole, after a blank line."""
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
    """A title on a rule. The cursor stops on it only if it folds."""
    start = Segment("─ ", "dim") if expanded is None else fold_mark(expanded)
    line = clip((start, Segment(title, "heading"), *((Segment("  "), *remark) if remark else ())), width)
    rule = Segment(f" {'─' * width}"[: width - measure(line)], "dim")
    return Row(key, (*line, rule), expanded=expanded, selectable=expanded is not None)


def fold_mark(expanded: bool | None) -> Segment:
    return Segment(_FOLD_MARKS[expanded], "accent")


def separated(parts: Iterable[Segment | None], separator: str = " · ") -> list[Segment]:
    """The parts that have any text."""
    return [segment for part in parts if part and part.text for segment in (Segment(separator, "dim"), part)][
        1:
    ]
