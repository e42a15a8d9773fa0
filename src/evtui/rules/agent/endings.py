"""Rules for how an agent-mux run ended."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.model import error_patterns, request_errors
from evtui.model.agent.session import Session
from evtui.rules.agent.sessions import CANNOT_TELL, with_last_events
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import capitalised, count, listing


def _where(run: Session) -> str:
    """A phrase for the point at which the run stopped, such as ` during Bash call X`, or "" if that is unknown."""
    if calls := run.unanswered_calls:
        during = f" during {calls[-1].name} call {calls[-1].id}"
        (call_input,) = run.inputs(calls[-1:])
        return f"{during} ({quote(call_input, 80)})" if call_input else during
    return " before it opened a session" if run.has_its_start and not run.sessions else ""


def _how_it_crashed(run: Session) -> str:
    if run.ending_event and run.ending_event.signal:
        return f"crashed on {run.ending_event.signal}"
    if run.ending_event and run.ending_event.exit_code:
        return f"crashed with exit code {run.ending_event.exit_code}"
    return "crashed"


@rule(
    "agent.crashed",
    "agent_session",
    "error",
    "Read the harness's stderr in the crash event, and the last events before it in the timeline.",
    symptoms=[Symptom.ABRUPT_SESSION_END],
    impacts=[Impact.KILLS_THE_HARNESS],
)
def crashed(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run ended because its harness crashed."""
    for run in scenario.agent_runs:
        if not run.has_failed or run.timed_out or run.was_stopped:
            continue
        line = next(filter(None, map(error_patterns.error_line, run.final_errors)), "")
        message = f"The {run.adapter or 'agent'} harness of {run.label} {_how_it_crashed(run)}"
        if request_errors.provider_fault(line):
            message += " when its model request failed."
        elif line:
            message += f"{_where(run)}: {quote(line)}."
        else:
            message += f"{_where(run)}."
        cites = [*(words.cite for words in run.final_errors), run.cite]
        seen = Observation(
            message,
            cites,
            ids(run, run.session),
            signature=signature_of(line),
        )
        yield (
            seen
            if error_patterns.names_an_error(line)
            else with_last_events(seen, run.recent_events, CANNOT_TELL)
        )


@rule(
    "agent.timeout",
    "agent_session",
    "error",
    "See what it was last doing in the timeline. A harness that waits for input or an approval looks "
    "the same as one that hangs.",
    symptoms=[Symptom.STOPPED_SESSION],
    impacts=[Impact.KILLS_THE_HARNESS, Impact.CUTS_THE_STREAM],
)
def timeout(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run reached its time limit, or was stopped for inactivity."""
    for run in scenario.agent_runs:
        if not run.timed_out:
            continue
        was_silent = run.exit_reason == "inactivity"
        how = "was stopped for inactivity" if was_silent else "ran out of time"
        seen = Observation(
            f"{capitalised(run.label)} {how}{_where(run)}.",
            [*(error.name.cite for error in run.failures if error.fault == "timeout"), run.cite],
            ids(run, run.session),
            signature=run.exit_reason,
            # Inactivity follows from a stalled stream and does not cause it. Only the time limit cuts a live stream.
            impacts=[Impact.KILLS_THE_HARNESS] if was_silent else None,
        )
        yield seen if run.unanswered_calls else with_last_events(seen, run.recent_events, CANNOT_TELL)


@rule(
    "agent.aborted",
    "agent_session",
    "error",
    "Find what stopped it: a person, the CI job's own time limit, the memory killer or the turn limit.",
    symptoms=[Symptom.STOPPED_SESSION],
    impacts=[Impact.KILLS_THE_HARNESS, Impact.CUTS_THE_STREAM],
)
def aborted(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run was aborted, interrupted or killed, or reached its turn limit."""
    for run in scenario.agent_runs:
        if run.was_stopped:
            how = "reached its turn limit" if run.exit_reason == "turn_limit" else f"was {run.exit_reason}"
            message = f"{capitalised(run.label)} {how}{_where(run)}."
            yield Observation(message, [run.cite], ids(run, run.session), signature=run.exit_reason)


@rule(
    "agent.unfinished",
    "agent_session",
    "warning",
    "Capture the log after the run ends, and index.db beside it, which keeps the outcome.",
    symptoms=[Symptom.MISSING_ENDING, Symptom.ABRUPT_SESSION_END],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """The log of an agent-mux run has no `run.finalized` or `run_result` event."""
    for run in scenario.agent_runs:
        if not run.lacks_ending:
            continue
        if scenario.is_in_progress(run):
            yield Observation(
                f"{capitalised(run.label)} is still going.",
                [run.cite],
                ids(run),
                advice="No action is needed yet.",
            )
        elif run.retention and run.log and run.log.count == 1:
            yield Observation(
                f"Retention emptied the log of {run.label}, so its outcome is unknown.",
                [run.cite],
                ids(run),
            )
        else:
            where = _where(run) or f" at {run.cite.record.type or 'a damaged line'}"
            seen = Observation(
                f"{capitalised(run.label)} has no ending: its log stops{where}. "
                "The gateway was killed, or the log was captured while it ran.",
                [run.cite, *(error.cite for error in run.failures[-1:])],
                ids(run, run.session),
            )
            yield seen if run.unanswered_calls else with_last_events(seen, run.recent_events)


@rule(
    "agent.recovered",
    "agent_session",
    "info",
    "No action is needed if the run did what it should.",
    verdict="incomplete",
)
def recovered(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run completed, but had errors or tool calls that got no result. The finding is a warning if the
    agent did nothing after an unrecoverable error.
    """
    for run in scenario.agent_runs:
        if not run.has_completed:
            continue
        if (
            (errors := run.failures)
            and not errors[-1].is_recoverable
            and (run.last_action_time or 0) < (errors[-1].ts or 0)
        ):
            yield Observation(
                f"{capitalised(run.label)} is marked completed, but the agent did nothing after the error "
                f"{quote(errors[-1].message or errors[-1].type or '')}.",
                [errors[-1].message.cite, run.cite],
                ids(run),
                advice="Put right what the error names, and run it again.",
                severity="warning",
                signature="last",
            )
        elif errors:
            first = quote(errors[0].message or errors[0].type or "")
            message = (
                f"{capitalised(run.label)} completed despite {count(len(errors), 'error')}, first {first}."
            )
            yield Observation(
                message, [error.message.cite for error in errors[:20]], ids(run), signature="errors"
            )
        if calls := run.unanswered_calls:
            message = f"In {run.label}, tool call {listing((call.id for call in calls), 3)} got no result."
            starts = filter(None, (run.event(call.call) for call in calls))
            yield Observation(
                message, [start.tool_call.cite for start in starts], ids(run), signature="calls"
            )


@rule(
    "agent.plugin-error",
    "setup",
    "warning",
    "Install the plugin again with harness:install-plugin, and check its version against the harness's.",
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.UNBINDS_THE_RUN],
)
def plugin_error(scenario: Scenario) -> Iterator[Observation]:
    """The harness reported that a plugin failed."""
    for run in scenario.agent_runs:
        for error in run.of_kind("plugin_error"):
            message = f"Plugin {error.name} failed: {quote(error.message)}."
            yield Observation(message, [error.message.cite], ids(run), signature=error.name)
