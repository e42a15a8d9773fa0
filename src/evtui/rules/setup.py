"""What kept the run from being attempted: a failed install, a missing program, or a gate that skips the test."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.formats import agent_mux, hooks, sdk_cli
from evtui.formats.generic import UNKNOWN
from evtui.model import Cite, Scenario
from evtui.model.agent_runs import event_cite, event_text
from evtui.rules import complaints, hook_handling
from evtui.rules.complaints import Complaint
from evtui.rules.finding import Observation, rule
from evtui.rules.phrases import DEAD_SESSION, UNMET, gist, quote
from evtui.text import listing

_NEVER_STARTED = f"{DEAD_SESSION} session.not-bound session.lost-in-hook hook.unmapped sdk.command-failed"
_OWN_PROGRAMS = re.compile(r"babysitter|a5c|amux|adapters|hooks-(?:mux|adapter)", re.IGNORECASE)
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
    explains=_NEVER_STARTED,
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


def _shell_complaints(scenario: Scenario) -> Iterator[Complaint]:
    """Everywhere that the stack's own programs are started. What the agent's commands lack is its own business."""
    logs = [
        artifact
        for artifact in scenario.files(UNKNOWN)
        if "stderr" in artifact.name.lower() and artifact.count < 10_000
    ]
    for line in (
        *scenario.lines(sdk_cli.SHELL_LOG, sdk_cli.STOP_LOG, sdk_cli.CLI_STDERR),
        *scenario.store.records_of(logs),
    ):
        if not line.is_json or line.string("level") in ("ERROR", "WARN"):
            yield Complaint(line.string("message") or line.text, Cite(line))
    for hook in scenario.hooks:
        yield from (Complaint(said, cite) for _, said, cite in hook_handling.failures(hook))
    for call in scenario.documents(hooks.HOOK_INVOCATIONS):
        yield Complaint(call.string("stderr"), Cite(call, "stderr"))
    launches = complaints.failed_launches(scenario)
    for command in scenario.commands:
        if command.result and (
            (command.exit_code and not command.tolerated and not command.starts_agent) or command in launches
        ):
            yield Complaint(
                command.stderr, command.result.at("stderr") if command.result.field else command.result
            )
    for run in scenario.agent_runs:
        yield from complaints.last_words(run)
    for _, record in scenario.tool_results if not scenario.sdk_runs else ():
        said = event_text(record, "output|error")
        if _OWN_PROGRAMS.search(complaints.missing_item(said)):
            yield Complaint(said, event_cite(record, "output"))


@rule(
    "setup.missing-program",
    "setup",
    "error",
    "Install it, and check the PATH that hooks and child processes get; it may not be the job's.",
    explains=f"{_NEVER_STARTED} setup.command-failed hook.handler-failed hook.cli-failed session.wrong-binding",
)
def missing_program(scenario: Scenario) -> Iterator[Observation]:
    """A program, module or package of the stack is missing. It is a warning if every run completed anyway."""
    states = [run.state for run in scenario.sdk_runs if not run.is_bare]
    states += [run.exit_reason for run in scenario.agent_runs] + [test.status for test in scenario.live_tests]
    did_no_harm = bool(scenario.sdk_runs or scenario.live_tests) and set(states) <= {"completed", "passed"}
    found = [(complaints.missing_item(each.text), each) for each in _shell_complaints(scenario)]
    for item, complaint in found:
        if item and (item != "MODULE_NOT_FOUND" or all(other in ("", item) for other, _ in found)):
            line = next(line for line in complaint.text.split("\n") if complaints.missing_item(line))
            where = "A hook" if "hook" in complaint.cite.record.path.lower() else "A command"
            name = "a module" if item == "MODULE_NOT_FOUND" else item
            yield Observation(
                f"{where} cannot find {name}: {quote(line)}.",
                [complaint.cite],
                severity="warning" if did_no_harm else None,
                signature=re.split(r"[/\\]", item)[-1],
            )
    for command in scenario.commands:
        if (
            command.exit_code == 127
            and command.argv
            and not command.tolerated
            and not any(item for item, _ in found)
        ):
            program = command.line.split()[0]
            said = f"`{program}` exited with 127, which is a shell's code for a missing program."
            yield Observation(said, [command.result, command.cite], certain=False, signature=program)


@rule(
    "setup.launch-refused",
    "setup",
    "error",
    "Correct the command's arguments as its message says.",
    explains=UNMET,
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
    explains=f"{UNMET} agent.test-failed",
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
    explains=f"{UNMET} agent.launch-failed",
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
