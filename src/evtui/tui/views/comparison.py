from collections.abc import Sequence

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row


class ComparisonView(View):
    title = "Comparison"
    summary = "a good run and a bad one, side by side"
    about = (
        "A good scenario or run on the left and a bad one on the right, step against step, without regard to IDs, "
        "paths and times. Enter opens a step in its own scenario, and c swaps the sides."
    )
    hints = "follow fold compare search history:back"
    links_to_scenarios = True

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views import comparison

        good = evidence.within(place.baseline_run).diagnoses[place.baseline]
        bad = evidence.within(place.compared_run).diagnoses[place.scenario]
        return comparison.rows(good, bad, width, place.folds)


VIEW = ComparisonView()
