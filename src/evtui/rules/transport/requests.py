"""Rules for requests that failed between the harness and the model provider."""

from collections.abc import Callable, Iterator

from evtui.analysis.agent.ending_errors import ending_errors
from evtui.analysis.runner.launches import has_passed
from evtui.analysis.scenario import Scenario
from evtui.analysis.transport.faults import dropped_tool_calls, unexplained_lines, untraced_failures
from evtui.analysis.transport.provider_errors import (
    by_the_proxy,
    has_provider_error,
    lost_signatures,
    provider_errors,
)
from evtui.model import request_errors
from evtui.model.facts import Cite
from evtui.model.transport.requests import Request
from evtui.model.transport.traces import Trace
from evtui.rules.agent.sessions import ended_on, ending_observation
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import capitalised, count, duration, listing

_REJECTIONS: dict[int | None, str] = {
    401: "the client's proxy token is wrong or missing",
    403: "the client's proxy token is not allowed",
    404: "it has no such route for this transport",
    501: "it does not implement that",
}


def _requests(scenario: Scenario, outcome: str) -> Iterator[tuple[Trace, Request]]:
    return ((t, request) for t in scenario.traces for request in t.requests if request.outcome == outcome)


def _of_request(
    scenario: Scenario, trace: Trace, request: Request, message: str, signature: str = ""
) -> Observation:
    agent = scenario.agent_run_of(trace)
    went_on = request not in trace.last_failures and (
        agent is not None or has_provider_error(scenario, trace)
    )
    severity: Severity | None = None
    if went_on:
        severity = "info" if has_provider_error(scenario, trace) else "warning"
        message += " A later request got through."
    if agent and agent.has_completed:
        message += f" {capitalised(agent.label)} completed all the same."
        # Harnesses probe for optional routes, such as token counting, and work without them.
        if request.status in (404, 405, 501):
            severity = "info"
    return Observation(
        message,
        [request.fault_cite, *map(Cite, request.body[-1:]), agent.cite if agent else None],
        ids(agent or trace),
        severity=severity,
        signature=signature,
        time=request.ended,
        impacts=[Impact.CAUSES_PROXY_ERRORS] if went_on else None,
    )


@rule(
    "transport.rejected",
    "transport",
    "error",
    "Compare the launch plan's environment with the proxy's settings: its token, and the transport that it exposes.",
    impacts=[Impact.ENDS_THE_SESSION],
)
def rejected(scenario: Scenario) -> Iterator[Observation]:
    """The proxy itself rejected a request, for example with 401 for a wrong proxy token."""
    for trace, request in _requests(scenario, "error"):
        if request.was_rejected:
            why = _REJECTIONS.get(request.status) or quote(request.error or "no reason was recorded")
            message = f"The proxy rejected {request.label} with {request.status}: {why}."
            yield _of_request(scenario, trace, request, message, str(request.status))
    for trace in scenario.traces:
        if trace.token_rejections and not any(request.status == 401 for request in trace.requests):
            yield Observation(
                f"The proxy rejected a request with 401: {_REJECTIONS[401]}.",
                [line.cite for line in trace.token_rejections],
                ids(scenario.agent_run_of(trace) or trace),
                severity="info" if has_passed(scenario) else None,
                signature="401",
            )
    for caller, found in scenario.remember(provider_errors).items():
        if failure := by_the_proxy(scenario, found):
            message = f"The proxy, not the provider, answered 401: {quote(failure.fault.words)}."
            yield Observation(message, [failure.cite], ids(caller), certain=False, signature="401")


def _from_agent_output(
    scenario: Scenario, find_line: Callable[[str], str], fault: str
) -> Iterator[Observation]:
    """Observations from the last output of agents whose failure no trace records. `find_line` returns the line of a
    text that shows the fault, or "".
    """
    for run, final_errors in untraced_failures(scenario):
        if error_text := next(filter(find_line, final_errors), None):
            where = f" in {run.label}" if run else ""
            message = f"{fault}{where}: {quote(find_line(error_text))}."
            yield Observation(message, [error_text.cite], ids(run), certain=False)


