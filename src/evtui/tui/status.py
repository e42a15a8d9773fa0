"""Keeping the header and the footer in step with the explorer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evtui.store import Progress
from evtui.tui import bars
from evtui.tui.widgets.bar import Item
from evtui.views.rows import Span

if TYPE_CHECKING:
    from evtui.tui.explorer import Explorer

_PANE_HINTS = {
    "record": "follow fold copy same_id:next pane:next zoom search reveal edit",
    "joins": "follow same_id:next copy pane:next history:back",
}
_EDITOR_HINTS = (("enter", "run"), ("ctrl+j", "new line"), ("esc", "to the results"), ("ctrl+p", "palette"))


def draw_bars(explorer: "Explorer", progress: Progress | None, message: Sequence[Span]) -> None:
    panes, evidence, place = explorer.panes, explorer.evidence, explorer.navigator.place
    width = panes.app.size.width
    panes.header.show(bars.header(evidence, place, progress, width), bars.tabs(evidence, place, width))
    if message:
        panes.footer.show(*bars.message(message, width))
    elif panes.is_typing:
        panes.footer.show(
            [Item([Span(f" {key}", "heading"), Span(f" {does} ")]) for key, does in _EDITOR_HINTS]
        )
    else:
        notice = bars.message([Span(explorer.notice, "dim")], width) if explorer.notice else []
        panes.footer.show(*notice, bars.footer(_hints(explorer), _states(explorer), width))


def _hints(explorer: "Explorer") -> list[str]:
    panes, navigator = explorer.panes, explorer.navigator
    hints = _PANE_HINTS.get(panes.active.id or "", navigator.view.hints).split()
    first = ["match:next", "match:previous"] if panes.active.sought else []
    first += ["reveal"] * (navigator.place.selection.record in explorer.evidence.store.secrets.leaks)
    shown = dict.fromkeys([*first, *["zoom"] * panes.is_zoomed, *hints, "pane:next", "palette"])
    of_use = {"history:back": navigator.history.has("back"), "compare": len(explorer.evidence.scenarios) > 1}
    return [id for id in shown if of_use.get(id, True)]


def _states(explorer: "Explorer") -> list[Span]:
    main, view = explorer.panes.main, explorer.navigator.place.view
    states = [Span(" secrets shown ", "alert")] * explorer.inspector.reveals
    states += [Span("● following", "ok")] * explorer.background.is_busy("follow")
    states += [Span(f"◆ {len(explorer.marks):,}", "warning")] * bool(explorer.marks)
    if view == "timeline" and main.cursor is not None:
        states.append(Span(f"{main.cursor + 1:,}/{len(main.listing):,}", "dim"))
    return states
