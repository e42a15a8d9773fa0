from collections.abc import Sequence
from typing import TYPE_CHECKING

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


class ReplayView(View):
    title = "Replay"
    summary = "a replay bundle as a tree, and its ledger"
    about = (
        "The bundle by role: goal, context, plans, and each task with its spec, input, output, policy and checks. "
        "Step through the ledger with . and , and the tree follows."
    )
    hints = "step:next step:previous follow fold partner history:back finding:next same_id:next"
    detail_title = "Ledger"
    detail_moves_main = True
    layer = "replay"
    stays_for_partners = True

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        return not diagnosis.scenario.bundles

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.replay import pane as replay

        return replay.rows(evidence.diagnoses[place.scenario], width, place.folds)

    def detail(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.replay import pane as replay

        diagnosis = evidence.diagnoses[place.scenario]
        return evidence.remember(("ledger", place.scenario, width), lambda: replay.ledger(diagnosis, width))


VIEW = ReplayView()
