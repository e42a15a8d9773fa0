"""Probes for transport-mux, the proxy between an agent and its provider, and for the `amux launch` that starts it."""

from collections.abc import Callable

from evtui.analysis.runner.uploads import Stub
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, reported_id, synthesized_id_proof
from evtui.audit.subject import Subject
from evtui.formats.identifiers import is_synthesized_run_id
from evtui.model.runner import amux
from evtui.model.runner.live import IdName
from evtui.model.transport import setup
from evtui.model.transport.requests import Request
from evtui.model.transport.setup import LaunchDecision
from evtui.text import count, listing

TRACE = "transport-mux-trace-<run>.json"
_PLAN = "the output of amux launch --dry-run"
_TRACE_STUBS = (Stub.TRANSPORT_TRACE,)


def _requests_where(test: Callable[[Request], object]) -> Finder:
    return lambda subject: (request.cite for request in subject.requests if test(request))


def _launches_where(test: Callable[[LaunchDecision], object]) -> Finder:
    return lambda subject: (
        launch.cite for launch in setup.launch_decisions(subject.scenario) if test(launch)
    )


def _run_or_session_of_trace(subject: Subject) -> Found:
    traces = subject.scenario.traces
    for trace in traces:
        if trace.session or (trace.agent_run and not is_synthesized_run_id(trace.agent_run)):
            yield Proof("met", trace.session or trace.agent_run, trace.cite)
    for chain in subject.scenario.chains:
        if chain.agent_run and chain.traces:
            yield Proof("met", chain.agent_run.id, chain.agent_run.cite)
    yield from (
        synthesized_id_proof(IdName.AGENT_RUN, trace.agent_run, trace.cite)
        for trace in traces
        if trace.agent_run
    )
    yield from reported_id(subject, IdName.AGENT_RUN)


def _trace_id(subject: Subject) -> Found:
    yield from (Proof("met", trace.id, trace.cite) for trace in subject.scenario.traces if trace.id)
    yield from (Proof("met", request.id, request.cite) for request in subject.requests if request.id)
    yield from reported_id(subject, IdName.TRACE)


def _endings(subject: Subject) -> Found:
    for request in subject.requests:
        if request.status is None and not request.body and request.outcome == "ok":
            yield Proof(
                "missing", f"{request.label} has no recorded status, response body or error", request.cite
            )
    if requests := subject.requests:
        yield Proof("met", f"{count(len(requests), 'request')} ended", requests[-1].cite)
    elif launch := next(setup.launch_decisions(subject.scenario), None):
        yield Proof("not_applicable", "a dry run makes no request", launch.cite)


def _upstream(subject: Subject) -> Found:
    return (trace.upstream for trace in setup.trace_documents(subject.scenario))


def _forbidden_launch(subject: Subject) -> Found:
    return (refusal for refusal in amux.refusals(subject.scenario) if amux.is_forbidden_launch(refusal.text))


def _proxy_config(subject: Subject) -> Found:
    return (plan for plan in amux.launch_plans(subject.scenario) if plan.configures_proxy)


def _env_diff(subject: Subject) -> Found:
    yield from (trace.env_diff for trace in setup.trace_documents(subject.scenario))
    yield from (plan.env_cite for plan in amux.launch_plans(subject.scenario))


def _proxy_env(subject: Subject) -> Found:
    return (trace for trace in setup.trace_documents(subject.scenario) if trace.exports_url_and_token)


def _route_matrix(subject: Subject) -> Found:
    if subject.requests:
        lacking = setup.uncalled_routes(subject.scenario, subject.requests)
        yield (
            Proof("missing", f"nothing calls {listing(lacking, 3)}") if lacking else subject.requests[0].cite
        )


def _model_trace(subject: Subject) -> Found:
    yield from (trace.cite for trace in subject.scenario.traces if trace.model and trace.requests)
    yield from setup.model_transcripts(subject.scenario)


def _out_of_scope_statement(subject: Subject) -> Found:
    if subject.declaration:
        yield subject.declaration.out_of_scope
    yield from (trace.out_of_scope for trace in setup.trace_documents(subject.scenario))


def _from_agent_core(subject: Subject) -> Found:
    return setup.naming_agent_core(subject.scenario)


def _metrics(subject: Subject) -> Found:
    return (trace.metrics.cite for trace in subject.scenario.traces if trace.metrics)


