"""Adapts advice and commands for an SDK run that was on a CI runner, or whose lock another OS process holds."""

from dataclasses import replace

from evtui.analysis.ci_runners import ran_in_ci
from evtui.analysis.scenario import Scenario
from evtui.model.sdk.runs import SdkRun
from evtui.rules.advice_for_tests import ADVICE_FOR_TESTS
from evtui.rules.fixes import Choice
from evtui.rules.rule import Observation, Rule


def adapt_advice(scenario: Scenario, rule: Rule, seen: Observation) -> Observation:
    if not (seen.fix or seen.choices or seen.advice_for_a_test or rule.id in ADVICE_FOR_TESTS):
        return seen
    subjects = [each.value for each in (*seen.identifiers, *seen.about)]
    if not scenario.remember(_ids_from_ci).isdisjoint(subjects):
        advice = seen.advice_for_a_test or ADVICE_FOR_TESTS.get(rule.id, seen.advice)
        return replace(seen, advice=advice, fix=(), choices=())
    locked = next(filter(None, map(scenario.remember(_locked_runs).get, subjects)), None)
    if locked is None or locked.lock is None or locked.lock.cite in seen.evidence:
        return seen
    # session:resume writes only the session's file.
    if not seen.choices and all(" session:resume " in command for command in seen.fix):
        return seen
    pid = locked.lock.pid
    advice = (
        f"Process {pid} holds the run's lock, so first wait until it has ended. {seen.advice or rule.advice}"
    )
    after = [Choice(f"Once process {pid} has ended", seen.fix)] if seen.fix else []
    return replace(seen, advice=advice, fix=(), choices=[*after, *seen.choices])


def _ids_from_ci(scenario: Scenario) -> set[str]:
    """The IDs of the runs and sessions that took place in CI."""
    chains = [chain for chain in scenario.chains if ran_in_ci(scenario, chain)]
    runs = {run.id for chain in chains for run in chain.runs}
    return runs | {session for chain in chains for session in chain.all_sessions}


def _locked_runs(scenario: Scenario) -> dict[str, SdkRun]:
    return {run.id: run for run in scenario.sdk_runs if run.lock and run.lock.pid}
