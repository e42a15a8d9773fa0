"""Pairs the lanes of two matrices, and compares each pair."""

from collections.abc import Sequence
from typing import NamedTuple

from evtui.compare.aligning import Comparison, compare
from evtui.diagnosis.results import Diagnosis
from evtui.errors import EvtuiError
from evtui.model.runner.lanes import Named, lane_names
from evtui.text import listing


class LanePair(NamedTuple):
    name: str
    good: Diagnosis | None
    bad: Diagnosis | None
    comparison: Comparison | None
    """None unless the lane ran on both sides."""

    @property
    def diverges(self) -> bool:
        """A lane that did not run is no failure, but one that fails and has nothing to compare with diverges."""
        if self.comparison:
            return self.comparison.diverges
        return self.bad is not None and self.bad.verdict in ("fail", "incomplete")


def compare_lanes(good: Sequence[Diagnosis], bad: Sequence[Diagnosis]) -> list[LanePair]:
    """The lanes that diverge come first."""
    names = lane_names(
        [[Named(each.name, each.scenario.folder, each.facts.model) for each in side] for side in (good, bad)]
    )
    # Of two scenarios with one lane's name, one that is red counts.
    ours, theirs = (
        dict(sorted(zip(own, side, strict=True), key=lambda pair: pair[1].verdict in ("fail", "incomplete")))
        for own, side in zip(names, (good, bad), strict=True)
    )
    if ours.keys().isdisjoint(theirs):
        raise EvtuiError(
            f"the two sides have no lane in common: {listing(ours, 3)}, against {listing(theirs, 3)}"
        )
    pairs = []
    for name in sorted(ours | theirs):
        one, other = ours.get(name), theirs.get(name)
        comparison = (
            compare(one, other) if one and other and "skip" not in (one.verdict, other.verdict) else None
        )
        pairs.append(LanePair(name, one, other, comparison))
    return sorted(pairs, key=lambda pair: not pair.diverges)
