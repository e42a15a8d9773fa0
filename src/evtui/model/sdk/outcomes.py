"""Which SDK runs are over, where their journals alone do not tell."""

from evtui.model.facts import Text
from evtui.model.scenario import Scenario
from evtui.model.sdk.cli_errors import cli_errors
from evtui.model.sdk.runs import SdkRun


def thrown_errors(scenario: Scenario) -> dict[SdkRun, Text]:
    """What each run's process threw."""
    return scenario.remember(_thrown_errors)


def _thrown_errors(scenario: Scenario) -> dict[SdkRun, Text]:
    journaled = {run: run.ending.error for run in scenario.sdk_runs if run.ending and run.ending.was_thrown}
    return journaled | _printed_errors(scenario)


def _printed_errors(scenario: Scenario) -> dict[SdkRun, Text]:
    """Before August, only the CLI's stderr has an error that the process threw."""
    idle = [run for run in scenario.sdk_runs if not run.has_ended and not run.pending and not run.is_bare]
    if not idle:
        return {}
    commands = {
        command.result.record.artifact: command.line for command in scenario.commands if command.result
    }
    found = {}
    for line in cli_errors(scenario):
        if error := line.process_error:
            for run in idle:
                if len(scenario.sdk_runs) == 1 or run.id in commands.get(line.artifact, ""):
                    found[run] = Text(error, line.cite)
    return found


def open_runs(scenario: Scenario) -> list[SdkRun]:
    """The runs that have no ending, and will get none."""
    thrown = thrown_errors(scenario)
    return [
        run
        for run in scenario.sdk_runs
        if not (run.has_ended or run.is_bare or run in thrown or scenario.is_going(run))
    ]
