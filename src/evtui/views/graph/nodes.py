"""The graph's nodes and edges. A node's children are computed only when it is unfolded."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from evtui.analysis.links.chains import Join, JoinEvidence
from evtui.analysis.spans.span import outcome_of
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.text import one_line, short_id
from evtui.views.graph.rails import Rails
from evtui.views.identifiers import shortened
from evtui.views.rows import Link, Segment, Tone
from evtui.views.symbols import OPEN_NODE, OUTCOMES, Appearance

SMALL_GROUP = 6
"""A node group with more members than this starts folded."""
_PAGE_SIZE = 50
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Edge:
    label: str
    """The field that joins the two nodes."""
    proof: Cite | None
    join: Join = "joined"
    view: str = "timeline"
    """The view that opens to show the proof."""


@dataclass(frozen=True, slots=True)
class Node:
    key: str
    """Unique among its siblings."""
    name: Sequence[Segment]
    facts: Sequence[Segment] = ()
    record: int | None = None
    field: str = ""
    identifier: Identifier | None = None
    lane: str = ""
    """The lane of a trunk node. Other nodes have none, and are indented below their parent."""
    edge: Edge | None = None
    """The edge from the parent. Only a trunk node has one."""
    join: Join = "joined"
    children: "Callable[[], Sequence[Node]] | None" = None
    is_open: bool | None = None
    """True if the node starts unfolded. None if it cannot fold."""
    summary: Sequence[Segment] = ()
    """Text that is shown only while the node is folded."""
    aside: str = ""
    """Text for the rest of the line, shown only if there is room."""
    view: str = "timeline"
    other_records: tuple[int, ...] = ()
    """The other records that the node represents, or hides while it is folded."""
    rails: Rails | None = None
    """Lines of the node's own, which replace the branch from its parent."""
    is_marked: bool = True
    """False if the node shares its record with its siblings, so that a finding's mark would appear on them all."""

    @property
    def can_fold(self) -> bool:
        return self.is_open is not None

    @property
    def link(self) -> Link | None:
        return Link(self.view, self.record, self.field, identifier=self.identifier) if self.record else None


def edge_of(evidence: JoinEvidence, view: str = "timeline") -> Edge:
    label = (
        f"{evidence.reason}: {one_line(shortened(evidence.quotation), 90)}"
        if evidence.quotation
        else evidence.reason
    )
    return Edge(label, evidence.cites[0], evidence.join, view)


def named(word: str, identifier: Identifier, join: Join = "joined") -> list[Segment]:
    """Such as `session 04d965c6`."""
    tone: Tone = "synthesized" if join == "synthesized" else "plain"
    return [
        Segment(f"{word} " if word else "", "strong"),
        Segment(short_id(identifier.value), tone, identifier),
    ]


def _appearance(word: str) -> Appearance:
    return OPEN_NODE if outcome_of(word) == "open" else OUTCOMES[outcome_of(word)]


def state(word: str, text: str = "") -> Segment:
    """The symbol of a status, followed by `text` or else by the status itself."""
    return _appearance(word).segment(text or word)


def as_failed(node: Node) -> Node:
    """Gives a good ending the symbol of a failure, for a run or a session whose verdict is `fail`."""
    marked = {state(ending): state("failed", ending) for ending in ("completed", "replied")}
    return replace(node, facts=[marked.get(fact, fact) for fact in node.facts])


def symbol(word: str) -> Segment:
    """The symbol of a status alone, for the start of a line."""
    return _appearance(word).segment()


def tally(states: Iterable[str] | Counter[str]) -> list[Segment]:
    """Counts each status, such as `✗ 1 error` and `✓ 3 ok`. Successes come last."""
    counted = +Counter(states)
    return [
        state(word, f"{counted[word]:,} {word}")
        for word in sorted(counted, key=lambda word: (outcome_of(word) == "ok", word))
    ]


def paged(stop: int, fetch: Callable[[int, int], Sequence[Node]], start: int = 0) -> Sequence[Node]:
    """The nodes from `start` to `stop`. If there are many, they are nested in folded ranges."""
    size = 1
    while size * _PAGE_SIZE < stop - start:
        size *= _PAGE_SIZE
    if size == 1:
        return fetch(start, stop)

    def part(first: int, last: int) -> Node:
        name = [Segment(f"{first + 1:,}–{last:,}", "dim")]
        return Node(f"{first}-{last}", name, children=lambda: paged(last, fetch, first), is_open=False)

    return [part(first, min(first + size, stop)) for first in range(start, stop, size)]


def each(members: Sequence[_T], node: Callable[[_T], Node]) -> Sequence[Node]:
    return paged(len(members), lambda start, stop: [node(member) for member in members[start:stop]])
