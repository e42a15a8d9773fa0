"""Construction of the format of a harness's own transcript, with a summary template for each kind of event."""

import re
from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

from evtui.formats.events import EventType, Kind, Producer, TokenFields
from evtui.formats.format import Format, Signature
from evtui.formats.summary import TEMPLATE_FIELD

PRESENT = re.compile("")
"""A condition that any field meets if it is present and not null."""

_SUMMARIES: dict[Kind, str] = {
    "prompt": "User: {MESSAGE}",
    "reply": "Agent: {MESSAGE}",
    "thought": "Agent thinks«: {MESSAGE}»",
    "call": "Call {TOOL}«: {INPUT}»",
    "result": "Returned«: {MESSAGE}»",
    "failed_result": "Failed«: {MESSAGE}»",
    "error": "Error«: {MESSAGE}»",
    "warning": "Warning«: {MESSAGE}»",
    "interruption": "The user interrupted the agent",
    "turn_start": "Turn began",
    "turn_end": "Turn ended",
}
_FIELDS_OF_AN_EVENT = (
    *("blocks", "tool_call", "tool", "input", "arguments", "model"),
    *("status", "exit_code", "hook_command", "hook_duration"),
)


def transcript_format(
    name: str,
    about: str,
    signatures: tuple[Signature, ...],
    harness: Producer,
    *,
    others: Mapping[str, str],
    type: str = "type",
    ts: str = "timestamp|startTime",
    **declared: Any,
) -> Format:
    """Builds a transcript's format. `others` has the summary templates of the records that are not events."""

    def with_summary(event: EventType) -> EventType:
        template = event.summary or _SUMMARIES.get(event.kind, "")
        for word, paths in (("MESSAGE", event.message), ("TOOL", harness.tool), ("INPUT", harness.input)):
            template = template.replace(word, paths)
        return replace(event, summary=template)

    return Format(
        name,
        "agent",
        about,
        signatures,
        others,
        syntax="lines",
        ts=ts,
        type=type,
        producer=replace(harness, events=tuple(map(with_summary, harness.events))),
        **declared,
    )


def with_embedded(harness: Producer, type: str, holder: str) -> Producer:
    """Adds the events of the records of this type, which have a whole record of a subagent at the path `holder`."""

    def inner(paths: str) -> str:
        if paths in ("", "MESSAGE", "TOOL", "INPUT"):
            return paths
        return "|".join(f"{holder}.{path}" for path in paths.split("|"))

    def either(paths: str) -> str:
        return paths and f"{paths}|{inner(paths)}"

    events = (
        replace(
            event,
            types=type,
            when={inner("type"): event.types} | {inner(paths): each for paths, each in event.when.items()},
            message=inner(event.message),
            name=inner(event.name),
            summary=TEMPLATE_FIELD.sub(lambda found: f"{{{inner(found[1])}}}", event.summary),
        )
        for event in harness.events
    )
    tokens = (
        TokenFields(*(either(value) if isinstance(value, str) else value for value in astuple(each)))  # type: ignore[arg-type]
        for each in harness.tokens
    )
    fields: dict[str, Any] = {name: either(getattr(harness, name)) for name in _FIELDS_OF_AN_EVENT}
    return replace(
        harness,
        events=(*harness.events, *events),
        tokens=tuple(tokens),
        continues_turn={either(paths): each for paths, each in harness.continues_turn.items()},
        **fields,
    )


def harness_of(format: Format) -> Producer | None:
    """The format's producer, if the format is a harness's own transcript."""
    return format.producer if format.producer and format.producer.is_transcript else None
