"""Going to an identifier that was typed: in the palette, or after `--id`."""

from dataclasses import replace

from evtui.browsing import Known, Named, Stage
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
                self.command_queue.when(Stage.JOINED, lambda: self._to_identifier(choice))
            elif isinstance(choice, Named):
                self.command_queue.now(lambda: self.navigator.follow(choice.link))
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

        self.ui.work(lambda: self.ui.evidence.identifiers(prefix), arrive)

    def _to_identifier(self, known: Known, view: str | None = None) -> None:
        """Its row in the view, or else all its records in the timeline."""
        here, named = self.navigator.here(), known.identifier

        def route(routes: Routes) -> Arrival | str:
            if view and not VIEWS[view].has_every_record:
                for selection in (Selection(identifier=named), Selection(known.first, identifier=named)):
                    if found := routes.to_selection(Place(known.scenario, view, selection=selection)):
                        return found
            return routes.along(replace(link_to(named), scenario=known.scenario), here, {})

        self.navigator.travel(route)
