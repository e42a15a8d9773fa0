"""The rows that every pane is made of. The explorer gives each tone its look."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from evtui.formats.identifiers import Identifier

Tone = Literal[
    "plain", "strong", "dim", "heading", "ok", "warning", "error", "accent", "synthesized", "alert"
]
"""`alert` is reversed, for the one thing on the screen that must not be missed."""


@dataclass(frozen=True, slots=True)
class Segment:
    """Text on one line. It is never markup, and the explorer makes it printable."""

    text: str
    tone: Tone = "plain"
    identifier: Identifier | None = None
    """Makes the text a link, in that identifier's own colour unless the tone is `alert` or `synthesized`."""


@dataclass(frozen=True, slots=True)
class Link:
    """Where enter leads: a record in a view, or another scenario."""

    view: str = ""
    """A tab's name in lower case. Without one, the view that suits the record."""
    record: int | None = None
    field: str = ""
    scenario: str | None = None
    identifier: Identifier | None = None
    stream: str = ""
    """In the timeline, the one stream or file to show."""
    query: str = ""
    """The filter to set, or in the SQL view the statement to run."""
    run: str | None = None
    """The run to show alone from then on."""
    finding: int | None = None
    """In the Findings view, the one to open. Without it, the first that cites the record."""


@dataclass(frozen=True, slots=True)
class Row:
    """One screen line."""

    key: str
    """Unique in its view and the same at any width, so that the cursor and the folds can be restored."""
    segments: tuple[Segment, ...]
    record: int | None = None
    """What the record pane shows while the cursor is here."""
    field: str = ""
    """The dotted field to point at in that record."""
    identifier: Identifier | None = None
    """What `o` follows and `y` copies."""
    link: Link | None = None
    expanded: bool | None = None
    """None if the row cannot fold. A view takes the keys of the rows that the user toggled from their default."""
    selectable: bool = True
    """False for rules, blank lines and the continuation of wrapped text."""
    also: tuple[int, ...] = ()
    """Other records that this row stands for, so that a jump to one of them lands here."""
    hidden_words: Callable[[], str] = dataclasses.field(default=str, compare=False)
    """What a search finds it by, beside its text."""

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments)


@dataclass(frozen=True, slots=True)
class Folds:
    toggled: frozenset[str] = frozenset()
    """The keys of the rows that the user opened or closed."""

    def is_open(self, key: str, *, by_default: bool = False) -> bool:
        return not by_default if key in self.toggled else by_default
