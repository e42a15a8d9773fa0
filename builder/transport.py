"""The proxy's traffic as its client saw it, and the launch plan that started it."""

from typing import Self

from builder.files import Files, Json, compact, present
from builder.world import REDACTED, World, Writer, iso, one_of

ROUTES = {
    "anthropic": "/v1/messages",
    "openai-responses": "/v1/responses",
    "openai-chat": "/v1/chat/completions",
}
BLOCK = ["content_block_start", "content_block_delta", "content_block_stop"]
STREAMS = {
    "anthropic": ["message_start", *BLOCK, "message_delta", "message_stop"],
    "openai-responses": [
        "response.created",
        "response.output_item.added",
        "response.output_text.delta",
        "response.output_item.done",
        "response.completed",
    ],
    "openai-chat": [*["chat.completion.chunk"] * 4, "[DONE]"],
}
FIRST_DELTA = 2
REFUSALS = {
    429: (
        "insufficient_quota",
        ("This project has used up its quota.", "Quota exhausted; add credit to go on."),
    ),
    401: ("invalid_api_key", ("The API key was not accepted.", "Invalid API key for this deployment.")),
}


def launch_plan(
    mode: str = "needed", *, harness: str = "claude", model: str = "gpt-5.5", exposed: str = "anthropic"
) -> Json:
    """What `launch --dry-run` prints, redacted. `mode` is native, forced, needed or forbidden."""
    one_of("mode", mode, ("native", "forced", "needed", "forbidden"))
    provider = (
        "foundry" if mode in ("needed", "forbidden") else "anthropic" if harness == "claude" else "openai"
    )
    unsupported = f"{harness} does not support {provider} natively"
    if mode == "forbidden":
        message = f"{unsupported}. Use --with-proxy-if-needed."
        return {"ok": False, "error": {"code": "VALIDATION_ERROR", "message": message, "recoverable": False}}
    reasons = {
        "native": f"{harness} supports {provider} natively",
        "forced": "Proxy forced via --with-proxy",
        "needed": f"{unsupported}; proxy bridges {provider} → {exposed}",
    }
    proxy = {
        "targetProvider": provider,
        "targetModel": model,
        "exposedTransport": exposed,
        "port": 0,
        "apiKey": REDACTED,
        "useVertexAi": False,
    }
    return present(
        harness=harness,
        provider=provider,
        transport="anthropic" if provider == "anthropic" else "openai-chat",
        model=model,
        proxyNeeded=mode != "native",
        proxyReason=reasons[mode],
        proxy=None if mode == "native" else proxy,
        command=harness,
        args=[],
        env={f"{_vendor(exposed)}_API_KEY": "***"},
    )


def _vendor(exposed: str) -> str:
    return "ANTHROPIC" if exposed == "anthropic" else "OPENAI"


