"""The panes that follow the selection: the view's detail, the record and its joins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.timeline.record_summary import named_in
from evtui.browsing import Snapshot, Stage
from evtui.record import Record
from evtui.tui.place import Place
from evtui.tui.ui_state import UiState
from evtui.tui.views import VIEWS
from evtui.tui.widgets.row_list import RowList
from evtui.views import details
from evtui.views import record as record_view
from evtui.views.listing import StaticListing
from evtui.views.rows import Folds, Row
from evtui.views.wrapping import note, squeeze

_BRIEF_BELOW, _BRIEF_BESIDE, _BRIEF_ZOOMED = 3, 14, 300
"""How many lines of a task's prompt show while it is folded, for each layout of the record pane."""
_PAINT_DELAY_SECONDS = 0.01
"""The seconds by which side panes are delayed, so that drawing the cursor does not compete for the GIL."""


class _Inspected(NamedTuple):
    record: Record | None
    rows: Sequence[Row]
    is_readable: bool = False
    """True if the record is shown as text blocks instead of JSON."""
    title: str = ""


def _title(record: Record, width: int) -> str:
    """Returns the longest title for the record pane that fits."""
    name = f"{record.artifact.name}:{record.line}"
    choices = (f"Record · {record.path}:{record.line}", f"Record · {name}")
    return next((title for title in choices if len(title) <= width), squeeze(name, width))


def _detail_key(detail: StaticListing, place: Place) -> str | None:
    """Returns the key for the detail pane's cursor.

    The cursor keeps its row, except that a pane that moves the main pane goes to the selected record's row.
    """
    index = detail.index_of(place.detail_key) if place.detail_key else None
    row = None if index is None else detail.rows[index]
    key = row.key if row else None
    is_on_selection = row is not None and row.record == place.selection.record
    if VIEWS[place.view].detail_moves_main and not is_on_selection:
        return detail.key_for(place.selection.record) or key
    return key


def _line_to_show(rows: Sequence[Row], field: str, highlighted: Sequence[str]) -> int | None:
    """Returns the index of the first row with a search word, otherwise of the cited field's row."""
    words = [word.lower() for word in highlighted]
    matching = (n for n, row in enumerate(rows) if any(word in row.text.lower() for word in words))
    cited = (n for n, row in enumerate(rows) if field and row.field == field)
    return next(chain(matching, cited), None)


def _title_of_blocks(own: Sequence[DetailBlock]) -> str:
    """The title for a view's own blocks, which are a task's input and output or a file's diffs."""
    return "" if not own else "Changes" if own[0].form == "diff" else "Asked and answered"


