"""What each key does. A key's ID names a method of one of these groups."""

from typing import TYPE_CHECKING

from evtui.tui.commands.general import General
from evtui.tui.commands.jumps import Jumps
from evtui.tui.commands.moves import Moves
from evtui.tui.commands.searches import Searches
from evtui.tui.commands.takeaways import Takeaways

if TYPE_CHECKING:
    from evtui.tui.explorer import Explorer


class Commands:
    def __init__(self, explorer: "Explorer") -> None:
        self.moves, self.jumps, self.searches = Moves(explorer), Jumps(explorer), Searches(explorer)
        self._groups = (self.moves, self.jumps, self.searches, Takeaways(explorer), General(explorer))

    def run(self, id: str) -> None:
        name, *arguments = id.split(":")
        (group,) = (group for group in self._groups if name in vars(type(group)))
        getattr(group, name)(*arguments)
