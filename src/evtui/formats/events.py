"""How the records of an agent's log or transcript map to the few kinds of event that the rest of evtui reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from evtui import values

Kind = Literal[
    "prompt",
    "draft",  # Part of a reply, while it streams.
    "reply",
    "partial_call",  # The start of a call, whose input may still be streaming.
    "call",
    "result",
    "failed_result",
    "hook",
    "error",
    "usage",
    "ending",
    "session_start",
    "session_end",
    "turn_start",
    "plugin_dispatch",
    "plugin_error",
    "retention",  # The start of the log was dropped on purpose.
    "stderr",
    "stdout",
    "notice",
    # Only a harness's own transcript has the rest.
    "thought",
    "context",  # What the harness told the model by itself.
    "stop_summary",  # All Stop hooks have run.
    "retry",
    "compaction",
    "interruption",
    "turn_end",
]
CALLS: tuple[Kind, ...] = ("partial_call", "call")
RESULTS: tuple[Kind, ...] = ("result", "failed_result")

Fault = Literal[
    "", "auth", "rate-limit", "timeout", "overflow", "turn-limit", "denied", "blocked", "failed", "overridden"
]
Condition = str | re.Pattern[str]
"""A field's whole value as text, or a pattern that is found in it. DuckDB must be able to read the pattern too."""


def holds(conditions: Mapping[str, Condition], data: values.Json) -> bool:
    for paths, condition in conditions.items():
        if (value := values.dig(data, paths)) is None:
            return False
        text = values.as_text(value)
        if not (text == condition if isinstance(condition, str) else condition.search(text)):
            return False
    return True


@dataclass(frozen=True, slots=True)
class EventType:
    """The records that are one kind of event. Paths are dotted, `a|b` takes the first that is present, and `a>b` is
    `b` inside the JSON that `a` holds as text.
    """

    kind: Kind
    types: str
    """Values of the format's `type`, with spaces between."""
    when: Mapping[str, Condition] = field(default_factory=dict)
    """By path, where the type alone does not tell."""
    message: str = ""
    """The path of what it has to say: a prompt, a reply, a tool's output, an error."""
    name: str = ""
    """The path of what it is about: a plugin, a hook, a limit."""
    fault: Fault = ""
    """What the type alone says went wrong."""
    meaning: str = ""
    """Stands in for a message that it does not have."""
    summary: str = ""
    """A template in place of the format's."""

    def fits(self, type: str | None, data: values.Json) -> bool:
        return type in self.types.split() and holds(self.when, data)


@dataclass(frozen=True, slots=True, eq=False)
class Producer:
    """Whatever records an agent's events. From `run` on, each field is the path of that value in any event."""

    name: str
    hop: str
    """What its record is called in a session's chain."""
    events: tuple[EventType, ...]
    """The first that fits a record."""
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """Its own words for `completed`, `timeout`, `inactivity`, `aborted` and `turn_limit`. Any other is a crash."""
    failed_output: str = ""
    """A pattern for the start of a result that is a failure all the same."""
    noise: str = ""
    """A pattern for what it wraps a command or an output in, which is left out where those are shown."""
    shares_file: bool = False
    """Whether several runs may be in one file, told apart by `run`."""
    run: str = ""
    agent: str = ""
    session: str = ""
    tool_call: str = ""
    tool: str = ""
    input: str = ""
    """A call's command or path."""
    arguments: str = ""
    is_error: str = ""
    """True on a result that failed."""
    is_recoverable: str = ""
    outcome: str = ""
    exit_code: str = ""
    signal: str = ""
    status: str = ""
    """On an error, the provider's HTTP status."""
    first_kept: str = ""
    """On a retention notice, the first `seq` that was kept."""

    def event_type(self, type: str | None, data: values.Json) -> EventType | None:
        return next((declared for declared in self.events if declared.fits(type, data)), None)

    def without_noise(self, text: str) -> str:
        return re.sub(self.noise, "", text) if self.noise else text

    def of_kind(self, *kinds: Kind) -> list[EventType]:
        return [declared for declared in self.events if declared.kind in kinds]
