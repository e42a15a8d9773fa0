"""The SQL tables that come from joined facts and findings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from evtui.store.query.tables import DerivedTable
from evtui.text import iso_time
from evtui.values import elapsed

# Imported only for types, so that a query of the records alone does not have to import the model.
if TYPE_CHECKING:
    from evtui.analysis.agent.tokens import Tokens
    from evtui.analysis.scenario import Scenario
    from evtui.diagnosis.findings import Finding
    from evtui.diagnosis.results import Diagnosis

_Rows = Iterator[dict[str, object]]
_TOKENS = "input_tokens:BIGINT output_tokens:BIGINT cache_read_tokens:BIGINT cache_write_tokens:BIGINT"
_TIMING = "started_at:TIMESTAMP duration_ms:BIGINT"


def derived_tables(
    scenarios: Callable[[], Sequence[Scenario]], diagnoses: Callable[[], Sequence[Diagnosis]]
) -> list[DerivedTable]:
    def of_each(rows: Callable[[Scenario], _Rows]) -> Callable[[], _Rows]:
        def with_scenario() -> _Rows:
            for scenario in scenarios():
                for row in rows(scenario):
                    filled = {name: None if value == "" else value for name, value in row.items()}
                    yield filled | {"scenario": scenario.name}

        return with_scenario

    return [
        DerivedTable(
            "effects",
            "Each SDK effect with its outcome; `id` is its resolution, or else its request",
            "id:BIGINT scenario sdk_run effect task step kind title status error "
            "requested_at:TIMESTAMP resolved_at:TIMESTAMP duration_ms:BIGINT",
            of_each(_effects),
        ),
        DerivedTable(
            "transport_requests",
            "Each request through the proxy; `outcome` is ok, cancelled, timeout, error or cut",
            "id:BIGINT scenario agent_run number:INTEGER request_id method route status:BIGINT stream:BOOLEAN "
            f"outcome final_event error {_TIMING}",
            of_each(_requests),
        ),
        DerivedTable(
            "tool_calls",
            "Each tool call of an agent; `status` is ok, error or pending, `input` the start of its command or path, "
            "and `id` the record of the call",
            f"id:BIGINT scenario session tool_call tool input status {_TIMING}",
            of_each(_tool_calls),
        ),
        DerivedTable(
            "sessions",
            "Each session or subagent, with its own tokens; `relation` is subagent, fork or clear, and says what it is "
            "to `parent`; `cost_usd` is the harness's figure, which may include subagents and a fork's parent",
            "id:BIGINT scenario session harness version cwd model started_at:TIMESTAMP ended_at:TIMESTAMP parent "
            f"relation {_TOKENS} cost_usd:DOUBLE",
            of_each(_sessions),
        ),
        DerivedTable(
            "responses",
            "Each response of a model, once, with the task that was open; `input_tokens` leaves out "
            "the cache",
            f"id:BIGINT scenario session ts:TIMESTAMP model sdk_run effect task {_TOKENS}",
            of_each(_responses),
        ),
        DerivedTable(
            "spans",
            "Each timed activity; `kind` is run, task, session, tool_call, hook or request, `parent` another `span` "
            "of the scenario, and `id` its main record. `status` is as the Run view shows it, so a task that reports "
            "a failure is `error` even if it was posted as ok",
            f"id:BIGINT scenario span parent kind name status {_TIMING}",
            of_each(_spans),
        ),
        DerivedTable(
            "scenarios",
            "Each scenario with its verdict",
            "scenario verdict cause_rule cause adapter model",
            lambda: map(_scenario, diagnoses()),
        ),
        DerivedTable(
            "findings",
            "Each finding; `rank` 1 is its scenario's root cause",
            "id:BIGINT scenario rank:INTEGER rule class severity role message caused_by:BIGINT certainty advice "
            "count:BIGINT fingerprint",
            lambda: (_finding(*numbered) for numbered in _numbered(diagnoses())),
        ),
        DerivedTable(
            "finding_evidence",
            "The records that show each finding",
            "finding:BIGINT record:BIGINT field",
            lambda: (
                {"finding": id, "record": citation.record.id, "field": citation.field or None}
                for id, _, finding in _numbered(diagnoses())
                for citation in finding.evidence
            ),
        ),
    ]


def _time(millis: int | None) -> str | None:
    return iso_time(millis) if millis else None


def _timing(started: int | None, ended: int | None) -> dict[str, object]:
    return {"started_at": _time(started), "duration_ms": elapsed(started, ended)}


def _effects(scenario: Scenario) -> _Rows:
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            yield {
                "id": effect.cite.record.id,
                "sdk_run": run.id,
                "effect": effect.id,
                "task": effect.task,
                "step": effect.step,
                "kind": effect.kind,
                "title": effect.title,
                "status": effect.status,
                "error": effect.error,
                "requested_at": _time(effect.started),
                "resolved_at": _time(effect.ended),
                "duration_ms": elapsed(effect.started, effect.ended),
            }


def _requests(scenario: Scenario) -> _Rows:
    for trace in scenario.traces:
        for request in trace.requests:
            yield {
                "id": request.cite.record.id,
                "agent_run": trace.agent_run,
                "number": request.number,
                "request_id": request.id,
                "method": request.method,
                "route": request.path,
                "status": request.status,
                "stream": request.is_stream,
                "outcome": request.outcome,
                "final_event": request.final_event,
                "error": request.error or request.client_error,
                **_timing(request.started, request.ended),
            }


def _tool_calls(scenario: Scenario) -> _Rows:
    for agent, calls in scenario.tool_calls.items():
        for call, call_input in zip(calls, agent.inputs(calls), strict=True):
            yield {
                "id": call.call or call.result,
                "session": call.session or agent.session_at(call.call or call.result or 0),
                "tool_call": call.id,
                "tool": call.name,
                "input": call_input,
                "status": call.status,
                **_timing(call.started, call.ended),
            }


def _tokens(tokens: Tokens | None) -> dict[str, object]:
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    return dict(zip(names, tokens, strict=True)) if tokens else dict.fromkeys(names)


def _sessions(scenario: Scenario) -> _Rows:
    from evtui.analysis.agent.session_summaries import sessions

    for session in sessions(scenario):
        yield {
            "id": session.record,
            "session": session.id,
            "harness": session.harness,
            "version": session.version,
            "cwd": session.cwd,
            "model": session.model,
            "started_at": _time(session.started),
            "ended_at": _time(session.ended),
            "parent": session.parent,
            "relation": session.relation,
            **_tokens(session.tokens),
            "cost_usd": session.cost,
        }


def _responses(scenario: Scenario) -> _Rows:
    from evtui.analysis.agent.tokens import responses

    for response in (response for agent in scenario.agents for response in responses(scenario)[agent]):
        yield {
            "id": response.usage.record,
            "session": response.transcript.session_at(response.usage.record),
            "ts": _time(response.usage.ts),
            "model": response.usage.model or response.transcript.model,
            "sdk_run": response.run.id if response.run else None,
            "effect": response.effect.id if response.effect else None,
            "task": response.effect.task if response.effect else None,
            **_tokens(response.tokens),
        }


def _spans(scenario: Scenario) -> _Rows:
    from evtui.analysis.spans.scenario_spans import spans

    for span in spans(scenario):
        yield {
            "id": span.record,
            "span": span.id,
            "parent": span.parent,
            "kind": span.kind,
            "name": span.name,
            "status": span.status,
            **_timing(span.started, span.ended),
        }


def _scenario(diagnosis: Diagnosis) -> dict[str, object]:
    return {
        "scenario": diagnosis.name,
        "verdict": diagnosis.verdict,
        "cause_rule": diagnosis.cause.rule if diagnosis.cause else None,
        "cause": diagnosis.cause.message if diagnosis.cause else None,
        "adapter": diagnosis.scenario.adapter,
        "model": diagnosis.scenario.model,
    }


def _numbered(diagnoses: Sequence[Diagnosis]) -> Iterator[tuple[int, str, Finding]]:
    found = ((diagnosis.name, finding) for diagnosis in diagnoses for finding in diagnosis.findings)
    return ((id, scenario, finding) for id, (scenario, finding) in enumerate(found, 1))


def _finding(id: int, scenario: str, finding: Finding) -> dict[str, object]:
    return {
        "id": id,
        "scenario": scenario,
        "rank": finding.id,
        "rule": finding.rule,
        "class": finding.failure_class,
        "severity": finding.severity,
        "role": finding.role,
        "message": finding.message,
        "caused_by": id - finding.id + finding.caused_by if finding.caused_by else None,
        "certainty": finding.certainty,
        "advice": finding.advice_with_choices,
        "count": finding.count,
        "fingerprint": finding.fingerprint,
    }
