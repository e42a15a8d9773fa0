"""Every run, task, session, tool call, hook and request of a scenario as an interval, each under its parent."""

import re
from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.analysis.spans.span import Interval
from evtui.model.agent.session import Session, ToolCall
from evtui.model.bundles import Bundle
from evtui.model.bundles.tasks import Task
from evtui.model.hooks.in_transcripts import TranscriptHook
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun

_SHELL = re.compile("bash|shell|command|write_stdin", re.IGNORECASE)


def spans(scenario: Scenario) -> Iterator[Interval]:
    """A span's ID is its kind and the evidence's own ID, with its parent's where that alone may repeat."""
    calls: dict[tuple[Session | None, str], str] = {}
    for agent, own in scenario.tool_calls.items():
        yield _session(scenario, agent)
        for call, given in zip(own, agent.inputs(own), strict=True):
            span = _tool_call(agent, call, given)
            calls[agent, call.id] = span.id
            yield span
    for run in scenario.sdk_runs:
        yield from _sdk_run(run, parent=_session_id(scenario.agent_run_of(run)))
    for number, hook in enumerate(scenario.hooks, 1):
        owner = scenario.agent_run_of(hook)
        if not hook.is_stub_only and not scenario.is_in_a_transcript(hook):
            yield _hook(
                hook, f"hook:{number}", parent=calls.get((owner, hook.tool_call)) or _session_id(owner)
            )
    yield from map(_transcript_hook, scenario.transcript_hooks)
    requests = ((trace, request) for trace in scenario.traces for request in trace.requests)
    for number, (trace, request) in enumerate(requests, 1):
        yield Interval(
            request.started,
            request.ended,
            kind="request",
            id=f"request:{number}",
            parent=_session_id(scenario.agent_run_of(trace)),
            name=request.route,
            outcome=request.outcome,
            record=request.cite.record.id,
        )
    for bundle in scenario.bundles:
        yield from _replay(bundle)


def _session_id(agent: Session | None) -> str:
    return f"session:{agent.id}" if agent else ""


def _session(scenario: Scenario, agent: Session) -> Interval:
    """A transcript stands below its parent, or below the log of whatever launched it."""
    above = agent.parent or (scenario.chain_of[agent].agent_run if agent.is_transcript else None)
    return Interval(
        agent.started,
        None if agent.lacks_ending else agent.ended,
        kind="session",
        id=_session_id(agent),
        parent="" if above is agent else _session_id(above),
        name=agent.adapter or agent.producer.name,
        outcome=agent.ending.state,
        record=agent.cite.record.id,
    )


def _transcript_hook(invocation: TranscriptHook) -> Interval:
    ended, took = invocation.ended, invocation.duration
    return Interval(
        ended - took if ended and took is not None else None,
        ended,
        kind="hook",
        id=f"hook:{invocation.transcript.id}/{invocation.lead.event.line}",
        parent=_session_id(invocation.transcript),
        name=invocation.name,
        outcome="error" if invocation.lead.has_failed else "ok",
        record=invocation.lead.event.id,
    )


def _tool_call(agent: Session, call: ToolCall, given: str) -> Interval:
    return Interval(
        call.started,
        call.ended,
        kind="tool_call",
        id=f"tool_call:{agent.id}/{call.id}",
        parent=_session_id(agent),
        name=call.name,
        outcome=call.status,
        record=call.call or call.result,
        detail=given,
        is_command=_SHELL.search(call.name) is not None,
    )


def _sdk_run(run: SdkRun, *, parent: str) -> Iterator[Interval]:
    yield Interval(
        run.created,
        run.ending.ts if run.ending else None,
        kind="run",
        id=f"run:{run.id}",
        parent=parent,
        name=run.process,
        outcome=run.state,
        record=run.cite.record.id,
    )
    yield from (effect_span(run, effect) for effect in run.effects.values())


def effect_span(run: SdkRun, effect: Effect) -> Interval:
    return Interval(
        effect.started,
        effect.ended,
        kind="task",
        id=f"task:{run.id}/{effect.id}",
        parent=f"run:{run.id}",
        name=effect.title or effect.task,
        outcome="error" if effect.hidden_failure else effect.status,
        record=effect.cite.record.id,
    )


def _hook(hook: Invocation, id: str, *, parent: str) -> Interval:
    return Interval(
        hook.started,
        hook.ended,
        kind="hook",
        id=id,
        parent=parent,
        name=hook.name or hook.phase,
        outcome="error" if hook.failures else "ok",
        record=hook.cite.record.id,
    )


def _replay(bundle: Bundle) -> Iterator[Interval]:
    yield Interval(
        bundle.started,
        bundle.ended,
        kind="run",
        id=f"run:{bundle.id}",
        name=bundle.goal_id,
        outcome=bundle.state,
        record=bundle.cite.record.id if bundle.cite else None,
    )
    yield from (replay_task_span(bundle, task) for task in bundle.tasks.values() if task.entries)


def replay_task_span(bundle: Bundle, task: Task) -> Interval:
    cited = [entry.cite for entry in task.entries[-1:]] + [
        spec.cite for spec in (task.spec, task.planned) if spec
    ]
    return Interval(
        task.started,
        task.ended,
        kind="task",
        id=f"task:{bundle.id}/{task.id}",
        parent=f"run:{bundle.id}",
        name=task.title or task.id,
        outcome=task.state,
        record=cited[0].record.id if cited else None,
    )
