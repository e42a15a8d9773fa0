"""Proxy traces and their requests, with the bodies, stderr and metrics that were saved beside them."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from evtui import values
from evtui.formats import live_stack, transport
from evtui.formats.identifiers import usable
from evtui.formats.transport import REQUEST_FIELDS, REQUEST_LISTS
from evtui.model.facts import Cite
from evtui.model.filled import first_filled
from evtui.model.records import Records
from evtui.model.runner.commands import Command
from evtui.store import Artifact, Record
from evtui.values import Object

FINAL_EVENTS = ("message_stop", "response.completed", "response.incomplete", "[DONE]", "done", "messageStop")
_RUN_FIELDS, _SESSION_FIELDS = "agentMuxRunId|runId", "agentMuxSessionId|sessionId"
_KNOWN_STREAM = re.compile(r"message_|content_block|response\.")
_PROXY_LINE = re.compile(transport.PROXY_TAG)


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
        return self.ended - self.started if self.started and self.ended else None

    @property
    def events(self) -> list[str]:
        listed = values.items(self.data, "events|stream.events")
        named = [event if isinstance(event, str) else values.string(event, "type|event") for event in listed]
        return named or [record.type for record in self.body if record.type]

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
        """What the proxy answered, or an error event in its stream."""
        bodies = [record.data for record in self.body] + values.objects(self.data, "events|stream.events")
        paths = "error.message|data.error.message|data.response.error.message|data.error|error"
        said = self._text("error") or next(filter(None, (values.string(body, paths) for body in bodies)), "")
        errors = [
            body for body in bodies if values.string(body, "event|type") in ("error", "response.failed")
        ]
        if not said and (errors or {"error", "response.failed"} & set(self.events)):
            return values.string(errors[0] if errors else None, "data.message|message") or "an error event"
        return said

    @property
    def is_relayed(self) -> bool:
        """Whether its error is the provider's own. The proxy's have a message and no type."""
        return values.dig(self.data, "upstreamStatus|error.type|response.body.error.type") is not None

    @property
    def client_error(self) -> str:
        return self._text("client_error")

    @property
    def timed_out(self) -> bool:
        said = f"{self.client_error} {self._text('error')} {values.string(self.data, 'outcome')}"
        flagged = values.dig(self.data, "timedOut|timeout|stream.timedOut") is True
        return flagged or self.status in (408, 504) or bool(re.search(r"timed? ?out", said, re.IGNORECASE))

    @property
    def cancelled(self) -> bool:
        """The client gave up on purpose."""
        said = f"{self.client_error} {values.string(self.data, 'outcome')}"
        flagged = values.dig(self.data, "cancelled|canceled|aborted|stream.cancelled") is True
        by_name = bool(re.search(r"cancel|AbortError|ABORT_ERR", said, re.IGNORECASE))
        return (flagged or by_name or self.status == 499) and not self.timed_out

    @property
    def final_event(self) -> str:
        named = self._text("final_event")
        return next((event for event in reversed([*self.events, named]) if event in FINAL_EVENTS), "")

    @property
    def is_cut(self) -> bool:
        """The response broke off, or a stream of a known protocol lacks its final event."""
        if values.dig(self.data, REQUEST_FIELDS["complete"]) is False:
            return True
        if not self.is_stream or self.final_event or (self.status or 200) >= 300:
            return False
        if any(not said.get("finalEvent", True) for said in (self.data, values.mapping(self.data, "stream"))):
            return True
        is_chat = any(record.get("data.choices") is not None for record in self.body)
        return is_chat or any(_KNOWN_STREAM.match(event) for event in self.events)

    @cached_property
    def outcome(self) -> str:
        """`ok`, `cancelled`, `timeout`, `error` or `cut`."""
        if self.cancelled or self.timed_out:
            return "cancelled" if self.cancelled else "timeout"
        if (self.status or 0) >= 400 or self.error:
            return "error"
        return "cut" if self.is_cut or self.client_error else "ok"

    @property
    def fault_cite(self) -> Cite:
        """The field that says most about what went wrong."""
        telling = (key for key in ("error", "clientError", "finalEvent", "status") if key in self.data)
        return self.cite.at(key) if (key := next(telling, "")) else self.cite

    @property
    def label(self) -> str:
        return f"request {self.number} ({self.route})" if self.route else f"request {self.number}"


@dataclass(eq=False)
class Trace:
    """Without a trace file, the loose stderr, bodies and metrics of a folder make one too."""

    cite: Cite
    agent_run: str = ""
    session: str = ""
    id: str = ""
    model: str = ""
    requests: list[Request] = field(default_factory=list)
    stderr: list[tuple[str, Cite]] = field(default_factory=list)
    metrics: Cite | None = None

    @property
    def agent_run_cite(self) -> Cite:
        """It has no field where only the file's name tells the run."""
        return first_filled(self.cite.record, _RUN_FIELDS) or Cite(self.cite.record)

    @property
    def session_cite(self) -> Cite:
        return first_filled(self.cite.record, _SESSION_FIELDS) or Cite(self.cite.record)

    @cached_property
    def last_failures(self) -> list[Request]:
        """The failed requests that no successful one follows."""
        return list(takewhile(lambda request: request.outcome != "ok", reversed(self.requests)))[::-1]

    def metric(self, name: str) -> int | None:
        return values.whole(self.metrics.record.get(self.metrics.at(name).field)) if self.metrics else None


