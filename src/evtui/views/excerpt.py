"""The lines of a Babysitter process file (a workflow definition) around the line that threw an error."""

from collections.abc import Iterator
from typing import NamedTuple

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.text import printable


class ExcerptLine(NamedTuple):
    margin: str
    text: str
    is_at_fault: bool = False


def title(excerpt: Excerpt) -> str:
    return f"Thrown at {printable(excerpt.path)}:{excerpt.line}. {excerpt.caveat}".strip()


def lines(excerpt: Excerpt) -> Iterator[ExcerptLine]:
    digits = len(str(excerpt.lines[-1][0]))
    for number, text in excerpt.lines:
        if number != excerpt.line:
            yield ExcerptLine(f"  {number:>{digits}} │ ", printable(text))
            continue
        yield ExcerptLine(f"> {number:>{digits}} │ ", printable(text), is_at_fault=True)
        if excerpt.column < len(text):
            yield ExcerptLine(f"  {'':>{digits}} │ ", " " * excerpt.column + "^", is_at_fault=True)


def as_text(excerpt: Excerpt) -> list[str]:
    return [(line.margin + line.text).rstrip() for line in lines(excerpt)]
