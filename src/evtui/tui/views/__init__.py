"""The views: what each one lists, and how it explains itself."""

from evtui.tui.views.comparison import Comparison
from evtui.tui.views.files import Files
from evtui.tui.views.findings import Findings
from evtui.tui.views.graph import Graph
from evtui.tui.views.hooks import Hooks
from evtui.tui.views.overview import Overview
from evtui.tui.views.replay import Replay
from evtui.tui.views.sql import Sql
from evtui.tui.views.timeline import Timeline
from evtui.tui.views.view import View

TABS: tuple[View, ...] = (Findings(), Graph(), Timeline(), Hooks(), Replay(), Files(), Sql())
VIEWS = {view.name: view for view in (*TABS, Overview(), Comparison())}

__all__ = ["TABS", "VIEWS", "View"]
