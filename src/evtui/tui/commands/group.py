"""What every group of commands works with."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evtui.tui.place import Selection

if TYPE_CHECKING:
    from evtui.tui.explorer import Explorer

NO_RECORD = "This row stands for no record."


class Group:
    def __init__(self, explorer: "Explorer") -> None:
        self.explorer, self.panes, self.navigator = explorer, explorer.panes, explorer.navigator

    @property
    def selection(self) -> Selection:
        """The selected record, with the field and the identifier under the cursor of the active pane."""
        pane, selection = self.panes.active, self.navigator.place.selection
        if pane is self.panes.record and pane.row:
            selection = replace(selection, field=pane.row.field)
        own = Selection.of(pane.row).identifier if pane is not self.panes.main else None
        return replace(selection, identifier=pane.picked or own or selection.identifier)
