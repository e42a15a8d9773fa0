"""transport-mux: traces, response bodies, metrics and stderr.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

import re
from collections.abc import Iterator

from evtui.formats.format import Format, Signature
from evtui.values import Json, Object, dig, string, unfold

PROXY_TAG = r"\[transport-(?:mux|adapter)\]"

REQUEST_LISTS = "requests|calls|entries|exchanges|routes"
REQUEST_FIELDS = {
    "method": "method|request.method|route.method",
    "path": "path|route.path|route|url|request.path|request.url",
    "status": "statusCode|status_code|httpStatus|response.status|response.statusCode|route.status|status",
    "stream": "stream|streaming|request.stream",
    "request_id": "requestId|traceId|responseHeaders.x-request-id|sentRequestId",
    "started": "startedAt|startTime|timestamp|ts",
    "ended": "endedAt|finishedAt|completedAt|endTime",
    "final_event": "finalEvent|lastEvent|stream.finalEvent",
    "complete": "bodyComplete|complete|completed|stream.complete",
    "error": "error.message|error|response.error.message|response.body.error.message",
    "client_error": "clientError",
}
"""The names that teams use for the fields of a request. No upstream producer defines them."""


def _events(text: str) -> Iterator[tuple[int, Json]]:
    """One record for each server-sent event."""
    event: Object = {}
    start = 0
    for number, line in enumerate([*text.split("\n"), ""], 1):
        field = re.fullmatch(r"(event|data|id|retry): ?(.*)", line)
        if event and (not field or (field[1] == "event" and "event" in event)):
            event["data"] = unfold(event.get("data"))
            name = string(event, "event|data.type") or ("[DONE]" if event["data"] == "[DONE]" else "data")
            yield start, {"event": name} | event
            event = {}
        if field:
            start = start if event else number
            event[field[1]] = f"{event[field[1]]}\n{field[2]}" if field[1] in event else field[2]
        else:
            yield number, line


def _is_request(value: Json) -> bool:
    return bool(dig(value, REQUEST_FIELDS["method"]) and dig(value, REQUEST_FIELDS["path"]))


TRACE = Format(
    "transport-trace",
    "transport",
    "A request trace: a run or session ID, and a list of requests (or the fields of one)",
    (
        Signature(
            "requests", test=lambda doc: _is_request(dig(doc, "requests.0")) or "exposedTransport" in doc
        ),
        Signature("exposedTransport targetProvider"),
        Signature(
            "agentMuxRunId", test=lambda doc: _is_request(dig(doc, REQUEST_LISTS.replace("|", ".0|") + ".0"))
        ),
        Signature(path=r"transport-(?:mux|adapter)-trace[^/]*\.(?:json|jsonl|ndjson)"),
        Signature("agentMuxRunId", test=_is_request),
        Signature("transportTraceId", test=_is_request),
    ),
    "Proxy trace« from {exposedTransport}»« to {targetModel|targetProvider}»«: {method} {path} {status}»",
    essential=True,
    path_captures=r"-trace-(?P<agent_run>[^/]+?)\.\w+$",
    run_kind="agent_run",
)
SSE_BODY = Format(
    "transport-sse",
    "transport",
    "A streamed response; each event is a record",
    (
        Signature(head=r"\A\s*(?::[^\n]*\s+)?(?:event: ?\S+\ndata:|data: ?[{\[])"),
        Signature(path=r"[^/]+\.sse"),
    ),
    "Stream event {event}«: {data.error.message|data.delta.text|data.choices.0.delta.content}»",
    syntax="text",
    reader=_events,
    type="event",
    routine_types=frozenset(
        {"content_block_start", "content_block_delta", "content_block_stop", "ping", "data"}
    ),
)
RESPONSE_BODY = Format(
    "transport-response",
    "transport",
    "A response that was not streamed",
    (
        Signature("role content stop_reason"),
        Signature("object choices"),
        Signature("object output model"),
        Signature("candidates usageMetadata"),
        Signature(path=r"response-\d+\.json"),
    ),
    "Response«: {error.message|content.0.text|choices.0.message.content}»",
)
METRICS = Format(
    "transport-metrics",
    "transport",
    "The proxy's `/metrics`",
    (Signature("total_requests total_errors"),),
    "Proxy metrics: {total_requests} requests, {total_errors} errors",
)
HEALTH = Format(
    "transport-health",
    "transport",
    "The proxy's `/health`",
    (Signature("ok transport"),),
    "Proxy health: {ok}, {transport}",
)
CACHE_STATS = Format(
    "transport-cache",
    "transport",
    "The proxy's `/cache/stats`",
    (Signature("enabled", path=r"[^/]*cache[^/]*"),),
    "Proxy cache enabled: {enabled}",
)
READY = Format(
    "transport-ready",
    "transport",
    "What the standalone proxy prints when it starts",
    (Signature("event port url", test=lambda doc: doc["event"] == "ready"),),
    "Proxy ready at {url}",
)
STDERR = Format(
    "transport-stderr",
    "transport",
    "The proxy's stderr",
    (Signature(head=f"^{PROXY_TAG} "), Signature(path=r"proxy[-.]stderr\.\w+")),
    syntax="text",
)

FORMATS = (TRACE, SSE_BODY, RESPONSE_BODY, METRICS, HEALTH, CACHE_STATS, READY, STDERR)
