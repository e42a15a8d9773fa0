from collections.abc import Sequence
from typing import TYPE_CHECKING

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding
    from evtui.diagnosis.results import Diagnosis


class FindingsView(View):
    title = "Findings"
    summary = "what broke, and the records that prove it"
    about = (
        "The root cause comes first, with its evidence and what to do next, and beneath it what merely followed. "
        "Move onto a cited record to read it, and press enter to see it in its own view. y copies a bug report, "
        "and Y the fix."
    )
    hints = "follow finding:next fold history:back export same_id:next session run"
    lists_findings = True

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        return not (diagnosis.findings or diagnosis.shown_audit.items)

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.findings import pane as findings

        return findings.rows(evidence.diagnoses[place.scenario], width, place.folds)

    def finding_at(self, evidence: Snapshot, place: Place) -> "Finding | None":
        from evtui.views.findings.pane import key_of

        if diagnosis := evidence.diagnosis(place.scenario):
            return next((f for f in diagnosis.findings if f"{place.key}:".startswith(f"{key_of(f)}:")), None)
        return None


VIEW = FindingsView()
