"""From a wish to a place with its rows. All of it runs off the screen's thread."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evtui.store import Record
from evtui.tui.evidence import Evidence
from evtui.tui.opening import first_view
from evtui.tui.place import Place, Selection
from evtui.tui.views import VIEWS
from evtui.views.listing import Listed, Listing
from evtui.views.rows import Link
from evtui.views.wrapping import note

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding

_AHEAD = 24
"""Rows either side of the cursor that are read before they are shown."""
_DEEPEST_FOLD = 4
_VIEW_OF_LAYER = {"hooks": "hooks", "replay": "replay"}


@dataclass(frozen=True, slots=True)
class Arrival:
    place: Place
    listing: Listing
    index: int | None
    caption: list[str]
    is_on_selection: bool = False
    """Whether the cursor is there because of the place's selection, which the record pane then shows."""
    message: str = ""


@dataclass(frozen=True, slots=True)
class Routes:
    evidence: Evidence
    width: int

    def listing(self, place: Place) -> Listing:
        view = VIEWS[place.view]
        listing = view.obstacle(self.evidence, place, self.width) or view.listing(
            self.evidence, place, self.width
        )
        said = "Nothing matches. Press f to change the filter, or esc to clear it."
        return listing or Listed(note("empty", said if place.query else "There are no records.", self.width))

    def to(self, place: Place) -> Arrival:
        """At the row with the place's key."""
        view, listing = VIEWS[place.view], self.listing(place)
        index = listing.index_of(place.key) if place.key else None
        listing.window(max((index or 0) - _AHEAD, 0), (index or 0) + _AHEAD)
        return Arrival(place, listing, index, view.caption(self.evidence, place), index is not None)

    def to_key(self, place: Place, listing: Listing, key: str) -> Arrival:
        """At a row that may be folded away."""
        head = listing.fold_over(key)
        opened = (
            place.opened if place.view != "timeline" else frozenset([head] if head else []) - place.toggled
        )
        return self.to(replace(place, key=key, opened=opened))

    def to_selection(self, place: Place) -> Arrival | None:
        """A folded row that hides the record is opened, and so on inwards."""
        place, found = replace(place, key=None, opened=frozenset()), None
        for _ in range(_DEEPEST_FOLD):
            listing = self.listing(place)
            if (key := VIEWS[place.view].key_for(self.evidence, listing, place.selection)) is None:
                break
            found = self.to_key(place, listing, key)
            (row,) = found.listing.window(found.index or 0, (found.index or 0) + 1)
            is_inside = place.selection.record in row.also and (row.record, row.field) != place.selection.spot
            if not (row.expanded is False and is_inside):
                break
            place = replace(place, opened=place.opened | {key})
        return found

    def near(self, place: Place, selection: Selection) -> Arrival:
        """At the selection if these rows have it, else where the place was left."""
        is_new = selection.record not in (None, place.selection.record) or (
            place.key is None and selection.record
        )
        found = self.to_selection(place.at(replace(selection, identifier=None))) if is_new else None
        if (
            is_new
            and not found
            and selection.identifier
            and selection.identifier.kind in ("tool_call", "effect")
        ):
            found = self.to_selection(place.at(Selection(identifier=selection.identifier)))
            return replace(found, is_on_selection=False) if found else self.to(place)
        return found or self.to(place)

    def to_record(self, selection: Selection, places: Iterable[Place] = ()) -> Arrival | str:
        """In the first of the places that has the record, or else in the whole timeline of its scenario."""
        record = self.evidence.record(selection.record)
        if record is None:
            return f"There is no record {selection.record}."
        scenario = self.scenario_of(record)
        for place in (*places, Place(scenario)):
            if place.scenario == scenario and (found := self.to_selection(place.at(selection))):
                return found
        return "That record has left its file."

    def to_finding(self, scenario: str, finding: "Finding") -> Arrival | str:
        """Unfolded, wherever it lies: in a folded section, or under the findings that it follows from."""
        from evtui.diagnosis.verdicts import lineage
        from evtui.views.findings.pane import key_of

        opened = frozenset(map(key_of, lineage(finding, self.evidence.diagnoses[scenario].findings)))
        tries = (opened & {key_of(finding)}, opened, opened | {"notes"})
        arrivals = (self.to(Place(scenario, "findings", key_of(finding), opened=folds)) for folds in tries)
        return next((arrival for arrival in arrivals if arrival.index is not None), finding.message)

    def scenario_of(self, record: Record) -> str:
        return record.artifact.scenario if record.artifact.scenario in self.evidence.scenarios else ""

    def suiting(self, record_id: int | None, left: dict[tuple[str, str], Place]) -> Iterator[Place]:
        """The view that is made for a record's layer."""
        record = self.evidence.record(record_id)
        if record and (view := _VIEW_OF_LAYER.get(record.format.layer)):
            scenario = self.scenario_of(record)
            yield replace(left.get((scenario, view), Place(scenario, view)), query="")

    def along(self, link: Link, here: Place, left: dict[tuple[str, str], Place]) -> Arrival | str:
        """`left` has each view as it was left, by scenario and name."""
        selection = Selection(link.record, link.field, link.identifier)
        record = self.evidence.record(link.record)
        scenario = link.scenario or (self.scenario_of(record) if record else here.scenario)
        if not link.view and record:
            suiting = (place for place in self.suiting(link.record, left) if place.view != here.view)
            stays = [here] if here.view == "timeline" else []
            return self.to_record(selection, [*stays, *suiting])
        diagnosis = self.evidence.diagnosis(scenario)
        view = link.view or (first_view(diagnosis) if diagnosis else "timeline")
        if view == "findings" and diagnosis and (finding := _meant(link, diagnosis.findings)):
            return self.to_finding(scenario, finding)
        place = Place(scenario, view, query=link.query, stream=link.stream)
        if view != "timeline" and (earlier := left.get((scenario, view))):
            place = replace(place, toggled=earlier.toggled)
        if found := self.to_selection(place.at(selection)):
            return found
        if record and not (link.query or link.scenario):
            return self.to_record(selection)
        arrival = self.to(place)
        first = Selection.of(next(iter(arrival.listing.window(0, 1)), None))
        if view == "timeline" and link.identifier and first.record:
            return self.to_selection(place.at(replace(first, identifier=link.identifier))) or arrival
        return arrival


def _meant(link: Link, findings: "Sequence[Finding]") -> "Finding | None":
    if link.finding:
        return findings[link.finding - 1]
    citing = [f for f in findings if any(cited.record == link.record for cited in f.evidence)]
    return min(citing, key=lambda finding: finding.evidence[0].record != link.record, default=None)
