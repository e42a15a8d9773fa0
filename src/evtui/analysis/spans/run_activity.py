"""What happened inside a run: its tasks, what each was asked and answered, and where the time went."""

from evtui.analysis.scenario import Run, Scenario
from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.bundles import of_bundle
from evtui.analysis.spans.sdk_runs import of_sdk_run
from evtui.analysis.spans.sessions import of_session
from evtui.model.bundles import Bundle
from evtui.model.sdk.runs import SdkRun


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
