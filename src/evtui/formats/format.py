"""How a format is declared."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from evtui.formats.events import Producer
from evtui.values import Json, Object

Layer = Literal["agent-mux", "agent", "hooks", "sdk", "transport", "replay", "scenario", "other"]

Reader = Callable[[str], Iterable[tuple[int, Json]]]
"""Turns text that is not JSON into records: a line number, and an object or a line that stays text."""


class Signature:
    """One way to recognise a format. Everything given must hold."""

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
        """Top-level keys of a record."""
        self.path = path
        """A pattern for the end of the lower-case path, from the start of a name."""
        self.head = head
        """A pattern that the first lines of text match."""
        self.test = test


@dataclass(frozen=True, eq=False, slots=True)
class Format:
    """A kind of artifact. Paths are dotted, and `a|b` takes the first that is present."""

    name: str
    layer: Layer
    about: str
    signatures: tuple[Signature, ...]
    summary: str | Mapping[str, str] = ""
    """A template (see `formats.summary`), or one for each type with `*` for the rest."""
    syntax: Literal["document", "lines", "text"] = "document"
    reader: Reader | None = None
    damaged: str = ""
    """A path pattern that identifies the format when the content cannot be read."""
    opaque: bool = False
    """Whether the file is one value of the user's own, so that an array is not a list of records."""
    essential: bool = False
    """Whether an empty or unreadable file is damage."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """By type, with `*` for the rest, the fields without which a record cannot be understood. They may be null.
    `tasks.*.id` is a field of each item of a list.
    """
    seq: str = ""
    """The field whose trailing digits order the stream."""
    ts: str = ""
    type: str = ""
    in_path: str = ""
    """A pattern whose named groups take `seq` and identifiers from the path."""
    run_kind: str = "sdk_run"
    """What a bare `runId` names here."""
    identifiers: Mapping[str, str] = field(default_factory=dict)
    """Identifier kinds by path, beyond the field names that mean the same everywhere. `*` is any index."""
    credential: str = ""
    """A field in which the producer is known to write the credential that it uses."""
    routine: frozenset[str] = frozenset()
    """Types that the timeline folds away."""
    producer: Producer | None = None
    """How its records are an agent's events. Such a file may hold millions, which only SQL may walk."""
    scraped: bool = False
    """Whether the test runner scraped or invented the identifiers."""
    view: str = ""
    """The typed SQL view that lists these records."""

    def search_path(self, place: str) -> re.Match[str] | None:
        return _compiled(self.in_path).search("/" + place) if self.in_path else None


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
