from evtui.browsing import Snapshot, Stage
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.views.listing import Listing


class TimelineView(View):
    title = "Timeline"
    summary = "what happened, in order"
    about = (
        "All streams merged by time, or one stream in seq order; no stream is ever reordered. Routine records fold "
        "under the row before them, and +7 counts them. Times are UTC, and ~ marks one that a record got from its "
        "joins. #1 marks the evidence of a finding."
    )
    hints = "same_id:next partner history:back fold search filter stream unfold follow finding:next session run mark"
    needs = Stage.LOADING
    has_every_record = True
    is_chronological = True
    has_streams = True
    stays_for_partners = True
    keeps_folds = False

    def listing(self, evidence: Snapshot, place: Place, width: int) -> Listing:
        timelines = evidence.timelines(place.scenario)
        return evidence.remember(
            (self.name, place.scenario, width, place.stream, place.query, place.folds, place.unfolded),
            lambda: timelines.listing(width, place.stream, place.query, place.folds, unfolded=place.unfolded),
        )

    def caption(self, evidence: Snapshot, place: Place) -> list[str]:
        if evidence.stage < Stage.LOADED:
            return ["first records, while the rest load", "[…] may be a secret"]
        parts = []
        if place.stream or not place.query:
            parts.append(place.stream or "all streams")
        if place.unfolded:
            parts.append("unfolded")
        legend = [] if place.unfolded or place.query else ["+N folded, #N finding"]
        return [*parts, *super().caption(evidence, place), *legend]

    def opened_for(self, place: Place, listing: Listing, key: str) -> frozenset[str]:
        head = listing.fold_over(key)
        return frozenset([head]) - place.toggled if head else frozenset()


VIEW = TimelineView()
