"""How the records of an agent's log or transcript map to the few kinds of event that the rest of evtui reads."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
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
_IN_ANY_BLOCK: tuple[Kind, ...] = ("prompt", "reply", "thought", "call", "result", "failed_result")

_ONLY_FOR_LOGS = ("shares_file", "first_kept")
_ONLY_FOR_TRANSCRIPTS = (
    *("home", "resume", "is_stdout", "records_stops_since", "hook_command", "hook_duration"),
    *("own_id", "parent", "forked_from", "cleared_from", "row", "cwd_hash"),
)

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


@dataclass(frozen=True, slots=True)
class TokenFields:
    """The paths of what one response of the model took."""

    response: str
    """Records with the same value repeat one response. Without it, each record counts."""
    input: str
    output: str
    cache_read: str = ""
    cache_write: str = ""
    thinking: str = ""
    """Where the output does not include it."""
    input_includes_cache: bool = False


@dataclass(frozen=True, slots=True)
class EditFields:
    """The arguments of the tools that change a file, which are shown as a diff."""

    path: str = "file_path"
    old: str = "old_string"
    new: str = "new_string"
    several: str = "edits"
    """A list of objects, each with `old` and `new`."""
    content: str = "content"
    """The whole of a new file."""


@dataclass(frozen=True, slots=True)
class HomeLayout:
    """Where a harness keeps its transcripts. Nothing else there is read, since it has credentials too."""

    folder: str
    """Its name in the home folder."""
    variable: str
    transcripts: tuple[str, ...]
    """Globs."""
    marks: tuple[str, ...]
    """Other names in it, by which a renamed copy is known."""
    beside: tuple[str, ...] = ()
    """Globs of other evidence. `{session}` stands for a session's ID."""
    shared: tuple[str, ...] = ()
    """Globs of logs that name no session, and so are read only from a folder that was opened."""
    variable_is_home: bool = False
    """Whether the variable replaces `~`, and not the folder."""
    name_project: Callable[[str], str] | None = None
    """From a project's path, how the first `*` of its transcripts starts."""


@dataclass(frozen=True, slots=True, eq=False)
class Producer:
    """Whatever records an agent's events. From `run` on, most fields are the path of that value in any event."""

    name: str
    hop: str
    """What its record is called in a session's chain."""
    events: tuple[EventType, ...]
    """The first that fits a record."""
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """Its own words for `completed`, `timeout`, `inactivity`, `aborted` and `turn_limit`. Any other is a crash."""
    is_transcript: bool = False
    """Whether it is a harness's own record of a session, and not the log of whatever launched the harness."""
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
    edits: EditFields = EditFields()
    is_recoverable: str = ""
    outcome: str = ""
    exit_code: str = ""
    signal: str = ""
    status: str = ""
    """On an error, the provider's HTTP status."""
    first_kept: str = ""
    """On a retention notice, the first `seq` that was kept."""
    adapter: str = ""
    """Its name in agent-mux and hooks-mux."""
    is_stdout: bool = False
    """What a harness printed says less than its transcript of the same session."""
    blocks: str = ""
    """The lists of which each item is an event. Paths name item 0."""
    home: HomeLayout | None = None
    resume: str = ""
    """The command that goes on with a session, before its ID."""
    records_stops_since: tuple[int, ...] = ()
    """The first version that is known to record every Stop hook."""
    tokens: tuple[TokenFields, ...] = ()
    """The first that a transcript has at all is used."""
    asks: tuple[str, ...] = ()
    """The tools whose result is a person's answer."""
    goes_on: Mapping[str, Condition] = field(default_factory=dict)
    """Holds for a reply that is not the last of its turn."""
    own_id: str = ""
    parent: str = ""
    """The session that started a subagent. In any other, it may be the session's own ID."""
    forked_from: str = ""
    cleared_from: str = ""
    row: str = ""
    """What a row keeps when a fork copies it."""
    cwd: str = ""
    cwd_hash: str = ""
    """SHA-256."""
    version: str = ""
    model: str = ""
    cost: str = ""
    """In US dollars."""
    cost_is_total: bool = False
    """Whether each record states the cost so far, and not what its own response cost."""
    hook_command: str = ""
    hook_duration: str = ""

    def __post_init__(self) -> None:
        unread = _ONLY_FOR_LOGS if self.is_transcript else _ONLY_FOR_TRANSCRIPTS
        if given := [name for name in unread if getattr(self, name)]:
            raise ValueError(f"{self.name}: {given[0]} has no effect with is_transcript={self.is_transcript}")
        drafts = {type for declared in self.of_kind("draft") for type in declared.types.split()}
        if any(
            drafts & set(each.types.split()) and (each.kind != "draft" or each.when) for each in self.events
        ):
            raise ValueError(f"{self.name}: a draft must be known by its type alone")

    def event_type(self, type: str | None, data: values.Json) -> EventType | None:
        return next((declared for declared in self.events if declared.fits(type, data)), None)

    def without_noise(self, text: str) -> str:
        return re.sub(self.noise, "", text) if self.noise else text

    def of_kind(self, *kinds: Kind) -> list[EventType]:
        return [declared for declared in self.events if declared.kind in kinds]


@cache
def in_block(producer: Producer, number: int) -> Producer:
    """The same mapping, for a later item of a record's list."""
    if number == 0:
        return producer

    def moved(paths: str) -> str:
        for holder in producer.blocks.split("|"):
            paths = re.sub(rf"(?<![\w.]){re.escape(holder)}\.0\b", f"{holder}.{number}", paths)
        return paths

    events = tuple(
        replace(
            declared,
            when={moved(path): condition for path, condition in declared.when.items()},
            message=moved(declared.message),
            summary=moved(declared.summary),
        )
        for declared in producer.events
        if declared.kind in _IN_ANY_BLOCK and any(moved(path) != path for path in declared.when)
    )
    return replace(
        producer,
        events=events,
        tool_call=moved(producer.tool_call),
        tool=moved(producer.tool),
        input=moved(producer.input),
        arguments=moved(producer.arguments),
    )
