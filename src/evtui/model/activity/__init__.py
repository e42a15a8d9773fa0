"""What happened inside a run: its tasks, what each was asked and answered, and where the time went."""

from evtui.model.activity.bundles import of_bundle
from evtui.model.activity.parts import Activity, Doing, Spent
from evtui.model.activity.sdk_runs import of_sdk_run
from evtui.model.activity.turns import of_session
from evtui.model.bundles import Bundle
from evtui.model.scenario import Scenario
from evtui.model.scope import Run
from evtui.model.sdk.runs import SdkRun

__all__ = ["Activity", "Doing", "Spent", "activity_of"]


def activity_of(scenario: Scenario, run: Run) -> Activity:
    known = scenario.remember(_known)
    if run not in known:
        if isinstance(run, SdkRun):
            known[run] = of_sdk_run(scenario, run)
        elif isinstance(run, Bundle):
            known[run] = of_bundle(run)
        else:
            known[run] = of_session(scenario, run)
    return known[run]


def _known(scenario: Scenario) -> dict[Run, Activity]:
    return {}
