"""Decides whether and why an SDK run is over, where its journal alone does not show it."""

from evtui.analysis.scenario import Scenario
from evtui.model.facts import Text
from evtui.model.sdk.cli_errors import cli_errors
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.outputs import IterateOutput, of_kind
from evtui.model.sdk.runs import SdkRun


def thrown_errors(scenario: Scenario) -> dict[SdkRun, Text]:
    """Returns the error that each run's process threw."""
    return scenario.remember(_thrown_errors)


def _thrown_errors(scenario: Scenario) -> dict[SdkRun, Text]:
    journaled = {run: run.ending.error for run in scenario.sdk_runs if run.ending and run.ending.was_thrown}
    return journaled | _printed_errors(scenario)


def _printed_errors(scenario: Scenario) -> dict[SdkRun, Text]:
    """Returns the process errors on the CLI's stderr. Before the August release, they are not journaled."""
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


def ended_the_run(run: SdkRun, effect: Effect) -> bool:
    """True if the effect caused the run's bad ending, so that one finding should report both."""
    if run.state == "completed":
        has_returned_failure = any(result.failure for result in run.results)
        return has_returned_failure and effect.is_refused and effect is run.last_done
    if run.has_ended:
        return run.state == "failed" and (effect is run.fatal_effect or effect in run.last_errors)
    return run.dead_end is not None and effect in run.last_errors


def successor(scenario: Scenario, run: SdkRun) -> SdkRun | None:
    """Returns a later run of the same process that completed."""
    last = scenario.remember(_last_completed).get(run.process)
    return last if last and run.process and (last.created or 0) > (run.updated or 0) else None


def _last_completed(scenario: Scenario) -> dict[str, SdkRun]:
    return {run.process: run for run in scenario.sdk_runs if run.ending and run.ending.is_completion}


def fatal_cancellation(scenario: Scenario, run: SdkRun) -> Effect | None:
    """Returns the cancelled effect whose error the process threw, or after which an iteration gave up."""
    if ending := run.ending:
        # The process may have wrapped the SDK's error in its own.
        is_last = ending.was_thrown and not ending.is_builtin_error and run.last_cancelled is run.last_done
        if ending.cancelled_effect_id:
            return run.effects.get(ending.cancelled_effect_id)
        return run.last_cancelled if is_last else None
    effect = run.last_cancelled
    if effect is None or run.pending:
        return None
    is_failed_or_idle = any(output.is_failed_or_idle for output in of_kind(IterateOutput, run.outputs)[-1:])
    return effect if is_failed_or_idle or effect.id in thrown_errors(scenario).get(run, "") else None


def origin_of(run: SdkRun) -> SdkRun:
    """Returns the deepest child run whose uncaught failure ended `run`, or else `run` itself."""
    while (effect := run.fatal_effect) and (child := run.children.get(effect.id)):
        run = child
    return run


def was_passed_on(run: SdkRun) -> bool:
    """True for a child run whose failure was posted to its parent. The parent's outcome is then reported."""
    effect = run.parent_effect
    return effect is not None and effect.has_failed


def open_runs(scenario: Scenario) -> list[SdkRun]:
    """Returns the runs that have no ending and will not get one."""
    thrown = thrown_errors(scenario)
    unended = (run for run in unfinished_runs(scenario) if run not in thrown and not was_passed_on(run))
    return [run for run in unended if not scenario.is_in_progress(run)]


def unfinished_runs(scenario: Scenario) -> list[SdkRun]:
    """Returns the runs whose journals have no ending, except bare and stub folders."""
    return [run for run in scenario.sdk_runs if not (run.has_ended or run.is_bare or run.is_stub)]
