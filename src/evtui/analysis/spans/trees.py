"""A scenario's spans as trees, one for each run."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.analysis.spans.scenario_spans import spans
from evtui.analysis.spans.sdk_runs import task_span
from evtui.analysis.spans.span import Span


class SpanTree(NamedTuple):
    run: Span
    """The span of the SDK run or the bundle. The root, if the tree has neither."""
    spans: list[Span]
    """Each span comes after its parent, so the first is the root."""


def span_trees(scenario: Scenario) -> list[SpanTree]:
    """A session with several runs is the root of one tree for each, which has its calls from that run's start on."""
    every = {span.id: span for span in spans(scenario)}
    for run in scenario.sdk_runs:
        if run.parent and run.parent_effect and (id := f"run:{run.id}") in every:
            every[id] = replace(every[id], parent=task_span(run.parent, run.parent_effect).id)
    roots = [span for span in every.values() if span.parent not in every and span.kind in ("run", "session")]
    loose = [
        span for span in every.values() if span.parent not in every and span.kind not in ("run", "session")
    ]
    if not roots or (loose and len(roots) > 1):
        roots.append(
            Span(None, f"scenario:{scenario.name}", scenario.name, "", started=None, ended=None, record=None)
        )
    every |= {span.id: replace(span, parent=roots[-1].id) for span in loose}
    children = defaultdict(list)
    for span in every.values():
        children[span.parent].append(span)

    def below(span: Span) -> list[Span]:
        found = [span]
        for each in found:  # The list grows during the loop.
            found += children[each.id]
        return found

    return [
        tree
        for root in roots
        for tree in _by_run(replace(root, parent=""), list(map(below, children[root.id])))
    ]


def _by_run(root: Span, branches: list[list[Span]]) -> Iterator[SpanTree]:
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
