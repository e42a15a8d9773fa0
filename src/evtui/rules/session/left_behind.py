"""The rule for an SDK run that is still bound to a session that the user has left."""

from collections.abc import Iterator

from evtui.analysis.agent.session_context import session_contexts
from evtui.analysis.agent.successors import Succession, succession
from evtui.analysis.scenario import Scenario
from evtui.rules import fixes
from evtui.rules.causes import Impact
from evtui.rules.fixes import RESUMES
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule


def _how(move: Succession) -> str:
    label = move.transcript.label
    if move.origin is None:
        return f"the work went on in {label}"
    if move.origin.how == "clear":
        return f"/clear replaced that with {label}"
    return f"that was forked, and the work went on in {label}"


@rule(
    "session.left-behind",
    "session_correlation",
    "error",
    f"A fork, /clear or a new start gives a session a new ID. Bind the run to the new one. {RESUMES}",
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def left_behind(scenario: Scenario) -> Iterator[Observation]:
    """An unfinished run is bound to one session, but the work continued under a new session ID: after a fork, after
    `/clear`, or in a new session.
    """
    for context in session_contexts(scenario):
        if context.run and (move := succession(scenario, context)):
            run, new = context.run, move.transcript
            yield Observation(
                f"Run {run.id} is bound to session {move.earlier}, but {_how(move)}. The stop hook finds no run "
                "for that session, and lets the agent stop.",
                [*move.cites, scenario.bound[run][move.earlier]],
                ids(run, move.earlier, new, *context.runs),
                fix=fixes.resume(scenario, run, new.id),
                signature=move.origin.how if move.origin else "",
            )
