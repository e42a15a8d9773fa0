"""The user's position in the explorer, and the history of positions."""

from dataclasses import dataclass, replace

from evtui.formats.identifiers import Identifier
from evtui.views.rows import Row


@dataclass(frozen=True, slots=True)
class Selection:
    record: int | None = None
    field: str = ""
    identifier: Identifier | None = None

    @property
    def record_and_field(self) -> tuple[int | None, str]:
        return self.record, self.field

    def is_folded_into(self, row: Row) -> bool:
        """True if the selected record is hidden inside this closed fold."""
        is_the_row = (row.record, row.field) == self.record_and_field
        return row.expanded is False and self.record in row.other_records and not is_the_row

    def filled_from(self, own: "Selection") -> "Selection":
        """Returns this selection with its gaps filled from `own`, the selection of the row that a jump reached."""
        if self.record not in (None, own.record):
            return self
        return Selection(own.record, self.field or own.field, self.identifier or own.identifier)

    @classmethod
    def of(cls, row: Row | None) -> "Selection":
        if row is None:
            return cls()
        identifier = row.identifier or next(
            (segment.identifier for segment in row.segments if segment.identifier), None
        )
        return cls(row.record, row.field, identifier)


@dataclass(frozen=True, slots=True)
class Place:
    """Everything that going back restores: the view, the cursor, the filter and the folds."""

    scenario: str = ""
    view: str = "timeline"
    key: str | None = None
    """The key of the row under the cursor."""
    height: int | None = None
    """The cursor's distance from the top of the pane, in lines."""
    selection: Selection = Selection()
    query: str = ""
    """The filter, or in the SQL view the statement."""
    toggled: frozenset[str] = frozenset()
    opened: frozenset[str] = frozenset()
    """The folds that a jump opened, and that the next jump closes."""
    stream: str = ""
    unfolded: bool = False
    baseline: str = ""
    """The good scenario of a comparison."""
    baseline_run: str = ""
    compared_run: str = ""
    """The bad run, if two runs are compared. `baseline_run` is then the good run."""
    run: str = ""
    """The ID of the only run that is shown, or empty if all runs are."""
    shown_run: str = ""
    """The run that the Run view shows while the other views show all runs."""
    sort: int = 0
    pane: str = "main"
    detail_key: str | None = None
    detail_toggled: frozenset[str] = frozenset()

    @property
    def folds(self) -> frozenset[str]:
        return self.toggled ^ self.opened

    @property
    def tab(self) -> tuple[str, str]:
        return self.scenario, self.view

    @property
    def listing_key(self) -> tuple[object, ...]:
        """The fields that determine the rows, apart from their folds."""
        compared = self.baseline, self.baseline_run, self.compared_run
        return (
            self.scenario,
            self.run,
            self.shown_run,
            self.view,
            self.query,
            self.stream,
            self.unfolded,
            self.sort,
            *compared,
        )

    def at(self, selection: Selection) -> "Place":
        """Returns this place with another selection and no cursor position."""
        return replace(self, selection=selection, key=None, height=None, pane="main", detail_key=None)


LastPlaces = dict[tuple[str, str], Place]
"""The last place in each view, by `Place.tab`."""


class History:
    def __init__(self) -> None:
        self._stacks: dict[str, list[Place]] = {"back": [], "forward": []}

    def leave(self, place: Place) -> None:
        self._stacks["back"].append(place)
        self._stacks["forward"].clear()

    def has(self, direction: str) -> bool:
        return bool(self._stacks[direction])

    def step(self, direction: str, here: Place) -> Place:
        self._stacks["forward" if direction == "back" else "back"].append(here)
        return self._stacks[direction].pop()

    def rename_scenario(self, old: str, new: str) -> None:
        for stack in self._stacks.values():
            stack[:] = [replace(place, scenario=new) if place.scenario == old else place for place in stack]
