"""The rule for a program, module or package that a hook or a test's command could not find."""

from collections.abc import Iterator
from dataclasses import replace

from evtui.analysis.hooks import outages, stop_log
from evtui.analysis.runner.missing_programs import (
    commands_not_found,
    hook_commands_not_found,
    missing_programs,
)
from evtui.analysis.scenario import Scenario
from evtui.model.facts import Cite
from evtui.model.hooks.logs import is_hook_log
from evtui.rules.causes import Impact
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.text import count

_BY_EXIT_CODE = "exited with 127, which is a shell's code for a missing program"


def _everything_completed(scenario: Scenario) -> bool:
    return (
        bool(scenario.sdk_runs or scenario.live_tests)
        and all(run.is_bare or run.state == "completed" for run in scenario.sdk_runs)
        and all(run.has_completed for run in scenario.agent_runs)
        and all(test.status == "passed" for test in scenario.live_tests)
    )


@rule(
    "setup.missing-program",
    "setup",
    "error",
    "Install what is missing. Check the PATH that hooks and child processes get, which may differ from the PATH of "
    "your shell or CI job.",
    impacts=[Impact.BREAKS_PROGRAMS],
)
def missing_program(scenario: Scenario) -> Iterator[Observation]:
    """A hook or a command could not find a program, module or package. The finding is a warning if every
    run completed anyway. It is a note if no run was left stalled and the hook has since worked, or the hook is
    unrelated to these runs.
    """
    programs = missing_programs(scenario)
    for missing in programs:
        who = "A hook" if missing.is_of_hook else "A command"
        message = f"{who} cannot find {missing.name}: {quote(missing.line)}."
        yield _adjusted_to_impact(
            scenario, Observation(message, [missing.cite], signature=missing.basename), missing.cite
        )
    if programs:
        return
    for line in hook_commands_not_found(scenario):
        observation = Observation(f"A hook's command {_BY_EXIT_CODE}.", [line.cite], certain=False)
        yield _adjusted_to_impact(scenario, observation, line.cite)
    for command in commands_not_found(scenario):
        program = command.first_words[0]
        message = f"`{program}` {_BY_EXIT_CODE}."
        yield Observation(message, [command.result, command.cite], certain=False, signature=program)


def _adjusted_to_impact(scenario: Scenario, observation: Observation, cite: Cite) -> Observation:
    """Sets the observation's subjects, severity and advice by whether the failure stalled a run and is over.

    A hook's log can cover months, so a failure in it may have nothing to do with these runs.
    """
    line, history = cite.record, outages.history_of(scenario, cite.record.artifact)
    stalled = stop_log.left_stalled(scenario, line)
    if stalled and outages.has_recovered_since(scenario, line):
        advice = "The hook works again, but this run is still stalled. Tell the agent to continue the run."
        in_a_test = "Have the test install the hook's program before it starts the harness."
        return replace(observation, about=ids(*stalled), advice=advice, advice_for_a_test=in_a_test)
    if stalled and not scenario.agent_runs:
        return replace(observation, about=ids(*stalled))
    if not stalled and outages.has_recovered_since(scenario, line):
        since = f"The hook has since succeeded {count(len(history.clean_since), 'time')}."
        message = f"{observation.message} {since}"
        return replace(observation, message=message, advice="No action is needed.", severity="info")
    if stop_log.is_unrelated_line(scenario, line) and is_hook_log(line.artifact):
        advice = "No action is needed: that hook failure is unrelated to these runs."
        return replace(observation, advice=advice, severity="info")
    affected_no_run = bool(history.failures) and not (stalled or scenario.agent_runs or scenario.live_tests)
    return replace(
        observation,
        severity="warning" if _everything_completed(scenario) else None,
        impacts=[Impact.LOGS_HOOK_ERRORS] if affected_no_run else None,
    )
