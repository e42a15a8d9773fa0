"""Search, filter, SQL and the palette."""

from dataclasses import replace

from evtui.store.query import filters
from evtui.store.query.mentions import Known
from evtui.tui.commands.group import Group
from evtui.tui.evidence import Stage
from evtui.tui.routes import Arrival, Routes
from evtui.views.listing import Hit

_SYNTAX = 'words, "a phrase", !without, type=tool_, session=04d9, any.field=value'


class Searches(Group):
    _sought = ""

    def search(self) -> None:
        def start(text: str) -> None:
            self._sought = text or self._sought
            self.explorer.when(Stage.LOADED, lambda: self.match("next"))

        self.panes.ask(
            "search", "Search", start, hint=f"enter repeats: {self._sought}" if self._sought else _SYNTAX
        )

    def light(self, text: str) -> None:
        words = [term.value for term in filters.parse(text) if not term.negated]
        for pane in self.panes.lists.values():
            pane.sought = words
            pane.refresh()

    def match(self, direction: str) -> None:
        pane, here, text = self.panes.active, self.navigator.here(), self._sought
        if not text:
            self.explorer.say("Press / to search.")
            return
        self.light(text)
        listing, key, store = pane.listing, pane.row.key if pane.row else None, self.explorer.evidence.store
        backwards, nothing = direction == "previous", f"No match for {text}"

        def said(hit: Hit) -> str:
            return f"Match {hit.number:,} of {hit.total:,} for {text}. n next, N previous"

        def route(routes: Routes) -> Arrival | str:
            # The rows on the screen may be of an earlier stage of loading.
            current = routes.listing(here)
            if (hit := current.find(store, text, key, backwards=backwards)) is None:
                return nothing + (". The Timeline searches whole records." if here.view != "timeline" else "")
            arrival = routes.to_key(replace(here, height=None, detail_key=None), current, hit.key)
            return replace(arrival, is_on_selection=False, message=said(hit))

        def select(hit: Hit | None) -> None:
            self.explorer.say(said(hit) if hit else nothing)
            if hit and pane.listing is listing:
                pane.select(listing.index_of(hit.key))
                self.explorer.commands.moves.moved(pane)

        if pane is self.panes.main:
            self.explorer.inspector.seeks = True
            self.navigator.travel(route)
        else:
            self.explorer.work(lambda: listing.find(store, text, key, backwards=backwards), select)

    def filter(self) -> None:
        if self.navigator.place.view == "sql":
            self.sql()
            return

        def apply(text: str) -> None:
            if text != self.navigator.place.query and self.navigator.place.view != "sql":
                self.navigator.change(replace(self.navigator.here(), query=text))

        self.panes.ask(
            "filter",
            f"Filter {self.navigator.view.title}",
            lambda text: self.explorer.when(Stage.LOADED, lambda: apply(text)),
            f"{self.navigator.place.query} ".lstrip(),
            _SYNTAX,
        )

    def sql(self) -> None:
        self.navigator.switch("sql", self.navigator.place.scenario)
        self.panes.edit_sql()

    def run_sql(self, sql: str) -> None:
        place = replace(self.navigator.here(), view="sql", query=sql, key=None, height=None)
        self.navigator.travel(lambda routes: routes.to(place), is_step=sql != self.navigator.place.query)

    def palette(self, text: str = "") -> None:
        from evtui.tui.palette import Palette

        def act(choice: str | Known | None) -> None:
            if isinstance(choice, Known):
                self.explorer.when(Stage.JOINED, lambda: self.explorer.commands.jumps.to_identifier(choice))
            elif choice:
                self.explorer.press(choice)

        self.panes.app.push_screen(Palette(self.explorer, text), act)
