"""The blocks that a report is made of. `layout.py` arranges them, and text, Markdown and HTML render them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import LayerOutcome
from evtui.model.facts import Cite
from evtui.rules.fixes import Choice
from evtui.rules.rule import Verdict
from evtui.views.rows import Segment, Tone


@dataclass(frozen=True)
class Section:
    title: str
    blocks: "Sequence[Block]"
    verdict: Verdict | None = None
    caveat: str = ""
    """Text beside the verdict, such as `with 2 warnings`."""
    summary: str = ""
    """A section with a summary matters less. A format that can fold shows only the summary at first."""
    shows_summary: bool = False
    """True if a terminal prints the summary too, since it says more than how many items there are."""

    @property
    def unfolded(self) -> "list[Block]":
        """The blocks with their folds opened. A table that a fold divided is one table again."""
        opened: list[Block] = []
        for outer in self.blocks:
            for block in outer.blocks if isinstance(outer, Fold) else [outer]:
                if opened and isinstance(block, Table) and isinstance(above := opened[-1], Table):
                    opened[-1] = replace(above, rows=[*above.rows, *block.rows])
                else:
                    opened.append(block)
        return opened


@dataclass(frozen=True)
class Fold:
    """Blocks that show only when the reader asks for them: by a click, or with `--verbose`."""

    summary: str
    blocks: "Sequence[Block]"
    hidden: int = 0
    """If set, a terminal says that there are this many more items."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"
    label: str = ""


@dataclass(frozen=True)
class Layers:
    outcomes: Sequence[LayerOutcome]


@dataclass(frozen=True)
class FindingBlock:
    finding: Finding
    title: str
    tags: Sequence[str]
    blocks: "Sequence[Block]"


@dataclass(frozen=True)
class Proof:
    cites: Sequence[Cite]


@dataclass(frozen=True)
class Quotation:
    """One line of evidence, as it is."""

    text: str


class Member(NamedTuple):
    """A scenario or a run in the overview, with its root cause."""

    name: str
    about: str
    scenario: str
    finding: Finding | None
    tags: Sequence[str]
    is_repeat: bool
    """True if an earlier member has the same cause, so that a terminal leaves the message out."""
    advice: "Sequence[Block]"


@dataclass(frozen=True)
class Members:
    noun: str
    members: Sequence[Member]


class TableRow(NamedTuple):
    cells: Sequence[Segment]
    cite: Cite | None = None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[TableRow]
    optional_column: str = ""
    """A column that a terminal has no room for."""


@dataclass(frozen=True)
class LeftOut:
    """The items that were cut from a list to keep the report small."""

    number: int
    noun: str


Block = (
    Section
    | Fold
    | Paragraph
    | Layers
    | FindingBlock
    | Proof
    | Quotation
    | Excerpt
    | Choice
    | Members
    | Table
    | LeftOut
)
