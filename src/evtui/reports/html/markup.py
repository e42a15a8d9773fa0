"""Builds HTML. Every string is escaped, so only an Element can be markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from evtui.text import count, printable


class Element:
    """`tag` may carry classes, as in `span.dim`. An attribute that is None or False is left out."""

    def __init__(self, tag: str, *children: "Content", **attributes: str | bool | None) -> None:
        self._name, *classes = tag.split(".")
        self._attributes = {"class": " ".join(classes) or None, **attributes}
        self._children = list(_flat(children))

    def html(self, mask: Callable[[str], str]) -> str:
        def text(raw: str) -> str:
            return escape(printable(mask(raw)))

        attributes = "".join(
            f" {name.replace('_', '-')}" + ("" if value is True else f'="{text(value)}"')
            for name, value in self._attributes.items()
            if value
        )
        inner = "".join(
            text(child) if isinstance(child, str) else child.html(mask) for child in self._children
        )
        return f"<{self._name}{attributes}>{inner}</{self._name}>"


Content = Element | str | None | Iterable["Content"]
Sections = dict[str, list[Content]]
"""The content of each section, by the section's title."""


def _flat(content: Content) -> Iterator[Element | str]:
    if isinstance(content, Element | str):
        yield content
    else:
        for item in content or ():
            yield from _flat(item)


def table(header: Sequence[str], rows: Iterable[Sequence[Content]]) -> Element:
    head = Element("tr", (Element("th", name) for name in header))
    body = (Element("tr", (Element("td", cell) for cell in row)) for row in rows)
    return Element("div.wide", Element("table", head, body))


def fold(summary: Content, *content: Content, is_open: bool = False) -> Element:
    return Element("details", Element("summary", summary), content, open=is_open)


def omission(number: int, noun: str) -> Element | None:
    return (
        Element("p.omitted", f"Left out of this page: {count(number, f'more {noun}')}.")
        if number > 0
        else None
    )
