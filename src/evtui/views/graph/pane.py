"""The Graph pane: the joined identifiers, drawn in one lane for each layer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evtui.analysis.links.chains import Join
from evtui.analysis.scenario import Scenario
from evtui.diagnosis.results import Diagnosis
from evtui.views.findings.marks import Marks, mark
from evtui.views.graph import bundles as graph_bundles
from evtui.views.graph import lanes as graph_lanes
from evtui.views.graph import live as graph_live
from evtui.views.graph import rails
from evtui.views.graph import stack as graph_stack
from evtui.views.graph.nodes import Edge, Node, as_failed
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.wrapping import (
    Line,
    blank,
    clip,
    continuation,
    fold_mark,
    legend,
    measure,
    note,
    pad,
    paragraph,
    separated,
)

_WIDTH_FOR_BOXES = 88
_WIDEST_LANE = 22
_BRANCH_WIDTH = 3
_LEAST_ASIDE_WIDTH = 12
_NOTHING = (
    "There is nothing to draw: no run, session, hook, trace or replay bundle was found. "
    "Files lists what was loaded, and Timeline shows every record."
)


@dataclass(frozen=True, slots=True)
class _Stroke:
    tone: Tone
    across: str
    down: str
    corners: str
    """Top left, top right, bottom left and bottom right."""
    symbol: str


_STROKES: dict[Join, _Stroke] = {
    "joined": _Stroke("dim", "─", "│", "╭╮╰╯", "●"),
    "conflict": _Stroke("error", "═", "║", "╔╗╚╝", "≠"),
    "missing": _Stroke("warning", "╌", "╎", "┌┐└┘", "?"),
    "synthesized": _Stroke("synthesized", "┈", "┊", "╭╮╰╯", "≈"),
}
_MEANINGS = {"conflict": "conflicting ID"}


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    scenario = diagnosis.scenario
    marks = Marks(diagnosis.findings)
    failed = {run.id for run in diagnosis.runs if run.verdict == "fail" and run.kind != "agent_run"}
    errors = [f for f in diagnosis.findings if f.severity == "error" and f.failure_class == "agent_session"]
    failed |= {each.value for finding in errors for each in finding.subjects if each.kind == "session"}

    def drawn(key: str, lanes: Sequence[str], roots: Sequence[Node], lanes_width: int) -> list[Row]:
        drawing = _Drawing(lanes, lanes_width, width, Folds(toggled), marks, failed=failed)
        return list(drawing.rows(key, roots)) if roots else []

    # The last lane has the most text, so it gets about half of the width, and more for a bundle's tasks.
    found = [
        *drawn("part0", graph_live.lanes(scenario), graph_live.roots(scenario), width // 2),
        *drawn("part1", graph_lanes.drawn(scenario), graph_stack.roots(diagnosis), width // 2),
        *drawn("part2", graph_bundles.LANES, graph_bundles.roots(scenario), width * 2 // 5),
    ]
    if not found:
        return note("nothing", _NOTHING, width, "plain")
    if (apart := graph_stack.sessions_apart(scenario)) > 1:
        found[1:1] = note(
            "apart", f"Nothing in the evidence joins these {apart:,} sessions to each other.", width, indent=0
        )
    return found[1:] + legend("legend", _legend(scenario, marks), width)


def _legend(scenario: Scenario, marks: Marks) -> list[list[Segment]]:
    entries = [
        [
            Segment(f"{stroke.across * 2}{stroke.symbol}", stroke.tone),
            Segment(f" {_MEANINGS.get(join, join)}", "dim"),
        ]
        for join, stroke in _STROKES.items()
    ]
    if any(bundle.selected and bundle.selected.edges for bundle in scenario.bundles):
        entries += [[rails.TAKEN, Segment("taken", "dim")], [rails.NOT_TAKEN, Segment("not taken", "dim")]]
    if marks:
        entries.append([Segment("#1", "error"), Segment(" finding", "dim")])
    absent = graph_lanes.absent(scenario)
    if absent and scenario.chains and not scenario.live_tests:
        entries.append([Segment(f"Not captured: {', '.join(absent)}", "dim")])
    return entries


class _Drawing:
    """Draws nodes as rows. Lines run down and then right, so a row has the passing lines and one node or edge."""

    def __init__(
        self,
        lanes: Sequence[str],
        lanes_width: int,
        width: int,
        folds: Folds,
        marks: Marks,
        *,
        failed: set[str],
    ) -> None:
        """All lanes but the last share `lanes_width`. `failed` has the IDs of the runs and sessions that failed."""
        self._failed = failed
        self._width, self._folds, self._marks = width, folds, marks
        self._has_boxes = width >= _WIDTH_FOR_BOXES
        narrowest = max((len(lane) + 1 for lane in lanes[:-1]), default=_BRANCH_WIDTH)
        self._step = max(min(lanes_width // max(len(lanes) - 1, 1), _WIDEST_LANE), narrowest)
        self._margin = 2 if self._has_boxes else 0
        self._columns = {lane: self._margin + number * self._step for number, lane in enumerate(lanes)}

    def rows(self, key: str, roots: Sequence[Node]) -> Iterator[Row]:
        yield blank(key)
        yield Row(key, self._lane_titles(), selectable=False)
        was_tall = False
        for path, root in _keyed(key, roots):
            drawn = list(self._node(root, path, "", self._columns.get(root.lane, self._margin), is_root=True))
            is_tall = sum(row.selectable for row in drawn) > 1
            if was_tall:
                yield blank(path)
            yield from drawn
            was_tall = is_tall

    def _lane_titles(self) -> Line:
        segments: list[Segment] = []
        for number, lane in enumerate(self._columns, 1):
            lane_width = self._step - 1 if number < len(self._columns) else self._width - measure(segments)
            rule = Segment(f" {'─' * lane_width}"[: max(lane_width - len(lane), 0)], "dim")
            segments += pad([Segment(lane, "heading"), rule], lane_width + 1)
        return clip(segments[:-1], self._width)

    def _is_open(self, node: Node, key: str) -> bool:
        return node.is_open is None or self._folds.is_open(key, by_default=node.is_open)

    def _fold_symbol(self, node: Node, key: str) -> Line:
        return (fold_mark(self._is_open(node, key)),) if node.can_fold else ()

    def _node(self, node: Node, key: str, lines: str, column: int, *, is_root: bool = False) -> Iterator[Row]:
        """Draws a node and its children. Its own line starts at `column`, and `lines` pass on its left."""
        if node.identifier and node.identifier.value in self._failed:
            node = as_failed(node)
        is_open = self._is_open(node, key)
        children = node.children() if node.children and is_open else ()
        if node.lane and self._has_boxes and (is_open or not is_root):
            yield from self._box(node, key, lines, column, bool(children))
        else:
            yield from self._unboxed(node, key, lines, lines.ljust(column), bool(children))
        yield from self._children(children, key, lines.ljust(column))

    def _children(self, children: Sequence[Node], key: str, lines: str) -> Iterator[Row]:
        for number, (path, child) in enumerate(_keyed(key, children), 1):
            is_last = number == len(children)
            passing = lines + ("" if is_last else "│")
            fork = lines + ("╰" if is_last else "├")
            if child.rails:
                lead, hang = ([Segment(lines, "dim"), *line] for line in child.rails)
                yield from (drawn := self._wrapped(child, path, lead, hang))
                if len(drawn) == 1 and any(segment.text.strip() for segment in child.rails.below):
                    yield continuation(drawn[0], 1, clip(hang, self._width))
                continue
            if not (child.lane and child.edge):
                below = passing.ljust(len(lines) + _BRANCH_WIDTH - 1)
                grandchildren = child.children() if child.children and self._is_open(child, path) else ()
                yield from self._unboxed(child, path, below, f"{fork}─", bool(grandchildren))
                yield from self._children(grandchildren, path, below)
                continue
            leftmost_column = len(lines) + (0 if is_last else _BRANCH_WIDTH + self._margin)
            column = max(self._columns.get(child.lane, 0), leftmost_column)
            yield from self._edge(child.edge, path, fork, passing, column)
            yield from self._node(child, path, passing, column)

    def _edge(self, edge: Edge, key: str, fork: str, passing: str, column: int) -> list[Row]:
        stroke = _STROKES[edge.join]
        if column < len(fork):
            lead = [Segment(fork[:-1], "dim"), Segment(stroke.down, stroke.tone)]
        else:
            lead = [
                Segment(fork, "dim"),
                Segment(stroke.across * (column - len(fork)) + stroke.corners[1], stroke.tone),
            ]
        row = Row(f"{key}:edge", (Segment(edge.label, stroke.tone),))
        if edge.proof:
            record, field = edge.proof.record.id, edge.proof.field
            row = replace(row, record=record, field=field, link=Link(edge.view, record, field))
        hang = [Segment(passing.ljust(column), "dim"), Segment(stroke.down, stroke.tone)]
        return paragraph(row, self._width, [*lead, Segment(" ")], hang, most=4)

    def _row(self, node: Node, key: str, name: Sequence[Segment]) -> Row:
        is_open = self._is_open(node, key)
        stands_for = node.other_records if not (is_open and node.can_fold) else ()
        found = self._marks.on(stands_for if node.identifier else [node.record, *stands_for], node.identifier)
        facts = separated(node.facts if is_open else [*node.facts, *node.summary], "  ")
        parts = (name, [mark(found)] if found and node.is_marked else [], facts)
        return Row(
            key,
            tuple(segment for part in parts if part for segment in (Segment("  "), *part))[1:],
            record=node.record,
            field=node.field,
            identifier=node.identifier,
            link=node.link if not node.can_fold or (is_open and node.identifier) else None,
            expanded=is_open if node.can_fold else None,
            other_records=stands_for,
        )

    def _unboxed(self, node: Node, key: str, lines: str, lead: str, has_children: bool) -> list[Row]:
        """Draws a node without a box, on one line, or on more if its facts need them."""
        stroke = _STROKES[node.join]
        symbols = [*_symbol(node.join), *self._fold_symbol(node, key)]
        if node.lane and node.join == "joined":
            symbols.insert(0, Segment(f"{stroke.symbol} ", "accent"))
        hang = lines.ljust(len(lead)) + ("│" if has_children else "")
        start = [Segment(lead, "dim"), *(symbols or [Segment(" ")])]
        return self._wrapped(node, key, start, [Segment(hang, "dim")])

    def _wrapped(self, node: Node, key: str, lead: Sequence[Segment], hang: Sequence[Segment]) -> list[Row]:
        *drawn, last = paragraph(
            self._row(node, key, node.name), self._width, lead, hang, most=4 if node.rails else 3
        )
        if node.aside and self._width - measure(last.segments) >= min(
            len(node.aside) + 2, _LEAST_ASIDE_WIDTH
        ):
            last = replace(
                last, segments=clip((*last.segments, Segment(f"  {node.aside}", "dim")), self._width)
            )
        return [*drawn, last]

    def _box(self, node: Node, key: str, lines: str, column: int, has_children: bool) -> Iterator[Row]:
        stroke = _STROKES[node.join]
        left = Segment(lines.rstrip().ljust(column - self._margin), "dim")
        symbols = [*self._fold_symbol(node, key), *_symbol(node.join)]
        name = clip([*symbols, *node.name], max(self._width - len(left.text) - 16, 4))
        box_width = measure(name) + 2

        def border(corners: str, joint: str) -> Line:
            return left, Segment(
                corners[0] + (stroke.across + joint).ljust(box_width, stroke.across) + corners[1], stroke.tone
            )

        inlet, outlet = ("╩", "╤") if node.join == "conflict" else ("┴", "┬")
        top = border(stroke.corners[:2], inlet if node.edge else "")
        bottom = border(stroke.corners[2:], outlet if has_children else "")
        middle = (
            left,
            Segment(f"{stroke.down} ", stroke.tone),
            *name,
            Segment(f" {stroke.down}", stroke.tone),
            Segment(" "),
        )
        first, *rest = paragraph(self._row(node, key, ()), self._width, middle, bottom, most=2)
        yield Row(f"{key}\ntop", clip(top, self._width), selectable=False)
        yield first
        yield rest[0] if rest else Row(f"{key}\n1", clip(bottom, self._width), selectable=False)


def _symbol(join: Join) -> Line:
    return () if join == "joined" else (Segment(f"{_STROKES[join].symbol} ", _STROKES[join].tone),)


def _keyed(parent: str, nodes: Sequence[Node]) -> Iterator[tuple[str, Node]]:
    """Yields each node with a unique row key. Node keys can repeat, since evidence may hold two copies of a run."""
    seen: Counter[str] = Counter()
    for node in nodes:
        seen[node.key] += 1
        key = node.key if seen[node.key] == 1 else f"{node.key}~{seen[node.key]}"
        yield f"{parent}/{key}", node
