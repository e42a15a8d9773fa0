"""Replay bundles and checkpoints, the same whatever their layout."""

from evtui.model.bundles.bundle import Bundle, read
from evtui.model.bundles.parts import Check, Decision, Edge, Entry, Part, Plan, Seal, Task

__all__ = ["Bundle", "Check", "Decision", "Edge", "Entry", "Part", "Plan", "Seal", "Task", "read"]
