"""A program, module or package that the stack needs and could not find."""

from collections.abc import Iterator

from evtui.model import Scenario
from evtui.model.runner.programs import commands_not_found, hook_commands_not_found, missing_programs
from evtui.rules.causes import Impact
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule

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
    """A program, module or package of the stack is missing. It is a warning if every run completed anyway."""
    severity: Severity | None = "warning" if _has_completed(scenario) else None
    named = missing_programs(scenario)
    for missing in named:
        who = "A hook" if missing.is_of_hook else "A command"
        message = f"{who} cannot find {missing.name}: {quote(missing.line)}."
        yield Observation(message, [missing.cite], severity=severity, signature=missing.basename)
    if named:
        return
    for line in hook_commands_not_found(scenario):
        yield Observation(f"A hook's command {_BY_EXIT_CODE}.", [line.cite], severity=severity, certain=False)
    for command in commands_not_found(scenario):
        program = command.first_words[0]
        message = f"`{program}` {_BY_EXIT_CODE}."
        yield Observation(message, [command.result, command.cite], certain=False, signature=program)
