"""How the records of an agent's log or transcript map to the few kinds of event that the rest of evtui reads."""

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
]
CALLS: tuple[Kind, ...] = ("partial_call", "call")
RESULTS: tuple[Kind, ...] = ("result", "failed_result")

Fault = Literal["", "auth", "rate-limit", "timeout"]


@dataclass(frozen=True, slots=True)
class EventType:
    """The records that are one kind of event. Paths are dotted, and `a|b` takes the first that is present."""

    kind: Kind
    types: str
    """Values of the format's `type`, with spaces between."""
    when: tuple[str, str] | None = None
    """A path and the string that it must hold, where the type alone does not tell."""
    message: str = ""
    """The path of what it has to say: a prompt, a reply, a tool's output, an error."""
    name: str = ""
    """The path of what it is about: a plugin, a hook, a limit."""
    fault: Fault = ""
    """What the type alone says went wrong."""
    meaning: str = ""
    """Stands in for a message that it does not have."""

    def fits(self, type: str | None, data: values.Json) -> bool:
        if type not in self.types.split():
            return False
        return self.when is None or values.dig(data, self.when[0]) == self.when[1]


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
    shares_file: bool = False
    """Whether several runs may be in one file, told apart by `run`."""
    run: str = ""
    agent: str = ""
    session: str = ""
    tool_call: str = ""
    tool: str = ""
    input: str = ""
    is_error: str = ""
    """True on a result that failed."""
    is_recoverable: str = ""
    outcome: str = ""
    exit_code: str = ""
    signal: str = ""
    first_kept: str = ""
    """On a retention notice, the first `seq` that was kept."""

    def event_type(self, type: str | None, data: values.Json) -> EventType | None:
        return next((declared for declared in self.events if declared.fits(type, data)), None)

    def of_kind(self, *kinds: Kind) -> list[EventType]:
        return [declared for declared in self.events if declared.kind in kinds]
