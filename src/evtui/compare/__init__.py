"""Compares two scenarios by what happened in them, ignoring IDs and wording."""

from evtui.compare.aligning import Comparison, Pair, compare
from evtui.compare.steps import Change, Step

__all__ = ["Change", "Comparison", "Pair", "Step", "compare"]
