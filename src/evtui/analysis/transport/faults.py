"""Finds faults between the harness and the provider that no single request shows."""

from collections.abc import Iterator

from evtui.analysis.runner.launches import failed_launches
from evtui.analysis.scenario import Scenario
from evtui.formats.events import RESULTS
from evtui.model.agent.session import Session
from evtui.model.facts import Text
from evtui.model.request_errors import provider_fault
from evtui.model.transport.requests import Request
from evtui.model.transport.traces import ProxyLine, Trace


def untraced_failures(scenario: Scenario) -> Iterator[tuple[Session | None, list[Text]]]:
    """Yields the final errors of each agent run that has no failed request, or without runs each launch's output."""
    for run in scenario.agent_runs:
        if not any(trace.last_failures for trace in scenario.chain_of[run].traces):
            yield run, run.final_errors
    if not scenario.agent_runs:
        yield from ((None, launch.streams) for launch in failed_launches(scenario) if launch.exit_code)


def dropped_tool_calls(trace: Trace, agent: Session) -> dict[str, Request]:
    """Returns the tool calls, by ID, that a complete response contained and the agent's complete log lacks."""
    if not agent.has_its_start or not agent.ending_event or agent.breaks:
        return {}
    # A session that failed may have ended before it logged its last response.
    answered = trace.requests[:-1] if agent.has_failed else trace.requests
    sent = {id: request for request in answered if request.outcome == "ok" for id in request.tool_calls}
    if not sent:
        return {}
    arrived = {call.id for call in agent.tool_calls(sent)}
    if not arrived and agent.last_event(*RESULTS):
        return {}  # The proxy gave the calls IDs of its own.
    return {id: request for id, request in sent.items() if id not in arrived}


def unexplained_lines(trace: Trace) -> list[ProxyLine]:
    """Returns the errors and warnings in the proxy's log that are not the provider's, nor those of a traced request."""
    has_failed_request = any(request.outcome != "ok" for request in trace.requests)
    return [
        line
        for line in trace.stderr
        if (line.is_warning or (line.is_error and not has_failed_request))
        and not (line.is_token_rejection or line.reports_missing_finish_reason or provider_fault(line.text))
    ]
