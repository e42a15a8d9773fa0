"""Reads one field of many records at once, which in Python is several times faster than record by record."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec

from evtui import values
from evtui.formats.events import Condition
from evtui.values import Json


class FieldColumns:
    """The fields of a list of JSON values, as columns. Paths have the syntax of `values.dig`."""

    def __init__(self, rows: Sequence[Json]) -> None:
        self.size = len(rows)
        self._found: dict[tuple[str, ...], Sequence[Json] | None] = {(): rows}
        """The columns read so far, by path. None stands for a column of nulls."""

    def values(self, paths: str) -> Sequence[Json]:
        if not paths:
            return [None] * self.size
        merged = None
        for steps in values.steps_of(paths):
            if merged is None:
                merged = self._at(steps)
            elif None in merged and (column := self._at(steps)):
                merged = [
                    second if first is None else first for first, second in zip(merged, column, strict=True)
                ]
        return merged or [None] * self.size

    def texts(self, paths: str) -> Sequence[str | None]:
        column = self.values(paths)
        if _are_texts(column):
            return column
        return [None if value is None else as_text(value) for value in column]

    def matching(self, numbers: Iterable[int], paths: str, condition: Condition) -> list[int]:
        """Returns the given row numbers at which the field meets the condition."""
        column = self.values(paths)
        if isinstance(condition, str) and _are_texts(column):
            return [n for n in numbers if column[n] == condition] if condition in column else []
        present = [(n, value) for n in numbers if (value := column[n]) is not None]
        if isinstance(condition, str):
            return [
                n for n, value in present if (value if type(value) is str else as_text(value)) == condition
            ]
        return [n for n, value in present if condition.search(as_text(value))]

    def _at(self, steps: tuple[str, ...]) -> Sequence[Json] | None:
        if steps not in self._found:
            above = self._at(steps[:-1])
            column = None if above is None else _below(above, steps[-1])
            self._found[steps] = None if column is None or is_null(column) else column
        return self._found[steps]


def _below(column: Sequence[Json], step: str) -> list[Json]:
    if step == ">":
        return list(map(values.unfold, column))
    if step.isdecimal():
        index = int(step)
        return [value[index] if type(value) is list and index < len(value) else None for value in column]
    with suppress(AttributeError):
        return list(map(attrgetter(_attribute(step)), column))
    if dict in set(map(type, column)):
        return [value.get(step) if type(value) is dict else None for value in column]
    return list(map(getattr, column, repeat(_attribute(step)), repeat(None)))


def _attribute(field: str) -> str:
    """An attribute name that is valid for any field name, and that no string or list has."""
    return f"field_{field.encode().hex()}"


def is_null(column: Sequence[Json]) -> bool:
    return not column or (column[0] is None and column[-1] is None and column.count(None) == len(column))


def _are_texts(column: Sequence[Json]) -> bool:
    return is_null(column) or set(map(type, column)) <= {str, type(None)}


def as_text(value: Json) -> str:
    """Like `values.as_text`, but also accepts the integers over 64 bits that msgspec can return."""
    return value if type(value) is str else msgspec.json.encode(value).decode()


def decoder_of(all_paths: Iterable[str]) -> "msgspec.json.Decoder[Any]":
    """Returns a decoder that reads only these paths of an object, and just checks the syntax of the rest."""
    steps = [steps for paths in all_paths if paths for steps in values.steps_of(paths)]
    return msgspec.json.Decoder(_object_with(steps))


def _object_with(paths: list[tuple[str, ...]]) -> Any:
    """A struct type with these fields. A million dictionaries would take twice as long to create and free."""
    names, fields = list(dict.fromkeys(path[0] for path in paths)), []
    for name in names:
        rests = [path[1:] for path in paths if path[0] == name]
        is_whole = any(not rest or rest[0] == ">" or rest[0].isdecimal() for rest in rests)
        kind = Any if is_whole else _object_with(rests) | list[Any] | str | int | float | bool | None
        fields.append((_attribute(name), kind, None))
    return msgspec.defstruct("Fields", fields, rename={_attribute(name): name for name in names}, gc=False)
