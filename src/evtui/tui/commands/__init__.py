"""The commands that keys run. A key's ID names a method of one of the command groups."""

from evtui.tui.command_queue import CommandQueue
from evtui.tui.commands.general import General
from evtui.tui.commands.jumps import Jumps
from evtui.tui.commands.lookups import Lookups
from evtui.tui.commands.moves import Moves
from evtui.tui.commands.searches import Searches
from evtui.tui.commands.sharing import Sharing
from evtui.tui.navigator import Navigator
from evtui.tui.ui_state import UiState


class Commands:
    def __init__(self, ui: UiState, navigator: Navigator, command_queue: CommandQueue) -> None:
        parts = ui, navigator, command_queue
        self.moves, self.searches, self.lookups = Moves(*parts), Searches(*parts), Lookups(*parts)
        self._groups = (
            self.moves,
            self.searches,
            self.lookups,
            Jumps(*parts),
            Sharing(*parts),
            General(*parts),
        )

    def run(self, id: str) -> None:
        name, *arguments = id.split(":")
        (group,) = (group for group in self._groups if name in vars(type(group)))
        getattr(group, name)(*arguments)
