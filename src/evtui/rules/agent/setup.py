"""What kept the run from being attempted: a failed install, or a gate that skips the test."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.formats import agent_mux, sdk_cli
from evtui.model import Cite, Scenario, complaints
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule
from evtui.text import listing

_UNSUPPORTED = re.compile(r"unsupported|capability", re.IGNORECASE)


def _install_refusals(scenario: Scenario) -> Iterator[tuple[bool, str, Cite]]:
    """Whether it is merely unsupported, what was said, and where."""
    installs = [output for output in scenario.outputs if output.format is sdk_cli.CLI_INSTALL]
    for number, output in enumerate(installs):
        status, harness = (values.string(output.data, key) for key in ("status", "harness"))
        if status in ("unsupported", "failed") or output.data.get("success") is False:
            retried = any(
                later.data.get("success") is True
                and all(later.data.get(k) == output.data.get(k) for k in ("harness", "installer"))
                for later in installs[number + 1 :]
            )
            said = values.string(output.data, "error.message|error|warning|output|summary")
            if not retried:
                what = (
                    f"Installing for {harness} {'is not supported' if status == 'unsupported' else 'failed'}"
                )
                yield (
                    status == "unsupported",
                    f"{what}: {quote(complaints.telling_line(said))}.",
                    output.cite.at("status"),
                )
    for record in filter(complaints.is_about_install, scenario.documents(sdk_cli.CLI_ERROR)):
        is_unsupported = bool(_UNSUPPORTED.search(record.string("name")))
        what = "The install is not supported" if is_unsupported else "The install failed"
        yield is_unsupported, f"{what}: {quote(record.string('message'))}.", Cite(record, "message")


@rule(
    "setup.command-failed",
    "setup",
    "error",
    "Fix the setup step first. The runtime was not attempted, so this run says nothing about it.",
    symptoms=[Symptom.FAILED_PROGRAM],
    impacts=[Impact.PREVENTS_THE_START],
)
def command_failed(scenario: Scenario) -> Iterator[Observation]:
    """An install, a build or another command before the launch failed. One that the test tolerates is a note."""
    refusals = list(_install_refusals(scenario))
    for is_unsupported, said, cite in refusals:
        if not is_unsupported:
            yield Observation(said, [cite], signature=gist(said))
    told = {cite.record.artifact for _, _, cite in refusals}
    told |= set(scenario.files(agent_mux.AGENT_REFUSAL))
    statuses = {test.record: test.status for test in scenario.live_tests}
    for number, command in enumerate(scenario.commands):
        is_setup = command.is_setup or (command.cite.record in statuses and not command.starts_agent)
        if (
            not command.exit_code
            or not is_setup
            or (command.result and command.result.record.artifact in told)
        ):
            continue
        later = scenario.commands[number + 1 :]
        was_got_over = command.tolerated or statuses.get(command.cite.record) == "passed"
        was_got_over = was_got_over or any(
            other.argv == command.argv and other.exit_code == 0 for other in later if other.argv
        )
        line = complaints.telling_line(command.stderr) or complaints.telling_line(command.stdout)
        name = (
            " ".join(word for word in command.line.split()[:3] if not word.startswith("-"))
            or f"command {number + 1}"
        )
        launched = any(other.starts_agent and other.exit_code is not None for other in later)
        yield Observation(
            f"The setup step `{name}` exited with {command.exit_code}{line and f': {quote(line)}'}."
            + " The agent was never launched." * (command.cite.record in statuses and not launched),
            [*(each.cite for each in complaints.of_command(command)), command.cite],
            severity="info" if was_got_over else None,
            signature=gist(name),
        )
    for test in scenario.live_tests:
        if test.is_broken_build:
            said = test.record.string("failure")
            yield Observation(
                f"The test could not start: {quote(said)}.",
                [Cite(test.record, "failure")],
                signature=gist(said),
            )


@rule(
    "setup.launch-refused",
    "setup",
    "error",
    "Correct the command's arguments as its message says.",
    impacts=[Impact.LEAVES_NO_PROOF],
)
def launch_refused(scenario: Scenario) -> Iterator[Observation]:
    """`amux` refused a command before any run."""
    for record in scenario.documents(agent_mux.AGENT_REFUSAL):
        code, said = record.string("error.code"), record.string("error.message")
        if not _UNSUPPORTED.search(code):
            yield Observation(
                f"amux refused a command with {code}: {quote(said)}.",
                [Cite(record, "error")],
                signature=gist(said),
            )


@rule(
    "capability.unsupported",
    "capability_skip",
    "warning",
    "Mark this lane as skipped, and keep this output as the proof of the gate.",
    impacts=[Impact.SKIPS_THE_TEST],
    verdict="skip",
)
def unsupported(scenario: Scenario) -> Iterator[Observation]:
    """An installer or an adapter says that it does not support what was asked."""
    for is_unsupported, said, cite in _install_refusals(scenario):
        if is_unsupported:
            yield Observation(said, [cite], signature=gist(said))
    for record in scenario.documents(agent_mux.AGENT_REFUSAL):
        if _UNSUPPORTED.search(code := record.string("error.code")):
            said = record.string("error.message")
            yield Observation(
                f"The adapter lacks a capability ({code}): {quote(said)}.",
                [Cite(record, "error")],
                signature=gist(said),
            )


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
        key = "failure" if test.record.string("failure") else "skipReason"
        said = test.record.string(key)
        if names := test.missing_credentials:
            called = " The test calls that a failure, but nothing was attempted." * (test.status == "failed")
            message = f"The live test did not run: the job has no {listing(names)}.{called}"
            yield Observation(message, [Cite(test.record, key)], signature=" ".join(names))
        elif test.is_gated or (test.status == "skipped" and not complaints.provider_fault(said)):
            yield Observation(
                f"The live test was skipped: {quote(said)}.", [Cite(test.record, key)], signature=gist(said)
            )
