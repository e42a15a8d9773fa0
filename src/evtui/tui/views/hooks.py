from collections.abc import Sequence
from typing import TYPE_CHECKING

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


class HooksView(View):
    title = "Hooks"
    summary = "each invocation, raw against normalized"
    about = (
        "One row for each hook invocation, with its session and its decision at each stage. Below it is the "
        "selected one, field by field: the native payload against the normalized event, and then the output. "
        "A hook that a transcript records has its outcome, its duration and its stderr."
    )
    hints = "follow run session partner history:back same_id:next zoom finding:next filter"
    detail_title = "Raw against normalized"
    layer = "hooks"
    stays_for_partners = True

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        return not (diagnosis.scenario.hooks or diagnosis.scenario.transcript_hooks)

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.hooks import pane as hooks

        return hooks.rows(evidence.diagnoses[place.scenario], width, place.folds)

    def title_of_detail(self, evidence: Snapshot, place: Place) -> str:
        scenario = evidence.diagnoses[place.scenario].scenario
        return "This hook" if scenario.transcript_hooks else self.detail_title

    def detail(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.hooks import pane as hooks

        return hooks.detail(evidence.diagnoses[place.scenario], place.key or "", width, place.detail_toggled)


VIEW = HooksView()
