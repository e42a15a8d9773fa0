"""Joined facts, worked out once for rules and views."""

from evtui.model.records import Cite
from evtui.model.scenario import Scenario

__all__ = ["Cite", "Scenario"]
