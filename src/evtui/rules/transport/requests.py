"""Requests that failed between the harness and the provider."""

import re
from collections.abc import Callable, Iterable, Iterator

from evtui import values
from evtui.model import Cite, Scenario, complaints
from evtui.model.agent.runs import AgentRun
from evtui.model.complaints import Complaint
from evtui.model.transport.traces import Request, Trace
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.rules.transport.provider import is_the_proxys_own, lost_signatures, was_refused
from evtui.text import count, duration, listing

_NO_FINISH = re.compile(r"ended without (?:a )?(?:finish|stop)[_ ]reason", re.IGNORECASE)
_REJECTIONS: dict[int | None, str] = {
    401: "the client's proxy token is wrong or missing",
    403: "the client's proxy token is not allowed",
    404: "it has no such route for this transport",
    501: "it does not implement that",
}


def _requests(scenario: Scenario, outcome: str) -> Iterator[tuple[Trace, Request]]:
    return ((t, request) for t in scenario.traces for request in t.requests if request.outcome == outcome)


def _observed(
    scenario: Scenario, trace: Trace, request: Request, message: str, signature: str = ""
) -> Observation:
    agent = scenario.agent_run_of(trace)
    went_on = request not in trace.last_failures and (agent is not None or was_refused(scenario, trace))
    severity: Severity | None = None if not went_on else "info" if was_refused(scenario, trace) else "warning"
    # Harnesses probe for routes, such as token counting, and do without.
    if agent and agent.exit_reason == "completed" and request.status in (404, 405, 501):
        severity = "info"
    state = (
        f" Agent-mux run {agent.id} completed all the same."
        if agent and agent.exit_reason == "completed"
        else ""
    )
    return Observation(
        message + " A later request got through." * went_on + state,
        [request.fault_cite, *map(Cite, request.body[-1:]), agent.cite if agent else None],
        ids(agent or trace),
        severity=severity,
        signature=signature,
        time=request.ended,
        impacts=[Impact.UPSETS_THE_PROXY] if went_on else None,
    )


@rule(
    "transport.rejected",
    "transport",
    "error",
    "Compare the launch plan's environment with the proxy's settings: its token, and the transport that it exposes.",
    impacts=[Impact.ENDS_THE_SESSION],
)
def rejected(scenario: Scenario) -> Iterator[Observation]:
    """The proxy itself turned a request down, such as with 401 for its own token."""
    for trace, request in _requests(scenario, "error"):
        if is_the_proxys_own(request):
            why = _REJECTIONS.get(request.status) or quote(request.error or "no reason was recorded")
            said = f"The proxy rejected {request.label} with {request.status}: {why}."
            yield _observed(scenario, trace, request, said, str(request.status))
    for trace in scenario.traces:
        rejections = [cite for line, cite in trace.stderr if "AUTH REJECT" in line]
        if rejections and not any(request.status == 401 for request in trace.requests):
            passed = any(test.status == "passed" for test in scenario.live_tests)
            yield Observation(
                f"The proxy rejected a request with 401: {_REJECTIONS[401]}.",
                rejections,
                ids(scenario.agent_run_of(trace) or trace),
                severity="info" if passed else None,
                signature="401",
            )


def _cut_line(text: str) -> str:
    return "" if complaints.unreachable(text) else complaints.broken_stream(text)


