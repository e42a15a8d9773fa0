"""Two scenarios, aligned by what happened in them and not by how it was named or worded."""

from evtui.rules.comparison.aligning import Comparison, Pair, compare
from evtui.rules.comparison.steps import Change, Step

__all__ = ["Change", "Comparison", "Pair", "Step", "compare"]
