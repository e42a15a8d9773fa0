"""Rules for the failed launches and failed checks that a test runner recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evtui.analysis.runner import launches
from evtui.analysis.runner.uploads import unfinished_lane_requests
from evtui.analysis.scenario import Scenario
from evtui.model.runner.commands import Command
from evtui.model.runner.live import LiveCheck, failed_checks
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import FailureClass, Observation, rule
from evtui.text import listing


@rule(
    "agent.launch-failed",
    "agent_session",
    "error",
    "Deal with what the harness says, then run the launch command by hand. If the lane worked before, compare the "
    "harness's version with that run's.",
    symptoms=[Symptom.DEAD_PROCESS],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.UNBINDS_THE_RUN],
)
def launch_failed(scenario: Scenario) -> Iterator[Observation]:
    """The command that starts the agent exited with an error or hung, and the test did not pass."""
    if any(run.progress for run in scenario.sdk_runs) or any(run.has_failed for run in scenario.agent_runs):
        return  # The run's own records explain the failure better than the command's output.
    had_traffic = any(trace.requests or trace.stderr for trace in scenario.traces)
    for command in launches.failed_launches(scenario):
        if not command.exit_code or command.printed_json_error:
            continue
        reason = command.reason
        message = _how_it_ended(command, reason)
        if command.argv and not had_traffic:
            message += " No model traffic is recorded."
        elif command.has_timed_out and had_traffic:
            message += " It had been talking to the model."
        yield Observation(
            message,
            [*(stream.cite for stream in command.streams), command.result, command.cite],
            advice=_launch_advice(command, had_traffic=had_traffic),
            signature="timeout" if command.has_timed_out else signature_of(reason),
        )


def _launch_advice(launch: Command, *, had_traffic: bool) -> str:
    if launch.has_timed_out and (had_traffic or launch.stdout.strip()):
        return (
            "The agent started, and did not finish. Read the end of its output for a step that it repeats, and capture "
            "~/.a5c/logs/ to see whether the hooks fired."
        )
    if launch.has_timed_out or not launch.reason:
        return "Run the launch command by hand. With no output, suspect the prompt's delivery or a PTY."
    return ""


def _how_it_ended(launch: Command, reason: str) -> str:
    name = f"`{' '.join(launch.first_words)}`" if launch.argv else "The test's last command"
    ending = "hung until its time limit" if launch.has_timed_out else f"exited with {launch.exit_code}"
    return f"{name} {ending}: {quote(reason)}." if reason else f"{name} {ending} and gave no reason."


def _empty_reply_hint(scenario: Scenario) -> str:
    if launches.had_empty_reply_through_proxy(scenario):
        return " The reply through the proxy was empty, so it possibly dropped tool calls."
    return ""


def _behaviour_failures(scenario: Scenario) -> Iterator[Observation]:
    for test in scenario.live_tests:
        for failure in test.behaviour_failures:
            yield Observation(
                f"A check of the test failed: {quote(failure, 300)}.{_empty_reply_hint(scenario)}",
                [failure.cite],
                severity=None if test.status == "failed" else "info",
                signature=signature_of(failure),
            )


def _checks_of(scenario: Scenario, layer: str) -> Iterator[Observation]:
    checks = failed_checks(scenario, scenario.live_tests)
    if layer == "agent" and not checks:
        yield from _behaviour_failures(scenario)
    for check in checks:
        if check.layer != layer:
            continue
        message = f"The test's {check.name} check failed: {quote(check.detail, 300)}."
        if layer == "agent":
            message += _empty_reply_hint(scenario)
        observation = Observation(message, [check.detail.cite], signature=check.name)
        if check == _first_without_a_run(scenario, checks):
            yield _as_no_run_created(observation, check)
        elif check.found_no_run:
            yield replace(observation, advice="Find out why the agent created no run.")
        elif check == checks[0] and layer in ("hook", "sdk") and all(each.layer == layer for each in checks):
            yield replace(observation, impacts=[Impact.FAILS_CHECKS])
        else:
            yield observation


def _first_without_a_run(scenario: Scenario, checks: list[LiveCheck]) -> LiveCheck | None:
    """If the agent created no run, the failed check that shows this earliest. Otherwise None."""
    without_run = [check for check in checks if check.found_no_run]
    if not without_run or not all(run.is_bare for run in scenario.sdk_runs):
        return None
    return next((check for check in checks if check.is_of_process_file), without_run[0])


def _as_no_run_created(observation: Observation, check: LiveCheck) -> Observation:
    if check.is_of_process_file:
        lead = "The agent wrote no process file, and so created no Babysitter run."
    else:
        lead = "The agent created no Babysitter run."
    return replace(
        observation,
        message=f"{lead} {observation.message}",
        advice="Read agent-output.txt for what it did instead. A model may do the task itself; if it never mentions "
        "Babysitter, check that the plugin's command reached it.",
        impacts=[Impact.FAILS_CHECKS],
    )


def _declare_check_rule(
    id: str,
    failure_class: FailureClass,
    subject: str,
    advice: str,
    *,
    symptoms: Sequence[Symptom] = (),
    impacts: Sequence[Impact] = (),
) -> None:
    """Declares the rule for a test's failed checks of one layer. The first part of `id` names that layer."""
    check = partial(_checks_of, layer=id.partition(".")[0])
    check.__doc__ = f"A live-stack test's check of {subject} failed."
    rule(id, failure_class, "error", advice, symptoms=symptoms, impacts=impacts)(check)