def read(records: Records, commands: Sequence[Command]) -> list[Trace]:
    bodies = {
        artifact.path.lower(): artifact
        for artifact in records.files(transport.SSE_BODY, transport.RESPONSE_BODY)
    }
    traces = [
        _from_file(records, artifact, bodies) for artifact in records.files(transport.TRACE) if artifact.count
    ]

    def beside(record: Record) -> Trace:
        near = [trace for trace in traces if trace.cite.record.artifact.folder == record.artifact.folder]
        loose = [trace for trace in near if trace.cite.record.format is not transport.TRACE]
        if len(near) != 1 and not loose:
            traces.append(Trace(Cite(record)))
            return traces[-1]
        return (loose or near)[0]

    for artifact in bodies.values():
        if (body := records.store.records_of([artifact])) and artifact.format is transport.SSE_BODY:
            requests = beside(body[0]).requests
            requests.append(Request(len(requests) + 1, {}, Cite(body[-1]), body))
    for record in records.documents(live_stack.NO_MODEL_REQUESTS):
        requests = beside(record).requests
        requests.append(
            Request(
                len(requests) + 1,
                {"status": record.get("status"), "error": record.get("body.error")},
                Cite(record),
            )
        )
    for artifact in records.files(transport.STDERR):
        if lines := records.store.records_of([artifact]):
            beside(lines[0]).stderr += [(line.text, Cite(line)) for line in lines]
    for record in records.documents(transport.METRICS):
        beside(record).metrics = Cite(record)
    for command in commands:
        if command.result and (
            said := [line for line in command.stderr.split("\n") if _PROXY_LINE.search(line)]
        ):
            cite = command.result.at("stderr")
            traces.append(Trace(cite, stderr=[(line, cite) for line in said]))
    return traces


def _from_file(records: Records, artifact: Artifact, bodies: dict[str, Artifact]) -> Trace:
    lines = records.store.records_of([artifact])
    documents = [record for record in lines if type(record.data) is dict]
    head = (documents or lines)[0]
    trace = Trace(
        Cite(head),
        usable(head.string(_RUN_FIELDS)) or artifact.ids.get("agent_run", ""),
        usable(head.string(_SESSION_FIELDS)),
        usable(head.string("transportTraceId|traceId")),
        head.string("targetModel|model"),
        metrics=Cite(head, "metrics") if head.get("metrics") else None,
    )
    for record in documents:
        key = next((key for key in REQUEST_LISTS.split("|") if isinstance(record.get(key), list)), "")
        listed = [(item, Cite(record, f"{key}.{n}")) for n, item in enumerate(values.items(record.data, key))]
        if not key and values.dig(record.data, f"{REQUEST_FIELDS['path']}|{REQUEST_FIELDS['method']}"):
            listed = [(record.data, Cite(record))]
        for item, cite in listed:
            if isinstance(item, dict):
                name = values.string(item, "bodyFile").replace("\\", "/")
                body = bodies.pop(posixpath.join(artifact.folder, name).lower(), None)
                saved = records.store.records_of([body]) if body else []
                trace.requests.append(Request(len(trace.requests) + 1, item, cite, saved))
        said = [
            (line, Cite(record, f"stderr.{n}"))
            for n, line in enumerate(values.strings(record.data, "stderr"))
        ]
        trace.stderr += said or [
            (line, Cite(record, "stderr")) for line in record.string("stderr").split("\n") if line
        ]
    return trace
