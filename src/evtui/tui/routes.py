"""Loads the rows for a place, and finds the cursor's row among them. Runs off the UI thread."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evtui.browsing import Snapshot
from evtui.tui.opening import first_view
from evtui.tui.place import LastPlaces, Place, Selection
from evtui.tui.views import VIEW_OF_LAYER, VIEWS
from evtui.views.listing import Listing, StaticListing
from evtui.views.rows import Link
from evtui.views.wrapping import note

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding

_READ_AHEAD_ROWS = 24
"""How many rows on either side of the cursor are fetched before a place is shown."""
_DEEPEST_FOLD = 4
_NO_MATCH = "Nothing matches. Press f to change the filter, or esc to clear it."
_OUTSIDE = "That record is not part of this run. W shows all runs."
EMPTY = "empty"
"""The key of the row that says that there are no rows."""


@dataclass(frozen=True, slots=True)
class Arrival:
    """A place with its loaded rows and the index of the cursor's row."""

    place: Place
    listing: Listing
    index: int | None
    caption: list[str]
    is_on_selection: bool = False
    """True if the cursor's row was found for the place's selection, which the record pane then shows."""
    message: str = ""


@dataclass(frozen=True, slots=True)
class Routes:
    evidence: Snapshot
    width: int

    def listing(self, place: Place) -> Listing:
        view = VIEWS[place.view]
        if placeholder := view.placeholder(self.evidence, place, self.width):
            return placeholder
        why_empty = _NO_MATCH if place.query else "There are no records."
        return view.listing(self.evidence, place, self.width) or StaticListing(
            note(EMPTY, why_empty, self.width)
        )

    def to(self, place: Place) -> Arrival:
        """Loads a place, with the cursor on the row that has the place's key."""
        view, listing = VIEWS[place.view], self.listing(place)
        index = listing.index_of(place.key) if place.key else None
        listing.window(max((index or 0) - _READ_AHEAD_ROWS, 0), (index or 0) + _READ_AHEAD_ROWS)
        return Arrival(place, listing, index, view.caption(self.evidence, place), index is not None)

    def to_key(self, place: Place, listing: Listing, key: str) -> Arrival:
        """Loads a place with the cursor on the row `key`, opening the fold that hides the row."""
        opened = VIEWS[place.view].opened_for(place, listing, key)
        return self.to(replace(place, key=key, opened=opened))

    def to_selection(self, place: Place) -> Arrival | None:
        """Loads a place with the cursor on its selection, opening folds as needed. None if no row has it."""
        place, found = replace(place, key=None, opened=frozenset()), None
        for _ in range(_DEEPEST_FOLD):
            listing = self.listing(place)
            if (key := VIEWS[place.view].key_for(self.evidence, listing, place.selection)) is None:
                break
            found = self.to_key(place, listing, key)
            (row,) = found.listing.window(found.index or 0, (found.index or 0) + 1)
            if not place.selection.is_folded_into(row):
                break
            place = replace(place, opened=place.opened | {key})
        return found

    def near(self, place: Place, selection: Selection) -> Arrival:
        """Loads a place with the cursor on `selection` if a row has it, otherwise on the place's own key."""
        is_as_left = place.key is not None and selection.record == place.selection.record
        if selection.record is None or is_as_left:
            return self.to(place)
        if found := self.to_selection(place.at(replace(selection, identifier=None))):
            return found
        identifier = selection.identifier
        is_call_or_effect = identifier is not None and identifier.kind in ("tool_call", "effect")
        if is_call_or_effect and (found := self.to_selection(place.at(Selection(identifier=identifier)))):
            return replace(found, is_on_selection=False)
        return self.to(place)

    def to_record(self, selection: Selection, places: Iterable[Place] = ()) -> Arrival | str:
        """Goes to a record in the first of `places` that shows it, otherwise in its scenario's full timeline."""
        record = self.evidence.record(selection.record)
        if record is None:
            return f"There is no record {selection.record}."
        scenario = self.evidence.scenario_of(record)
        for place in (*places, Place(scenario)):
            if place.scenario == scenario and (found := self.to_selection(place.at(selection))):
                return found
        return _OUTSIDE if self.evidence.run else "That record is no longer in its file."

    def to_finding(self, scenario: str, finding: "Finding") -> Arrival | str:
        """Goes to a finding in the Findings view, opening the finding and any cause or section that hides it."""
        from evtui.views.findings.pane import key_of

        opened = frozenset(map(key_of, finding.with_causes()))
        tries = (opened & {key_of(finding)}, opened, opened | {"notes"})
        arrivals = (self.to(Place(scenario, "findings", key_of(finding), opened=folds)) for folds in tries)
        return next((arrival for arrival in arrivals if arrival.index is not None), finding.message)

    def layer_places(self, record_id: int | None, last_places: LastPlaces) -> Iterator[Place]:
        """Yields a place in the view that is made for the record's layer, if there is such a view."""
        record = self.evidence.record(record_id)
        if record and (view := VIEW_OF_LAYER.get(record.format.layer)):
            scenario = self.evidence.scenario_of(record)
            yield replace(last_places.get((scenario, view), Place(scenario, view)), query="")

    def to_link(self, link: Link, here: Place, last_places: LastPlaces) -> Arrival | str:
        selection = Selection(link.record, link.field, link.identifier)
        record = self.evidence.record(link.record)
        scenario = link.scenario or (self.evidence.scenario_of(record) if record else here.scenario)
        if not link.view and record:
            layer_places = (
                place for place in self.layer_places(link.record, last_places) if place.view != here.view
            )
            stays = [here] if VIEWS[here.view].has_every_record else []
            return self.to_record(selection, [*stays, *layer_places])
        diagnosis = self.evidence.diagnosis(scenario)
        view = VIEWS[link.view or (first_view(diagnosis) if diagnosis else "timeline")]
        if view.lists_findings and diagnosis and (finding := _linked_finding(link, diagnosis.findings)):
            return self.to_finding(scenario, finding)
        place = Place(scenario, view.name, query=link.query, stream=link.stream)
        if view.keeps_folds and (earlier := last_places.get(place.tab)):
            place = replace(place, toggled=earlier.toggled)
        if found := self.to_selection(place.at(selection)):
            return found
        if record and not (link.query or link.scenario):
            return self.to_record(selection)
        arrival = self.to(place)
        first = Selection.of(next(iter(arrival.listing.window(0, 1)), None))
        if view.has_every_record and link.identifier and first.record:
            return self.to_selection(place.at(replace(first, identifier=link.identifier))) or arrival
        return arrival


def _linked_finding(link: Link, findings: "Sequence[Finding]") -> "Finding | None":
    if link.finding:
        return findings[link.finding - 1]
    citing = [f for f in findings if f.cites(link.record)]
    return min(citing, key=lambda finding: finding.evidence[0].record.id != link.record, default=None)
