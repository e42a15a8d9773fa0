"""Going places: the main pane's rows, the history, and each view as it was left."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from evtui.browsing import Snapshot, Stage
from evtui.tui.inspector import Inspector
from evtui.tui.place import History, LeftPlaces, Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.tui.ui_state import UiState
from evtui.tui.views import VIEWS
from evtui.tui.widgets.row_list import RowList
from evtui.views.listing import Listed
from evtui.views.rows import Link
from evtui.views.wrapping import note

_PAUSE = 0.05

Route = Callable[[Routes], Arrival | str]
"""Gives where to go, or why not."""


class _Basis(NamedTuple):
    """What rows are made from. They are made again when it changes."""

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
        self.left: LeftPlaces = {}
        self.chosen = Selection()
        """What the user last moved or jumped to. Another view opens on it if it can."""
        self._shown: _Basis | None = None

    def here(self) -> Place:
        main, pane = self._panes.main, self._panes.active.id or "main"
        height = main.height_of_cursor if main.row else self._ui.place.height
        return replace(self._ui.place, height=height, pane=pane)

    def _wanted(self, run: str | None = None) -> _Basis:
        whole = self._ui.whole
        return _Basis(whole, whole.stage, self._panes.main.room, self._ui.place.run if run is None else run)

    def travel(
        self, route: Route, *, is_step: bool = True, chooses: bool = True, run: str | None = None
    ) -> None:
        """`is_step` puts the place that is left into the history. `run` is the one to show alone, or empty for all."""
        wanted = self._wanted(run)

        def arrive(outcome: Arrival | str) -> None:
            if isinstance(outcome, str):
                self._ui.say(outcome)
                return
            outcome = replace(outcome, place=replace(outcome.place, run=wanted.run))
            if wanted.stage < Stage.LOADED:
                # Loading may have ended on the way, and given the scenario its name.
                outcome = replace(outcome, place=replace(outcome.place, scenario=self._ui.place.scenario))
            if is_step:
                self.history.leave(self.here())
            self._show(outcome, wanted)
            if chooses and outcome.is_on_selection:
                self.chosen = self._ui.place.selection

        self._ui.background.drop("refresh")
        self._ui.work(lambda: route(wanted.routes), arrive)

    def follow(self, link: Link) -> None:
        here, left = self.here(), dict(self.left)
        run = link.run
        if run and len(self._ui.evidence.runs_of(link.scenario or here.scenario)) < 2:
            run = ""
        self.travel(lambda routes: routes.along(link, here, {} if link.run else left), run=run)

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

    def switch(self, name: str, scenario: str, *, run: str | None = None) -> None:
        ui, view = self._ui, VIEWS[name]
        run = ui.place.run if run is None else run
        if view.covers_all_runs:
            run = ""
        if (scenario, name) == ui.place.tab and run == ui.place.run:
            self._panes.activate(self._panes.main)
            return
        self.history.leave(self.here())
        if not view.has_scenario:
            scenario = ui.whole.first_scenario
        place = replace(self.left.get((scenario, name), Place(scenario, name)), pane="main", run=run)
        if view.covers_all_runs and ui.place.run:
            place = replace(place, key=f"run:{ui.place.run}")
        chosen = self.chosen
        if not chosen.record and ui.view.lists_findings:
            # The root cause counts as chosen, although the explorer and not the user put the cursor there.
            chosen = ui.place.selection
        if view.covers_all_scenarios:
            self.restore(place, chooses=False)
        else:
            self._enter(place)
            self.travel(lambda routes: routes.near(place, chosen), is_step=False, chooses=False)

    def _enter(self, place: Place) -> None:
        """The tab changes at once, however long its rows take."""
        panes, view, earlier = self._panes, VIEWS[place.view], self._ui.place
        self.left[earlier.tab] = self.here()
        self._ui.place = place
        if place.run != earlier.run:
            # Filters and folds were for other rows.
            self.left = {
                tab: left for tab, left in self.left.items() if VIEWS[left.view].covers_all_scenarios
            }
        if place.tab != earlier.tab:
            self._shown = None
            panes.main.show(Listed())
            panes.main.entitle(view.title)
            panes.detail.show(Listed())
            panes.offer(panes.main)
        panes.is_for_reading = view.is_of_one_run
        panes.lay_out(
            editor=view.has_editor,
            detail=None if view.detail_title else False,
            side=view.shows_record(self._ui.whole),
        )
        is_other_query = place.tab != earlier.tab or place.query != earlier.query
        if view.has_editor and is_other_query and panes.editor:
            panes.editor.put(place.query)

    def refresh(self) -> None:
        """Make the rows again if the evidence or the width changed. Keys go on working meanwhile."""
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

    def _show(self, arrival: Arrival, made_for: _Basis) -> None:
        panes, main, place = self._panes, self._panes.main, arrival.place
        is_same_list = self.has_rows and place.listed == self._ui.place.listed
        self._enter(place)
        self._shown = made_for
        main.show(arrival.listing, arrival.index, place.height, stay=is_same_list)
        main.entitle(self._ui.view.title, *arrival.caption)
        if main.row:
            own = Selection.of(main.row)
            if arrival.is_on_selection:
                own = place.selection.completed(own)
            self._ui.place = replace(place, key=main.row.key, selection=own)
        if arrival.message:
            self._ui.say(arrival.message)
        self.inspector.arrived(None if panes.is_typing else panes.lists[place.pane])
        self._read_ahead()

    def _read_ahead(self) -> None:
        """In a pause between keys, the pages that the next key may show."""
        main = self._panes.main
        listing, top, page = main.listing, main.top, main.page
        windows = ((top + page, top + 2 * page), (top - page, top), (len(listing) - page, len(listing)))

        def read() -> None:
            for start, stop in windows:
                if main.listing is listing and not self._ui.background.is_busy("main"):
                    listing.window(max(start, 0), stop)

        if not isinstance(listing, Listed):
            self._ui.background.start("ahead", read, lambda _: None, _PAUSE)

    def moved(self, pane: RowList) -> None:
        """The user moved a pane's cursor."""
        if pane is self._panes.main:
            self._moved_in_main()
        elif pane is self._panes.detail:
            self._moved_in_detail()

    def _moved_in_main(self) -> None:
        row = self._panes.main.row
        if row and row.key != self._ui.place.key:
            self.chosen = Selection.of(row)
            detail_key = self._ui.place.detail_key if self._ui.view.detail_leads else None
            self._ui.place = replace(
                self._ui.place, key=row.key, selection=self.chosen, detail_key=detail_key
            )
            self.inspector.arrived()
            self._read_ahead()

    def _moved_in_detail(self) -> None:
        row = self._panes.detail.row
        if row is None:
            return
        self._ui.place = replace(self._ui.place, detail_key=row.key)
        if row.record:
            self.chosen = Selection.of(row)
            self._ui.place = replace(self._ui.place, selection=self.chosen)
        if self._ui.view.detail_leads:
            here = self.here()
            led = replace(here, height=None)
            self.travel(lambda routes: routes.to_selection(led) or routes.to(here), is_step=False)
        self.inspector.show_record()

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
        self.history.rename(self._ui.place.scenario, scenario)
        self.left = {
            (scenario, view): replace(place, scenario=scenario) for (_, view), place in self.left.items()
        }
        self._ui.place = replace(self._ui.place, scenario=scenario)
