"""What a view is. Views import their rows when first shown, which keeps the start quick."""

from collections.abc import Sequence

from evtui.store import Artifact
from evtui.tui.evidence import Evidence, Stage
from evtui.tui.place import Place, Selection
from evtui.values import Object
from evtui.views.listing import Listed, Listing
from evtui.views.rows import Row
from evtui.views.wrapping import note


class View:
    title: str
    gist: str
    """A few words, for the list of keys."""
    about: str
    """For the help."""
    hints: str
    """The IDs of the keys for the footer, the most useful first."""
    needs = Stage.DIAGNOSED
    detail_title = ""
    """If it has a second pane."""
    detail_leads = False
    """Whether that pane moves the first, rather than showing more of its row."""
    spans_scenarios = False

    @property
    def name(self) -> str:
        return self.title.lower()

    def rows(self, evidence: Evidence, place: Place, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def detail(self, evidence: Evidence, place: Place, width: int) -> Sequence[Row]:
        return ()

    def listing(self, evidence: Evidence, place: Place, width: int) -> Listing:
        scope = (self.name, place.baseline, place.scenario, width, place.folds, bool(place.query))
        listed = evidence.remember(scope, lambda: Listed(self.rows(evidence, place, width)))
        return listed.filtered(evidence.store, place.query) if place.query else listed

    def document(self, evidence: Evidence, place: Place) -> Object | None:
        """What the record pane shows for a row that has no record."""
        return None

    def unread_file(self, evidence: Evidence, place: Place) -> Artifact | None:
        """What a row without a record lists, for the editor."""
        return None

    def caption(self, evidence: Evidence, place: Place) -> list[str]:
        """What follows the title."""
        return [f"filter: {place.query}"] if place.query else []

    def key_for(self, evidence: Evidence, listing: Listing, selection: Selection) -> str | None:
        return listing.key_for(selection.record, selection.field, selection.identifier)

    def obstacle(self, evidence: Evidence, place: Place, width: int) -> Listing | None:
        """What to say in place of the rows, if they cannot be had."""
        if evidence.stage < self.needs and evidence.failure:
            return Listed(note("failed", evidence.failure, width))
        if evidence.stage < self.needs:
            doing = "The rules are running" if evidence.stage >= Stage.LOADED else "The evidence is loading"
            return Listed(note("waiting", f"{doing}. {self.title} will appear here.", width))
        if self.needs >= Stage.DIAGNOSED and place.scenario not in evidence.diagnoses:
            return Listed(
                note("leftover", "These files belong to no scenario. Press 0 for the overview.", width)
            )
        return None
