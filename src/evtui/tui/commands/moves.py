"""Moving within the panes, and between the views."""

from dataclasses import replace
from itertools import dropwhile

from evtui.formats.identifiers import Identifier
from evtui.tui.commands.group import NO_RECORD, CommandGroup
from evtui.tui.keys import KEYS
from evtui.tui.place import Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.tui.views import VIEWS
from evtui.tui.widgets.row_list import RowList
from evtui.views.listing import COLUMNS
from evtui.views.rows import Link, Segment
from evtui.views.timeline.pane import link_to, stream_of

_HEAD_ROWS = 20


class Moves(CommandGroup):
    def move(self, how: str) -> None:
        self.panes.active.move(how)
        self.navigator.moved(self.panes.active)

    def step(self, direction: str) -> None:
        ledger = self.panes.detail
        if not (self.ui.view.detail_moves_main and ledger.row):
            number = KEYS["view:replay"].names[0]
            self.ui.say(f"Stepping is for the ledger of a replay bundle, in view {number}.")
            return
        if self.ui.place.detail_key is not None:
            ledger.move("down" if direction == "next" else "up")
        self.navigator.moved(ledger)

    def across(self, direction: str) -> None:
        pane, step = self.panes.active, 1 if direction == "right" else -1
        expanded = pane.row.expanded if pane.row else None
        if step > 0 and expanded is False:
            self.fold()
        elif pane.pick(step):
            return
        elif step < 0 and expanded:
            self.fold()
        else:
            pane.shift(step)

    def fold(self) -> None:
        pane, here = self.panes.active, self.navigator.here()
        if pane.row is None:
            return
        key = pane.row.key
        if pane is self.panes.record:
            if pane.row.expanded is not None:
                self.inspector.fold(key)
        elif pane is self.panes.detail:
            self.ui.place = replace(here, detail_key=key, detail_toggled=here.detail_toggled ^ {key})
            self.inspector.show_detail()
        elif pane.row.expanded is not None:
            self.navigator.restore(replace(here, toggled=here.folds ^ {key}, opened=frozenset()))
        elif head := pane.listing.fold_over(key):
            closed = replace(here, key=head, height=None, toggled=here.folds - {head}, opened=frozenset())
            self.navigator.navigate(
                lambda routes: replace(routes.to(closed), is_on_selection=False), add_to_history=False
            )
        else:
            self.ui.say("This row does not fold. Those that do have a ▸ or ▾.")

    def follow(self) -> None:
        panes, pane, view = self.panes, self.panes.active, self.ui.view
        if (row := pane.row) is None:
            return
        if identifier := pane.picked or (row.identifier if pane is panes.record else None):
            self._follow_identifier(identifier)
        elif row.link:
            self.navigator.follow(row.link)
        elif pane is panes.main and view.shows_one_run and row.record:
            self._activate(panes.record)
        elif row.expanded is not None:
            self.fold()
        elif pane is panes.main and view.detail_title and not view.detail_moves_main and panes.detail.row:
            self._activate(panes.detail)
        elif row.record and not view.has_every_record:
            self.navigator.follow(Link("timeline", row.record, row.field))
        elif row.record and self.ui.place.query and pane is panes.main:
            self.navigator.change(replace(self.navigator.here(), query=""))
        elif row.record:
            self._activate(panes.record)
        elif identifier := self.selection.identifier:
            self._follow_identifier(identifier)
        else:
            self.ui.say("This row leads nowhere.")

    def _follow_identifier(self, identifier: Identifier) -> None:
        self.navigator.follow(link_to(identifier, self.selection.record))

    def click(self, pane: RowList, index: int, segment: Segment | None) -> None:
        """The first click selects, and the second follows."""
        was_selected = index == pane.cursor
        self.panes.activate(pane)
        pane.select(index)
        self.navigator.moved(pane)
        if segment and segment.text.strip() in ("▸", "▾"):
            self.fold()
        elif was_selected:
            pane.picked = segment.identifier if segment else None
            self.follow()

    def _activate(self, pane: RowList) -> None:
        self.panes.activate(pane)
        if pane is self.panes.detail:
            self.navigator.moved(pane)

    def pane(self, direction: str) -> None:
        self.panes.cycle(1 if direction == "next" else -1)

    def zoom(self) -> None:
        self.inspector.zoom()

    def history(self, direction: str) -> None:
        navigator = self.navigator
        if navigator.history.has(direction):
            navigator.restore(navigator.history.step(direction, navigator.here()))
        else:
            self.ui.say(f"There is nowhere to go {direction} to.")

    def view(self, name: str) -> None:
        ui, view, at_cursor = self.ui, VIEWS[name], self.scenario_at_cursor()
        is_unchosen = not ui.view.has_scenario and not at_cursor and len(ui.evidence.scenarios) > 1
        if reason := view.why_unavailable(ui.evidence):
            ui.say(reason)
        elif is_unchosen and not view.covers_all_scenarios:
            ui.say("Move to a scenario first. This view shows one at a time.")
        else:
            scenario = at_cursor or ui.place.scenario
            self.navigator.switch(
                name, scenario, shown_run=self._run_to_show(scenario) if view.shows_one_run else ""
            )
            if view.has_editor and not ui.place.query:
                self.panes.edit_sql()

    def _run_to_show(self, scenario: str) -> str:
        """Returns the run under the cursor, otherwise the newest run. Empty if only one run shows already."""
        evidence = self.ui.evidence
        runs = evidence.runs_of(scenario)
        if evidence.run or len(runs) < 2:
            return ""
        if self.ui.view.shows_one_run:
            return self.ui.place.shown_run
        chosen = self.run_at_cursor() or evidence.run_of(evidence.record(self.selection.record))
        return chosen if chosen in runs else runs[-1]

    def widen(self) -> None:
        here, evidence = self.navigator.here(), self.ui.evidence
        if (here.run or here.shown_run) and self.ui.view.shows_one_run:
            self.view("overview")
            return
        run = "" if here.run else evidence.run_of(evidence.record(here.selection.record))
        if len(evidence.runs_of(here.scenario)) < 2 and not here.run:
            self.ui.say("There is only this run.")
        elif self.run_at_cursor():
            self.follow()
        elif not here.run and not run:
            self.ui.say("All runs are shown, and this row belongs to none of them.")
        else:
            start = replace(here.at(here.selection), toggled=frozenset(), stream="")
            self.navigator.navigate(lambda routes: routes.to_selection(start) or routes.to(start), run=run)

    def sort(self) -> None:
        here = self.navigator.here()
        if not (sorts := self.ui.view.sorts(self.ui.evidence)):
            self.ui.say("Only the table of runs and the Run view can be sorted.")
            return
        top = replace(here.at(Selection()), sort=(here.sort + 1) % len(sorts))

        def route(routes: Routes) -> Arrival:
            rows = routes.listing(top).window(0, _HEAD_ROWS)
            below = dropwhile(lambda row: row.key != COLUMNS, rows)
            return routes.to(replace(top, key=next((row.key for row in below if row.selectable), None)))

        self.navigator.navigate(
            lambda routes: replace(route(routes), is_on_selection=False), add_to_history=False
        )

    def stream(self) -> None:
        here, has_streams = self.navigator.here(), self.ui.view.has_streams
        if has_streams and here.stream:
            self.navigator.change(replace(here, stream=""))
            return

        def route(routes: Routes) -> Arrival | str:
            if (record := routes.evidence.record(here.selection.record)) is None:
                return NO_RECORD
            start = here if has_streams else Place(routes.evidence.scenario_of(record))
            return routes.to_record(here.selection, [replace(start, stream=stream_of(record.artifact))])

        self.navigator.navigate(route)

    def unfold(self) -> None:
        here = self.navigator.here()
        if self.ui.view.has_streams:
            self.navigator.change(
                replace(here, unfolded=not here.unfolded, toggled=frozenset()), add_to_history=False
            )
        else:
            self.ui.say("Only the Timeline unfolds all at once. Here, space unfolds a row.")
