"""All spans of a scenario, and the activity of one run of any kind."""

from collections.abc import Iterator

from evtui.analysis.scenario import Run, Scenario
from evtui.analysis.spans import bundles, sdk_runs, sessions
from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.calls import call_spans
from evtui.analysis.spans.span import Span
from evtui.model.bundles import Bundle
from evtui.model.sdk.runs import SdkRun


def spans(scenario: Scenario) -> Iterator[Span]:
    for session in scenario.agents:
        yield sessions.session_span(scenario, session)
    for run in scenario.sdk_runs:
        yield sdk_runs.run_span(scenario, run)
        yield from (sdk_runs.task_span(run, effect) for effect in run.effects.values())
    yield from call_spans(scenario)
    for bundle in scenario.bundles:
        yield bundles.run_span(bundle)
        yield from (bundles.task_span(bundle, task) for task in bundle.tasks.values() if task.entries)


def activity_of(scenario: Scenario, run: Run) -> Activity:
    known = scenario.remember(_activities)
    if run not in known:
        if isinstance(run, SdkRun):
            known[run] = sdk_runs.activity(scenario, run)
        elif isinstance(run, Bundle):
            known[run] = bundles.activity(run)
        else:
            known[run] = sessions.activity(scenario, run)
    return known[run]


def _activities(scenario: Scenario) -> dict[Run, Activity]:
    return {}
