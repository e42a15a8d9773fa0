"""Values that carry their citation, and the descriptors that declare them on a record class.

    class Lock(TypedRecord):
        owner = text("owner")

`lock.owner` is then a string, and `lock.owner.cite` is its citation. Code outside the model needs no field paths.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from evtui import values
from evtui.record import Record
from evtui.values import Json

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Cite:
    """A record, and the dotted field in it that matters."""

    record: Record
    field: str = ""

    def at(self, field: str) -> "Cite":
        return Cite(self.record, f"{self.field}.{field}" if self.field else field)

    @property
    def location(self) -> str:
        return f"{self.record.path}:{self.record.line}"


class Text(str):
    """A string with its citation. It is empty if the field is absent."""

    __slots__ = ("cite",)
    cite: Cite

    def __new__(cls, value: str, cite: Cite) -> Self:
        made = super().__new__(cls, value)
        made.cite = cite
        return made


@dataclass(frozen=True, slots=True)
class Fact(Generic[_T_co]):
    """A value other than a string, with its citation. It is truthy if the value is."""

    value: _T_co
    cite: Cite

    def __bool__(self) -> bool:
        return bool(self.value)


class TypedRecord(Record):
    """A record whose fields are named attributes. It compares equal to the record that it was made from."""

    __slots__ = ()

    def __init__(self, record: Record) -> None:
        self.id, self.artifact, self.line = record.id, record.artifact, record.line
        self.seq, self.ts, self.type = record.seq, record.ts, record.type
        self.text, self.is_json, self.problem = record.text, record.is_json, record.problem
        self._data = record.data

    @property
    def cite(self) -> Cite:
        return Cite(self)


class _Cited(Protocol):
    """A typed record, or a part of a record with its citation."""

    @property
    def cite(self) -> Cite: ...

    @property
    def data(self) -> Json: ...


class _Field(Generic[_T]):
    def __init__(self, read: Callable[[_Cited], _T]) -> None:
        self._read = read

    def __get__(self, holder: _Cited, owner: type | None = None) -> _T:
        return self._read(holder)


def read_text(holder: _Cited, field_paths: str, *, cited: str | None = None) -> Text:
    """Reads the first of the paths (`a.b|c`) that has text. That path is cited, unless `cited` names another."""
    options = field_paths.split("|")
    for path in options:
        if found := values.string(holder.data, path):
            return Text(found, _place(holder, path if cited is None else cited))
    return Text("", _place(holder, options[0] if cited is None else cited))


def _place(holder: _Cited, path: str) -> Cite:
    return holder.cite.at(path.replace(">", ".")) if path else holder.cite


def text(field_paths: str, *, cited: str | None = None) -> _Field[Text]:
    return _Field(lambda holder: read_text(holder, field_paths, cited=cited))


def _fact(field_paths: str, read: Callable[[Json, str], _T]) -> _Field[Fact[_T]]:
    def fact(holder: _Cited) -> Fact[_T]:
        options = field_paths.split("|")
        path = next((path for path in options if values.dig(holder.data, path) is not None), options[0])
        return Fact(read(holder.data, path), holder.cite.at(path))

    return _Field(fact)


def number(field_paths: str) -> _Field[Fact[int | None]]:
    return _fact(field_paths, values.integer)


def texts(field_paths: str) -> _Field[Fact[list[str]]]:
    return _fact(field_paths, values.strings)


def flag(field_paths: str) -> _Field[Fact[bool | None]]:
    """Declares a boolean field. Its value is None unless the field is `true` or `false`."""

    def read(data: Json, path: str) -> bool | None:
        found = values.dig(data, path)
        return found if isinstance(found, bool) else None

    return _fact(field_paths, read)


def first_filled(record: Record, field_paths: str) -> Cite | None:
    """Cites the first of the paths that is not empty, for fields of which only the presence matters."""
    return next((Cite(record, path) for path in field_paths.split("|") if record.get(path)), None)
