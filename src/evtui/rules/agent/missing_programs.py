"""A program, module or package that the stack needs and could not find."""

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


def _has_completed(scenario: Scenario) -> bool:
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
    "Install it, and check the PATH that hooks and child processes get; it may not be the job's.",
    impacts=[Impact.BREAKS_PROGRAMS],
)
def missing_program(scenario: Scenario) -> Iterator[Observation]:
    """A program, module or package of the stack is missing. It is a warning if every run completed anyway, and a
    note if the hook has worked since and left no run stalled, or is another harness's.
    """
    named = missing_programs(scenario)
    for missing in named:
        who = "A hook" if missing.is_of_hook else "A command"
        message = f"{who} cannot find {missing.name}: {quote(missing.line)}."
        yield _in_its_time(
            scenario, Observation(message, [missing.cite], signature=missing.basename), missing.cite
        )
    if named:
        return
    for line in hook_commands_not_found(scenario):
        seen = Observation(f"A hook's command {_BY_EXIT_CODE}.", [line.cite], certain=False)
        yield _in_its_time(scenario, seen, line.cite)
    for command in commands_not_found(scenario):
        program = command.first_words[0]
        message = f"`{program}` {_BY_EXIT_CODE}."
        yield Observation(message, [command.result, command.cite], certain=False, signature=program)


def _in_its_time(scenario: Scenario, seen: Observation, cite: Cite) -> Observation:
    """A hook's log holds months, so its failure is held only against the runs of that time."""
    line, history = cite.record, outages.history_of(scenario, cite.record.artifact)
    stalled = stop_log.left_stalled(scenario, line)
    if stalled and outages.is_history(scenario, line):
        advice = (
            "The hook has worked since, but nothing has driven this run. Tell the agent to go on with it."
        )
        in_a_test = "Have the test install the hook's program before it starts the harness."
        return replace(seen, about=ids(*stalled), advice=advice, advice_for_a_test=in_a_test)
    if stalled and not scenario.agent_runs:
        return replace(seen, about=ids(*stalled))
    if not stalled and outages.is_history(scenario, line):
        since = f"That is over: the hook has since exited with 0 {count(len(history.clean_since), 'time')}."
        return replace(seen, message=f"{seen.message} {since}", advice="Nothing.", severity="info")
    if stop_log.is_unrelated_line(scenario, line) and is_hook_log(line.artifact):
        return replace(seen, advice="Nothing for these runs: it is another's hook.", severity="info")
    is_unrelated = bool(history.failures) and not (stalled or scenario.agent_runs or scenario.live_tests)
    return replace(
        seen,
        severity="warning" if _has_completed(scenario) else None,
        impacts=[Impact.LOGS_ERRORS] if is_unrelated else None,
    )
