"""The panes that follow the selection: the view's detail, the record and its joins."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from evtui.store import Record
from evtui.tui.evidence import Evidence, Stage
from evtui.tui.place import Place
from evtui.tui.views import VIEWS
from evtui.tui.widgets.row_list import RowList
from evtui.views import record as record_view
from evtui.views.listing import Listed
from evtui.views.rows import Row
from evtui.views.timeline.rows import named_in
from evtui.views.wrapping import note, shortened, squeeze

if TYPE_CHECKING:
    from evtui.tui.explorer import Explorer


_AFTER_PAINT = 0.01
"""The cursor is drawn first, and has the interpreter to itself for that."""


class _Inspected(NamedTuple):
    record: Record | None
    rows: Sequence[Row]


def _title(record: Record, room: int) -> str:
    """The fullest that fits."""
    name = f"{shortened(record.artifact.name)}:{record.line}"
    choices = (f"Record · {record.path}:{record.line}", f"Record · {name}")
    return next((title for title in choices if len(title) <= room), squeeze(name, room))


class Inspector:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer, self._panes = explorer, explorer.panes
        self._panes.joins.keeps_cursor = False
        self.reveals = False
        self.seeks = False
        """Whether the next record was found by a search, and so opens at the match."""
        self._toggled: frozenset[str] = frozenset()
        self._subject: object = None

    def arrived(self, pane: RowList | None = None) -> None:
        """The main cursor is somewhere new. `pane` then gets the keyboard."""
        self.show_detail(pane)
        self.show_record()
        if pane and pane is not self._panes.detail:
            self._panes.offer(pane)

    def show_detail(self, focus: RowList | None = None) -> None:
        explorer, panes = self._explorer, self._panes
        view, place, evidence = explorer.navigator.view, explorer.navigator.place, explorer.evidence
        width = panes.detail.room if panes.is_zoomed and panes.active is panes.detail else panes.main.room
        if not view.detail_title or view.obstacle(evidence, place, width):
            explorer.background.drop("detail")
            panes.lay_out(detail=False)
            panes.fit_main(None, 1)
            return

        def show(rows: Sequence[Row]) -> None:
            listing, now = Listed(rows), explorer.navigator.place
            wanted = now.selection
            key = now.detail_key if now.detail_key and listing.index_of(now.detail_key) is not None else None
            if view.detail_leads and not (key and rows[listing.index_of(key) or 0].record == wanted.record):
                key = listing.key_for(wanted.record) or key
            is_same = bool(panes.detail.row and panes.detail.row.key == key)
            panes.lay_out(detail=bool(rows))
            panes.fit_main(len(panes.main.listing), 5 if view.detail_leads else 2)
            panes.detail.show(
                listing, listing.index_of(key or ""), panes.detail.height_of_cursor if is_same else None
            )
            panes.detail.entitle(view.detail_title)
            explorer.navigator.place = replace(now, detail_key=key)
            if focus is panes.detail and rows:
                panes.offer(focus)

        explorer.background.start("detail", lambda: view.detail(evidence, place, width), show)

    def fold(self, key: str) -> None:
        self._toggled ^= {key}
        self.show_record()

    def show_record(self) -> None:
        explorer, pane = self._explorer, self._panes.record
        place, evidence, width = explorer.navigator.place, explorer.evidence, pane.room
        selection = place.selection
        subject = (selection.record, selection.field) if selection.record else (place.view, place.key)
        is_same, self._subject = subject == self._subject, subject
        self._toggled = toggled = self._toggled if is_same else frozenset()

        sought, self.seeks = [word.lower() for word in pane.sought if self.seeks], False

        def show(found: _Inspected) -> None:
            listing, record = Listed(found.rows), found.record
            cited = next((n for n, row in enumerate(found.rows) if row.field == selection.field != ""), None)
            if sought:
                saying = (
                    n for n, row in enumerate(found.rows) if any(word in row.text.lower() for word in sought)
                )
                cited = next(saying, cited)
            if is_same and pane.row and pane is self._panes.active:
                pane.show(listing, listing.index_of(pane.row.key), pane.height_of_cursor)
            else:
                pane.show(listing, cited)
            pane.keeps_cursor = cited is not None
            pane.entitle(_title(record, pane.room - 4) if record else "Record")

        explorer.background.start(
            "record", lambda: self._inspect(evidence, place, width, toggled), show, _AFTER_PAINT
        )
        self.show_joins()

    def _inspect(self, evidence: Evidence, place: Place, width: int, toggled: frozenset[str]) -> _Inspected:
        store = evidence.store
        if (record := evidence.record(place.selection.record)) is None:
            if document := VIEWS[place.view].document(evidence, place):
                return _Inspected(None, list(record_view.Tree(width, toggled, "", {}, None).rows(document)))
            return _Inspected(None, note("nothing", "This row stands for no record.", width, indent=0))
        joins = evidence.joins(record.artifact.scenario)
        named = named_in(record)
        if joins:
            named = [m.identifier for m in joins.mentions(record) if m.strength != "synthesized"]
        by_value = {identifier.value: identifier for identifier in reversed(named)}
        original = store.original(record) if self.reveals and record.id in store.secrets.leaks else None
        rows = record_view.rows(record, width, toggled, place.selection.field, by_value, original)
        return _Inspected(record, rows)

    def show_joins(self) -> None:
        explorer, pane = self._explorer, self._panes.joins
        selection, evidence, width = explorer.navigator.place.selection, explorer.evidence, pane.room

        def rows() -> Sequence[Row]:
            record = evidence.record(selection.record)
            if record and evidence.stage < Stage.JOINED:
                return note("waiting", evidence.failure or "Still being worked out.", width, indent=0)
            joins = evidence.joins(record.artifact.scenario) if record else None
            return joins.rows(record, selection.field, width) if joins and record else ()

        def show(found: Sequence[Row]) -> None:
            listing = Listed(found)
            pane.show(
                listing, listing.index_of(pane.row.key) if pane.row and pane is self._panes.active else None
            )
            pane.entitle("Joins")

        explorer.background.start("joins", rows, show, _AFTER_PAINT)
