"""Explore the evidence of AI agent runs and ACM replay bundles. The names in `__all__` are the public API."""

import importlib
from typing import TYPE_CHECKING

from evtui.errors import EvtuiError, QueryError
from evtui.version import VERSION as __version__

if TYPE_CHECKING:
    from evtui.api import Evidence, check, load, replay
    from evtui.reports.json import Finding, Report, ScenarioReport
    from evtui.reports.replay import Replay

__all__ = [
    "Evidence",
    "EvtuiError",
    "Finding",
    "QueryError",
    "Replay",
    "Report",
    "ScenarioReport",
    "__version__",
    "check",
    "load",
    "replay",
]


def __getattr__(name: str) -> object:
    # The API is imported on demand, so that the command line prints its help without loading DuckDB and pydantic.
    if name not in __all__:
        raise AttributeError(f"module 'evtui' has no attribute {name!r}")
    module = "evtui.reports.json" if name in ("Finding", "Report", "ScenarioReport") else "evtui.api"
    return getattr(importlib.import_module(module), name)
