"""A scenario's spans as trees, one for each run."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.analysis.spans.scenario_spans import effect_span, spans
from evtui.analysis.spans.span import Interval


class SpanTree(NamedTuple):
    run: Interval
    """The SDK's or a bundle's, or else the root."""
    spans: list[Interval]
    """Each comes after its parent, so the root is the first."""


def span_trees(scenario: Scenario) -> list[SpanTree]:
    """A session that drove several runs is the root of each, with what it did from that run's start on."""
    every = {span.id: span for span in spans(scenario)}
    for run in scenario.sdk_runs:
        if run.parent and run.parent_effect and (id := f"run:{run.id}") in every:
            every[id] = replace(every[id], parent=effect_span(run.parent, run.parent_effect).id)
    roots = [span for span in every.values() if span.parent not in every and span.kind in ("run", "session")]
    loose = [
        span for span in every.values() if span.parent not in every and span.kind not in ("run", "session")
    ]
    if not roots or (loose and len(roots) > 1):
        roots.append(Interval(None, None, id=f"scenario:{scenario.name}", name=scenario.name))
    every |= {span.id: replace(span, parent=roots[-1].id) for span in loose}
    children = defaultdict(list)
    for span in every.values():
        children[span.parent].append(span)

    def below(span: Interval) -> list[Interval]:
        found = [span]
        for each in found:  # It grows on the way.
            found += children[each.id]
        return found

    return [
        tree
        for root in roots
        for tree in _by_run(replace(root, parent=""), list(map(below, children[root.id])))
    ]


def _by_run(root: Interval, branches: list[list[Interval]]) -> Iterator[SpanTree]:
    runs = [branch[0] for branch in branches if branch[0].kind == "run" and root.kind == "session"]
    runs.sort(key=lambda run: run.started or 0)
    trees = [SpanTree(run, [root]) for run in runs or [root]]
    starts = [run.started or 0 for run in runs[1:]]
    for branch in branches:
        head = branch[0]
        # By its end, so that the call that created a run goes with that run.
        number = runs.index(head) if head in runs else bisect_right(starts, head.ended or head.started or 0)
        trees[number].spans.extend(branch)
    return iter(trees)
