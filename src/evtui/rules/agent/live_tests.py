"""What a test runner recorded: a launch that failed, and checks that did."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.formats.live_stack import LIVE_REPORT, NO_MODEL_REQUESTS, NO_MODEL_SUMMARY
from evtui.model import Cite, Scenario, complaints
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule
from evtui.rules.transport.requests import proxy_suspicion
from evtui.store import Record
from evtui.text import listing

_CHECKED_LAYERS = {"install": "setup", "proxy": "transport", "hook": "hook", "babysitter": "sdk"}
_TIMED_OUT = re.compile(r"Timed out after \d+ ?ms")


@rule(
    "agent.launch-failed",
    "agent_session",
    "error",
    "Run the launch command by hand with the same arguments. With no output, suspect the prompt's delivery or a PTY.",
    symptoms=[Symptom.DEAD_PROCESS],
    impacts=[Impact.STOPS_THE_LOOP, Impact.UNBINDS_THE_RUN],
)
def launch_failed(scenario: Scenario) -> Iterator[Observation]:
    """The command that starts the agent exited with an error or hung, and the test did not pass."""
    for command in complaints.failed_launches(scenario):
        was_refused = command.was_refused
        told_elsewhere = any(run.progress for run in scenario.sdk_runs) or any(
            r.has_failed for r in scenario.agent_runs
        )
        if not command.exit_code or was_refused or told_elsewhere:
            continue
        own = re.sub(r"(?m)^\[transport-.*", "", command.stderr)
        line = complaints.telling_line(own) or complaints.telling_line(command.stdout)
        hung = _TIMED_OUT.search(command.stderr)
        had_traffic = any(trace.requests or trace.stderr for trace in scenario.traces)
        name = f"`{' '.join(command.line.split()[:3])}`" if command.argv else "The test's last command"
        yield Observation(
            f"{name} {'hung until its time limit' if hung else f'exited with {command.exit_code}'}"
            + (f": {quote(line)}." if line else " and gave no reason.")
            + " No model traffic is recorded." * (bool(command.argv) and not had_traffic),
            [*(each.cite for each in complaints.of_command(command)), command.result, command.cite],
            signature="timeout" if hung else gist(line),
        )


def _failed_checks(scenario: Scenario) -> list[Record]:
    outvoted = {check for test in scenario.live_tests if test.status != "failed" for check in test.checks}
    return [row for row in scenario.documents(LIVE_REPORT) if row.type == "failed" and row not in outvoted]


def _checks_of(scenario: Scenario, layer: str) -> Iterator[Observation]:
    for check in _failed_checks(scenario):
        name = check.string("check")
        if next((owner for word, owner in _CHECKED_LAYERS.items() if word in name), "agent") == layer:
            said = f"The test's {name} check failed: {quote(check.string('detail'), 300)}."
            suspicion = proxy_suspicion(scenario) * (layer == "agent")
            yield Observation(said + suspicion, [Cite(check, "detail")], signature=name)


@rule(
    "setup.check-failed",
    "setup",
    "error",
    "Read the install commands' output in agent-output.txt.",
    impacts=[Impact.FAILS_CHECKS, Impact.UPSETS_THE_PROXY],
)
def install_check(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test's check of the install failed."""
    return _checks_of(scenario, "setup")


@rule(
    "transport.check-failed",
    "transport",
    "error",
    "Read the proxy's lines in the launch's stderr.",
    symptoms=[Symptom.PROXY_ERRORS],
    impacts=[Impact.FAILS_CHECKS],
)
def proxy_check(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test's check of the proxy failed."""
    return _checks_of(scenario, "transport")


@rule(
    "hook.check-failed",
    "hook_handling",
    "error",
    "Capture ~/.a5c/logs/ and ~/.a5c/state/ to see whether the hooks fired, and for which session.",
    symptoms=[Symptom.FAILED_CHECK],
    impacts=[Impact.LEAVES_NO_PROOF],
)
def hook_check(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test's check of the hooks failed."""
    return _checks_of(scenario, "hook")


@rule(
    "sdk.check-failed",
    "sdk_run",
    "error",
    "Capture .a5c/runs/, ~/.a5c/logs/ and ~/.a5c/state/ to see where the run stopped.",
    symptoms=[Symptom.FAILED_CHECK],
    impacts=[Impact.LEAVES_NO_PROOF],
)
def run_check(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test's check of the Babysitter run failed."""
    return _checks_of(scenario, "sdk")


@rule(
    "agent.check-failed",
    "agent_session",
    "error",
    "Read agent-output.txt for what the agent did instead.",
    symptoms=[Symptom.FAILED_CHECK],
    impacts=[Impact.LEAVES_NO_PROOF],
)
def check_failed(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test's check of the agent's work failed."""
    yield from _checks_of(scenario, "agent")
    for test in scenario.live_tests if not _failed_checks(scenario) else ():
        for number, said in enumerate(values.strings(test.record.data, "behaviorFailures")):
            yield Observation(
                f"A check of the test failed: {quote(said, 300)}.{proxy_suspicion(scenario)}",
                [Cite(test.record, f"behaviorFailures.{number}")],
                severity=None if test.status == "failed" else "info",
                signature=gist(said),
            )


@rule(
    "agent.test-failed",
    "agent_session",
    "error",
    "Read the output of the test's commands in the result file.",
    symptoms=[Symptom.FAILED_TEST],
    impacts=[Impact.LEAVES_NO_PROOF],
)
def test_failed(scenario: Scenario) -> Iterator[Observation]:
    """A live-stack test recorded a failure that no failed command or check accounts for."""
    for test in scenario.live_tests:
        own = [command for command in scenario.commands if command.cite.record == test.record]
        has_reason = any(command.exit_code and not command.tolerated for command in own) or test.is_gated
        has_reason = has_reason or test.is_broken_build or bool(test.record.get("behaviorFailures"))
        if (
            test.status == "failed"
            and not has_reason
            and all(c.string("status") != "failed" for c in test.checks)
        ):
            missing = listing(values.strings(test.record.data, "missingTraceIds"))
            said = test.record.string("failure|skipReason") or (missing and f"it found no {missing}")
            yield Observation(
                f"The test failed: {quote(said)}." if said else "The test failed, and recorded no reason.",
                [Cite(test.record, "missingTraceIds" if missing else "status")],
                signature=gist(said),
            )


@rule(
    "agent.no-summary",
    "agent_session",
    "warning",
    "Read the test runner's own output for this lane.",
    verdict="incomplete",
)
def no_summary(scenario: Scenario) -> Iterator[Observation]:
    """A no-model lane left its requests but not its summary. That is written last, and is its only sign of success."""
    requests = scenario.documents(NO_MODEL_REQUESTS)
    if requests and not scenario.files(NO_MODEL_SUMMARY):
        said = f"The no-model lane of {requests[-1].string('agent')} wrote no summary, so it did not get to its end."
        yield Observation(said, [Cite(requests[-1])])
