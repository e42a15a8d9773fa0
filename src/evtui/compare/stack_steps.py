"""The steps of the agent stack, layer by layer."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evtui.compare import steps
from evtui.compare.steps import State, Step, merged
from evtui.model import Cite, Scenario
from evtui.model.hooks.invocation import STOP_PHASE, Invocation
from evtui.model.incidental import without_ids
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.hops import first_break
from evtui.model.transport.traces import Request
from evtui.store.query import tool_use
from evtui.text import count

_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_GUARD = re.compile(r"max_iterations|too_fast")
_OBJECTIONS = ("deny", "block", "ask")
_OPEN = ("pending", "waiting", "created", "unknown", "unfinished", "skipped")


def of(scenario: Scenario) -> Iterator[Step]:
    for layer in (_test, _gateway, _session, _hooks, _sdk, _transport):
        yield from layer(scenario)


def _state(outcome: str, *good: str) -> State:
    return "ok" if outcome in good else "open" if outcome in _OPEN else "failed"


def _test(scenario: Scenario) -> Iterator[Step]:
    for command in scenario.commands:
        if command.argv and command.exit_code is not None:
            program, *arguments = command.line.split(" ", 3)[:3]
            name = " ".join([program, *filter(_SUBCOMMAND.fullmatch, arguments[:1])])
            is_fine = not command.exit_code or command.tolerated
            outcome = "ok" if is_fine else f"exit code {command.exit_code}"
            cite, said = (
                command.result or command.cite,
                "" if is_fine else command.stderr.strip().rpartition("\n")[2],
            )
            # Setup precedes whatever has a time.
            ts = 0 if command.is_setup else None
            yield Step(
                "test", steps.COMMAND, without_ids(name), outcome, _state(outcome, "ok"), cite, said, ts=ts
            )
    for test in scenario.live_tests:
        for check in test.checks:
            status = check.string("status")
            said = check.string("detail") if status != "passed" else ""
            name = without_ids(check.string("check"))
            yield Step("test", steps.CHECK, name, status, _state(status, "passed"), Cite(check), said)
        said = test.record.string("failure|skipReason|behaviorFailures.0")
        yield Step("test", steps.RUN, "", test.status, _state(test.status, "passed"), Cite(test.record), said)


def _gateway(scenario: Scenario) -> Iterator[Step]:
    logs = list(dict.fromkeys(run.log for run in scenario.agent_runs if run.log))
    uses = tool_use.by_tool(scenario.store, logs) if logs else []
    lasts = scenario.store.get_many(use.last_record for use in uses)
    for use in uses:
        last = lasts[use.last_record]
        state: State = "failed" if use.last_failed else "ok" if use.last_answered else "open"
        outcome = {"failed": "last call failed", "ok": "ok", "open": "no result"}[state]
        said = (
            last.summary if state != "ok" else f"{use.failures:,} failed on the way" if use.failures else ""
        )
        yield Step("gateway", steps.TOOL, use.name, outcome, state, Cite(last), said, use.calls, last.ts)
    for run in scenario.agent_runs:
        outcome = run.exit_reason or "unfinished"
        for event in run.failures:
            word = "recovered" if outcome == "completed" else "raised"
            state = _state(word, "recovered")
            yield Step(
                "gateway", steps.EVENT, event.type or "", word, state, Cite(event), event.summary, ts=event.ts
            )
        yield Step("gateway", steps.RUN, "", outcome, _state(outcome, "completed"), run.cite, ts=run.ended)


def _session(scenario: Scenario) -> Iterator[Step]:
    for chain in scenario.chains:
        hops = [hop for hop in scenario.hops(chain) if hop.state != "unrecorded"] if chain.session else []
        if hop := first_break(hops):
            # A session's ID goes astray as the session starts, whenever that shows.
            outcome = f"{hop.state} at the {hop.name}"
            yield Step("session", steps.SESSION, "ID", outcome, "failed", hop.cite, hop.note, ts=1)
        elif len(hops) > 1:
            yield Step("session", steps.SESSION, "ID", "same", "ok", hops[0].cite, count(len(hops), "hop"))
    for run in scenario.sdk_runs:
        if binding := run.binding:
            outcome = "refused" if binding.error else "bound"
            state = _state(outcome, "bound")
            yield Step(
                "session",
                steps.SESSION,
                "binding",
                outcome,
                state,
                binding.cite,
                binding.error,
                ts=run.created,
            )


def _hooks(scenario: Scenario) -> Iterator[Step]:
    stops: dict[str, list[Invocation]] = {}
    for hook in scenario.hooks:
        if hook.stub and not hook.log:
            continue
        if hook.phase == STOP_PHASE:
            stops.setdefault(hook.session, []).append(hook)
        elif name := hook.phase or hook.name:
            kind = steps.HOOK if name == "session.start" else steps.TOOL_HOOK
            name = f"{name} {hook.tool}".strip()
            outcome = _trouble(hook) or "ok"
            yield Step("hooks", kind, name, outcome, _state(outcome, "ok"), Cite(hook.records[0]), ts=hook.ts)
    yield from map(_stop, stops.values())


def _trouble(hook: Invocation) -> str:
    has_failed = any(handler.string("metadata.errorCode") for handler in hook.handlers)
    return "handler failed" if has_failed else _objection(hook)


def _objection(hook: Invocation) -> str:
    said = (hook.journal_decision, hook.handler_decision, hook.log_decision, hook.rendered_decision)
    return next((decision for decision in said if decision in _OBJECTIONS), "")


def _stop(stops: list[Invocation]) -> Step:
    """How many turns a session needs is the model's doing. What counts is how its last one ended."""
    last, blocks = stops[-1], sum(bool(_objection(stop)) for stop in stops[:-1])
    reason = last.journal.string("data.reason") if last.journal else ""
    outcome = _trouble(last) or ("gave up" if _GUARD.search(reason) else "ok")
    said = [reason if outcome == "gave up" else "", f"after {count(blocks, 'block')}" if blocks else ""]
    if _objection(last) and last.rendered and not last.rendered_decision:
        said.append("not in the rendered output")
    cite, detail = Cite(last.journal or last.records[0]), " ".join(filter(None, said))
    return Step(
        "hooks", steps.HOOK, STOP_PHASE, outcome, _state(outcome, "ok"), cite, detail, len(stops), last.ts
    )


