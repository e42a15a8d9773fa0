"""Rules for an agent that was never started, because the setup failed or a gate skipped the test."""

from collections.abc import Iterator

from evtui.analysis.runner.installs import InstallFailure, install_failures
from evtui.analysis.runner.launches import FailedSetupStep, failed_setup_steps
from evtui.analysis.scenario import Scenario
from evtui.model.request_errors import provider_fault
from evtui.model.runner import amux
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import listing


def _failed_install(failure: InstallFailure) -> Observation:
    install = f"Installing for {failure.harness}" if failure.harness else "The install"
    outcome = "is not supported" if failure.is_unsupported else "failed"
    message = f"{install} {outcome}: {quote(failure.reason)}."
    return Observation(message, [failure.cite], signature=signature_of(message))


def _failed_step(step: FailedSetupStep) -> Observation:
    command = step.command
    words = [word for word in command.first_words if not word.startswith("-")]
    name = " ".join(words) or f"command {step.number}"
    reason = command.reason
    message = f"The setup step `{name}` exited with {command.exit_code}"
    message += f": {quote(reason)}." if reason else "."
    if step.prevented_launch:
        message += " The agent was never launched."
    return Observation(
        message,
        [*(stream.cite for stream in command.streams), command.cite],
        severity="info" if step.was_harmless else None,
        signature=signature_of(name),
    )


@rule(
    "setup.command-failed",
    "setup",
    "error",
    "Fix the setup step first. The runtime was not attempted, so this run says nothing about it.",
    symptoms=[Symptom.FAILED_PROGRAM],
    impacts=[Impact.PREVENTS_AGENT_START],
)
def command_failed(scenario: Scenario) -> Iterator[Observation]:
    """An install, a build or another command before the launch failed. A failure that the test tolerates is a note."""
    for failure in install_failures(scenario):
        if not failure.is_unsupported:
            yield _failed_install(failure)
    yield from map(_failed_step, failed_setup_steps(scenario))
    for test in scenario.live_tests:
        if test.is_broken_build:
            message = f"The test could not start: {quote(test.failure)}."
            yield Observation(message, [test.failure.cite], signature=signature_of(test.failure))


@rule(
    "setup.launch-refused",
    "setup",
    "error",
    "Correct the command's arguments as its message says.",
    impacts=[Impact.LEAVES_NO_PROOF],
)
def launch_refused(scenario: Scenario) -> Iterator[Observation]:
    """`amux` refused a command before it started a run."""
    for refusal in amux.refusals(scenario):
        if not refusal.is_unsupported:
            message = f"amux refused a command with {refusal.code}: {quote(refusal.message)}."
            yield Observation(message, [refusal.message.cite], signature=signature_of(refusal.message))


@rule(
    "capability.unsupported",
    "capability_skip",
    "warning",
    "Mark this lane as skipped, and keep this output as the proof of the gate.",
    impacts=[Impact.SKIPS_THE_TEST],
    verdict="skip",
)
def unsupported(scenario: Scenario) -> Iterator[Observation]:
    """An installer or an adapter reports that it does not support what was requested."""
    for install in install_failures(scenario):
        if install.is_unsupported:
            yield _failed_install(install)
    for refusal in amux.refusals(scenario):
        if refusal.is_unsupported:
            message = f"The adapter lacks a capability ({refusal.code}): {quote(refusal.message)}."
            yield Observation(message, [refusal.message.cite], signature=signature_of(refusal.message))


@rule(
    "capability.gated",
    "capability_skip",
    "warning",
    "Give the job what it lacks to run this lane. Until then it proves nothing, and the no-model "
    "lanes stand on their own.",
    impacts=[Impact.SKIPS_THE_TEST, Impact.KILLS_PROCESSES],
    verdict="skip",
)
def gated(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test did not run for lack of a credential or an opt-in, or skipped itself."""
    for test in scenario.live_tests:
        if names := test.missing_credentials:
            message = f"The live test did not run: the job has no {listing(names)}."
            if test.status == "failed":
                message += " The test calls that a failure, but nothing was attempted."
            yield Observation(message, [test.reason.cite], signature=" ".join(names))
        elif test.is_gated or (test.status == "skipped" and not provider_fault(test.reason)):
            message = f"The live test was skipped: {quote(test.reason)}."
            yield Observation(message, [test.reason.cite], signature=signature_of(test.reason))
