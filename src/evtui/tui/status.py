"""Draws the header and the footer from the explorer's current state."""

from collections.abc import Iterator

from evtui.tui import bars
from evtui.tui.navigator import Navigator
from evtui.tui.ui_state import UiState
from evtui.views.rows import Segment

_PANE_HINTS = {
    "record": "follow fold copy same_id:next pane:next zoom search reveal edit",
    "joins": "follow same_id:next copy pane:next history:back",
}
_EDITOR_HINTS = {"enter": "run", "ctrl+j": "new line", "esc": "to the results", "ctrl+p": "palette"}
_WORKING = (Segment("Working… ", "accent"), Segment("esc cancels", "dim"))


def draw_bars(ui: UiState, navigator: Navigator) -> None:
    panes, evidence, place = ui.panes, ui.evidence, ui.place
    width = panes.app.size.width
    header = bars.header(evidence, place, ui.reader.progress, width)
    panes.header.show(header, bars.tabs(evidence, place, width))
    if message := _WORKING if ui.is_slow else ui.message:
        if (loaded := ui.reader.text_loaded) is not None:
            message = [*message, *bars.progress_bar(loaded), Segment(" loading text", "dim")]
        panes.footer.show(*bars.message(message, width))
    elif panes.is_typing:
        panes.footer.show([bars.hint(key, label) for key, label in _EDITOR_HINTS.items()])
    else:
        notice = bars.message([Segment(ui.notice, "dim")], width) if ui.notice else []
        panes.footer.show(*notice, bars.footer(_hints(ui, navigator), list(_states(ui)), width))


def _hints(ui: UiState, navigator: Navigator) -> list[str]:
    panes, urgent = ui.panes, []
    if panes.active.highlighted:
        urgent += ["match:next", "match:previous"]
    if ui.evidence.holds_secret(ui.place.selection.record):
        urgent.append("reveal")
    if ui.place.run:
        urgent.append("widen")
    if panes.is_zoomed:
        urgent.append("zoom")
    usual = _PANE_HINTS.get(panes.active.id or "", ui.view.hints).split()
    is_of_use = {
        "history:back": navigator.history.has("back"),
        "compare": len(ui.whole.scenarios) > 1 or ui.evidence.has_several_runs,
        "pane:next": ui.view.shows_record(ui.evidence),
        "sort": bool(ui.view.sorts(ui.evidence)),
    }
    return [id for id in dict.fromkeys([*urgent, *usual, "pane:next", "palette"]) if is_of_use.get(id, True)]


def _states(ui: UiState) -> Iterator[Segment]:
    main = ui.panes.main
    if ui.shows_secrets:
        yield Segment(" secrets shown ", "alert")
    if ui.background.is_busy("follow"):
        yield Segment("● following", "accent")
    if ui.marks:
        yield Segment(f"◆ {len(ui.marks):,}", "accent")
    if ui.view.is_chronological and main.cursor is not None:
        yield Segment(f"{main.cursor + 1:,}/{len(main.listing):,}", "dim")
