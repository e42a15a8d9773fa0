"""Joined facts, worked out once for rules and views."""

from evtui.model.evidence import Cite
from evtui.model.scenario import Scenario

__all__ = ["Cite", "Scenario"]
