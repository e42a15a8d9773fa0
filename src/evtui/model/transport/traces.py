"""Proxy traces and their requests, with the bodies, stderr and metrics that were saved beside them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from evtui import values
from evtui.formats import live_stack, transport
from evtui.formats.identifiers import usable
from evtui.formats.transport import REQUEST_FIELDS, REQUEST_LISTS
from evtui.model.facts import Cite, first_filled, number
from evtui.model.records import Records
from evtui.model.runner.commands import Command
from evtui.model.transport.requests import Request
from evtui.record import Artifact, Record
from evtui.values import Json, Object

_RUN_FIELDS = "agentMuxRunId|runId"
_SESSION_FIELDS = "agentMuxSessionId|sessionId"
_PROXY_LINE = re.compile(transport.PROXY_TAG)
_TOKEN_REJECTION = re.compile(r"AUTH REJECT|^\S+ WebSocket rejected: unauthori")
_ERROR = re.compile(
    r"(?i)(?<!\b0 )(?<!no )(?:errors?|\bfail(?:s|ed|ure)?|fatal|exception|denied|refused|rejected|timed out|cannot"
    r"|could not|unable to|invalid|unsupported|malformed|not found)\b"
)
_WARNING = re.compile(r"(?i)\bwarn|\b(?:dropp|ignor|skipp)(?:ed|ing)\b")
_ROUTINE = re.compile(r"response: \d{3}|^\((?:node:|Use )|^\s|^npm |(?i:deprecat)|^(?:node|file):")
"""A status line, which the error's own line follows; Node's and npm's notices; and the inside of a stack trace."""
_INSIDE_JSON = re.compile(r'\s+["{\[]|\s*[}\]]')
_LONGEST_ENTRY = 2000
_NO_FINISH = re.compile(r"ended without (?:a )?(?:finish|stop)[_ ]reason", re.IGNORECASE)


@dataclass(frozen=True, slots=True, eq=False)
class ProxyLine:
    """A line of the proxy's stderr."""

    text: str
    cite: Cite

    @property
    def message(self) -> str:
        """The line without the proxy's tag."""
        return self.text.partition("] ")[2] or self.text

    @property
    def is_call_to_provider(self) -> bool:
        return "POST http" in self.text

    @property
    def is_token_rejection(self) -> bool:
        return _TOKEN_REJECTION.search(self.text) is not None

    @property
    def is_warning(self) -> bool:
        return _WARNING.search(self.message) is not None and not self._is_routine

    @property
    def is_error(self) -> bool:
        return _ERROR.search(self.message) is not None and not self._is_routine

    @property
    def _is_routine(self) -> bool:
        return self.is_chunk or self.is_call_to_provider or _ROUTINE.search(self.text) is not None

    @property
    def is_chunk(self) -> bool:
        """True for a logged stream chunk, which quotes the model and so may contain anything."""
        return "stream chunk" in self.text

    @property
    def reports_missing_finish_reason(self) -> bool:
        return bool(_NO_FINISH.search(self.text)) and not self.is_chunk


@dataclass(frozen=True, slots=True)
class ProxyMetrics:
    cite: Cite
    data: Json

    errors = number("total_errors")
    output_tokens = number("total_output_tokens")


