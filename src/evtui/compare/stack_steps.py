"""Extracts the steps of the agent stack, layer by layer."""

from collections.abc import Iterator
from dataclasses import replace

from evtui.analysis.hooks.stop_log import guard_releases
from evtui.analysis.links.hops import first_break
from evtui.analysis.scenario import Scenario
from evtui.compare import steps
from evtui.compare.steps import State, Step, merged
from evtui.model.agent.runs import tool_use
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import BLOCKING, Invocation
from evtui.model.incidental import without_arguments, without_generated
from evtui.model.runner.commands import Command
from evtui.model.sdk.effects import Effect
from evtui.model.transport.requests import Request
from evtui.record import Record
from evtui.store_values import ToolUse
from evtui.text import count

_OPEN = ("pending", "waiting", "created", "stalled", "unknown", "unfinished", "skipped")
# Sort times. Setup precedes every real time. A session ID fault dates from the session's start, whenever it shows.
_AT_SETUP, _AT_SESSION_START = 0, 1


def of(scenario: Scenario) -> Iterator[Step]:
    for layer in (_test, _gateway, _session, _hooks, _sdk, _transport):
        yield from layer(scenario)


def _state(outcome: str, good: str = "ok") -> State:
    if outcome == good:
        return "ok"
    return "open" if outcome in _OPEN else "failed"


def _earlier_failures(failures: int) -> str:
    return f"{failures:,} failed on the way" if failures else ""


def _test(scenario: Scenario) -> Iterator[Step]:
    for command in scenario.commands:
        if command.argv and command.exit_code is not None:
            yield _command(command)
    for test in scenario.live_tests:
        for check in test.checks:
            state = _state(check.status, "passed")
            detail = "" if state == "ok" else check.detail
            yield Step(
                "test",
                steps.CHECK,
                without_generated(check.name),
                check.status,
                state,
                cite=check.cite,
                detail=detail,
            )
        state = _state(test.status, "passed")
        yield Step("test", steps.RUN, "", test.status, state, cite=test.cite, detail=test.first_failure)


def _command(command: Command) -> Step:
    name, cite = without_arguments(command.line), command.result or command.cite
    step = Step(
        "test", steps.COMMAND, name, "ok", "ok", cite=cite, ts=_AT_SETUP if command.is_setup else None
    )
    if not command.has_failed:
        return step
    last_line = command.stderr.strip().rpartition("\n")[2]
    return replace(step, outcome=f"exit code {command.exit_code}", state="failed", detail=last_line)


def _gateway(scenario: Scenario) -> Iterator[Step]:
    uses = tool_use(scenario.agent_runs)
    lasts = scenario.by_id(use.last_record for use in uses)
    for use in uses:
        yield _tool(use, lasts[use.last_record])
    for run in scenario.agent_runs:
        outcome = "recovered" if run.has_completed else "raised"
        for event in run.failures:
            state = _state(outcome, "recovered")
            yield Step(
                "gateway",
                steps.EVENT,
                event.type or "",
                outcome,
                state,
                cite=event.cite,
                detail=event.summary,
                ts=event.ts,
            )
        outcome = run.ending.state
        yield Step(
            "gateway", steps.RUN, "", outcome, _state(outcome, "completed"), cite=run.cite, ts=run.ended
        )


def _tool(use: ToolUse, last: Record) -> Step:
    step = Step("gateway", steps.TOOL, use.name, "ok", "ok", cite=Cite(last), count=use.calls, ts=last.ts)
    if use.last_failed:
        return replace(step, outcome="last call failed", state="failed", detail=last.summary)
    if not use.last_answered:
        return replace(step, outcome="no result", state="open", detail=last.summary)
    return replace(step, detail=_earlier_failures(use.failures))


def _session(scenario: Scenario) -> Iterator[Step]:
    for chain in scenario.chains:
        if not chain.session:
            continue
        hops = [hop for hop in scenario.hops(chain) if hop.state != "unrecorded"]
        if hop := first_break(hops):
            outcome = f"{hop.state} at the {hop.name}"
            yield Step(
                "session",
                steps.SESSION,
                "ID",
                outcome,
                "failed",
                cite=hop.cite,
                detail=hop.note,
                ts=_AT_SESSION_START,
            )
        elif len(hops) > 1:
            yield Step(
                "session",
                steps.SESSION,
                "ID",
                "same",
                "ok",
                cite=hops[0].cite,
                detail=count(len(hops), "hop"),
            )
    for run in scenario.sdk_runs:
        if binding := run.binding:
            step = Step("session", steps.SESSION, "binding", "bound", "ok", cite=binding.cite, ts=run.created)
            yield (
                replace(step, outcome="refused", state="failed", detail=binding.error)
                if binding.error
                else step
            )


