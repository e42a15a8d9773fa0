"""Evidence of transport-mux and the launch that starts it."""

import re
from collections.abc import Callable, Iterator

from evtui import values
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, documents, made_up, reported_id
from evtui.audit.subject import Subject
from evtui.formats import agent_mux, live_stack, transport
from evtui.model import Cite
from evtui.model.transport.traces import Request
from evtui.text import count, listing

TRACE = "transport-mux-trace-<run>.json"
_PLAN = "the output of amux launch --dry-run"
_STUB = (live_stack.TRANSPORT_STUB,)
_ROUTES = (
    *("/health", "/v1/models", "/metrics", "/cache/stats", "/v1/count_tokens", "/v1/messages"),
    *("/v1/chat/completions", "/v1/responses", "/v1beta/models/", "/v1/projects/", "/converse"),
    *("/models/chat/completions", "/passthrough/"),
)
_SAVED_ROUTES = {
    "/health": transport.HEALTH,
    "/metrics": transport.METRICS,
    "/cache/stats": transport.CACHE_STATS,
}
_ENV_DIFF = "launch.envDiff|envDiff"


def _request(test: Callable[[Request], object]) -> Finder:
    return lambda subject: (request.cite for request in subject.requests if test(request))


def _in_trace(paths: str) -> Finder:
    def find(subject: Subject) -> Found:
        records = subject.scenario.documents(transport.TRACE)
        return (Cite(record, path) for record in records for path in paths.split("|") if record.get(path))

    return find


def _owner(subject: Subject) -> Found:
    traces = subject.scenario.traces
    for trace in traces:
        if trace.session or (trace.agent_run and not trace.agent_run.startswith("launch-")):
            yield Proof("met", trace.session or trace.agent_run, trace.cite)
    for chain in subject.scenario.chains:
        if chain.agent_run and chain.traces:
            yield Proof("met", chain.agent_run.id, chain.agent_run.cite)
    yield from (made_up("agentMuxRunId", trace.agent_run, trace.cite) for trace in traces if trace.agent_run)
    yield from reported_id(subject, "agentMuxRunId")


def _trace_id(subject: Subject) -> Found:
    yield from (Proof("met", trace.id, trace.cite) for trace in subject.scenario.traces if trace.id)
    yield from (Proof("met", request.id, request.cite) for request in subject.requests if request.id)
    yield from reported_id(subject, "transportTraceId")


def _endings(subject: Subject) -> Found:
    for request in subject.requests:
        if request.status is None and not request.body and request.outcome == "ok":
            yield Proof("missing", f"{request.label} has no status or ending", request.cite)
    if requests := subject.requests:
        yield Proof("met", f"{count(len(requests), 'request')} ended", requests[-1].cite)
    elif decision := next(_decisions(subject), None):
        yield Proof("not_applicable", "a dry run makes no request", decision[1])


def _decisions(subject: Subject) -> Iterator[tuple[values.Object, Cite]]:
    for record in subject.scenario.documents(agent_mux.LAUNCH_PLAN, transport.TRACE):
        for field in ("", "launch"):
            decision = values.mapping(record.data, field) if field else record.data
            if isinstance(decision.get("proxyNeeded"), bool):
                yield decision, Cite(record, field).at("proxyNeeded")


def _launch(test: Callable[[bool, str], object]) -> Finder:
    """`test` takes `proxyNeeded` and `proxyReason`."""
    return lambda subject: (
        cite
        for decision, cite in _decisions(subject)
        if test(decision["proxyNeeded"], values.string(decision, "proxyReason"))
    )


def _is_forced(reason: str) -> bool:
    return bool(re.search(r"--with-proxy(?!-if)|forced", reason, re.IGNORECASE))


def is_forbidden_launch(text: str) -> bool:
    return "--with-proxy" in text or "--no-proxy" in text


def _env_diff(subject: Subject) -> Found:
    yield from _in_trace(_ENV_DIFF)(subject)
    yield from (
        Cite(plan, "env") for plan in subject.scenario.documents(agent_mux.LAUNCH_PLAN) if plan.get("env")
    )


def _proxy_env(subject: Subject) -> Found:
    for record in subject.scenario.documents(transport.TRACE):
        names = " ".join(values.mapping(record.data, _ENV_DIFF))
        if "_PROXY_BASE_URL" in names and "_PROXY_AUTH_TOKEN" in names:
            yield record


def _is_whole_stream(request: Request) -> bool:
    has_delta = any("delta" in event.lower() or event.endswith(("chunk", "data")) for event in request.events)
    return request.is_stream and request.outcome == "ok" and has_delta and bool(request.final_event)


def _is_plain_reply(request: Request) -> bool:
    is_completion = request.method.upper() != "GET" and "count_tokens" not in request.path
    return is_completion and not request.is_stream and request.status == 200 and request.outcome == "ok"


def _route_matrix(subject: Subject) -> Found:
    paths = {request.path.partition("?")[0] for request in subject.requests}
    paths |= {route for route, format in _SAVED_ROUTES.items() if subject.scenario.files(format)}
    lacking = [route for route in _ROUTES if not any(route in path for path in paths)]
    for request in subject.requests[:1]:
        yield Proof("missing", f"nothing calls {listing(lacking, 3)}") if lacking else request.cite


