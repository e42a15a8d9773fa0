"""Joined facts, worked out once for rules and views."""

from evtui.model.facts import Cite, Fact, Text
from evtui.model.scenario import Scenario
from evtui.store import Artifact, Record

__all__ = ["Artifact", "Cite", "Fact", "Record", "Scenario", "Text"]
