"""The rows that every pane is made of. The explorer's theme gives each tone a style."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from evtui.formats.identifiers import Identifier

Tone = Literal[
    "plain", "strong", "dim", "heading", "ok", "warning", "error", "accent", "synthesized", "alert"
]
"""`alert` is drawn in reverse video, for the one thing on the screen that must not be missed."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A piece of styled text on one line. The text is never read as markup, and is made printable when drawn."""

    text: str
    tone: Tone = "plain"
    identifier: Identifier | None = None
    """Makes the text a link, in that identifier's own colour unless the tone is `alert` or `synthesized`."""


@dataclass(frozen=True, slots=True)
class Link:
    """The target that enter opens: a record in a view, or another scenario."""

    view: str = ""
    """A tab's name in lower case. If empty, the view that suits the record is used."""
    record: int | None = None
    field: str = ""
    scenario: str | None = None
    identifier: Identifier | None = None
    stream: str = ""
    """In the timeline, the one stream or file to show."""
    query: str = ""
    """The filter to set, or in the SQL view the statement to run."""
    run: str | None = None
    """The ID of the run to narrow the evidence to."""
    finding: int | None = None
    """The number of the finding to open in the Findings view. If None, a finding that cites the record is opened."""


@dataclass(frozen=True, slots=True)
class Row:
    """One screen line."""

    key: str
    """A name that is unique in its view and the same at any width, so that the cursor and folds can be restored."""
    segments: tuple[Segment, ...]
    record: int | None = None
    """The ID of the record that the record pane shows while the cursor is on this row."""
    field: str = ""
    """The dotted path of the field to highlight in the record."""
    identifier: Identifier | None = None
    """The identifier that `o` follows and `y` copies."""
    link: Link | None = None
    expanded: bool | None = None
    """True if the row is an open fold, False if it is a closed fold, and None if it cannot fold."""
    selectable: bool = True
    """False for lines that the cursor skips, such as headings, blank lines and the continuation of wrapped text."""
    other_records: tuple[int, ...] = ()
    """The IDs of other records that this row represents, so that a jump to any of them lands here."""
    search_text: Callable[[], str] = dataclasses.field(default=str, compare=False)
    """Returns extra text that a search matches but that is not shown."""

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments)


@dataclass(frozen=True, slots=True)
class Folds:
    toggled: frozenset[str] = frozenset()
    """The keys of the rows that the user opened or closed, against their default."""
    is_all_open: bool = False

    def is_open(self, key: str, *, by_default: bool = False) -> bool:
        return self.is_all_open or (not by_default if key in self.toggled else by_default)


ALL_OPEN = Folds(is_all_open=True)
