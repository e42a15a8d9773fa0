from collections.abc import Sequence

from evtui.tui.evidence import Evidence
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row


class Findings(View):
    title = "Findings"
    gist = "what broke, and the records that prove it"
    about = (
        "The root cause comes first, with its evidence and what to do next, and beneath it what merely followed. "
        "Move onto a cited record to read it, and press enter to see it in its own view."
    )
    hints = "follow finding:next fold history:back export same_id:next session run"

    def rows(self, evidence: Evidence, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.findings import pane as findings

        return findings.rows(evidence.diagnoses[place.scenario], width, place.folds)
