"""Two scenarios, aligned by what happened in them and not by how it was named or worded."""

from evtui.compare.aligning import Comparison, Pair, compare
from evtui.compare.steps import Change, Step

__all__ = ["Change", "Comparison", "Pair", "Step", "compare"]