def _complained(scenario: Scenario, told: Callable[[str], str], message: str) -> Iterator[Observation]:
    """Where no request shows a fault, the harness's last words or the launch's output may."""
    failures: list[tuple[AgentRun | None, Iterable[Complaint]]] = [
        (run, complaints.last_words(run))
        for run in scenario.agent_runs
        if not any(trace.last_failures for trace in scenario.chain_of[run].traces)
    ]
    launches = complaints.failed_launches(scenario) if not scenario.agent_runs else ()
    failures += [(None, complaints.of_command(command)) for command in launches if command.exit_code]
    for run, words in failures:
        if said := next((each for each in words if told(each.text)), None):
            where = f" in agent-mux run {run.id}" if run else ""
            yield Observation(
                f"{message}{where}: {quote(told(said.text))}.", [said.cite], ids(run), certain=False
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
    """A response breaks off, or a stream lacks its final event. It is a warning if the session got past it."""
    for trace, request in _requests(scenario, "cut"):
        events, reason = request.events, request.client_error and f" ({request.client_error})"
        if events:
            said = f"The stream of {request.label} broke off after {count(len(events), 'event')}{reason}: "
            said += f"it had status {request.status or 200} and stopped at {events[-1]}"
            said += "." if request.final_event else ", with no final event."
        else:
            said = f"The response to {request.label} did not arrive whole{reason}."
        yield _observed(scenario, trace, request, said)
    yield from _complained(scenario, _cut_line, "The model's stream broke off")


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
        for line, cite in trace.stderr:
            if _NO_FINISH.search(line) and "stream chunk" not in line:
                passed = any(test.status == "passed" for test in scenario.live_tests)
                yield Observation(
                    "The provider's stream stopped without finishing, yet the proxy gave its client a normal "
                    f"ending. Only its stderr shows it: {quote(line.partition('] ')[2] or line)}.",
                    [cite, *(request.cite for request in trace.requests[-1:])],
                    ids(scenario.agent_run_of(trace) or trace),
                    severity="warning" if passed else None,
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
    """A request timed out."""
    for trace, request in _requests(scenario, "timeout"):
        took = (
            f" after {duration(request.ended - request.started)}" if request.started and request.ended else ""
        )
        said = f"The proxy's {request.label} timed out{took}, having delivered {count(len(request.events), 'event')}."
        yield _observed(scenario, trace, request, said)


@rule("transport.cancelled", "transport", "info", "Nothing, if the client meant to stop.")
def cancelled(scenario: Scenario) -> Iterator[Observation]:
    """The client cancelled a request, so its stream rightly has no final event."""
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
    """The proxy answered with an error, or put one in a stream, or the model's API could not be reached."""
    for trace, request in _requests(scenario, "error"):
        if not is_the_proxys_own(request):
            how = (
                f"with {request.status}"
                if (request.status or 0) >= 400
                else "with an error event in its stream"
            )
            detail = (
                " It passes on the provider's refusal."
                if complaints.provider_fault(request.error)
                else (request.error and f" The error is {quote(request.error)}.")
            )
            said = f"The proxy answered {request.label} {how}.{detail}"
            yield _observed(scenario, trace, request, said, str(request.status))
    yield from _complained(scenario, complaints.unreachable, "The model's API could not be reached")


@rule(
    "transport.errors-counted",
    "transport",
    "warning",
    "Record each request with its status and its final event; the metrics alone cannot say which failed.",
    symptoms=[Symptom.PROXY_ERRORS],
)
def errors_counted(scenario: Scenario) -> Iterator[Observation]:
    """The proxy's metrics count errors that no recorded request has."""
    for trace in scenario.traces:
        errors = trace.metric("total_errors")
        if errors and trace.metrics and all(request.outcome == "ok" for request in trace.requests):
            said = (
                f"The proxy counted {count(errors, 'failed request')}, and no recorded request shows which."
            )
            yield Observation(
                said, [trace.metrics.at("total_errors")], ids(scenario.agent_run_of(trace) or trace)
            )


@rule(
    "transport.dropped-tool-call",
    "transport",
    "error",
    "Compare the provider's stream with the proxy's: the translation of tool calls between the two "
    "protocols lost them.",
    impacts=[Impact.GARBLES_REQUESTS],
)
def dropped_tool_call(scenario: Scenario) -> Iterator[Observation]:
    """A whole response held tool calls that never appear in the gateway's log, or a tool call lost its signature."""
    for owner, cite in lost_signatures(scenario):
        said = "A tool call went back to the provider without its thought signature, which the proxy likely dropped."
        yield Observation(said, [cite], ids(owner), certain=False, signature="signature")
    for trace in scenario.traces:
        agent = scenario.agent_run_of(trace)
        if (
            not agent
            or not agent.span
            or not agent.ending
            or agent.span.first_seq not in (1, None)
            or agent.breaks
        ):
            continue
        # A session that died had no time for its last response.
        answered = trace.requests[: -1 if agent.has_failed else None]
        sent = {id: request for request in answered if request.outcome == "ok" for id in request.tool_calls}
        arrived = {call.id for call in agent.tool_calls(sent)} if sent else set()
        # A proxy may give the calls IDs of its own.
        was_renamed = bool(sent) and not arrived and agent.last("tool_result", "tool_error") is not None
        if (lost := [id for id in sent if id not in arrived]) and not was_renamed:
            yield Observation(
                f"The provider sent {count(len(lost), 'tool call')} ({listing(lost, 3)}) that agent-mux run "
                f"{agent.id} never got, so the agent talked without acting.",
                [*(sent[id].cite.at("toolCallIds") for id in lost), agent.cite],
                ids(agent),
            )


def proxy_suspicion(scenario: Scenario) -> str:
    """Without a trace, dropped tool calls are only a possibility."""
    was_proxied = any(trace.stderr and not trace.requests for trace in scenario.traces)
    replies = [str(command.stdout) for command in complaints.failed_launches(scenario)]
    is_empty = any(
        not text.strip() or values.dig(values.unfold(text), "usage.output_tokens") == 0 for text in replies
    )
    return " The reply through the proxy was empty, so it possibly dropped tool calls." * (
        was_proxied and is_empty
    )
