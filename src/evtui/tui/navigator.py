"""Navigation: loads the main pane's rows for a place, and keeps the history and the last place in each view."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from evtui.browsing import Snapshot, Stage
from evtui.tui.inspector import Inspector
from evtui.tui.place import History, LastPlaces, Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.tui.ui_state import UiState
from evtui.tui.views import VIEWS
from evtui.tui.widgets.row_list import RowList
from evtui.views.listing import StaticListing
from evtui.views.rows import Link
from evtui.views.wrapping import note

_READ_AHEAD_DELAY_SECONDS = 0.05

Route = Callable[[Routes], Arrival | str]
"""Runs on a background thread, and returns the destination, or a message that says why there is none."""


class _RowInputs(NamedTuple):
    """The inputs of the main pane's rows, apart from the place. The rows are rebuilt when any input changes."""

    evidence: Snapshot
    stage: Stage
    width: int
    run: str

    @property
    def routes(self) -> Routes:
        return Routes(self.evidence.within(self.run), self.width)


class Navigator:
    def __init__(self, ui: UiState, inspector: Inspector) -> None:
        self._ui, self._panes, self.inspector = ui, ui.panes, inspector
        self.history = History()
        self.last_places: LastPlaces = {}
        self.user_selection = Selection()
        """The selection that the user last moved or jumped to. Another view opens on it if possible."""
        self._shown: _RowInputs | None = None

    def here(self) -> Place:
        main, pane = self._panes.main, self._panes.active.id or "main"
        height = main.height_of_cursor if main.row else self._ui.place.height
        return replace(self._ui.place, height=height, pane=pane)

    def _wanted(self, run: str | None = None) -> _RowInputs:
        whole = self._ui.whole
        return _RowInputs(
            whole, whole.stage, self._panes.main.row_width, self._ui.place.run if run is None else run
        )

    def navigate(
        self,
        route: Route,
        *,
        add_to_history: bool = True,
        is_user_selection: bool = True,
        run: str | None = None,
    ) -> None:
        """Runs a route in the background, and shows its destination.

        `add_to_history` records the place that is left, and `is_user_selection` updates `user_selection`. `run`
        is the run to show alone: empty for all runs, or None for no change.
        """
        wanted = self._wanted(run)

        def arrive(outcome: Arrival | str) -> None:
            if isinstance(outcome, str):
                self._ui.say(outcome)
                return
            outcome = replace(outcome, place=replace(outcome.place, run=wanted.run))
            if wanted.stage < Stage.LOADED:
                # Loading may have ended while the route ran, and given the scenario its name.
                outcome = replace(outcome, place=replace(outcome.place, scenario=self._ui.place.scenario))
            if add_to_history:
                self.history.leave(self.here())
            self._show(outcome, wanted)
            if is_user_selection and outcome.is_on_selection:
                self.user_selection = self._ui.place.selection

        self._ui.background.drop("refresh")
        self._ui.start_main_job(lambda: route(wanted.routes), arrive)

    def follow(self, link: Link) -> None:
        here, last_places = self.here(), dict(self.last_places)
        run = link.run
        if run and len(self._ui.evidence.runs_of(link.scenario or here.scenario)) < 2:
            run = ""
        self.navigate(lambda routes: routes.to_link(link, here, {} if link.run else last_places), run=run)

    def change(self, place: Place, *, add_to_history: bool = True) -> None:
        """Shows other rows of the current view, keeping the cursor on the selected record if they include it."""
        height = self.here().height

        def route(routes: Routes) -> Arrival:
            found = routes.to_selection(replace(place.at(place.selection), height=height))
            return found or routes.to(place.at(Selection()))

        self.navigate(route, add_to_history=add_to_history)

    def restore(self, place: Place, *, is_user_selection: bool = True) -> None:
        self._enter(place)
        self.navigate(
            lambda routes: routes.to(place), add_to_history=False, is_user_selection=is_user_selection
        )

    def switch(self, name: str, scenario: str, *, shown_run: str = "") -> None:
        ui, view = self._ui, VIEWS[name]
        run = "" if view.covers_all_runs else ui.place.run
        if (scenario, name) == ui.place.tab and run == ui.place.run:
            self._panes.activate(self._panes.main)
            return
        self.history.leave(self.here())
        if not view.has_scenario:
            scenario = ui.whole.first_scenario
        place = self.last_places.get((scenario, name))
        if place is None or place.shown_run != shown_run:
            place = Place(scenario, name, shown_run=shown_run)
        place = replace(place, pane="main", run=run)
        if view.covers_all_runs and (left_run := ui.place.run or ui.place.shown_run):
            place = replace(place, key=f"run:{left_run}")
        selection = self.user_selection
        if not selection.record and ui.view.lists_findings:
            # The root cause counts as the user's selection, although the explorer put the cursor there.
            selection = ui.place.selection
        if view.covers_all_scenarios:
            self.restore(place, is_user_selection=False)
        else:
            self._enter(place)
            self.navigate(
                lambda routes: routes.near(place, selection), add_to_history=False, is_user_selection=False
            )

    def _enter(self, place: Place) -> None:
        """Switches the tab and the layout at once, before the place's rows are ready."""
        panes, view, earlier = self._panes, VIEWS[place.view], self._ui.place
        self.last_places[earlier.tab] = self.here()
        self._ui.place = place
        if place.run != earlier.run:
            # The remembered filters and folds apply to the rows of another run.
            self.last_places = {
                tab: last for tab, last in self.last_places.items() if VIEWS[last.view].covers_all_scenarios
            }
        if place.tab != earlier.tab:
            self._shown = None
            panes.main.show(StaticListing())
            panes.main.set_title(view.title)
            panes.detail.show(StaticListing())
            panes.activate_unless_prompting(panes.main)
        panes.hides_joins_if_narrow = view.shows_one_run
        panes.lay_out(
            editor=view.has_editor,
            detail=None if view.detail_title else False,
            side=view.shows_record(self._ui.whole),
        )
        is_other_query = place.tab != earlier.tab or place.query != earlier.query
        if view.has_editor and is_other_query and panes.editor:
            panes.editor.put(place.query)

    def refresh(self) -> None:
        """Rebuilds the rows in the background if the evidence or the width changed. Keys keep working meanwhile."""
        wanted, place, background = self._wanted(), self._ui.place, self._ui.background
        if wanted == self._shown or background.is_busy("main", "refresh") or not wanted.width:
            return

        def arrive(arrival: Arrival) -> None:
            here, listing = self.here(), arrival.listing
            index = listing.index_of(here.key) if here.key else None
            is_tailing = self._panes.main.is_at_end or not here.key
            if self._ui.is_following and self._ui.view.is_chronological and is_tailing:
                arrival = replace(arrival, index=len(listing) - 1, is_on_selection=False)
                here = replace(here, height=self._panes.main.page - 1)
            else:
                near = self._panes.main.cursor if index is None else index
                arrival = replace(arrival, index=near, is_on_selection=index is not None)
            self._show(replace(arrival, place=here), wanted)

        background.start("refresh", lambda: wanted.routes.to(place), arrive)

    def _show(self, arrival: Arrival, made_for: _RowInputs) -> None:
        panes, main, place = self._panes, self._panes.main, arrival.place
        is_same_list = self.has_rows and place.listing_key == self._ui.place.listing_key
        self._enter(place)
        self._shown = made_for
        main.show(arrival.listing, arrival.index, place.height, stay=is_same_list)
        main.set_title(self._ui.view.title, *arrival.caption)
        if main.row:
            own = Selection.of(main.row)
            if arrival.is_on_selection:
                own = place.selection.filled_from(own)
            self._ui.place = replace(place, key=main.row.key, selection=own)
        if arrival.message:
            self._ui.say(arrival.message)
        self.inspector.main_cursor_moved(None if panes.is_typing else panes.lists[place.pane])
        self._read_ahead()

    def _read_ahead(self) -> None:
        """Fetches the next, previous and last pages during a pause between keys."""
        main = self._panes.main
        listing, top, page = main.listing, main.top, main.page
        windows = ((top + page, top + 2 * page), (top - page, top), (len(listing) - page, len(listing)))

        def read() -> None:
            for start, stop in windows:
                if main.listing is listing and not self._ui.background.is_busy("main"):
                    listing.window(max(start, 0), stop)

        if not isinstance(listing, StaticListing):
            self._ui.background.start("ahead", read, lambda _: None, _READ_AHEAD_DELAY_SECONDS)

    def moved(self, pane: RowList) -> None:
        """Updates the place and the other panes after the user moved a pane's cursor."""
        if pane is self._panes.main:
            self._moved_in_main()
        elif pane is self._panes.detail:
            self._moved_in_detail()

    def _moved_in_main(self) -> None:
        row = self._panes.main.row
        if row and row.key != self._ui.place.key:
            self.user_selection = Selection.of(row)
            detail_key = self._ui.place.detail_key if self._ui.view.detail_moves_main else None
            self._ui.place = replace(
                self._ui.place, key=row.key, selection=self.user_selection, detail_key=detail_key
            )
            self.inspector.main_cursor_moved()
            self._read_ahead()

    def _moved_in_detail(self) -> None:
        row = self._panes.detail.row
        if row is None:
            return
        self._ui.place = replace(self._ui.place, detail_key=row.key)
        if row.record:
            self.user_selection = Selection.of(row)
            self._ui.place = replace(self._ui.place, selection=self.user_selection)
        if self._ui.view.detail_moves_main:
            here = self.here()
            led = replace(here, height=None)
            self.navigate(lambda routes: routes.to_selection(led) or routes.to(here), add_to_history=False)
        self.inspector.show_record()

    @property
    def has_rows(self) -> bool:
        return self._shown is not None

    def give_up(self, why: str) -> None:
        """Stops asking for cancelled or failed rows until an input changes. An empty pane shows `why`."""
        if not self.has_rows:
            self._panes.main.show(StaticListing(note("why", why, self._panes.main.row_width)))
        self._shown = self._wanted()

    def rename_scenario(self, scenario: str) -> None:
        """Gives the current and remembered places their scenario's name, which is known only after loading."""
        self.history.rename_scenario(self._ui.place.scenario, scenario)
        self.last_places = {
            (scenario, view): replace(place, scenario=scenario)
            for (_, view), place in self.last_places.items()
        }
        self._ui.place = replace(self._ui.place, scenario=scenario)