class Inspector:
    def __init__(self, ui: UiState) -> None:
        self._ui, self._panes = ui, ui.panes
        self._panes.joins.shows_blurred_cursor = False
        self.opens_at_match = False
        """True if the next record to show was found by a search, and so opens at the match."""
        self._toggled: frozenset[str] = frozenset()
        self._subject: object = None

    def main_cursor_moved(self, pane: RowList | None = None) -> None:
        """Updates the other panes after the main cursor moved, and gives `pane` the keyboard."""
        self.show_detail(pane)
        self.show_record()
        if pane and pane is not self._panes.detail:
            self._panes.activate_unless_prompting(pane)

    def show_detail(self, focus: RowList | None = None) -> None:
        ui, panes = self._ui, self._panes
        view, place, evidence = ui.view, ui.place, ui.evidence
        width = (
            panes.detail.row_width
            if panes.is_zoomed and panes.active is panes.detail
            else panes.main.row_width
        )
        if not view.detail_title or view.placeholder(evidence, place, width):
            ui.background.drop("detail")
            panes.lay_out(detail=False)
            panes.fit_main(None, 1)
            return

        def show(rows: Sequence[Row]) -> None:
            listing, now = StaticListing(rows), ui.place
            key = _detail_key(listing, now)
            is_same = bool(panes.detail.row and panes.detail.row.key == key)
            panes.lay_out(detail=bool(rows))
            panes.fit_main(len(panes.main.listing), 5 if view.detail_moves_main else 2)
            panes.detail.show(
                listing, listing.index_of(key or ""), panes.detail.height_of_cursor if is_same else None
            )
            panes.detail.set_title(view.title_of_detail(evidence, place))
            ui.place = replace(now, detail_key=key)
            if focus is panes.detail and rows:
                panes.activate_unless_prompting(focus)

        ui.background.start("detail", lambda: view.detail(evidence, place, width), show)

    def zoom(self) -> None:
        """Gives the active pane the whole screen, or restores the other panes."""
        self._panes.is_zoomed = not self._panes.is_zoomed
        self._panes.lay_out()
        self.show_detail()
        self.show_record()

    def fold(self, key: str) -> None:
        self._toggled ^= {key}
        self.show_record()

    def show_record(self) -> None:
        ui, pane = self._ui, self._panes.record
        place, evidence, width = ui.place, ui.evidence, pane.row_width
        selection = place.selection
        subject = (selection.record, selection.field) if selection.record else (place.view, place.key)
        is_same, self._subject = subject == self._subject, subject
        self._toggled = toggled = self._toggled if is_same else frozenset()
        highlighted = pane.highlighted if self.opens_at_match else ()
        self.opens_at_match = False

        def show(found: _Inspected) -> None:
            listing, record = StaticListing(found.rows), found.record
            cited = _line_to_show(found.rows, selection.field, highlighted)
            if is_same and pane.row and pane is self._panes.active:
                pane.show(listing, listing.index_of(pane.row.key), pane.height_of_cursor)
            else:
                pane.show(listing, cited)
            pane.shows_blurred_cursor = cited is not None
            hint = " · J for JSON" if found.is_readable else ""
            title = _title(record, pane.row_width - 4 - len(hint)) if record else "Record"
            pane.set_title((found.title or title) + hint)

        ui.background.start(
            "record",
            lambda: self._inspect(evidence, place, width, Folds(toggled)),
            show,
            _PAINT_DELAY_SECONDS,
        )
        self.show_joins()

    def _inspect(self, evidence: Snapshot, place: Place, width: int, folds: Folds) -> _Inspected:
        if (record := evidence.record(place.selection.record)) is None:
            if document := VIEWS[place.view].document(evidence, place):
                return _Inspected(None, list(record_view.Tree(width, folds, "", {}, None).rows(document)))
            return _Inspected(None, note("nothing", "This row stands for no record.", width, indent=0))
        joins = evidence.joins(record.artifact.scenario)
        identifiers = named_in(record)
        if joins:
            identifiers = [m.identifier for m in joins.mentions(record) if m.strength != "synthesized"]
        by_value = {identifier.value: identifier for identifier in reversed(identifiers)}
        is_revealed = self._ui.shows_secrets and evidence.holds_secret(record.id)
        original = evidence.text_of(record, reveal=True) if is_revealed else None
        is_raw = self._ui.shows_json or is_revealed or record.problem
        own = VIEWS[place.view].detail_blocks(evidence, place)
        if not is_raw and (detail_blocks := own or evidence.detail_blocks(record, place.selection.field)):
            tree = record_view.Tree(width, folds, "", by_value, record.id)
            brief = _BRIEF_BELOW if self._panes.is_narrow else _BRIEF_BESIDE
            if self._panes.is_zoomed:
                brief = _BRIEF_ZOOMED
            shown = list(details.rows(detail_blocks, tree, width, folds, brief=brief))
            return _Inspected(record, shown, is_readable=True, title=_title_of_blocks(own))
        rows = record_view.rows(
            record, width, folds, field=place.selection.field, identifiers=by_value, original=original
        )
        return _Inspected(record, rows)

    def show_joins(self) -> None:
        ui, pane = self._ui, self._panes.joins
        selection, evidence, width = ui.place.selection, ui.evidence, pane.row_width

        def rows() -> Sequence[Row]:
            record = evidence.record(selection.record)
            if record and evidence.stage < Stage.JOINED:
                return note("waiting", evidence.failure or "Still being worked out.", width, indent=0)
            joins = evidence.joins(record.artifact.scenario) if record else None
            return joins.rows(record, selection.field, width) if joins and record else ()

        def show(found: Sequence[Row]) -> None:
            own = ui.marks.get(selection.record or 0)
            listing = StaticListing([*(note("note", f"◆ {own}", width, "accent", 0) if own else ()), *found])
            pane.show(
                listing, listing.index_of(pane.row.key) if pane.row and pane is self._panes.active else None
            )
            pane.set_title("Joins")
            self._panes.fit_joins()

        ui.background.start("joins", rows, show, _PAINT_DELAY_SECONDS)
