"""The explorer's views: each one's rows, behaviour and help text.

To add a view, write a module here that ends in `VIEW = ItsView()`, and put its name in `tui/registry.py`.
"""

from importlib import import_module

from evtui.tui import registry
from evtui.tui.views.view import View

VIEWS: dict[str, View] = {
    name: import_module(f"{__name__}.{name}").VIEW
    for name in (*registry.TABS, *registry.FOR_SEVERAL_SCENARIOS)
}
TABS = [VIEWS[name] for name in registry.TABS]
VIEW_OF_LAYER = {view.layer: view.name for view in TABS if view.layer}

__all__ = ["TABS", "VIEWS", "VIEW_OF_LAYER", "View"]
