"""Keeping the header and the footer in step with the explorer."""

from collections.abc import Iterator

from evtui.tui import bars
from evtui.tui.desk import Desk
from evtui.tui.navigator import Navigator
from evtui.views.rows import Span

_PANE_HINTS = {
    "record": "follow fold copy same_id:next pane:next zoom search reveal edit",
    "joins": "follow same_id:next copy pane:next history:back",
}
_EDITOR_HINTS = {"enter": "run", "ctrl+j": "new line", "esc": "to the results", "ctrl+p": "palette"}
_WORKING = (Span("Working… ", "accent"), Span("esc cancels", "dim"))


def draw_bars(desk: Desk, navigator: Navigator) -> None:
    panes, evidence, place = desk.panes, desk.evidence, desk.place
    width = panes.app.size.width
    header = bars.header(evidence, place, desk.reader.progress, width)
    panes.header.show(header, bars.tabs(evidence, place, width))
    if message := _WORKING if desk.is_slow else desk.message:
        if (loaded := desk.reader.text_loaded) is not None:
            message = [*message, *bars.progress_bar(loaded), Span(" loading text", "dim")]
        panes.footer.show(*bars.message(message, width))
    elif panes.is_typing:
        panes.footer.show([bars.hint(key, label) for key, label in _EDITOR_HINTS.items()])
    else:
        notice = bars.message([Span(desk.notice, "dim")], width) if desk.notice else []
        panes.footer.show(*notice, bars.footer(_hints(desk, navigator), list(_states(desk)), width))


def _hints(desk: Desk, navigator: Navigator) -> list[str]:
    panes, urgent = desk.panes, []
    if panes.active.sought:
        urgent += ["match:next", "match:previous"]
    if desk.evidence.holds_secret(desk.place.selection.record):
        urgent.append("reveal")
    if desk.place.run:
        urgent.append("widen")
    if panes.is_zoomed:
        urgent.append("zoom")
    usual = _PANE_HINTS.get(panes.active.id or "", desk.view.hints).split()
    is_of_use = {
        "history:back": navigator.history.has("back"),
        "compare": len(desk.whole.scenarios) > 1 or desk.evidence.has_several_runs,
        "pane:next": desk.view.shows_record(desk.evidence),
        "sort": bool(desk.view.sorts(desk.evidence)),
    }
    return [id for id in dict.fromkeys([*urgent, *usual, "pane:next", "palette"]) if is_of_use.get(id, True)]


def _states(desk: Desk) -> Iterator[Span]:
    main = desk.panes.main
    if desk.reveals:
        yield Span(" secrets shown ", "alert")
    if desk.background.is_busy("follow"):
        yield Span("● following", "accent")
    if desk.marks:
        yield Span(f"◆ {len(desk.marks):,}", "accent")
    if desk.view.is_chronological and main.cursor is not None:
        yield Span(f"{main.cursor + 1:,}/{len(main.listing):,}", "dim")
