from collections.abc import Sequence
from typing import TYPE_CHECKING

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


class GraphView(View):
    title = "Graph"
    summary = "how the identifiers join across the layers"
    about = (
        "Each lane is a layer and each node an identifier. An edge names the field that joins two nodes, "
        "and enter on it opens the record that proves it. Large groups of nodes are folded, with a count."
    )
    hints = "follow same_id:next history:back fold session run partner finding:next search"

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        return not diagnosis.layers

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.graph import pane as graph

        return graph.rows(evidence.diagnoses[place.scenario], width, place.folds)


VIEW = GraphView()