def _hooks(scenario: Scenario) -> Iterator[Step]:
    stops: dict[str, list[Invocation]] = {}
    for hook in scenario.hooks:
        if hook.is_stub_only:
            continue
        if hook.is_stop:
            stops.setdefault(hook.session, []).append(hook)
        elif name := hook.phase or hook.name:
            kind = steps.HOOK if hook.starts_session else steps.TOOL_HOOK
            name = f"{name} {hook.tool}".strip()
            outcome = _failure_or_block(hook) or "ok"
            yield Step("hooks", kind, name, outcome, _state(outcome), cite=hook.cite, ts=hook.ts)
    for of_session in stops.values():
        yield _stop(scenario, of_session)


def _failure_or_block(hook: Invocation) -> str:
    return "handler failed" if hook.failures else _blocking_decision(hook)


def _blocking_decision(hook: Invocation) -> str:
    decisions = (hook.journal_decision, hook.handler_decision, hook.log_decision, hook.rendered_decision)
    return next((decision for decision in decisions if decision in BLOCKING), "")


def _stop(scenario: Scenario, stops: list[Invocation]) -> Step:
    """Returns one step for a session's stop hooks, with the last one's outcome. The number of turns varies."""
    *earlier, last = stops
    outcome, remarks = _failure_or_block(last) or "ok", []
    releases = (release.stop for run in scenario.sdk_runs for release in guard_releases(scenario, run))
    if outcome == "ok" and last.journal and last.journal in releases:
        outcome = "gave up"
        remarks.append(str(last.journal.reason))
    if blocks := sum(bool(_blocking_decision(stop)) for stop in earlier):
        remarks.append(f"after {count(blocks, 'block')}")
    if _blocking_decision(last) and last.rendered and not last.rendered_decision:
        remarks.append("not in the rendered output")
    return Step(
        "hooks",
        steps.HOOK,
        last.phase,
        outcome,
        _state(outcome),
        cite=(last.journal or last).cite,
        detail=" ".join(remarks),
        count=len(stops),
        ts=last.ts,
    )


def _sdk(scenario: Scenario) -> Iterator[Step]:
    for run in scenario.sdk_runs:
        if run.is_bare:
            continue
        attempts: dict[str, list[Step]] = {}
        for effect in run.effects.values():
            step = _task(effect)
            attempts.setdefault(step.name, []).append(step)
        for tried in attempts.values():
            has_recovered = run.state == "completed" and tried[-1].state == "ok"
            yield replace(tried[-1], count=len(tried)) if has_recovered else merged(tried)
        state = _state(run.display_state, "completed")
        step = Step("SDK", steps.RUN, without_generated(run.process), run.display_state, state, cite=run.cite)
        if ending := run.ending:
            step = replace(step, detail=ending.error or ending.reason, ts=ending.ts)
        yield step


def _task(effect: Effect) -> Step:
    hidden = effect.hidden_failure
    outcome = f"ok, but {hidden}" if hidden else effect.status
    name = without_generated(effect.task or effect.kind)
    ts = effect.resolution.ts if effect.resolution else None
    return Step(
        "SDK", steps.TASK, name, outcome, _state(outcome), cite=effect.cite, detail=effect.error, ts=ts
    )


def _transport(scenario: Scenario) -> Iterator[Step]:
    for trace in scenario.traces:
        routes: dict[str, list[Request]] = {}
        for request in trace.requests:
            route = without_generated(request.route.partition("?")[0].strip())
            routes.setdefault(route, []).append(request)
        yield from (_route(route, requests) for route, requests in routes.items())


def _route(route: str, requests: list[Request]) -> Step:
    """Returns one step for a route's requests. A failure counts unless a later request on the route did not fail."""
    failed = [request.outcome not in ("ok", "cancelled") for request in requests]
    step = Step("transport", steps.REQUEST, route, "ok", "ok", cite=requests[-1].cite, count=len(requests))
    if not failed[-1]:
        return replace(step, detail=_earlier_failures(sum(failed)))
    start = max((index + 1 for index, has_failed in enumerate(failed) if not has_failed), default=0)
    last_failures = requests[start:]
    first = last_failures[0]
    outcome = f"HTTP {first.status}" if (first.status or 0) >= 400 else first.outcome
    detail = f"request {first.number}"
    if error := next(filter(None, (request.error or request.client_error for request in last_failures)), ""):
        detail += f": {error}"
    return replace(step, outcome=outcome, state="failed", cite=first.cite, detail=detail, ts=first.started)