def _sdk(scenario: Scenario) -> Iterator[Step]:
    for run in scenario.sdk_runs:
        if run.is_bare:
            continue
        attempts: dict[str, list[Step]] = {}
        for effect in run.effects.values():
            step = _task(effect, run)
            attempts.setdefault(step.name, []).append(step)
        for tried in attempts.values():
            is_mended = run.state == "completed" and tried[-1].state == "ok"
            yield replace(tried[-1], count=len(tried)) if is_mended else merged(tried)
        said = run.ending.string("data.error.message|data.error|data.reason") if run.ending else ""
        state, ts = _state(run.state, "completed"), run.ending.ts if run.ending else None
        yield Step("SDK", steps.RUN, without_ids(run.process), run.state, state, run.cite, said, ts=ts)


def _task(effect: Effect, run: SdkRun) -> Step:
    hidden = effect.hidden_failure
    outcome = f"ok, but {hidden}" if hidden else effect.status
    if (outcome, effect.kind, run.state) == ("pending", "sleep", "completed"):
        outcome = "ok"  # Some releases pass a sleep that is due without resolving it.
    name = without_ids(effect.task or effect.kind)
    ts = effect.resolution.ts if effect.resolution else None
    return Step("SDK", steps.TASK, name, outcome, _state(outcome, "ok"), effect.cite, effect.error, ts=ts)


def _transport(scenario: Scenario) -> Iterator[Step]:
    for trace in scenario.traces:
        routes: dict[str, list[Request]] = {}
        for request in trace.requests:
            route = without_ids(f"{request.method} {request.path.partition('?')[0]}".strip())
            routes.setdefault(route, []).append(request)
        yield from (_route(route, requests) for route, requests in routes.items())


def _route(route: str, requests: list[Request]) -> Step:
    """A failure stands unless a later request on its route went through."""
    failed = [request.outcome not in ("ok", "cancelled") for request in requests]
    standing = max((index + 1 for index, has_failed in enumerate(failed) if not has_failed), default=0)
    if standing == len(requests):
        said = f"{sum(failed):,} failed on the way" if any(failed) else ""
        return Step("transport", steps.REQUEST, route, "ok", "ok", requests[-1].cite, said, len(requests))
    first = requests[standing]
    outcome = f"HTTP {first.status}" if (first.status or 0) >= 400 else first.outcome
    why = next(filter(None, (request.error or request.client_error for request in requests[standing:])), "")
    said = f"request {first.number}" + (why and f": {why}")
    return Step(
        "transport", steps.REQUEST, route, outcome, "failed", first.cite, said, len(requests), first.started
    )
