"""The rule for bare runs: the empty SDK runs, with no Babysitter process (workflow), that a session's start creates."""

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
    "Do not delete bare runs. Babysitter creates one when a session starts, the stop hook fails without it, and the "
    "next run:create reuses it. If you expected a real run, find out why the agent never started one.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def bare_run(scenario: Scenario) -> Iterator[Observation]:
    """There are empty `bare-run` folders, which were never given a Babysitter process (a workflow). The finding is a
    warning if a run with a process was expected and none exists, or if a bare run shares its session with an
    unfinished run.
    """
    bare = [run for run in scenario.sdk_runs if run.is_bare]
    if not bare:
        return
    if len(bare) == len(scenario.sdk_runs) and is_run_expected(scenario) and not scenario.is_live:
        message = (
            f"A Babysitter run was expected, but run {bare[-1].id} is an empty bare run with no process."
        )
        yield Observation(message, [bare[-1].cite], ids(bare[-1]), severity="warning", signature="expected")
        return
    stalled = {session: run for run in open_runs(scenario) for session in scenario.bound[run]}
    for run in bare:
        for session in scenario.bound[run].keys() & stalled.keys():
            message = (
                f"Empty bare run {run.id} shares session {session} with unfinished run {stalled[session].id}. "
                "The stop hook follows one run for each session, so it may be following the empty one."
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
        f"{count(len(bare), 'empty bare-run folder')} never got a Babysitter process.",
        [run.cite for run in bare[:20]],
    )
