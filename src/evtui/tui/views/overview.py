from collections.abc import Sequence

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row


class OverviewView(View):
    title = "Overview"
    gist = "every scenario or run, grouped by cause"
    about = (
        "Every scenario or run with its verdict, grouped by root cause. Enter opens one, and [ returns. "
        "To compare two scenarios, press c on the good one and then on the bad one."
    )
    hints = "follow compare filter search fold history:back"
    has_scenario = False
    spans_scenarios = True
    covers_all_scenarios = True

    def refusal(self, evidence: Snapshot) -> str:
        if evidence.is_matrix:
            return ""
        return "There is only this scenario. The overview is for several, or for a folder of many runs."

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views import overview

        return overview.rows(list(evidence.diagnoses.values()), width, place.folds)


VIEW = OverviewView()