def _usage(subject: Subject) -> Found:
    yield from (request.cite for request in subject.requests if request.has_usage)
    for trace in subject.scenario.traces:
        if trace.metrics and trace.metrics.output_tokens:
            yield trace.metrics.cite


PROBES = {
    "trace-owner": Probe(
        "an agent-mux run or session ID", f"agentMuxRunId in {TRACE}", _run_or_session_of_trace
    ),
    "trace-id": Probe("a trace or request ID", f"traceId in {TRACE}", _trace_id),
    "request-endings": Probe("each request's ending", TRACE, _endings, _TRACE_STUBS),
    "proxy-request": Probe("a request to the proxy", TRACE, _requests_where(lambda _: True), _TRACE_STUBS),
    "route-request": Probe(
        "a request's method, path and status",
        TRACE,
        _requests_where(lambda r: r.method and r.path and r.status),
        _TRACE_STUBS,
    ),
    "upstream": Probe("the upstream target", TRACE, _upstream),
    "whole-stream": Probe(
        "a streamed reply with content and a final event",
        TRACE,
        _requests_where(lambda r: r.is_whole_stream),
        _TRACE_STUBS,
    ),
    "plain-reply": Probe("a reply that is not streamed", TRACE, _requests_where(lambda r: r.is_plain_reply)),
    "rejected-token": Probe("a rejected token", TRACE, _requests_where(lambda r: r.status in (401, 403))),
    "bad-request": Probe(
        "a rejected invalid request", TRACE, _requests_where(lambda r: r.status in (400, 422))
    ),
    "count-tokens": Probe("a count_tokens request", TRACE, _requests_where(lambda r: r.counts_tokens)),
    "route-matrix": Probe("a request to each route", TRACE, _route_matrix),
    "cancellation": Probe("a cancelled request", TRACE, _requests_where(lambda r: r.cancelled)),
    "timeout": Probe("a request that times out", TRACE, _requests_where(lambda r: r.timed_out)),
    "gave-up": Probe(
        "a timeout or cancellation", TRACE, _requests_where(lambda r: r.cancelled or r.timed_out)
    ),
    "passthrough": Probe(
        "a forwarded /passthrough/ request",
        TRACE,
        _requests_where(lambda r: r.is_passthrough and r.outcome == "ok"),
    ),
    "passthrough-failure": Probe(
        "an upstream failure on /passthrough/",
        TRACE,
        _requests_where(lambda r: r.is_passthrough and r.outcome == "error"),
    ),
    "usage": Probe("usage metadata", TRACE, _usage),
    "metrics": Probe("a metrics snapshot", "the proxy's /metrics as metrics.json", _metrics),
    "from-agent-core": Probe("agent-core as the stream's source", f"engine in {TRACE}", _from_agent_core),
    "model-trace": Probe(
        "a model or provider trace",
        f"{TRACE} with targetModel, or mock-transcript.jsonl",
        _model_trace,
        (Stub.PROVIDER_TRACE,),
    ),
    "scope-statement": Probe(
        "a statement that the test does not check whether a Babysitter run completes",
        "outOfScope in scenario.json",
        _out_of_scope_statement,
    ),
    "launch-decision": Probe(
        "proxyNeeded with its reason", _PLAN, _launches_where(lambda launch: launch.reason)
    ),
    "through-proxy": Probe(
        "a launch through the proxy", _PLAN, _launches_where(lambda launch: launch.needs_proxy)
    ),
    "launch-native": Probe(
        "a launch without the proxy", _PLAN, _launches_where(lambda launch: not launch.needs_proxy)
    ),
    "launch-forced": Probe(
        "a launch that is forced to use the proxy", _PLAN, _launches_where(lambda launch: launch.is_forced)
    ),
    "launch-if-needed": Probe(
        "a launch that uses the proxy because the provider requires it",
        _PLAN,
        _launches_where(lambda launch: launch.needs_proxy and not launch.is_forced),
    ),
    "launch-forbidden": Probe(
        "a launch that amux rejects because of --with-proxy or --no-proxy", _PLAN, _forbidden_launch
    ),
    "proxy-config": Probe("the proxy's configuration", _PLAN, _proxy_config),
    "env-diff": Probe("the redacted env diff", f"launch.envDiff in {TRACE}", _env_diff),
    "proxy-env": Probe("the proxy's URL and token in the env diff", f"launch.envDiff in {TRACE}", _proxy_env),
}