_declare_check_rule(
    "setup.check-failed",
    "setup",
    "the install",
    "Read the install commands' output in agent-output.txt.",
    impacts=[Impact.FAILS_CHECKS, Impact.CAUSES_PROXY_ERRORS],
)
_declare_check_rule(
    "transport.check-failed",
    "transport",
    "the proxy",
    "Read the proxy's lines in the launch's stderr.",
    symptoms=[Symptom.PROXY_ERRORS],
    impacts=[Impact.FAILS_CHECKS],
)
_declare_check_rule(
    "hook.check-failed",
    "hook_handling",
    "the hooks",
    "Either the hooks did not fire, or they log elsewhere than the test looks. Upload ~/.a5c/logs/, ~/.a5c/state/ and "
    "the run's journal, whose STOP_HOOK_INVOKED events tell which.",
    symptoms=[Symptom.FAILED_CHECK],
    impacts=[Impact.LEAVES_NO_PROOF],
)
_declare_check_rule(
    "sdk.check-failed",
    "sdk_run",
    "the Babysitter run",
    "Capture .a5c/runs/, ~/.a5c/logs/ and ~/.a5c/state/ to see where the run stopped.",
    symptoms=[Symptom.FAILED_CHECK],
    impacts=[Impact.LEAVES_NO_PROOF],
)
_declare_check_rule(
    "agent.check-failed",
    "agent_session",
    "the agent's work",
    "Read agent-output.txt for what the agent did instead.",
    symptoms=[Symptom.FAILED_CHECK],
    impacts=[Impact.LEAVES_NO_PROOF],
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
    """A live-stack test recorded a failure that no failed command or check explains."""
    for test in scenario.live_tests:
        if test.status != "failed" or test.has_known_fault:
            continue
        reason: str = test.reason
        if test.missing_ids and not reason:
            reason = f"it found no {listing(test.missing_ids.value)}"
        yield Observation(
            f"The test failed: {quote(reason)}." if reason else "The test failed, and recorded no reason.",
            [test.missing_ids.cite if test.missing_ids else test.status.cite],
            signature=signature_of(reason),
        )


@rule(
    "agent.no-summary",
    "agent_session",
    "warning",
    "Read the test runner's own output for this lane.",
    verdict="incomplete",
)
def no_summary(scenario: Scenario) -> Iterator[Observation]:
    """A no-model lane recorded requests but no summary, which is written last and is its only proof of success."""
    if requests := unfinished_lane_requests(scenario):
        last = requests[-1]
        message = f"The no-model lane of {last.agent} wrote no summary, so it did not get to its end."
        yield Observation(message, [last.cite])
