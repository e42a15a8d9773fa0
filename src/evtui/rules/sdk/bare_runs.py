"""The rule for bare runs: the empty runs that a session's start creates."""

from collections.abc import Iterator

from evtui.analysis.runner.expectations import is_run_expected
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.outcomes import open_runs
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import count


@rule(
    "sdk.bare-run",
    "sdk_run",
    "info",
    "Leave them: a session's start makes one, its stop hook needs it, and the next run:create adopts it. If a real "
    "run was meant, see why the agent never gave it a process.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def bare_run(scenario: Scenario) -> Iterator[Observation]:
    """There are empty `bare-run` folders, which never got a process. The finding is a warning if a real run was
    expected and none exists, or if a bare run shares its session with an unfinished run.
    """
    bare = [run for run in scenario.sdk_runs if run.is_bare]
    if not bare:
        return
    if len(bare) == len(scenario.sdk_runs) and is_run_expected(scenario) and not scenario.is_live:
        message = f"A Babysitter run was expected, but run {bare[-1].id} is an empty bare run that never got a process."
        yield Observation(message, [bare[-1].cite], ids(bare[-1]), severity="warning", signature="expected")
        return
    stalled = {session: run for run in open_runs(scenario) for session in scenario.bound[run]}
    for run in bare:
        for session in scenario.bound[run].keys() & stalled.keys():
            message = (
                f"Empty bare run {run.id} shares session {session} with unfinished run {stalled[session].id}."
            )
            yield Observation(
                message,
                [run.cite],
                ids(stalled[session], session),
                certain=False,
                severity="warning",
                signature="shared",
            )
    yield Observation(
        f"{count(len(bare), 'empty bare-run folder')} never got a process.", [run.cite for run in bare[:20]]
    )
