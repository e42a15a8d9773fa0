"""Exports the spans as OpenTelemetry JSON, with a trace for each run and a line for each trace."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from evtui import values
from evtui.analysis.agent.session_summaries import sessions
from evtui.analysis.spans.span import Span
from evtui.analysis.spans.trees import SpanTree, span_trees
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.errors import EvtuiError
from evtui.reports.export.contents import Contents
from evtui.text import count
from evtui.values import Object

_INTERNAL, _CLIENT = 1, 3
_ERROR = 2
_PROVIDERS = {"claude": "anthropic", "gpt": "openai", "codex": "openai", "gemini": "gcp.gemini"}
_Attributes = Mapping[str, str | int | bool | None]


def write(contents: Contents, out: Path) -> str:
    if contents.records is not None:
        raise EvtuiError("a trace is of a whole run; unmark the records, or export them as .zip or .html")
    traces = 0
    with out.open("x", encoding="utf-8", newline="\n") as file:
        for diagnosis in contents.diagnoses:
            for trace in _Tracer(diagnosis, contents).traces():
                file.write(values.dumps(trace) + "\n")
                traces += 1
    return f"{count(traces, 'trace')} of {contents.extent}, masked"


def _id(length: int, *parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:length]


def _nanoseconds(millis: int) -> str:
    return str(min(millis * 1_000_000, 2**63 - 1))


class _Tracer:
    def __init__(self, diagnosis: Diagnosis, contents: Contents) -> None:
        self._diagnosis, self._version = diagnosis, contents.version
        self._mask: Callable[[str], str] = contents.mask
        self._trees = span_trees(diagnosis.scenario)
        self._sessions = {session.id: session for session in sessions(diagnosis.scenario)}
        self._session_of = {
            agent.id: next(iter(agent.sessions), "") for agent in diagnosis.scenario.agent_runs
        }
        self._findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        """The findings to attach to each span, by the ID of the tree's run and the ID of the span."""
        places: dict[object, tuple[str, str]] = {}
        for tree in self._trees:
            for span in tree.spans:
                places.setdefault(span.record, (tree.run.id, span.id))
                places.setdefault(span.own_id, (tree.run.id, span.id))
        for finding in diagnosis.findings:
            keys = [
                *(cited.record.id for cited in finding.evidence[:1]),
                *(each.value for each in finding.subjects),
            ]
            first = self._trees[0]
            place = next((places[key] for key in keys if key in places), (first.run.id, first.run.id))
            self._findings[place].append(finding)

    def traces(self) -> Iterator[Object]:
        about = {
            "service.name": self._diagnosis.name,
            "evtui.scenario": self._diagnosis.name,
            "evtui.verdict": self._diagnosis.verdict,
        }
        for tree in self._trees:
            scope = {"scope": {"name": "evtui", "version": self._version}, "spans": list(self._spans(tree))}
            yield {
                "resourceSpans": [
                    {"resource": {"attributes": self._key_values(about)}, "scopeSpans": [scope]}
                ]
            }

    def _spans(self, tree: SpanTree) -> Iterator[Object]:
        """A span without an end lasts to the end of its trace. One without any time is put at its parent's start."""
        trace = _id(32, tree.run.id, tree.run.started)
        times = [time for span in tree.spans for time in (span.started, span.ended) if time] or [0]
        starts, last = {"": min(times)}, max(times)
        for span in tree.spans:
            start = starts[span.id] = span.started or span.ended or starts[span.parent]
            is_open = span.ended is None and (span.started is not None or not span.parent)
            end = last if is_open else max(span.ended or start, start)
            findings = self._findings[tree.run.id, span.id]
            error = next(
                (each.message for each in findings if each.severity == "error" and each.role != "note"), ""
            )
            has_failed = span.kind is not None and span.outcome == "failed"
            attributes = {
                "evtui.kind": span.kind,
                "evtui.id": span.own_id,
                "evtui.status": span.status,
                "evtui.unfinished": span.ended is None and span.started is not None,
                "error.type": span.status if has_failed else None,
                **self._gen_ai(span),
            }
            operation = attributes.get("gen_ai.operation.name") or span.kind or "scenario"
            yield {
                "traceId": trace,
                "spanId": _id(16, trace, span.id),
                "parentSpanId": _id(16, trace, span.parent) if span.parent else "",
                "name": self._mask(f"{operation} {span.name}".strip()),
                "kind": _CLIENT if span.kind == "request" else _INTERNAL,
                "startTimeUnixNano": _nanoseconds(start),
                "endTimeUnixNano": _nanoseconds(end),
                "attributes": self._key_values(attributes),
                "events": [self._event(finding, end) for finding in findings],
                "status": {"code": _ERROR, "message": self._mask(error or span.status)}
                if has_failed or error
                else {},
            }

    def _gen_ai(self, span: Span) -> _Attributes:
        if span.kind == "tool_call":
            return {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": span.name,
                "gen_ai.tool.call.id": span.own_id,
                "evtui.input": span.input,
            }
        if span.kind != "session":
            return {}
        # A session that is the root of several traces has its tokens in the first.
        session = self._sessions.pop(span.own_id, None)
        tokens = session.tokens if session else None
        model = (session and session.model) or self._diagnosis.facts.model
        return {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": span.name,
            "gen_ai.conversation.id": self._session_of.get(span.own_id, span.own_id),
            "gen_ai.provider.name": _provider(model, session.harness if session else span.name),
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": tokens.sent if tokens else None,
            "gen_ai.usage.output_tokens": tokens.output if tokens else None,
            "gen_ai.usage.cache_read.input_tokens": tokens.cache_read if tokens else None,
            "gen_ai.usage.cache_write.input_tokens": tokens.cache_write if tokens else None,
        }

    def _event(self, finding: Finding, time: int) -> Object:
        attributes = {
            "evtui.severity": finding.severity,
            "evtui.role": finding.role,
            "evtui.message": finding.message,
            "evtui.advice": finding.advice_with_choices,
            "evtui.proof": next((cited.location for cited in finding.evidence), None),
        }
        return {
            "timeUnixNano": _nanoseconds(time),
            "name": finding.rule,
            "attributes": self._key_values(attributes),
        }

    def _key_values(self, attributes: _Attributes) -> list[Object]:
        pairs = (
            (key, value) for key, value in attributes.items() if value is not None and value is not False
        )
        return [{"key": key, "value": self._typed(value)} for key, value in pairs if value != ""]

    def _typed(self, value: str | int | bool) -> Object:
        if isinstance(value, bool):
            return {"boolValue": value}
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": self._mask(value)}


def _provider(model: str, harness: str) -> str:
    """The provider that the model's name states, as in `foundry/gpt-5`, or else the maker of the model or harness."""
    stated, _, name = model.lower().rpartition("/")
    makers = (
        provider
        for word in (name, harness)
        for start, provider in _PROVIDERS.items()
        if word.startswith(start)
    )
    return stated.partition("/")[0] or next(makers, "")
