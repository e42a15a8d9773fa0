"""The views: what each one lists, how it behaves, and how it explains itself.

A view is a module here that ends in `VIEW = ItsView()`, and its name in `tui/registry.py`.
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
