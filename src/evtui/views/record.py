"""The record pane: JSON as a tree that folds, with long values in full and JSON inside strings unfolded."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from evtui.formats.identifiers import Identifier
from evtui.model.contents import content_of, is_time, with_hashes_last
from evtui.record import Record
from evtui.text import count, iso_time
from evtui.values import Json, Object, dumps, unfold
from evtui.views.identifiers import linked
from evtui.views.rows import Folds, Row, Segment, Tone
from evtui.views.wrapping import clip, continuation, fold_mark, measure, note, wrap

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
    folds: Folds,
    field: str = "",
    identifiers: Mapping[str, Identifier] | None = None,
    original: str | None = None,
) -> list[Row]:
    """Returns a record's rows, with `field` highlighted.

    `identifiers` maps values to the identifiers to link. `original` is unmasked text to show in place of the record's.
    """
    found = note("\0problem", f"✗ {record.problem}", width, "error", 0) if record.problem else []
    return [
        *found,
        *Tree(width, folds, field, identifiers or {}, record.id).rows(content_of(record, original)),
    ]


class Tree:
    def __init__(
        self,
        width: int,
        folds: Folds,
        field: str,
        identifiers: Mapping[str, Identifier],
        record: int | None,
    ) -> None:
        self._width, self._folds = width, folds
        self._field, self._identifiers, self._record = field, identifiers, record

    def rows(self, value: Json, *, key: str = "") -> Iterator[Row]:
        if isinstance(value, dict | list) and value:
            return self._children(value, key, "", 0)
        return self.lines(key, "", value if isinstance(value, str) else dumps(value), 0)

    def _children(self, value: Object | list[Json], key: str, path: str, depth: int) -> Iterator[Row]:
        items = with_hashes_last(value) if isinstance(value, dict) else enumerate(value)
        for number, (name, child) in enumerate(items):
            if number and not number % _ROWS_PER_FOLD and not self._folds.is_open(f"{key}/+{number}"):
                yield self._more(f"{key}/+{number}", count(len(value) - number, "more item"), depth)
                return
            yield from self._node(
                str(name), child, f"{key}/{number}", f"{path}.{name}" if path else str(name), depth
            )

    def _more(self, key: str, text: str, depth: int) -> Row:
        return Row(
            key, (self._indent(depth), fold_mark(False), Segment(text, "dim")), self._record, expanded=False
        )

    def _indent(self, depth: int) -> Segment:
        return Segment(" " * _INDENT * min(depth, _DEEPEST_INDENT, self._width // 8))

    def _node(self, name: str, value: Json, key: str, path: str, depth: int) -> Iterator[Row]:
        inner = unfold(value)
        is_cited, holds_cited_field = path == self._field, f"{self._field}.".startswith(f"{path}.")
        label = Segment(name or '""', "heading" if is_cited else "dim")

        def row(*shown: Segment, expanded: bool | None = None) -> Row:
            segments = (self._indent(depth), fold_mark(expanded), label, Segment("  "), *shown)
            identifier = self._identifiers.get(value) if isinstance(value, str) else None
            return Row(key, clip(segments, self._width), self._record, path, identifier, expanded=expanded)

        if isinstance(inner, dict | list) and inner:
            is_open = self._folds.is_open(key, by_default=holds_cited_field or len(inner) <= _MANY_CHILDREN)
            remarks = [] if inner is value else ["JSON in a string"]
            if not is_open:
                remarks.append(count(len(inner), "field" if isinstance(inner, dict) else "item"))
            yield row(Segment(" · ".join(remarks), "synthesized"), expanded=is_open)
            if is_open:
                yield from self._children(inner, key, path, depth + 1)
        elif is_time(name, value):
            yield row(Segment(dumps(value), "accent"), Segment(f"  {iso_time(value)}", "synthesized"))
        elif not isinstance(value, str) or not value:
            yield row(Segment(dumps(value), "synthesized" if value is None else "accent"))
        elif "\n" not in value and len(value) <= _SHORT_TEXT:
            whole = replace(row(), segments=(label, Segment("  "), *self._linked(value)))
            yield from self._wrapped(whole, self._indent(depth + 1))
        elif self._folds.is_open(key, by_default=holds_cited_field or len(value) <= _LONG_TEXT):
            yield row(expanded=True)
            yield from self.lines(key, path, value, depth + 2)
        else:
            length_text = count(len(value), "character")
            yield row(
                Segment(f"{length_text} ", "synthesized"), Segment(value[: self._width]), expanded=False
            )

    def _wrapped(self, row: Row, indent: Segment) -> Iterator[Row]:
        """Yields a field's name and value on one line, or the value under the name if they do not fit."""
        free_width = self._width - len(indent.text)
        if measure(row.segments) <= free_width:
            yield replace(row, segments=(indent, *row.segments))
            return
        yield replace(row, segments=clip((indent, row.segments[0]), self._width))
        for number, line in enumerate(wrap(row.segments[2:], free_width - _INDENT), 1):
            yield continuation(row, number, (indent, Segment(" " * _INDENT), *line))

    def _linked(self, text: str, tone: Tone = "plain") -> list[Segment]:
        if text in self._identifiers:
            return [Segment(text, identifier=self._identifiers[text])]
        return linked(
            text,
            (identifier for value, identifier in islice(self._identifiers.items(), 50) if len(value) >= 8),
            tone,
        )

    def lines(
        self, key: str, path: str, text: str, depth: int, *, tone_of: Callable[[str], Tone] | None = None
    ) -> Iterator[Row]:
        indent = self._indent(depth)
        for start in range(0, len(text), _CHARACTERS_PER_FOLD):
            if start and not self._folds.is_open(f"{key}/+{start}"):
                yield self._more(f"{key}/+{start}", count(len(text) - start, "more character"), depth)
                return
            lines = text[start : start + _CHARACTERS_PER_FOLD].removesuffix("\n").split("\n")
            for number, line in enumerate(lines):
                shown = self._linked(
                    line.removesuffix("\r").expandtabs(4), tone_of(line) if tone_of else "plain"
                )
                for piece, segments in enumerate(wrap(shown, self._width - len(indent.text))):
                    identifier = next(
                        (segment.identifier for segment in segments if segment.identifier), None
                    )
                    yield Row(
                        f"{key}:{start}.{number}.{piece}", (indent, *segments), self._record, path, identifier
                    )
