"""Summarizes a record without a query: its identifiers, its importance and one line of text."""

import re
from typing import Literal

from evtui.formats.agents.agent_mux import AGENT_STREAM
from evtui.formats.harnesses import harness_of
from evtui.formats.identifiers import BY_FORMAT, FIELD_KINDS, SCOPED_KINDS, Identifier, usable
from evtui.formats.sdk_cli import AGENT_PROGRESS_EVENTS
from evtui.formats.summary import TEMPLATE_FIELD, flattened
from evtui.model.agent.events import AgentEvent, agent_event, events_in
from evtui.record import Record

Weight = Literal["failure", "notable", "milestone", "plain"]

_FAILURE = re.compile(r"(?i)(?:^|_)(?:error|failed|crash|timeout|halted|aborted|exceeded)$")
_MILESTONES = ("RUN_CREATED", "RUN_COMPLETED", "GOAL_SUMMARY")
_HOLDERS = ("event", "data", "execution", "ctx", "details", "session", "event.payload")
_MOST_SPECIFIC = ("tool_call", "effect", "session", "trace", "sdk_run", "replay_run", "agent_run")


def named_in(record: Record) -> list[Identifier]:
    """Returns the identifiers in a record's usual fields, the most specific first."""
    format = record.format
    found = [Identifier(kind, value) for kind, value in record.artifact.ids.items()]
    for holder in (record.data, *map(record.get, _HOLDERS)):
        if type(holder) is not dict:
            continue
        for name, value in holder.items():
            kind = format.identifiers.get(name) or FIELD_KINDS.get(name)
            if kind and type(value) is str and usable(value):
                found.append(Identifier(format.run_kind if kind == BY_FORMAT else kind, value))
    if format.producer:
        for kind, paths in (("tool_call", format.producer.tool_call), ("session", format.producer.session)):
            if value := usable(record.string(paths)):
                found.append(Identifier(kind, value))
    unscoped = (identifier for identifier in dict.fromkeys(found) if identifier.kind not in SCOPED_KINDS)
    return sorted(unscoped, key=lambda identifier: (*_MOST_SPECIFIC, identifier.kind).index(identifier.kind))


def shown_event(record: Record) -> AgentEvent | None:
    """Reads a record as an agent event. babysitter-agent prints its progress in agent-mux's event format too."""
    return agent_event(record, AGENT_STREAM.producer if record.format is AGENT_PROGRESS_EVENTS else None)


def weight(record: Record) -> Weight:
    if _FAILURE.search(record.type or "") or record.string("data.status") == "error":
        return "failure"
    if event := shown_event(record):
        if harness_of(record.format):
            return _weight_in_transcript(event)
        if event.kind == "failed_result" or (
            event.kind == "ending" and event.outcome not in ("", "completed")
        ):
            return "failure"
        return "milestone" if event.kind in ("prompt", "ending") else "plain"
    return "milestone" if record.type in _MILESTONES else "plain"


def _weight_in_transcript(event: AgentEvent) -> Weight:
    if event.kind in ("error", "failed_result") or event.fault in ("failed", "timeout"):
        return "failure"
    if event.kind in ("warning", "retry", "compaction", "interruption") or event.fault:
        return "notable"
    return "milestone" if event.kind == "prompt" else "plain"


def sentence(record: Record) -> str:
    """Returns one line for a record: the summaries of its transcript events, or else its own summary."""
    events = events_in(record) if harness_of(record.format) else []
    shown = [event for event in events if event.kind not in ("context", "thought", "usage")] or events[:1]
    return flattened(" · ".join(event.sentence for event in shown)) or record.summary


def calls_in_results(record: Record) -> str:
    """Returns one line for the calls whose results are in the record."""
    results = (event for event in events_in(record) if event.is_result)
    return flattened(" · ".join(f"Call {event.tool}: {event.input}" for event in results))


def is_call(record: Record) -> bool:
    return any(event.is_call for event in events_in(record))


def quoted_field(record: Record) -> str:
    """Returns the field that supplies most of a record's summary. Empty for transcripts, which show from the top."""
    if harness_of(record.format):
        return ""
    templates = record.format.summary
    template = "" if isinstance(templates, str) else templates.get(record.type or "", "")
    paths = (path for field in TEMPLATE_FIELD.findall(template) for path in field.split("|"))
    return max(filter(record.string, paths), key=lambda path: len(record.string(path)), default="")
