"""Finds programs, modules and packages that error messages report as missing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evtui.analysis.runner.expectations import is_run_expected
from evtui.analysis.runner.launches import failed_launches
from evtui.analysis.scenario import Scenario
from evtui.formats import sdk_cli
from evtui.formats.generic import UNKNOWN
from evtui.model.error_patterns import UNNAMED_MODULE, error_line, missing_item
from evtui.model.facts import Cite, Text
from evtui.model.hooks.logs import LogLine, shell_lines
from evtui.model.hooks.results import cli_calls
from evtui.model.runner.commands import Command
from evtui.text import base_name

_OWN_PROGRAMS = re.compile(r"babysitter|a5c|amux|adapters|hooks-(?:mux|adapter)", re.IGNORECASE)
_LONG_LOG_LINES = 10_000
_NOT_FOUND_EXIT_CODE = 127


@dataclass(frozen=True, slots=True)
class MissingProgram:
    item: str
    error_text: str
    cite: Cite

    @property
    def name(self) -> str:
        return "a module" if self.item == UNNAMED_MODULE else self.item

    @property
    def basename(self) -> str:
        return base_name(self.item)

    @property
    def line(self) -> str:
        return next(filter(missing_item, self.error_text.split("\n")))

    @property
    def is_of_hook(self) -> bool:
        return "hook" in self.cite.record.path.lower()


def missing_programs(scenario: Scenario) -> list[MissingProgram]:
    found = _named_in(_fatal_errors(scenario))
    found += [each for each in _named_in(_other_output(scenario)) if _OWN_PROGRAMS.search(each.item)]
    # Node prints the error's code some lines below the module's name.
    with_a_name = [each for each in found if each.item != UNNAMED_MODULE]
    return list(dict.fromkeys(with_a_name or found))


def hook_commands_not_found(scenario: Scenario) -> list[LogLine]:
    return [line for line in shell_lines(scenario) if line.exit_code == _NOT_FOUND_EXIT_CODE]


def commands_not_found(scenario: Scenario) -> list[Command]:
    failed = (command for command in scenario.commands if command.has_failed and command.argv)
    return [command for command in failed if command.exit_code == _NOT_FOUND_EXIT_CODE]


def _named_in(texts: Iterator[Text]) -> list[MissingProgram]:
    return [MissingProgram(item, text, text.cite) for text in texts if (item := missing_item(text))]


def _fatal_errors(scenario: Scenario) -> Iterator[Text]:
    """Yields error text from hooks and from failed commands, where anything that is missing was needed."""
    for line in scenario.lines(sdk_cli.SHELL_LOG, sdk_cli.STOP_LOG, sdk_cli.CLI_STDERR):
        if not line.is_json or line.string("level") in ("ERROR", "WARN"):
            yield Text(line.string("message") or line.text, Cite(line))
    for hook in scenario.hooks:
        yield from (Text(failure.message, failure.cite) for failure in hook.failures)
    yield from (call.stderr for call in cli_calls(scenario))
    launches = failed_launches(scenario)
    failed = (command for command in scenario.commands if command.has_failed)
    fatal = [command for command in failed if not command.starts_agent or command in launches]
    final_errors = [command.stderr for command in fatal]
    final_errors += [command.stdout for command in fatal if missing_item(command.reason)]
    final_errors += [error_text for run in scenario.agent_runs for error_text in run.final_errors]
    for error_text in final_errors:
        # A shell profile or an optional helper may be missing long before the line that matters.
        yield error_text if UNNAMED_MODULE in error_text else Text(error_line(error_text), error_text.cite)


def _other_output(scenario: Scenario) -> Iterator[Text]:
    """Yields other output, in which a missing program matters only if it is one of the stack's own."""
    logs = [
        log for log in scenario.files(UNKNOWN) if "stderr" in log.name.lower() and log.count < _LONG_LOG_LINES
    ]
    yield from (Text(line.text, Cite(line)) for line in scenario.lines_of(*logs))
    for launch in failed_launches(scenario):
        yield from (Text(line, launch.stderr.cite) for line in launch.stderr.split("\n"))
    if not all(run.is_bare for run in scenario.sdk_runs):
        return
    yield from (result.message for run in scenario.agent_runs for result in run.sdk_results)
    if scenario.agent_runs and is_run_expected(scenario):
        yield from (line.message for run in scenario.agent_runs for line in run.stderr)
