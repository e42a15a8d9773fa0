"""Finds a test's failed commands: the launch of the agent, or a setup step."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui.analysis.runner.installs import install_failures
from evtui.analysis.scenario import Scenario
from evtui.formats.agent_mux import AMUX_ERROR
from evtui.formats.live_stack import LIVE_REPORT
from evtui.model.runner.commands import Command
from evtui.model.runner.live import LiveTest


@dataclass(frozen=True, slots=True)
class FailedSetupStep:
    command: Command
    number: int
    was_harmless: bool
    prevented_launch: bool


def has_passed(scenario: Scenario) -> bool:
    return any(test.status == "passed" for test in scenario.live_tests)


def _test_of(scenario: Scenario, command: Command) -> LiveTest | None:
    return next((test for test in scenario.live_tests if test.record == command.cite.record), None)


def failed_launches(scenario: Scenario) -> list[Command]:
    """Returns the commands that started the agent in a test that did not pass. A pass may hide a non-zero exit."""
    if scenario.commands and not scenario.live_tests and not scenario.files(LIVE_REPORT):
        # A lone command transcript has only output, and the runner stops at the first command that fails.
        last = scenario.commands[-1]
        if last.exit_code and not last.argv:
            return [last]

    def has_failed(launch: Command) -> bool:
        test = _test_of(scenario, launch)
        return test.status != "passed" if test else launch.exit_code != 0

    return [command for command in scenario.commands if command.has_launched_agent and has_failed(command)]


def had_empty_reply_through_proxy(scenario: Scenario) -> bool:
    """True if a proxied launch failed with an empty reply: without requests, the only hint of dropped tool calls."""
    was_proxied = any(trace.stderr and not trace.requests for trace in scenario.traces)
    return was_proxied and any(launch.has_empty_reply for launch in failed_launches(scenario))


def failed_setup_steps(scenario: Scenario) -> Iterator[FailedSetupStep]:
    """Yields the failed setup commands, except errors of an installer or `amux`, which have better messages."""
    reported = {failure.cite.record.artifact for failure in install_failures(scenario)}
    reported.update(scenario.files(AMUX_ERROR))
    for number, command in enumerate(scenario.commands, 1):
        if not command.exit_code or (command.result and command.result.record.artifact in reported):
            continue
        test = _test_of(scenario, command)
        is_setup = not command.starts_agent if test else command.is_setup
        if not is_setup:
            continue
        later = scenario.commands[number:]
        was_retried = any(
            other.argv == command.argv and other.exit_code == 0 for other in later if other.argv
        )
        yield FailedSetupStep(
            command,
            number,
            was_harmless=command.tolerated or was_retried or (test is not None and test.status == "passed"),
            prevented_launch=test is not None and not any(other.has_launched_agent for other in later),
        )
