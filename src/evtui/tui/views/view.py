"""What a view is. Views import their rows when first shown, which keeps the start quick."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evtui.analysis.agent.details import DetailBlock
from evtui.browsing import Snapshot, Stage
from evtui.record import Artifact
from evtui.tui.place import Place, Selection
from evtui.values import Object
from evtui.views.listing import Listed, Listing
from evtui.views.rows import Row
from evtui.views.unfolding import Unfolded
from evtui.views.wrapping import note

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding
    from evtui.diagnosis.results import Diagnosis


class View:
    """A subclass gives the four texts and `rows`. All else has the default of a plain list for one scenario."""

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
    has_editor = False
    """Whether the place's query is a statement that is written above the rows, rather than a filter."""

    has_scenario = True
    """False if the user is in no scenario here, until the cursor is on one."""
    spans_scenarios = False
    """Whether its rows lead into different scenarios."""
    covers_all_scenarios = False
    """Whether its rows are the same in any scenario, and whatever is selected."""
    covers_all_runs = False
    """Whether going here shows all runs again."""
    is_of_one_run = False
    """Whether going here chooses a run, where there are several."""

    layer = ""
    """The layer that it is made for. A jump to a record of that layer comes here."""
    has_every_record = False
    """Whether a row is a whole record, so that no jump and no search needs another view."""
    is_chronological = False
    """Whether rows are added at the end. `--follow` then stays there, and the footer counts them."""
    has_streams = False
    """Whether it heeds the place's `stream` and `unfolded`."""
    lists_findings = False
    """Whether a jump to a finding goes to its own row here, rather than to its evidence."""
    keeps_findings = True
    """Whether a jump to a finding's evidence stays in this view, if it has the record."""
    keeps_partners = False
    """The same, for a jump to a record's partner."""
    keeps_folds = True
    """Whether a link into this view finds its folds as they were left."""

    @property
    def name(self) -> str:
        """That of its module, as in the registry."""
        return type(self).__module__.rpartition(".")[2]

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def title_of_detail(self, evidence: Snapshot, place: Place) -> str:
        return self.detail_title

    def detail(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        return ()

    def listing(self, evidence: Snapshot, place: Place, width: int) -> Listing:
        scope = (
            self.name,
            place.baseline,
            place.baseline_run,
            place.scenario,
            place.compared_run,
            width,
            place.folds,
            place.sort,
            bool(place.query),
        )
        listed = evidence.remember(scope, lambda: Listed(self.rows(evidence, place, width)))
        return evidence.filtered(listed, place.query) if place.query else listed

    def document(self, evidence: Snapshot, place: Place) -> Object | None:
        """What the record pane shows for a row that has no record."""
        return None

    def unread_file(self, evidence: Snapshot, place: Place) -> Artifact | None:
        """What a row without a record lists, for the editor."""
        return None

    def caption(self, evidence: Snapshot, place: Place) -> list[str]:
        """What follows the title."""
        sorted_by = self.sorts(evidence)[place.sort : place.sort + 1]
        return [*sorted_by, f"filter: {place.query}"] if place.query else list(sorted_by)

    def sorts(self, evidence: Snapshot) -> Sequence[str]:
        """The names of the orders that its rows can have, by `place.sort`."""
        return ()

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        """Whether its tab is dimmed."""
        return False

    def shows_record(self, evidence: Snapshot) -> bool:
        """If not, the rows have the whole screen."""
        return True

    def detail_blocks(self, evidence: Snapshot, place: Place) -> Sequence[DetailBlock]:
        """What the record pane shows in place of the row's record."""
        return ()

    def unfolded(self, evidence: Snapshot, place: Place, width: int) -> Unfolded | None:
        """For a search. None if its listing looks into folds by itself, or has none."""
        if self.has_every_record or self.has_editor or place.query or self.obstacle(evidence, place, width):
            return None

        def rows_with(toggled: frozenset[str]) -> Sequence[Row]:
            return self.rows(evidence, replace(place, toggled=toggled, opened=frozenset()), width)

        scope = ("unfolded", *place.listed, width, place.toggled)
        return evidence.remember(scope, lambda: Unfolded(rows_with, place.toggled))

    def key_for(self, evidence: Snapshot, listing: Listing, selection: Selection) -> str | None:
        return listing.key_for(selection.record, selection.field, selection.identifier)

    def opened_for(self, place: Place, listing: Listing, key: str) -> frozenset[str]:
        """The folds that a jump to a row has open."""
        return place.opened

    def finding_at(self, evidence: Snapshot, place: Place) -> "Finding | None":
        """The one whose rows the cursor is on."""
        return None

    def refusal(self, evidence: Snapshot) -> str:
        """Why this evidence has no such view, and so no tab for it."""
        return ""

    def obstacle(self, evidence: Snapshot, place: Place, width: int) -> Listing | None:
        """What to say in place of the rows, if they cannot be had."""
        if evidence.stage < self.needs and evidence.failure:
            return Listed(note("failed", evidence.failure, width))
        if evidence.stage < self.needs:
            span = "The rules are running" if evidence.stage >= Stage.LOADED else "The evidence is loading"
            return Listed(note("waiting", f"{span}. {self.title} will appear here.", width))
        if self.needs >= Stage.DIAGNOSED and place.scenario not in evidence.diagnoses:
            return Listed(
                note("leftover", "These files belong to no scenario. Press 0 for the overview.", width)
            )
        return None