@dataclass(eq=False)
class Trace:
    """A proxy trace. Without a trace file, a folder's loose stderr, bodies and metrics form one."""

    cite: Cite
    agent_run: str = ""
    session: str = ""
    id: str = ""
    model: str = ""
    requests: list[Request] = field(default_factory=list)
    stderr: list[ProxyLine] = field(default_factory=list)
    metrics: ProxyMetrics | None = None

    @property
    def agent_run_cite(self) -> Cite:
        """Cites the field with the run's ID, or the whole record if only the file's name has the ID."""
        return first_filled(self.cite.record, _RUN_FIELDS) or Cite(self.cite.record)

    @property
    def session_cite(self) -> Cite:
        return first_filled(self.cite.record, _SESSION_FIELDS) or Cite(self.cite.record)

    @cached_property
    def last_failures(self) -> list[Request]:
        """The failed requests that no successful one follows."""
        return list(takewhile(lambda request: request.outcome != "ok", reversed(self.requests)))[::-1]

    @property
    def token_rejections(self) -> list[ProxyLine]:
        return [line for line in self.stderr if line.is_token_rejection]

    @cached_property
    def _last_request_lines(self) -> set[ProxyLine]:
        start = max(
            (number for number, line in enumerate(self.stderr) if line.is_call_to_provider), default=0
        )
        # The proxy warns while it translates a request, which is before it logs the call.
        warnings = takewhile(lambda line: line.is_warning, reversed(self.stderr[:start]))
        return {*warnings, *self.stderr[start:]}

    def is_of_last_request(self, line: ProxyLine) -> bool:
        return line in self._last_request_lines

    def add_request(self, data: Object, cite: Cite, body: Sequence[Record] = ()) -> None:
        self.requests.append(Request(len(self.requests) + 1, data, cite, list(body)))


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

    # `_from_file` has removed the bodies that a trace names.
    for artifact in bodies.values():
        if artifact.format is transport.SSE_BODY and (body := records.lines_of(artifact)):
            beside(body[0]).add_request({}, Cite(body[-1]), body)
    for record in records.documents(live_stack.NO_MODEL_REQUESTS):
        answer = {"status": record.get("status"), "error": record.get("body.error")}
        beside(record).add_request(answer, Cite(record))
    for artifact in records.files(transport.STDERR):
        if lines := records.lines_of(artifact):
            beside(lines[0]).stderr += _entries((line.text, Cite(line)) for line in lines)
    for record in records.documents(transport.METRICS):
        beside(record).metrics = ProxyMetrics(Cite(record), record.data)
    return traces + [trace for command in commands if (trace := _from_stderr(command))]


def _from_stderr(command: Command) -> Trace | None:
    if not command.result or not _PROXY_LINE.search(command.stderr):
        return None
    cite = command.result.at("stderr")
    entries = _entries((line, cite) for line in command.stderr.split("\n"))
    return Trace(cite, stderr=[entry for entry in entries if _PROXY_LINE.search(entry.text)])


def _entries(lines: Iterable[tuple[str, Cite]]) -> list[ProxyLine]:
    """Joins the lines of an indented JSON body, as a provider's error may be, to the line that opens it."""
    found: list[ProxyLine] = []
    for text, cite in lines:
        if (
            found
            and _INSIDE_JSON.match(text)
            and len(found[-1].text) < _LONGEST_ENTRY
            and "{" in found[-1].text
        ):
            found[-1] = ProxyLine(f"{found[-1].text} {text.strip()}", found[-1].cite)
        elif text:
            found.append(ProxyLine(text, cite))
    return found


def _from_file(records: Records, artifact: Artifact, bodies: dict[str, Artifact]) -> Trace:
    lines = records.lines_of(artifact)
    documents = [record for record in lines if type(record.data) is dict]
    head = (documents or lines)[0]
    trace = Trace(
        Cite(head),
        agent_run=usable(head.string(_RUN_FIELDS)) or artifact.ids.get("agent_run", ""),
        session=usable(head.string(_SESSION_FIELDS)),
        id=usable(head.string("transportTraceId|traceId")),
        model=head.string("targetModel|model"),
    )
    if metrics := head.get("metrics"):
        trace.metrics = ProxyMetrics(Cite(head, "metrics"), metrics)
    for record in documents:
        for data, cite in _requests_in(record):
            name = values.string(data, "bodyFile").replace("\\", "/")
            body = bodies.pop(posixpath.join(artifact.folder, name).lower(), None)
            trace.add_request(data, cite, records.lines_of(body) if body else [])
        trace.stderr += _stderr_in(record)
    return trace


def _requests_in(record: Record) -> Iterator[tuple[Object, Cite]]:
    """Yields a document's list of requests, or the document itself if it is one request."""
    if key := next((key for key in REQUEST_LISTS.split("|") if isinstance(record.get(key), list)), ""):
        for index, item in enumerate(record.get(key)):
            if isinstance(item, dict):
                yield item, Cite(record, f"{key}.{index}")
    elif record.get(f"{REQUEST_FIELDS['path']}|{REQUEST_FIELDS['method']}"):
        yield record.data, Cite(record)


def _stderr_in(record: Record) -> list[ProxyLine]:
    if listed := values.strings(record.data, "stderr"):
        return _entries((line, Cite(record, f"stderr.{index}")) for index, line in enumerate(listed))
    return _entries((line, Cite(record, "stderr")) for line in record.string("stderr").split("\n"))
