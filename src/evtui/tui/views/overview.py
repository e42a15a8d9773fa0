from collections.abc import Sequence

from evtui.tui.evidence import Evidence
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row


class Overview(View):
    title = "Overview"
    gist = "every scenario or run, grouped by cause"
    about = (
        "Every scenario or run with its verdict, grouped by root cause. Enter opens one, and [ returns. "
        "To compare two scenarios, press c on the good one and then on the bad one."
    )
    hints = "follow compare filter search fold history:back"
    spans_scenarios = True

    def rows(self, evidence: Evidence, place: Place, width: int) -> Sequence[Row]:
        from evtui.views import overview

        return overview.rows(list(evidence.diagnoses.values()), width, place.folds)
