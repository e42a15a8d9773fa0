"""The base class of the command groups."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evtui.tui.command_queue import CommandQueue
from evtui.tui.navigator import Navigator
from evtui.tui.place import Selection
from evtui.tui.ui_state import UiState

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding

NO_RECORD = "This row stands for no record."


class CommandGroup:
    def __init__(self, ui: UiState, navigator: Navigator, command_queue: CommandQueue) -> None:
        self.ui, self.navigator, self.command_queue = ui, navigator, command_queue
        self.panes, self.inspector = ui.panes, navigator.inspector

    @property
    def selection(self) -> Selection:
        """The selected record, with the field and the identifier under the cursor of the active pane."""
        pane, selection = self.panes.active, self.ui.place.selection
        if pane is self.panes.record and pane.row:
            selection = replace(selection, field=pane.row.field)
        own = Selection.of(pane.row).identifier if pane is not self.panes.main else None
        return replace(selection, identifier=pane.picked or own or selection.identifier)

    def scenario_at_cursor(self) -> str | None:
        row = self.panes.main.row
        return row.link.scenario if row and row.link and self.ui.view.links_to_scenarios else None

    def run_at_cursor(self) -> str:
        """Returns the ID of the run that the main pane's row links to, as in the table of runs."""
        row = self.panes.main.row
        return (row.link.run or "") if row and row.link else ""

    def current_finding(self) -> "Finding | None":
        """Returns the finding under the cursor, otherwise a finding that cites the selected record.

        Of several that cite the record, the finding that `e` last went to is preferred.
        """
        ui, place = self.ui, self.ui.place
        if shown := ui.view.finding_at(ui.evidence, place):
            return shown
        diagnosis = ui.evidence.diagnosis(place.scenario)
        findings = diagnosis.findings if diagnosis else ()
        citing = [f for f in findings if f.cites(place.selection.record)]
        visited = (finding for finding in citing if finding.id == ui.visited_finding.get(place.scenario))
        return next(visited, None) or next(iter(citing), None)
