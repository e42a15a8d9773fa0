"""Joined facts, worked out once for rules and views."""

import importlib
from typing import TYPE_CHECKING

from evtui.model.facts import Cite, Fact, Text
from evtui.store import Artifact, Record

if TYPE_CHECKING:
    from evtui.model.scenario import Scenario

__all__ = ["Artifact", "Cite", "Fact", "Record", "Scenario", "Text"]


def __getattr__(name: str) -> object:
    # On demand, so that the explorer's first rows do not wait for the rest of the model to be imported.
    if name != "Scenario":
        raise AttributeError(name)
    return importlib.import_module("evtui.model.scenario").Scenario
