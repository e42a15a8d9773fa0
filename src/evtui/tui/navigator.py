"""Going places: the main pane's rows, the history, and each view as it was left."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from evtui.tui.evidence import Evidence, Stage
from evtui.tui.place import History, Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.tui.views import VIEWS, View
from evtui.views.listing import Listed
from evtui.views.rows import Link
from evtui.views.wrapping import note

if TYPE_CHECKING:
    from evtui.tui.explorer import Explorer

_PAUSE = 0.05

Route = Callable[[Routes], Arrival | str]
"""Gives where to go, or why not."""


class Navigator:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer, self._panes = explorer, explorer.panes
        self.place = Place()
        self.history = History()
        self.left: dict[tuple[str, str], Place] = {}
        self.chosen = Selection()
        """What the user last moved or jumped to. Another view opens on it if it can."""
        self._shown: tuple[Evidence, int, int] | None = None
        """The evidence, its stage and the width that the rows were made for."""

    @property
    def view(self) -> View:
        return VIEWS[self.place.view]

    def here(self) -> Place:
        main, pane = self._panes.main, self._panes.active.id or "main"
        height = main.height_of_cursor if main.row else self.place.height
        return replace(self.place, height=height, pane=pane)

    def _wanted(self) -> tuple[Evidence, int, int]:
        return self._explorer.evidence, self._explorer.evidence.stage, self._panes.main.room

    def travel(self, route: Route, *, is_step: bool = True, chooses: bool = True) -> None:
        """`is_step` puts the place that is left into the history."""
        wanted = self._wanted()

        def arrive(outcome: Arrival | str) -> None:
            if isinstance(outcome, str):
                self._explorer.say(outcome)
                return
            if wanted[1] < Stage.LOADED:
                # Loading may have ended on the way, and given the scenario its name.
                outcome = replace(outcome, place=replace(outcome.place, scenario=self.place.scenario))
            if is_step:
                self.history.leave(self.here())
            self._show(outcome, wanted)
            if chooses and outcome.is_on_selection:
                self.chosen = self.place.selection

        self._explorer.background.drop("refresh")
        self._explorer.work(lambda: route(Routes(wanted[0], wanted[2])), arrive)

    def follow(self, link: Link) -> None:
        here, left = self.here(), dict(self.left)
        self.travel(lambda routes: routes.along(link, here, left))

    def change(self, place: Place, *, is_step: bool = True) -> None:
        """To other rows of this view, keeping the selected record where they have it."""
        height = self.here().height

        def route(routes: Routes) -> Arrival:
            found = routes.to_selection(replace(place.at(place.selection), height=height))
            return found or routes.to(place.at(Selection()))

        self.travel(route, is_step=is_step)

    def restore(self, place: Place, *, chooses: bool = True) -> None:
        self._enter(place)
        self.travel(lambda routes: routes.to(place), is_step=False, chooses=chooses)

    def switch(self, view: str, scenario: str) -> None:
        if (scenario, view) == (self.place.scenario, self.place.view):
            self._panes.activate(self._panes.main)
            return
        self.history.leave(self.here())
        scenario = next(iter(self._explorer.evidence.scenarios)) if view == "overview" else scenario
        place = replace(self.left.get((scenario, view), Place(scenario, view)), pane="main")
        # The root cause counts as chosen, although the explorer and not the user put the cursor there.
        chosen = self.chosen if self.chosen.record or self.place.view != "findings" else self.place.selection
        self._enter(place)
        if view in ("sql", "overview"):
            self.travel(lambda routes: routes.to(place), is_step=False, chooses=False)
        else:
            self.travel(lambda routes: routes.near(place, chosen), is_step=False, chooses=False)

    def _enter(self, place: Place) -> None:
        """The tab changes at once, however long its rows take."""
        is_other = (place.scenario, place.view) != (self.place.scenario, self.place.view)
        is_other_query = is_other or place.query != self.place.query
        self.left[self.place.scenario, self.place.view] = self.here()
        self.place = place
        if is_other:
            self._shown = None
            self._panes.main.show(Listed())
            self._panes.main.entitle(self.view.title)
            self._panes.detail.show(Listed())
            self._panes.offer(self._panes.main)
        self._panes.lay_out(editor=place.view == "sql", detail=None if self.view.detail_title else False)
        if place.view == "sql" and is_other_query and self._panes.editor:
            self._panes.editor.put(place.query)

    def refresh(self) -> None:
        """Make the rows again if the evidence or the width changed. Keys go on working meanwhile."""
        wanted, place, background = self._wanted(), self.place, self._explorer.background
        if wanted == self._shown or background.is_busy("main", "refresh") or not wanted[2]:
            return

        def arrive(arrival: Arrival) -> None:
            here, listing = self.here(), arrival.listing
            index = listing.index_of(here.key) if here.key else None
            is_tailing = self._panes.main.is_at_end or not here.key
            if self._explorer.is_following and here.view == "timeline" and is_tailing:
                arrival = replace(arrival, index=len(listing) - 1, is_on_selection=False)
                here = replace(here, height=self._panes.main.page - 1)
            else:
                near = self._panes.main.cursor if index is None else index
                arrival = replace(arrival, index=near, is_on_selection=index is not None)
            self._show(replace(arrival, place=here), wanted)

        background.start("refresh", lambda: Routes(wanted[0], wanted[2]).to(place), arrive)

    def _show(self, arrival: Arrival, made_for: tuple[Evidence, int, int]) -> None:
        panes, main, place = self._panes, self._panes.main, arrival.place
        is_same_list = self.has_rows and place.listed == self.place.listed
        self._enter(place)
        self._shown = made_for
        main.show(arrival.listing, arrival.index, place.height, stay=is_same_list)
        main.entitle(self.view.title, *arrival.caption)
        if main.row:
            own = Selection.of(main.row)
            own = place.selection.completed(own) if arrival.is_on_selection else own
            self.place = replace(place, key=main.row.key, selection=own)
        if arrival.message:
            self._explorer.say(arrival.message)
        self._explorer.inspector.arrived(None if panes.is_typing else panes.lists[place.pane])
        self._read_ahead()

    def _read_ahead(self) -> None:
        """In a pause between keys, the pages that the next key may show."""
        main = self._panes.main
        listing, top, page = main.listing, main.top, main.page
        windows = ((top + page, top + 2 * page), (top - page, top), (len(listing) - page, len(listing)))

        def read() -> None:
            for start, stop in windows:
                if main.listing is listing and not self._explorer.background.is_busy("main"):
                    listing.window(max(start, 0), stop)

        if not isinstance(listing, Listed):
            self._explorer.background.start("ahead", read, lambda _: None, _PAUSE)

    def moved(self) -> None:
        """The user moved the main cursor."""
        row = self._panes.main.row
        if row and row.key != self.place.key:
            self.chosen = Selection.of(row)
            detail_key = self.place.detail_key if self.view.detail_leads else None
            self.place = replace(self.place, key=row.key, selection=self.chosen, detail_key=detail_key)
            self._explorer.inspector.arrived()
            self._read_ahead()

    def moved_in_detail(self) -> None:
        row = self._panes.detail.row
        if row is None:
            return
        self.place = replace(self.place, detail_key=row.key)
        if row.record:
            self.chosen = Selection.of(row)
            self.place = replace(self.place, selection=self.chosen)
        if self.view.detail_leads:
            here = self.here()
            led = replace(here, height=None)
            self.travel(lambda routes: routes.to_selection(led) or routes.to(here), is_step=False)
        self._explorer.inspector.show_record()

    @property
    def has_rows(self) -> bool:
        return self._shown is not None

    def give_up(self, why: str) -> None:
        """The rows were cancelled or failed, and are not asked for again until something changes."""
        if not self.has_rows:
            self._panes.main.show(Listed(note("why", why, self._panes.main.room)))
        self._shown = self._wanted()

    def rename(self, scenario: str) -> None:
        """Loading has ended, so the records have a scenario."""
        self.history.rename(self.place.scenario, scenario)
        self.left = {
            (scenario, view): replace(place, scenario=scenario) for (_, view), place in self.left.items()
        }
        self.place = replace(self.place, scenario=scenario)
