"""The classes with which a format is declared."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, get_args

from evtui.formats.events import Producer
from evtui.values import Json, Object

Layer = Literal["agent-mux", "agent", "hooks", "sdk", "transport", "replay", "scenario", "other"]

LAYER_NAMES: dict[Layer, str] = {layer: layer for layer in get_args(Layer)}
LAYER_NAMES |= {
    "agent-mux": "gateway",
    "sdk": "SDK",
    "transport": "proxy",
    "scenario": "test",
    "other": "file",
}
"""Each layer's name in the timeline."""
Reader = Callable[[str], Iterable[tuple[int, Json]]]
"""Turns text that is not JSON into records. Yields a line number with an object, or with a line of plain text."""


class Signature:
    """One way to recognise a format. Every condition that is given must be met."""

    __slots__ = ("head", "keys", "path", "test")

    def __init__(
        self,
        keys: str = "",
        *,
        path: str = "",
        head: str = "",
        test: Callable[[Object], object] | None = None,
    ) -> None:
        self.keys = frozenset(keys.split())
        """Top-level keys that a record must have."""
        self.path = path
        """A pattern for the end of the lower-case path, from the start of a name."""
        self.head = head
        """A pattern that the first lines of text match."""
        self.test = test


@dataclass(frozen=True, eq=False, slots=True)
class Format:
    """A kind of artifact. A field is named by a dotted path, and `a|b` takes the first that is present."""

    name: str
    layer: Layer
    about: str
    """The description in the generated list of formats."""
    signatures: tuple[Signature, ...]
    summary: str | Mapping[str, str] = ""
    """A template (see `formats.summary`), or one for each type with `*` for the rest."""
    syntax: Literal["document", "lines", "text"] = "document"
    reader: Reader | None = None
    fallback_path: str = ""
    """A path pattern that identifies the format of a file whose content cannot be read."""
    opaque: bool = False
    """True if the file is one user-defined value, so that an array is not split into records."""
    record_list: str = ""
    """The field of a document that holds a list of records. The document's other fields are one more record."""
    essential: bool = False
    """True if a diagnosis depends on such a file, so that an empty or unreadable one is reported as damaged."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """The required fields of each record type, with `*` for all other types. A required field may be null.
    `tasks.*.id` is a field of each item of a list.
    """
    seq: str = ""
    """The field whose trailing digits order the stream."""
    ts: str = ""
    """The field with a record's time."""
    type: str = ""
    """The field with a record's type."""
    path_captures: str = ""
    """A pattern whose named groups take `seq` and identifiers from the path."""
    run_kind: str = "sdk_run"
    """The kind of identifier that a plain `runId` is in this format."""
    identifiers: Mapping[str, str] = field(default_factory=dict)
    """Identifier kinds by path, beyond the field names that mean the same everywhere. `*` is any index."""
    credential_field: str = ""
    """A field in which the producer is known to write the credential that it uses."""
    routine_types: frozenset[str] = frozenset()
    """The record types that the timeline folds away."""
    producer: Producer | None = None
    """The mapping of records to an agent's events. Such a file may hold millions, so iterate over it only in SQL."""
    scraped: bool = False
    """True if the test runner scraped or invented the identifiers."""
    view: str = ""
    """The typed SQL view that lists these records."""

    def search_path(self, place: str) -> re.Match[str] | None:
        return _compiled(self.path_captures).search("/" + place) if self.path_captures else None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TypedView:
    """A typed SQL view: the common columns of `records`, then these, each a JSON path.

    `a>b` is `b` inside the JSON that `a` holds as text, `@kind` an identifier of the whole file, `::TYPE` a cast.
    """

    name: str
    about: str
    columns: Mapping[str, str]
