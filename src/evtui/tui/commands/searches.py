"""Search, filter and SQL."""

from dataclasses import replace

from evtui.analysis.search import search_words
from evtui.browsing import Stage
from evtui.tui.commands.group import CommandGroup
from evtui.tui.routes import Arrival, Routes
from evtui.views.listing import Hit

_SYNTAX = 'words, "a phrase", a|b, /regex/, !without, any.field=value, ts>17:06'


class Searches(CommandGroup):
    _search_text = ""

    def search(self) -> None:
        def start(text: str) -> None:
            self._search_text = text or self._search_text
            self.command_queue.enqueue(Stage.LOADED, first_match)

        def first_match() -> None:
            if self.ui.view.searches_by_filter and self.panes.active is self.panes.main:
                self.panes.highlight(search_words(self._search_text))
                self._apply_filter(self._search_text)
            else:
                self.match("next")

        self.panes.ask(
            "search",
            "Search",
            start,
            hint=f"enter repeats: {self._search_text}" if self._search_text else _SYNTAX,
        )

    def match(self, direction: str) -> None:
        pane, here, text = self.panes.active, self.navigator.here(), self._search_text
        if not text:
            self.ui.say("Press / to search.")
            return
        self.panes.highlight(search_words(text))
        listing, evidence, view = pane.listing, self.ui.evidence, self.ui.view
        key = pane.row.key if pane.row else None
        backwards, nothing = direction == "previous", f"No match for {text}"

        def describe(hit: Hit) -> str:
            return f"Match {hit.number:,} of {hit.total:,} for {text}. n next, N previous"

        def route(routes: Routes) -> Arrival | str:
            # The rows on the screen may be of an earlier stage of loading.
            current, unfolded = routes.listing(here), view.unfolded(routes.evidence, here, routes.width)
            if (
                hit := evidence.find(
                    unfolded.listing if unfolded else current, text, key, backwards=backwards
                )
            ) is None:
                return (
                    nothing if view.has_every_record else f"{nothing}. The Timeline searches whole records."
                )
            start = replace(here, height=None, detail_key=None)
            if unfolded:
                start = replace(start, opened=frozenset(unfolded.folds_over(hit.key)))
            arrival = routes.to_key(start, current, hit.key)
            return replace(arrival, is_on_selection=False, message=describe(hit))

        def select(hit: Hit | None) -> None:
            self.ui.say(describe(hit) if hit else nothing)
            if hit and pane.listing is listing:
                pane.select(listing.index_of(hit.key))
                self.navigator.moved(pane)

        if pane is self.panes.main:
            self.inspector.opens_at_match = True
            self.navigator.navigate(route)
        else:
            self.ui.start_main_job(lambda: evidence.find(listing, text, key, backwards=backwards), select)

    def filter(self) -> None:
        if self.ui.view.has_editor:
            self.sql()
            return

        self.panes.ask(
            "filter",
            f"Filter {self.ui.view.title}",
            lambda text: self.command_queue.enqueue(Stage.LOADED, lambda: self._apply_filter(text)),
            f"{self.ui.place.query} ".lstrip(),
            _SYNTAX,
        )

    def _apply_filter(self, text: str) -> None:
        if text != self.ui.place.query and not self.ui.view.has_editor:
            self.navigator.change(replace(self.navigator.here(), query=text))

    def sql(self) -> None:
        self.ui.opening = None
        self.navigator.switch("sql", self.ui.place.scenario)
        self.panes.edit_sql()

    def run_sql(self, sql: str) -> None:
        place = replace(self.navigator.here(), view="sql", query=sql, key=None, height=None)
        self.navigator.navigate(lambda routes: routes.to(place), add_to_history=sql != self.ui.place.query)