def _from_transcripts(scenario: Scenario, kind: str, fault: str) -> Iterator[Observation]:
    for error in ending_errors(scenario, kind):
        if not any(trace.last_failures for trace in scenario.chain_of[error.context.session].traces):
            words = error.event.words
            yield ending_observation(
                error,
                f"{fault}: {quote(words)}. {ended_on(error)}",
                "Check the network, any proxy or base URL, and the provider's status page",
                signature=signature_of(words),
            )


def _how_it_broke_off(request: Request) -> str:
    reason = f" ({request.client_error})" if request.client_error else ""
    if not (events := request.events):
        return f"The response to {request.label} did not arrive whole{reason}."
    lack = "" if request.final_event else ", with no final event"
    return (
        f"The stream of {request.label} broke off after {count(len(events), 'event')}{reason}: "
        f"it had status {request.status or 200} and stopped at {events[-1]}{lack}."
    )


@rule(
    "transport.cut",
    "transport",
    "error",
    "Run again to see if it recurs. If it does, look for an idle timeout or a restart between the "
    "proxy and the provider.",
    symptoms=[Symptom.CUT_STREAM],
    impacts=[Impact.FAILS_REQUESTS],
)
def cut(scenario: Scenario) -> Iterator[Observation]:
    """A response broke off, or a stream lacks its final event. It is a warning if a later request succeeded."""
    for trace, request in _requests(scenario, "cut"):
        yield _of_request(scenario, trace, request, _how_it_broke_off(request))
    yield from _from_agent_output(scenario, request_errors.broken_stream, "The model's stream broke off")
    yield from _from_transcripts(scenario, "stream", "The model's stream broke off")


@rule(
    "transport.silent-cut",
    "transport",
    "error",
    "The reply is cut short, whatever the client thinks. Run again, and look at the link to the provider if it recurs.",
    impacts=[Impact.ENDS_THE_SESSION],
)
def silent_cut(scenario: Scenario) -> Iterator[Observation]:
    """The provider's stream stopped without finishing, and the proxy gave its client a normal ending."""
    for trace in scenario.traces:
        for line in trace.stderr:
            if line.reports_missing_finish_reason:
                yield Observation(
                    "The provider's stream stopped without finishing, yet the proxy gave its client a normal "
                    f"ending. Only its stderr shows it: {quote(line.message)}.",
                    [line.cite, *(request.cite for request in trace.requests[-1:])],
                    ids(scenario.agent_run_of(trace) or trace),
                    severity="warning" if has_passed(scenario) else None,
                )


@rule(
    "transport.timeout",
    "transport",
    "error",
    "See from the trace whether the first byte ever came. If it did, the provider stalled; if not, "
    "check the proxy's upstream address.",
    symptoms=[Symptom.FAILED_REQUEST],
    impacts=[Impact.ENDS_THE_SESSION],
)
def timeout(scenario: Scenario) -> Iterator[Observation]:
    """A request through the proxy timed out."""
    for trace, request in _requests(scenario, "timeout"):
        took = "" if request.duration is None else f" after {duration(request.duration)}"
        delivered = count(len(request.events), "event")
        message = f"The proxy's {request.label} timed out{took}, having delivered {delivered}."
        yield _of_request(scenario, trace, request, message)


@rule("transport.cancelled", "transport", "info", "No action is needed if the client meant to stop.")
def cancelled(scenario: Scenario) -> Iterator[Observation]:
    """The client cancelled a request, so its stream is expected to have no final event."""
    for trace, request in _requests(scenario, "cancelled"):
        yield Observation(f"The client cancelled {request.label}.", [request.cite], ids(trace))


