from collections.abc import Sequence
from typing import TYPE_CHECKING

from evtui.analysis.agent.details import DetailBlock
from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.rows import Row

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


class RunView(View):
    title = "Run"
    summary = "its tasks, what each was asked and answered, and where the time went"
    about = (
        "One run, or one session's turns. Each task has its own outcome, its attempt and its bar; ≈ marks a long "
        "wait that is drawn short, and + a task that is still open. Beside it is what it was asked and what came "
        "back. Space unfolds a task into its tool calls, hooks and requests, the tokens by turn, and the changed files."
    )
    hints = "follow sort fold work history:back search finding:next"
    shows_one_run = True
    stays_for_findings = False

    def sorts(self, evidence: Snapshot) -> Sequence[str]:
        from evtui.views.run.pane import SORTS

        return SORTS

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        scenario = diagnosis.scenario
        return not (scenario.sdk_runs or scenario.session_logs or scenario.bundles)

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views.run import pane

        diagnosis = _of_shown_run(evidence, place).diagnoses[place.scenario]
        return pane.rows(diagnosis, width, place.folds, longest_first=place.sort > 0)

    def detail_blocks(self, evidence: Snapshot, place: Place) -> Sequence[DetailBlock]:
        from evtui.views.run import pane

        diagnosis = _of_shown_run(evidence, place).diagnosis(place.scenario)
        return pane.detail_blocks(diagnosis, place.key or "") if diagnosis else ()

    def caption(self, evidence: Snapshot, place: Place) -> list[str]:
        which = "one of several" if place.shown_run else "the newest"
        others = [f"{which}; 0 lists all"] if evidence.has_several_runs and not evidence.run else []
        return [*others, *super().caption(evidence, place)]


def _of_shown_run(evidence: Snapshot, place: Place) -> Snapshot:
    return evidence.within(evidence.run or place.shown_run)


VIEW = RunView()
