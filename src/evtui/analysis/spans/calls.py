"""Tool calls, hook invocations and requests as spans."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from evtui.analysis.scenario import Run, Scenario
from evtui.analysis.scope import for_run
from evtui.analysis.spans.span import Span
from evtui.formats.events import SHELL_TOOLS
from evtui.model.agent.session import Session
from evtui.model.hooks.in_transcripts import TranscriptHook
from evtui.model.hooks.invocation import Invocation
from evtui.model.transport.requests import Request
from evtui.store_values import ToolCall

_SHELL = re.compile(SHELL_TOOLS, re.IGNORECASE)


def session_span_id(session: Session | None) -> str:
    return f"session:{session.id}" if session else ""


def parent_call_span_id(session: Session) -> str:
    """The span of the tool call that started a subagent, or "" if that call is not known."""
    parent, call = session.parent, session.parent_call
    return _call_span_id(parent, call.id) if parent and call else ""


def _call_span_id(session: Session, call: str) -> str:
    return f"tool_call:{session.id}/{call}"


def call_spans(scenario: Scenario) -> Iterator[Span]:
    """A hook's parent is the tool call that it ran for, if that is known. All other parents are sessions."""
    call_ids: dict[tuple[Session | None, str], str] = {}
    for session, calls in scenario.tool_calls.items():
        for call, input in zip(calls, session.inputs(calls), strict=True):
            span = _tool_call(session, call, input)
            call_ids[session, call.id] = span.id
            yield span
    for number, hook in enumerate(scenario.hooks, 1):
        if not hook.is_stub_only and not scenario.is_in_a_transcript(hook):
            owner = scenario.agent_run_of(hook)
            yield _hook(hook, number, call_ids.get((owner, hook.tool_call)) or session_span_id(owner))
    yield from map(_transcript_hook, scenario.transcript_hooks)
    requests = ((trace, request) for trace in scenario.traces for request in trace.requests)
    for number, (trace, request) in enumerate(requests, 1):
        yield _request(request, number, session_span_id(scenario.agent_run_of(trace)))


def _tool_call(session: Session, call: ToolCall, input: str) -> Span:
    return Span(
        "tool_call",
        _call_span_id(session, call.id),
        call.name,
        call.status,
        started=call.started,
        ended=call.ended,
        record=call.call or call.result,
        parent=session_span_id(session),
        started_by=parent_call_span_id(session),
        title=f"{call.name}: {input}" if input else call.name,
        result="no result" if call.status == "pending" else "",
        input=input,
        time_category="shell" if _SHELL.search(call.name) else "agent",
    )


def _hook(hook: Invocation, number: int, parent: str) -> Span:
    return Span(
        "hook",
        f"hook:{number}",
        hook.name or hook.phase,
        "error" if hook.failures else "ok",
        started=hook.started,
        ended=hook.ended,
        record=hook.cite.record.id,
        parent=parent,
        title=f"hook {hook.name or hook.phase}",
    )


def _transcript_hook(hook: TranscriptHook) -> Span:
    return Span(
        "hook",
        f"hook:{hook.transcript.id}/{hook.lead.event.line}",
        hook.name,
        "error" if hook.lead.has_failed else "ok",
        started=hook.ended - hook.duration if hook.ended and hook.duration is not None else None,
        ended=hook.ended,
        record=hook.lead.event.id,
        parent=session_span_id(hook.transcript),
        started_by=parent_call_span_id(hook.transcript),
        title=f"hook {hook.name}",
    )


def _request(request: Request, number: int, parent: str) -> Span:
    return Span(
        "request",
        f"request:{number}",
        request.route,
        request.outcome,
        started=request.started,
        ended=request.ended,
        record=request.cite.record.id,
        parent=parent,
        title=f"request {request.route}",
    )


class CallsOfRun:
    """The tool calls, hooks and requests of one run, loaded when first needed."""

    def __init__(self, scenario: Scenario, run: Run) -> None:
        self._scenario, self._run = scenario.whole, run

    @cached_property
    def _by_time(self) -> list[Span]:
        if not (self._scenario.session_logs or self._scenario.hooks or self._scenario.traces):
            return []
        return sorted(filter(_time, call_spans(for_run(self._scenario, self._run))), key=_time)

    def between(self, start: int | None, end: int | None) -> list[Span]:
        """The spans that began from `start` to `end`, or from `start` on if there is no end."""
        if start is None:
            return []
        stop = None if end is None else bisect_right(self._by_time, end, key=_time)
        return self._by_time[bisect_left(self._by_time, start, key=_time) : stop]


def _time(span: Span) -> int:
    return span.started or span.ended or 0
