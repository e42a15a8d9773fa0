"""Draws a plan's edges as lines beside its tasks, as `git log --graph` does for commits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evtui.model.bundles import PlanEdge
from evtui.views.rows import Segment

TAKEN, NOT_TAKEN = Segment("│ ", "ok"), Segment("⋮ ", "dim")
_MOST_COLUMNS = 8
_CORNERS = {(True, True): "┤┼", (True, False): "╯┴", (False, True): "╮┬"}
"""By whether a line ends and whether one starts here: the corner at the far end, and the joint on the way to it."""


class Rails(NamedTuple):
    """The lines on a task's row, with its symbol among them, and on the rows below it."""

    own: Sequence[Segment]
    below: Sequence[Segment]


def draw(
    symbols: dict[str, Segment], edges: Sequence[PlanEdge], is_taken: Callable[[PlanEdge], bool]
) -> dict[str, Rails]:
    """`symbols` has the tasks in the order of their rows. The result is empty if the lines would be too wide.

    An edge that leads back to an earlier row is not drawn.
    """
    rows = {id: number for number, id in enumerate(symbols)}
    leaving: dict[str, list[PlanEdge]] = defaultdict(list)
    for edge in edges:
        if rows.get(edge.source, len(rows)) < rows.get(edge.target, -1):
            leaving[edge.source].append(edge)
    columns: list[PlanEdge | None] = []
    found = {}
    for id, symbol in symbols.items():
        ending = [number for number, edge in enumerate(columns) if edge and edge.target == id]
        columns = [None if number in ending else edge for number, edge in enumerate(columns)]
        own = ending[0] if ending else _free(columns, 0)
        starting = []
        for edge in sorted(leaving[id], key=lambda edge: rows[edge.target]):
            starting.append(_free(columns, own))
            columns[starting[-1]] = edge
        if len(columns) > _MOST_COLUMNS:
            return {}
        below = [_line(edge, is_taken) for edge in columns]
        found[id] = Rails(_row(symbol, own, ending, starting, below), below)
    # Every row is as wide as the last, so that the tasks' names line up.
    return {
        id: Rails(*([*line, Segment("  " * (len(columns) - len(line)))] for line in each))
        for id, each in found.items()
    }


def _free(columns: list[PlanEdge | None], start: int) -> int:
    if None not in columns[start:]:
        columns.append(None)
    return columns.index(None, start)


def _line(edge: PlanEdge | None, is_taken: Callable[[PlanEdge], bool]) -> Segment:
    if edge is None:
        return Segment("  ")
    return TAKEN if is_taken(edge) else NOT_TAKEN


def _row(
    symbol: Segment, own: int, ending: Sequence[int], starting: Sequence[int], below: Sequence[Segment]
) -> list[Segment]:
    last, row = max([own, *ending, *starting]), list(below)
    row[own] = Segment(symbol.text.strip() + ("─" if own < last else " "), symbol.tone)
    for number in range(own + 1, last + 1):
        corners = _CORNERS.get((number in ending, number in starting))
        # A line that only passes is drawn over the crossing one, so that it does not look like a joint.
        shape = corners[number < last] if corners else below[number].text.strip() or "─"
        row[number] = Segment(shape + ("─" if number < last else " "), "dim")
    return row