def _model_trace(subject: Subject) -> Found:
    yield from (trace.cite for trace in subject.scenario.traces if trace.model and trace.requests)
    for artifact in subject.scenario.artifacts:
        is_trace = re.search(r"(?:provider|model)-trace|(?:mock|model)-transcript", artifact.name)
        if is_trace and not artifact.format.scraped:
            yield subject.scenario.store.first_record(artifact)


def _scope(subject: Subject) -> Found:
    yield subject.declares("outOfScope")
    yield from _in_trace("outOfScope")(subject)


def _from_agent_core(subject: Subject) -> Found:
    records = subject.scenario.documents(transport.TRACE, live_stack.SCENARIO)
    paths = "engine|source|backend|harness|agent|targetProvider"
    return (record for record in records if any(record.string(p) == "agent-core" for p in paths.split("|")))


def _metrics(subject: Subject) -> Found:
    return (trace.metrics for trace in subject.scenario.traces)


def _usage(subject: Subject) -> Found:
    yield from _request(lambda r: r.data.get("usage") or any('"usage"' in line.text for line in r.body))(
        subject
    )
    yield from (trace.metrics for trace in subject.scenario.traces if trace.metric("total_output_tokens"))


def _is_passthrough(request: Request) -> bool:
    return "/passthrough/" in request.path


PROBES = {
    "trace-owner": Probe("an agent-mux run or session ID", f"agentMuxRunId in {TRACE}", _owner),
    "trace-id": Probe("a trace or request ID", f"traceId in {TRACE}", _trace_id),
    "request-endings": Probe("each request's ending", TRACE, _endings, _STUB),
    "proxy-request": Probe("a request to the proxy", TRACE, _request(bool), _STUB),
    "route-request": Probe(
        "a request's method, path and status",
        TRACE,
        _request(lambda r: r.method and r.path and r.status),
        _STUB,
    ),
    "upstream": Probe("the upstream target", TRACE, _in_trace("upstream|targetProvider|requests.0.upstream")),
    "whole-stream": Probe(
        "a stream from a delta to its final event", TRACE, _request(_is_whole_stream), _STUB
    ),
    "plain-reply": Probe("a reply that is not streamed", TRACE, _request(_is_plain_reply)),
    "rejected-token": Probe("a rejected token", TRACE, _request(lambda r: r.status in (401, 403))),
    "bad-request": Probe("a rejected invalid request", TRACE, _request(lambda r: r.status in (400, 422))),
    "count-tokens": Probe("a count_tokens request", TRACE, _request(lambda r: "count_tokens" in r.path)),
    "route-matrix": Probe("a request to each route", TRACE, _route_matrix),
    "cancellation": Probe("a cancelled request", TRACE, _request(lambda r: r.cancelled)),
    "timeout": Probe("a request that times out", TRACE, _request(lambda r: r.timed_out)),
    "gave-up": Probe("a timeout or cancellation", TRACE, _request(lambda r: r.cancelled or r.timed_out)),
    "passthrough": Probe(
        "a forwarded /passthrough/ request",
        TRACE,
        _request(lambda r: _is_passthrough(r) and r.outcome == "ok"),
    ),
    "passthrough-failure": Probe(
        "an upstream failure on /passthrough/",
        TRACE,
        _request(lambda r: _is_passthrough(r) and r.outcome == "error"),
    ),
    "usage": Probe("usage metadata", TRACE, _usage),
    "metrics": Probe("a metrics snapshot", "the proxy's /metrics as metrics.json", _metrics),
    "from-agent-core": Probe("agent-core as the stream's source", f"engine in {TRACE}", _from_agent_core),
    "model-trace": Probe(
        "a model or provider trace",
        f"{TRACE} with targetModel, or mock-transcript.jsonl",
        _model_trace,
        (live_stack.PROVIDER_STUB,),
    ),
    "scope-statement": Probe(
        "a statement that Babysitter completion is out of scope", "outOfScope in scenario.json", _scope
    ),
    "launch-decision": Probe("proxyNeeded with its reason", _PLAN, _launch(lambda _, reason: reason)),
    "through-proxy": Probe("a launch through the proxy", _PLAN, _launch(lambda needed, _: needed)),
    "launch-native": Probe("a native launch", _PLAN, _launch(lambda needed, _: not needed)),
    "launch-forced": Probe("a forced proxy", _PLAN, _launch(lambda needed, why: needed and _is_forced(why))),
    "launch-if-needed": Probe(
        "a needed proxy", _PLAN, _launch(lambda needed, why: needed and not _is_forced(why))
    ),
    "launch-forbidden": Probe(
        "a forbidden launch",
        _PLAN,
        documents(agent_mux.AGENT_REFUSAL, where=lambda r: is_forbidden_launch(r.text)),
    ),
    "proxy-config": Probe(
        "the proxy's configuration", _PLAN, documents(agent_mux.LAUNCH_PLAN, where=lambda r: r.get("proxy"))
    ),
    "env-diff": Probe("the redacted env diff", f"launch.envDiff in {TRACE}", _env_diff),
    "proxy-env": Probe("the proxy's URL and token in the env diff", f"launch.envDiff in {TRACE}", _proxy_env),
}
