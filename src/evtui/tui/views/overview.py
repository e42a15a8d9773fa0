from collections.abc import Sequence

from evtui.browsing import Snapshot
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.listing import Listing, StaticListing
from evtui.views.rows import Row


class OverviewView(View):
    title = "Overview"
    summary = "every run, or every scenario grouped by cause"
    about = (
        "A project's runs as a table, in which Again counts the tasks that were tried again. Enter shows one run "
        "alone in every view, and W all of them again. Several scenarios are grouped by root cause. "
        "/ and f also search inside every session and run. To compare two, press c on the good one and then on "
        "the bad one."
    )
    hints = "follow sort filter compare export search history:back"
    has_scenario = False
    links_to_scenarios = True
    covers_all_scenarios = True
    covers_all_runs = True
    searches_by_filter = True

    def why_unavailable(self, evidence: Snapshot) -> str:
        if evidence.whole.is_matrix or evidence.has_several_runs:
            return ""
        return "There is only this scenario. The overview is for several, or for a folder of several runs."

    def sorts(self, evidence: Snapshot) -> Sequence[str]:
        from evtui.views.run.table import SORTS

        return list(SORTS) if _shows_table_of_runs(evidence) else ()

    def shows_record(self, evidence: Snapshot) -> bool:
        return not _shows_table_of_runs(evidence)

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        from evtui.views import overview

        if _shows_table_of_runs(evidence):
            sort = self.sorts(evidence)[place.sort]
            return overview.of_runs(evidence.diagnoses[place.scenario], width, place.folds, sort)
        return overview.rows(list(evidence.diagnoses.values()), width, place.folds)

    def listing(self, evidence: Snapshot, place: Place, width: int) -> Listing:
        """With a filter, the rows that match are followed by the sessions and runs whose records do."""
        from evtui.views import hits

        listed = super().listing(evidence, place, width)
        if not place.query or not (found := evidence.hits(place.query)):
            return listed
        return StaticListing(
            [*listed.window(0, len(listed)), *hits.section(found, place.query, width)][not len(listed) :]
        )


def _shows_table_of_runs(evidence: Snapshot) -> bool:
    return len(evidence.whole.diagnoses) == 1 and evidence.has_several_runs


VIEW = OverviewView()
