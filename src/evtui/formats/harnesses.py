"""Construction of the format of a harness's own transcript, with a summary template for each kind of event."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evtui.formats.events import EventType, Kind, Producer
from evtui.formats.format import Format, Signature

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


def harness_of(format: Format) -> Producer | None:
    """The format's producer, if the format is a harness's own transcript."""
    return format.producer if format.producer and format.producer.is_transcript else None
