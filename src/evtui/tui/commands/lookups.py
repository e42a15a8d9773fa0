"""Jumps to an identifier that the user typed, in the palette or after `--id`."""

from dataclasses import replace

from evtui.browsing import Named, Stage
from evtui.store_values import Known
from evtui.tui.commands.group import CommandGroup
from evtui.tui.place import Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.tui.views import VIEWS
from evtui.views.timeline.pane import link_to


class Lookups(CommandGroup):
    def palette(self, text: str = "") -> None:
        from evtui.tui.palette import Palette

        def act(choice: str | Known | Named | None) -> None:
            if isinstance(choice, Known):
                self.command_queue.enqueue(Stage.JOINED, lambda: self._to_identifier(choice))
            elif isinstance(choice, Named):
                self.command_queue.run_now(lambda: self.navigator.follow(choice.link))
            elif choice:
                self.panes.action_press(choice)

        self.panes.app.push_screen(Palette(self.ui, text), act)

    def to_prefix(self, prefix: str, view: str | None) -> None:
        def arrive(found: list[Known]) -> None:
            exact = [known for known in found if known.identifier.value == prefix] or found
            if len({(known.identifier.value, known.scenario) for known in exact}) == 1:
                self._to_identifier(exact[0], view)
            elif found:
                self.palette(prefix)
            else:
                self.ui.say(f"No identifier starts with {prefix}.", "warning")

        self.ui.start_main_job(lambda: self.ui.evidence.identifiers(prefix), arrive)

    def _to_identifier(self, known: Known, view: str | None = None) -> None:
        """Goes to the identifier's row in `view` if there is such a row, otherwise to its records in the timeline."""
        here, identifier = self.navigator.here(), known.identifier

        def route(routes: Routes) -> Arrival | str:
            if view and not VIEWS[view].has_every_record:
                for selection in (
                    Selection(identifier=identifier),
                    Selection(known.first, identifier=identifier),
                ):
                    if found := routes.to_selection(Place(known.scenario, view, selection=selection)):
                        return found
            return routes.to_link(replace(link_to(identifier), scenario=known.scenario), here, {})

        self.navigator.navigate(route)
