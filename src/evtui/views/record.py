"""The record pane: JSON as a tree that folds, with long values in full and JSON inside strings unfolded."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from evtui import values
from evtui.formats.identifiers import Identifier
from evtui.store import Record
from evtui.text import count, iso_time
from evtui.values import Json
from evtui.views.rows import Row, Span
from evtui.views.wrapping import clip, continuation, fold_mark, linked, measure, note, wrap

_TIME_NAME = re.compile(r"(?i)(?:ts|time|timestamp|at)$")
_INDENT = 2
_DEEPEST_INDENT = 12
_MANY_CHILDREN = 100
_SHORT_TEXT = 200
_LONG_TEXT = 4000
_ROWS_PER_FOLD = 2000
_CHARACTERS_PER_FOLD = 100_000


def rows(
    record: Record,
    width: int,
    toggled: frozenset[str] = frozenset(),
    field: str = "",
    named: Mapping[str, Identifier] | None = None,
    original: str | None = None,
) -> list[Row]:
    """`field` is pointed at. `named` has the identifiers by value, and `original` is the text to show unmasked."""
    value = record.text if record.data is None else record.data
    if original is not None:
        value = original if record.data is None else values.unfold(original)
    found = note("\0problem", f"✗ {record.problem}", width, "error", 0) if record.problem else []
    return [*found, *Tree(width, toggled, field, named or {}, record.id).rows(value)]


def value_at(value: Json, field: str) -> Json:
    """Like `values.dig`, also through JSON in strings and names with a dot."""
    while field and isinstance(value := values.unfold(value), dict | list):
        children = (
            value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
        )
        name = max((name for name in children if f"{field}.".startswith(f"{name}.")), key=len, default=None)
        if name is None:
            return None
        value, field = children[name], field[len(name) + 1 :]
    return value


def _moment(name: str, value: Json) -> list[Span]:
    is_time = type(value) is int and 10**12 <= value < 10**13 and _TIME_NAME.search(name)
    return [Span(f"  {iso_time(value)}", "synthesized")] if is_time else []


class Tree:
    def __init__(
        self,
        width: int,
        toggled: frozenset[str],
        field: str,
        named: Mapping[str, Identifier],
        record: int | None,
    ) -> None:
        self._width, self._toggled, self._field, self._named, self._record = (
            width,
            toggled,
            field,
            named,
            record,
        )

    def rows(self, value: Json) -> Iterator[Row]:
        if isinstance(value, dict | list) and value:
            return self._children(value, "", "", 0)
        return self._lines("", "", value if isinstance(value, str) else values.dumps(value), 0)

    def _children(self, value: values.Object | list[Json], key: str, path: str, depth: int) -> Iterator[Row]:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for number, (name, child) in enumerate(items):
            if number and not number % _ROWS_PER_FOLD and f"{key}/+{number}" not in self._toggled:
                yield self._more(f"{key}/+{number}", count(len(value) - number, "more item"), depth)
                return
            yield from self._node(
                str(name), child, f"{key}/{number}", f"{path}.{name}" if path else str(name), depth
            )

    def _more(self, key: str, text: str, depth: int) -> Row:
        return Row(
            key, (self._indent(depth), fold_mark(False), Span(text, "dim")), self._record, expanded=False
        )

    def _indent(self, depth: int) -> Span:
        return Span(" " * _INDENT * min(depth, _DEEPEST_INDENT, self._width // 8))

    def _node(self, name: str, value: Json, key: str, path: str, depth: int) -> Iterator[Row]:
        inner = values.unfold(value)
        is_cited, leads_there = path == self._field, f"{self._field}.".startswith(f"{path}.")
        label = Span(name or '""', "heading" if is_cited else "dim")

        def row(*said: Span, expanded: bool | None = None) -> Row:
            spans = (self._indent(depth), fold_mark(expanded), label, Span("  "), *said)
            named = self._named.get(value) if isinstance(value, str) else None
            return Row(key, clip(spans, self._width), self._record, path, named, expanded=expanded)

        if isinstance(inner, dict | list) and inner:
            is_open = (leads_there or len(inner) <= _MANY_CHILDREN) != (key in self._toggled)
            size = count(len(inner), "field" if isinstance(inner, dict) else "item")
            remark = " · ".join(["JSON in a string"] * (inner is not value) + [size] * (not is_open))
            yield row(Span(remark, "synthesized"), expanded=is_open)
            if is_open:
                yield from self._children(inner, key, path, depth + 1)
        elif not isinstance(value, str) or not value:
            yield row(
                Span(values.dumps(value), "synthesized" if value is None else "accent"), *_moment(name, value)
            )
        elif "\n" not in value and len(value) <= _SHORT_TEXT:
            whole = replace(row(), spans=(label, Span("  "), *self._linked(value)))
            yield from self._wrapped(whole, self._indent(depth + 1))
        elif (leads_there or len(value) <= _LONG_TEXT) != (key in self._toggled):
            yield row(expanded=True)
            yield from self._lines(key, path, value, depth + 2)
        else:
            size = count(len(value), "character")
            yield row(Span(f"{size} ", "synthesized"), Span(value[: self._width]), expanded=False)

    def _wrapped(self, row: Row, indent: Span) -> Iterator[Row]:
        """A value that does not fit beside its name goes under it."""
        room = self._width - len(indent.text)
        if measure(row.spans) <= room:
            yield replace(row, spans=(indent, *row.spans))
            return
        yield replace(row, spans=clip((indent, row.spans[0]), self._width))
        for number, line in enumerate(wrap(row.spans[2:], room - _INDENT), 1):
            yield continuation(row, number, (indent, Span(" " * _INDENT), *line))

    def _linked(self, text: str) -> list[Span]:
        if text in self._named:
            return [Span(text, identifier=self._named[text])]
        return linked(text, (named for value, named in islice(self._named.items(), 50) if len(value) >= 8))

    def _lines(self, key: str, path: str, text: str, depth: int) -> Iterator[Row]:
        indent = self._indent(depth)
        for start in range(0, len(text), _CHARACTERS_PER_FOLD):
            if start and f"{key}/+{start}" not in self._toggled:
                yield self._more(f"{key}/+{start}", count(len(text) - start, "more character"), depth)
                return
            lines = text[start : start + _CHARACTERS_PER_FOLD].removesuffix("\n").split("\n")
            for number, line in enumerate(lines):
                shown = self._linked(line.removesuffix("\r").expandtabs(4))
                for piece, spans in enumerate(wrap(shown, self._width - len(indent.text))):
                    named = next((span.identifier for span in spans if span.identifier), None)
                    yield Row(f"{key}:{start}.{number}.{piece}", (indent, *spans), self._record, path, named)
