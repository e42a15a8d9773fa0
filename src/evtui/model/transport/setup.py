"""Reads how the proxy was launched and tested, where a test recorded that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evtui import values
from evtui.formats import agent_mux, live_stack, transport
from evtui.model.facts import Cite, TypedRecord, first_filled
from evtui.model.records import Records
from evtui.model.transport.requests import Request
from evtui.record import Record

_ENV_DIFF = "launch.envDiff|envDiff"
_ENGINE_FIELDS = ("engine", "source", "backend", "harness", "agent", "targetProvider")
_FORCED = re.compile(r"--with-proxy(?!-if)|forced", re.IGNORECASE)
_MODEL_TRANSCRIPT = re.compile(r"(?:provider|model)-trace|(?:mock|model)-transcript")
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


@dataclass(frozen=True, slots=True)
class LaunchDecision:
    needs_proxy: bool
    reason: str
    cite: Cite

    @property
    def is_forced(self) -> bool:
        return self.needs_proxy and bool(_FORCED.search(self.reason))


class TraceDocument(TypedRecord):
    """The fields of a trace file other than its requests."""

    @property
    def upstream(self) -> Cite | None:
        return first_filled(self, "upstream|targetProvider|requests.0.upstream")

    @property
    def out_of_scope(self) -> Cite | None:
        return first_filled(self, "outOfScope")

    @property
    def env_diff(self) -> Cite | None:
        return first_filled(self, _ENV_DIFF)

    @property
    def exports_url_and_token(self) -> bool:
        names = " ".join(values.mapping(self.data, _ENV_DIFF))
        return "_PROXY_BASE_URL" in names and "_PROXY_AUTH_TOKEN" in names


def trace_documents(records: Records) -> list[TraceDocument]:
    return [TraceDocument(record) for record in records.documents(transport.TRACE)]


def launch_decisions(records: Records) -> Iterator[LaunchDecision]:
    for record in records.documents(agent_mux.LAUNCH_PLAN, transport.TRACE):
        for prefix in ("", "launch."):
            cite = Cite(record, f"{prefix}proxyNeeded")
            if isinstance(needs_proxy := record.get(cite.field), bool):
                yield LaunchDecision(needs_proxy, record.string(f"{prefix}proxyReason"), cite)


def uncalled_routes(records: Records, requests: list[Request]) -> list[str]:
    """The proxy's routes that no request used. A saved response counts as a request."""
    paths = {request.path.partition("?")[0] for request in requests}
    paths |= {route for route, format in _SAVED_ROUTES.items() if records.files(format)}
    return [route for route in _ROUTES if not any(route in path for path in paths)]


def model_transcripts(records: Records) -> Iterator[Record | None]:
    """Yields the first record of each model transcript. These have no fixed shape, so the file name decides."""
    for artifact in records.artifacts:
        if _MODEL_TRANSCRIPT.search(artifact.name) and not artifact.format.scraped:
            yield records.first_record(artifact)


def naming_agent_core(records: Records) -> Iterator[Record]:
    """The traces and declarations that give agent-core as the stream's source."""
    for record in records.documents(transport.TRACE, live_stack.SCENARIO):
        if any(record.string(field) == "agent-core" for field in _ENGINE_FIELDS):
            yield record
