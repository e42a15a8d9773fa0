"""One request to the proxy, and how it ended."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from evtui import values
from evtui.formats.identifiers import usable
from evtui.formats.transport import REQUEST_FIELDS
from evtui.model.facts import Cite
from evtui.model.request_errors import provider_fault
from evtui.record import Record
from evtui.values import Object, elapsed

_FINAL_EVENTS = ("message_stop", "response.completed", "response.incomplete", "[DONE]", "done", "messageStop")
_ERROR_EVENTS = ("error", "response.failed")
_ERROR_PATHS = "error.message|data.error.message|data.response.error.message|data.error|error"
_KNOWN_STREAM = re.compile(r"message_|content_block|response\.")
_TIMEOUT = re.compile(r"timed? ?out", re.IGNORECASE)
_CANCELLATION = re.compile(r"cancel|AbortError|ABORT_ERR", re.IGNORECASE)
_NAMES_A_KEY = re.compile(r"api.?key|subscription|credential|API error", re.IGNORECASE)


@dataclass(eq=False)
class Request:
    number: int
    data: Object
    cite: Cite
    body: list[Record] = field(default_factory=list)
    """The saved response: its events, or its one document."""

    def _text(self, name: str) -> str:
        return values.string(self.data, REQUEST_FIELDS[name])

    @property
    def method(self) -> str:
        return self._text("method")

    @property
    def path(self) -> str:
        return self._text("path")

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}".strip()

    @property
    def id(self) -> str:
        return usable(self._text("request_id"))

    @property
    def status(self) -> int | None:
        return values.integer(self.data, REQUEST_FIELDS["status"])

    @property
    def started(self) -> int | None:
        return values.millis(values.dig(self.data, REQUEST_FIELDS["started"]))

    @property
    def ended(self) -> int | None:
        return values.millis(values.dig(self.data, REQUEST_FIELDS["ended"]))

    @property
    def duration(self) -> int | None:
        return elapsed(self.started, self.ended)

    @property
    def events(self) -> list[str]:
        listed = values.items(self.data, "events|stream.events")
        event_types = [
            event if isinstance(event, str) else values.string(event, "type|event") for event in listed
        ]
        return event_types or [record.type for record in self.body if record.type]

    @property
    def is_stream(self) -> bool:
        return values.dig(self.data, REQUEST_FIELDS["stream"]) not in (None, False) or bool(self.events)

    @property
    def tool_calls(self) -> list[str]:
        return values.strings(self.data, "toolCallIds")

    @property
    def tool_calls_cite(self) -> Cite:
        return self.cite.at("toolCallIds")

    @property
    def error(self) -> str:
        """The error message from the proxy's response or from an error event in its stream, if any."""
        bodies = [record.data for record in self.body] + values.objects(self.data, "events|stream.events")
        messages = [self._text("error"), *(values.string(body, _ERROR_PATHS) for body in bodies)]
        if message := next(filter(None, messages), ""):
            return message
        for body in bodies:
            if values.string(body, "event|type") in _ERROR_EVENTS:
                return values.string(body, "data.message|message") or "an error event"
        return "an error event" if any(event in _ERROR_EVENTS for event in self.events) else ""

    @property
    def is_relayed(self) -> bool:
        """True if the error came from the provider. The proxy's own errors have a message and no type."""
        return values.dig(self.data, "upstreamStatus|error.type|response.body.error.type") is not None

    @property
    def was_rejected(self) -> bool:
        """True if the proxy itself rejected the request. In passthrough mode it relays the provider's status."""
        if self.is_relayed:
            return False
        if self.status in (401, 403):
            return not _NAMES_A_KEY.search(self.error) or "proxy" in self.error.lower()
        is_rejecting_status = 400 <= (self.status or 0) < 500 or self.status == 501
        return is_rejecting_status and self.outcome == "error" and not provider_fault(self.error, self.status)

    @property
    def client_error(self) -> str:
        return self._text("client_error")

    @property
    def _client_outcome(self) -> str:
        return f"{self.client_error} {values.string(self.data, 'outcome')}"

    @property
    def timed_out(self) -> bool:
        is_flagged = values.dig(self.data, "timedOut|timeout|stream.timedOut") is True
        is_named = bool(_TIMEOUT.search(self._client_outcome) or _TIMEOUT.search(self._text("error")))
        return is_flagged or is_named or self.status in (408, 504)

    @property
    def cancelled(self) -> bool:
        """True if the client cancelled the request on purpose."""
        is_flagged = values.dig(self.data, "cancelled|canceled|aborted|stream.cancelled") is True
        is_named = bool(_CANCELLATION.search(self._client_outcome))
        return (is_flagged or is_named or self.status == 499) and not self.timed_out

    @property
    def final_event(self) -> str:
        recorded = self._text("final_event")
        return next((event for event in reversed([*self.events, recorded]) if event in _FINAL_EVENTS), "")

    @property
    def is_cut(self) -> bool:
        """True if the response broke off, or a stream of a known protocol lacks its final event."""
        if values.dig(self.data, REQUEST_FIELDS["complete"]) is False:
            return True
        if not self.is_stream or self.final_event or (self.status or 200) >= 300:
            return False
        if any(not part.get("finalEvent", True) for part in (self.data, values.mapping(self.data, "stream"))):
            return True
        is_chat = any(record.get("data.choices") is not None for record in self.body)
        return is_chat or any(_KNOWN_STREAM.match(event) for event in self.events)

    @cached_property
    def outcome(self) -> str:
        """`ok`, `cancelled`, `timeout`, `error` or `cut`."""
        if self.cancelled:
            return "cancelled"
        if self.timed_out:
            return "timeout"
        if (self.status or 0) >= 400 or self.error:
            return "error"
        return "cut" if self.is_cut or self.client_error else "ok"

    @property
    def is_whole_stream(self) -> bool:
        has_delta = any(
            "delta" in event.lower() or event.endswith(("chunk", "data")) for event in self.events
        )
        return self.outcome == "ok" and has_delta and bool(self.final_event)

    @property
    def is_plain_reply(self) -> bool:
        is_completion = self.method.upper() != "GET" and not self.counts_tokens
        return is_completion and not self.is_stream and self.status == 200 and self.outcome == "ok"

    @property
    def counts_tokens(self) -> bool:
        return "count_tokens" in self.path

    @property
    def is_passthrough(self) -> bool:
        return "/passthrough/" in self.path

    @property
    def has_usage(self) -> bool:
        return bool(self.data.get("usage")) or any('"usage"' in line.text for line in self.body)

    @property
    def fault_cite(self) -> Cite:
        """The field that says most about what went wrong."""
        present = (key for key in ("error", "clientError", "finalEvent", "status") if key in self.data)
        return self.cite.at(key) if (key := next(present, "")) else self.cite

    @property
    def label(self) -> str:
        return f"request {self.number} ({self.route})" if self.route else f"request {self.number}"
