"""The base class of the views. A view imports its row builder when first shown, which keeps start-up quick."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evtui.analysis.agent.details import DetailBlock
from evtui.browsing import Snapshot, Stage
from evtui.record import Artifact
from evtui.tui.place import Place, Selection
from evtui.values import Object
from evtui.views.listing import Listing, StaticListing
from evtui.views.rows import Row
from evtui.views.unfolding import Unfolded
from evtui.views.wrapping import note

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding
    from evtui.diagnosis.results import Diagnosis


class View:
    """A subclass sets `title`, `summary`, `about` and `hints`, and implements `rows` or `listing`.

    The defaults of the other members give a plain list for one scenario.
    """

    title: str
    summary: str
    """A few words for the list of keys."""
    about: str
    """A paragraph for the help screen."""
    hints: str
    """The IDs of the keys for the footer, the most useful first."""
    needs = Stage.DIAGNOSED
    detail_title = ""
    """The title of the view's detail pane, or empty if the view has no detail pane."""
    detail_moves_main = False
    """True if the detail pane's cursor moves the main cursor, as the ledger's does in Replay."""
    has_editor = False
    """True if the place's query is a statement edited above the rows, instead of a filter."""

    has_scenario = True
    """False if the view has no current scenario, other than the scenario under the cursor."""
    links_to_scenarios = False
    """True if the rows link to different scenarios."""
    covers_all_scenarios = False
    """True if the rows do not depend on the current scenario or the selection."""
    covers_all_runs = False
    """True if switching to this view shows all runs again."""
    shows_one_run = False
    """True if the view shows the place's `shown_run`, where the evidence has several."""

    layer = ""
    """The layer that the view is made for. A jump to a record of that layer opens this view."""
    has_every_record = False
    """True if every record has a row, so that jumps and searches never need another view."""
    is_chronological = False
    """True if new rows are added at the end. `--follow` then tracks the end, and the footer counts rows."""
    has_streams = False
    """True if the rows depend on the place's `stream` and `unfolded`."""
    lists_findings = False
    """True if a jump to a finding goes to the finding's own row here, instead of to its evidence."""
    stays_for_findings = True
    """True if a jump to a finding's evidence stays in this view when the view has the record."""
    stays_for_partners = False
    """True if a jump to a record's partner stays in this view when the view has the partner."""
    searches_by_filter = False
    """True if a search sets the filter, since its hits are rows that the view does not otherwise have."""
    keeps_folds = True
    """True if a link into this view restores the folds that the user last had here."""

    @property
    def name(self) -> str:
        """The name of the view's module, as listed in the registry."""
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
            place.shown_run,
            width,
            place.folds,
            place.sort,
            bool(place.query),
        )
        listed = evidence.remember(scope, lambda: StaticListing(self.rows(evidence, place, width)))
        return evidence.filtered(listed, place.query) if place.query else listed

    def document(self, evidence: Snapshot, place: Place) -> Object | None:
        """Returns what the record pane shows for a row that has no record."""
        return None

    def unread_file(self, evidence: Snapshot, place: Place) -> Artifact | None:
        """Returns the unread file that the cursor's row lists, so that it can be opened in an editor."""
        return None

    def caption(self, evidence: Snapshot, place: Place) -> list[str]:
        """Returns the texts that follow the view's name in the pane's title."""
        sorted_by = self.sorts(evidence)[place.sort : place.sort + 1]
        return [*sorted_by, f"filter: {place.query}"] if place.query else list(sorted_by)

    def sorts(self, evidence: Snapshot) -> Sequence[str]:
        """Returns the names of the view's sort orders, which `place.sort` indexes."""
        return ()

    def is_empty(self, diagnosis: "Diagnosis") -> bool:
        """True if the view has nothing to show for this scenario. Its tab is then dimmed."""
        return False

    def shows_record(self, evidence: Snapshot) -> bool:
        """False if the record and joins panes are hidden, so that the rows fill the screen."""
        return True

    def detail_blocks(self, evidence: Snapshot, place: Place) -> Sequence[DetailBlock]:
        """Returns the blocks that the record pane shows in place of the row's record, if any."""
        return ()

    def unfolded(self, evidence: Snapshot, place: Place, width: int) -> Unfolded | None:
        """Returns the rows with every fold open, for a search. None if the listing itself is to be searched."""
        if (
            self.has_every_record
            or self.has_editor
            or place.query
            or self.placeholder(evidence, place, width)
        ):
            return None

        def rows_with(toggled: frozenset[str]) -> Sequence[Row]:
            return self.rows(evidence, replace(place, toggled=toggled, opened=frozenset()), width)

        scope = ("unfolded", *place.listing_key, width, place.toggled)
        return evidence.remember(scope, lambda: Unfolded(rows_with, place.toggled))

    def key_for(self, evidence: Snapshot, listing: Listing, selection: Selection) -> str | None:
        return listing.key_for(selection.record, selection.field, selection.identifier)

    def opened_for(self, place: Place, listing: Listing, key: str) -> frozenset[str]:
        """Returns the folds to open for a jump to the row `key`."""
        return place.opened

    def finding_at(self, evidence: Snapshot, place: Place) -> "Finding | None":
        """Returns the finding whose rows the cursor is on."""
        return None

    def why_unavailable(self, evidence: Snapshot) -> str:
        """Returns why this evidence has no such view, or an empty string. An unavailable view has no tab."""
        return ""

    def placeholder(self, evidence: Snapshot, place: Place, width: int) -> Listing | None:
        """Returns a note to show instead of the rows, if the rows cannot be built."""
        if evidence.stage < self.needs and evidence.failure:
            return StaticListing(note("failed", evidence.failure, width))
        if evidence.stage < self.needs:
            status = "The rules are running" if evidence.stage >= Stage.LOADED else "The evidence is loading"
            return StaticListing(note("waiting", f"{status}. {self.title} will appear here.", width))
        if self.needs >= Stage.DIAGNOSED and place.scenario not in evidence.diagnoses:
            return StaticListing(
                note("leftover", "These files belong to no scenario. Press 0 for the overview.", width)
            )
        return None