class Transport(Writer):
    """A transport trace. `sidecars` adds response bodies, `metrics.json` and `proxy-stderr.log`.

    `traced` records a trace ID and request IDs, as a test that sends its own would.
    """

    def __init__(
        self,
        world: World | None = None,
        *,
        exposed: str = "anthropic",
        run_id: str | None = None,
        sidecars: bool = False,
        traced: bool = False,
    ) -> None:
        super().__init__(world)
        one_of("transport", exposed, ROUTES)
        world = self.world
        self.exposed, self.sidecars = exposed, sidecars
        self.run_id = run_id or world.agent_run
        self.trace_id = world.ids.setdefault("trace", world.uuid()) if traced else None
        self.upstream, self.proxy = world.url(), world.url()
        self.requests: list[Json] = []
        self.stderr: list[str] = []
        self.more: Json = {}
        """Further top-level fields of the trace."""
        self.refusal = ""
        """The text of the provider's latest refusal."""
        self._began = self._ended = world.now
        self._served = self._errors = self._input = self._output = 0

    def stream(self, text: str = "Ready.", tool_calls: list[str] | None = None) -> Self:
        """Add a complete streamed reply."""
        events = list(STREAMS[self.exposed])
        if tool_calls and self.exposed == "anthropic":
            events[4:4] = BLOCK * len(tool_calls)
        self._stream(events, text, tool_calls or [], {"bodyComplete": True, "finalEvent": events[-1]})
        return self._count()

    def cut(self, text: str = "Let me", *, error: str = "ECONNRESET") -> Self:
        """Add a stream that breaks after its first delta, or before it if `text` is empty."""
        events = STREAMS[self.exposed][: FIRST_DELTA + bool(text)]
        self._stream(events, text, [], {"bodyComplete": False, "finalEvent": None, "clientError": error})
        self._errors += 1
        return self

    def cancel(self) -> Self:
        """Add a stream that the client cancels."""
        ending = {"bodyComplete": False, "finalEvent": None, "clientError": "AbortError", "cancelled": True}
        self._stream(STREAMS[self.exposed][: FIRST_DELTA + 1], "One moment", [], ending)
        return self

    def reply(self, text: str = "Ready.") -> Self:
        """Add a reply that is not streamed."""
        self._log_upstream_call("OpenAI engine")
        body = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}]}
        self._request(False, 200, {"bodyComplete": True}, compact(body))
        return self._count()

    def refuse(self, status: int = 429) -> Self:
        """Add a provider refusal (429 or 401): a broken stream, then an unstreamed retry that gets a 500."""
        one_of("status", status, REFUSALS)
        code, messages = REFUSALS[status]
        body = {"error": {"type": code, "code": code, "message": self.world.pick(*messages)}}
        self.refusal = f"OpenAI API error {status}: {compact(body)}"
        self.cut("")._log(self.refusal)
        self._log_upstream_call("OpenAI engine")
        self._log(self.refusal)
        answer = compact({"error": {"message": self.refusal}})
        self._request(False, 500, {"bodyComplete": True, "error": self.refusal}, answer)
        self._errors += 1
        return self

    def reject(self) -> Self:
        """Add a request whose token the proxy rejects. The metrics do not count it."""
        if self.world.version == "aug":
            self._log(f"AUTH REJECT: path={ROUTES[self.exposed]}")
        self._request(False, 401, {"bodyComplete": True}, compact({"error": {"message": "Unauthorized"}}))
        return self

    def save(self, files: Files) -> None:
        world, vendor, prefix = self.world, _vendor(self.exposed), self.world.names.env_prefix
        metrics = {
            "total_input_tokens": self._input,
            "total_output_tokens": self._output,
            "total_requests": self._served,
            "total_errors": self._errors,
            "uptime_seconds": (self._ended - self._began) // 1000 + 1,
            "avg_tokens_per_request": (self._input + self._output) // max(self._served, 1),
        }
        env_diff = {
            f"{prefix}_PROXY_BASE_URL": self.proxy,
            f"{prefix}_PROXY_AUTH_TOKEN": REDACTED,
            f"{vendor}_BASE_URL": self.proxy,
            f"{vendor}_API_KEY": REDACTED,
        }
        trace = present(
            agentMuxRunId=self.run_id,
            traceId=self.trace_id,
            exposedTransport=self.exposed,
            targetProvider="foundry",
            targetModel=f"foundry/{world.model}",
            upstream=self.upstream,
            launch={
                "proxyNeeded": True,
                "proxyReason": f"proxy bridges foundry to {self.exposed}",
                "envDiff": env_diff,
            },
            requests=self.requests,
            metrics=metrics,
            stderr=self.stderr,
        )
        files.put(f"{world.names.transport}-trace-{self.run_id}.json", trace | self.more)
        if self.sidecars:
            files.put("metrics.json", compact(metrics))
            files.put("health.json", compact({"ok": True, "transport": self.exposed}))
            if self.stderr:
                files.put("proxy-stderr.log", "".join(line + "\n" for line in self.stderr))

    def _stream(self, events: list[str], text: str, tool_calls: list[str], ending: Json) -> None:
        self._log_upstream_call("OpenAI engine stream")
        body = "".join(self._frame(event, text if n == FIRST_DELTA else "") for n, event in enumerate(events))
        self._request(True, 200, {"events": events, "toolCallIds": tool_calls} | ending, body)

    def _frame(self, event: str, text: str) -> str:
        if event == "[DONE]":
            return "data: [DONE]\n\n"
        if self.exposed == "openai-chat":
            chunk = {"object": event, "choices": [{"index": 0, "delta": present(content=text or None)}]}
            return f"data: {compact(chunk)}\n\n"
        delta = {"type": "text_delta", "text": text} if self.exposed == "anthropic" else text
        return f"event: {event}\ndata: {compact(present(type=event, delta=delta if text else None))}\n\n"

    def _request(self, stream: bool, status: int, fields: Json, body: str) -> None:
        world = self.world
        has_id = (self.trace_id or world.version == "aug") and status != 401
        request = present(
            method="POST",
            path=ROUTES[self.exposed],
            query=f"trace={self.trace_id}" if self.trace_id else None,
            stream=stream,
            status=status,
            requestId=world.uuid() if has_id else None,
            startedAt=world.stamp(),
            firstByteAt=iso(world.tick(20, 200)),
            endedAt=iso(world.tick(150, 900)),
        )
        self._ended = world.now
        if self.sidecars:
            request["bodyFile"] = f"response-{len(self.requests) + 1}.{'sse' if stream else 'json'}"
            world.disk[request["bodyFile"]] = body
        self.requests.append(request | fields)

    def _count(self) -> Self:
        self._served += 1
        self._input += self.world.random.randint(200, 1500)
        self._output += self.world.random.randint(20, 120)
        return self

    def _log_upstream_call(self, name: str) -> None:
        self._log(f"{name}: POST {self.upstream}/openai/deployments/{self.world.model}/chat/completions")

    def _log(self, line: str) -> None:
        self.stderr.append(f"[{self.world.names.transport}] {line}")