@rule(
    "transport.error",
    "transport",
    "error",
    "Read the proxy's stderr for the reason, and check that it runs and can reach its upstream address.",
    symptoms=[Symptom.FAILED_REQUEST],
    impacts=[Impact.ENDS_THE_SESSION],
)
def error(scenario: Scenario) -> Iterator[Observation]:
    """The proxy answered with an error status or an error event, or the model's API could not be reached."""
    for trace, request in _requests(scenario, "error"):
        if request.was_rejected:
            continue
        answer = request.status if (request.status or 0) >= 400 else "an error event in its stream"
        message = f"The proxy answered {request.label} with {answer}."
        if request_errors.provider_fault(request.error):
            message += " It passes on the provider's error."
        elif request.error:
            message += f" The error is {quote(request.error)}."
        yield _of_request(scenario, trace, request, message, str(request.status))
    yield from _from_agent_output(
        scenario, request_errors.unreachable, "The model's API could not be reached"
    )
    yield from _from_transcripts(scenario, "connection", "The connection to the model's API failed")


@rule(
    "transport.logged-error",
    "transport",
    "error",
    "Fix what the line names in the proxy or its settings, then run again. The harness may not have been told of it.",
    impacts=[Impact.CORRUPTS_REQUESTS, Impact.ENDS_THE_SESSION],
)
def logged_error(scenario: Scenario) -> Iterator[Observation]:
    """The proxy logged an error or a warning that no other rule reports. The finding is a warning if a later request
    had no such line, or if the test or the run succeeded.
    """
    for trace in scenario.traces:
        agent, runs = (
            scenario.agent_run_of(trace),
            scenario.chain_of[trace].runs if trace in scenario.chain_of else [],
        )
        has_succeeded = has_passed(scenario) or (bool(runs) and all(run.state == "completed" for run in runs))
        lines = unexplained_lines(trace)
        in_last_request = {signature_of(line.message) for line in lines if trace.is_of_last_request(line)}
        for line in lines:
            is_fatal = signature_of(line.message) in in_last_request and not has_succeeded
            yield Observation(
                f"The proxy logged {quote(line.message)}.",
                [line.cite],
                ids(agent or trace),
                severity=None if is_fatal else "warning",
                signature=signature_of(line.message),
                impacts=None if is_fatal else [Impact.CORRUPTS_REQUESTS],
            )


@rule(
    "transport.errors-counted",
    "transport",
    "warning",
    "Record each request with its status and its final event; the metrics alone cannot say which failed.",
    symptoms=[Symptom.PROXY_ERRORS],
)
def errors_counted(scenario: Scenario) -> Iterator[Observation]:
    """The proxy's metrics count errors, but no recorded request failed."""
    for trace in scenario.traces:
        if not trace.metrics or any(request.outcome != "ok" for request in trace.requests):
            continue
        if errors := trace.metrics.errors.value:
            yield Observation(
                f"The proxy counted {count(errors, 'failed request')}, and no recorded request shows which.",
                [trace.metrics.errors.cite],
                ids(scenario.agent_run_of(trace) or trace),
            )


@rule(
    "transport.dropped-tool-call",
    "transport",
    "error",
    "Compare the provider's stream with the proxy's: the translation of tool calls between the two "
    "protocols lost them.",
    impacts=[Impact.CORRUPTS_REQUESTS],
)
def dropped_tool_call(scenario: Scenario) -> Iterator[Observation]:
    """A complete response had tool calls that never appear in the gateway's log, or a tool call was sent back to the
    provider without its thought signature.
    """
    for caller, cite in lost_signatures(scenario):
        message = "A tool call went back to the provider without its thought signature, which the proxy likely dropped."
        yield Observation(message, [cite], ids(caller), certain=False, signature="signature")
    for trace in scenario.traces:
        agent = scenario.agent_run_of(trace)
        if agent and (lost := dropped_tool_calls(trace, agent)):
            yield Observation(
                f"The provider sent {count(len(lost), 'tool call')} ({listing(lost, 3)}) that {agent.label} "
                "never got, so the agent talked without acting.",
                [*(request.tool_calls_cite for request in lost.values()), agent.cite],
                ids(agent),
            )
