"""What a harness's own transcript says beyond its events: whose it is, its hooks, its tokens, and where it is kept."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from evtui.formats.events import Condition, EventType, Kind, Producer
from evtui.formats.format import Format, Sign

PRESENT = re.compile("")
"""As a condition: the field is there, and is not null."""

_SENTENCES: dict[Kind, str] = {
    "prompt": "User: {MESSAGE}",
    "reply": "Agent: {MESSAGE}",
    "thought": "Agent thinks«: {MESSAGE}»",
    "call": "Call {TOOL}«: {INPUT}»",
    "result": "Returned«: {MESSAGE}»",
    "failed_result": "Failed«: {MESSAGE}»",
    "error": "Error«: {MESSAGE}»",
    "interruption": "The user interrupted the agent",
    "turn_start": "Turn began",
    "turn_end": "Turn ended",
}
_IN_ANY_BLOCK: tuple[Kind, ...] = ("prompt", "reply", "thought", "call", "result", "failed_result")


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
class Harness(Producer):
    """From `own_id` on, each string is the path of that value in any event."""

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
    """In US dollars, so far."""
    hook_command: str = ""
    hook_duration: str = ""


@cache
def in_block(harness: Harness, number: int) -> Harness:
    """The same mapping, for a later item of a record's list."""
    if number == 0:
        return harness

    def moved(paths: str) -> str:
        for holder in harness.blocks.split("|"):
            paths = re.sub(rf"(?<![\w.]){re.escape(holder)}\.0\b", f"{holder}.{number}", paths)
        return paths

    events = tuple(
        replace(
            declared,
            when={moved(path): condition for path, condition in declared.when.items()},
            message=moved(declared.message),
            summary=moved(declared.summary),
        )
        for declared in harness.events
        if declared.kind in _IN_ANY_BLOCK and any(moved(path) != path for path in declared.when)
    )
    return replace(
        harness,
        events=events,
        tool_call=moved(harness.tool_call),
        tool=moved(harness.tool),
        input=moved(harness.input),
        arguments=moved(harness.arguments),
    )


def transcript_format(
    name: str,
    about: str,
    signs: tuple[Sign, ...],
    harness: Harness,
    *,
    others: Mapping[str, str],
    type: str = "type",
) -> Format:
    """`others` has the summaries of the records that are no event."""

    def with_sentence(declared: EventType) -> EventType:
        template = declared.summary or _SENTENCES.get(declared.kind, "")
        for word, paths in (("MESSAGE", declared.message), ("TOOL", harness.tool), ("INPUT", harness.input)):
            template = template.replace(word, paths)
        return replace(declared, summary=template)

    return Format(
        name,
        "agent",
        about,
        signs,
        others,
        syntax="lines",
        ts="timestamp|startTime",
        type=type,
        producer=replace(harness, events=tuple(map(with_sentence, harness.events))),
    )


def harness_of(format: Format) -> Harness | None:
    return format.producer if isinstance(format.producer, Harness) else None
