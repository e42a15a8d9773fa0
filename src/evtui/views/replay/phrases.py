"""The sentences about a replay that the Replay pane, the report and `evtui replay` share."""

from collections import Counter

from evtui.model.bundles import Bundle, Plan
from evtui.model.bundles.expressions import Evaluation
from evtui.model.bundles.replay import Replay
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line
from evtui.views.rows import Segment
from evtui.views.symbols import OUTCOMES

STATE_APPEARANCES = {
    "completed": OUTCOMES["ok"],
    "failed": OUTCOMES["failed"],
    "denied": OUTCOMES["failed"],
    "running": OUTCOMES["open"],
    "unfinished": OUTCOMES["open"],
    "skipped": OUTCOMES["idle"],
    "not run": OUTCOMES["idle"],
    "not reached": OUTCOMES["idle"],
}
"""The symbol and tone for each state of a task or a run."""
_LONGEST_REASON = 600


def conclusion(replay: Replay) -> str:
    """Says whether the replay took the recorded path, and how many expressions it rests on."""
    if differing := replay.differing:
        sentence = f"The replay leaves the recorded path at {listing(differing, 3)}."
    else:
        sentence = "The replay takes the recorded path."
    kinds = Counter(map(_result_words, replay.evaluations))
    tally = [f"{number:,} {kind}" for kind, number in sorted(kinds.items())]
    return f"{sentence} Guards and checks: {', '.join(tally)}." if tally else sentence


def _result_words(evaluation: Evaluation) -> str:
    if evaluation.is_true is None:
        return "not replayed"
    if evaluation.is_broken:
        return "threw" if evaluation.error else "read a field that is not there"
    return "evaluated"


def cells(task: str, outcome: str, reason: str, recorded: str) -> tuple[Segment, Segment]:
    """A task's row in a table of the path. `recorded` is given only if the recording has something else."""
    appearance = STATE_APPEARANCES.get(outcome, OUTCOMES["open"])
    words = f"{outcome}: {reason}" if reason else outcome
    if recorded:
        return Segment(f"≠ {one_line(task, 60)}", "error"), Segment(f"{words} (recorded: {recorded})")
    return appearance.segment(one_line(task, 60)), Segment(words)


def outline(plan: Plan) -> str:
    """Such as `3 tasks: load, assess and pay`."""
    return count(len(plan.tasks), "task") + (f": {listing(plan.tasks, 6)}" if plan.tasks else "")


def rationale(plan: Plan) -> str:
    return one_line(plan.rationale, _LONGEST_REASON)


def planner_reasons(bundle: Bundle) -> list[tuple[str, Cite]]:
    """What the planner gave as its reasons, each with its record."""
    return [(one_line(part.as_text, _LONGEST_REASON), part.cite) for part in bundle.planner_reasons]
