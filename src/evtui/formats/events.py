"""Declarations that map the records of an agent's log or transcript to the kinds of event that evtui reads."""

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
    "context",  # Text that the harness itself added to the conversation.
    "stop_summary",  # All Stop hooks have run.
    "retry",
    "warning",  # The harness said that something is wrong, and went on.
    "compaction",
    "interruption",
    "turn_end",
]
CALLS: tuple[Kind, ...] = ("partial_call", "call")
RESULTS: tuple[Kind, ...] = ("result", "failed_result")
_IN_ANY_BLOCK: tuple[Kind, ...] = ("prompt", "reply", "thought", "call", "result", "failed_result")

_ONLY_FOR_LOGS = ("shares_file", "first_kept")
_ONLY_FOR_TRANSCRIPTS = (
    "home",
    "resume",
    "is_stdout",
    "records_stops_since",
    "hook_command",
    "hook_duration",
    "own_id",
    "parent",
    "parent_call",
    "forked_from",
    "cleared_from",
    "row",
    "previous_row",
    "bridges_gaps_since",
    "cwd_hash",
    "has_branches",
    "records_each_try",
    "reply_tools",
)

Fault = Literal[
    "",
    "auth",
    "rate-limit",
    "timeout",
    "overflow",
    "turn-limit",
    "denied",
    "blocked",
    "failed",
    "overridden",
    "cancelled",  # A person stopped the call, or the harness did because another call failed.
    "unanswered",  # The result of a question to the user has no answer in it.
    "halted",  # The harness, or one of its hooks, ended the turn before the model did.
    "bad-request",  # The provider refused the request for what it contains.
]
Condition = str | re.Pattern[str]
"""A field's exact value as text, or a pattern to search the field for. DuckDB must accept the pattern too."""

SHELL_TOOLS = "bash|shell|command|write_stdin"
"""A pattern for the names that harnesses give the tool that runs a shell command."""


def holds(conditions: Mapping[str, Condition], data: values.Json) -> bool:
    """True if every path is present in the data and meets its condition."""
    for paths, condition in conditions.items():
        if (value := values.dig(data, paths)) is None:
            return False
        text = values.as_text(value)
        if not (text == condition if isinstance(condition, str) else condition.search(text)):
            return False
    return True


@dataclass(frozen=True, slots=True)
class EventType:
    """Declares which records are one kind of event.

    Paths are dotted, `a|b` takes the first that is present, and `a>b` is `b` inside the JSON that `a` holds as
    text.
    """

    kind: Kind
    types: str
    """Values of the format's `type` field, separated by spaces. If empty, the records that have no type."""
    when: Mapping[str, Condition] = field(default_factory=dict)
    """Further conditions by path, for when the type alone is not enough."""
    message: str = ""
    """The path of the event's text: a prompt, a reply, a tool's output or an error."""
    name: str = ""
    """The path of the name of the event's subject: a plugin, a hook or a limit."""
    fault: Fault = ""
    """The fault that every matching record indicates."""
    meaning: str = ""
    """The text to use if the record has no message."""
    summary: str = ""
    """A summary template that overrides the format's."""
    tool: str = ""
    """The name of a tool that the provider runs itself. Its result is then the only record of the call."""

    @property
    def type_names(self) -> list[str]:
        return self.types.split() or [""]

    def fits(self, type: str | None, data: values.Json) -> bool:
        return (type or "") in self.type_names and holds(self.when, data)


@dataclass(frozen=True, slots=True)
class TokenFields:
    """The paths of the token counts of one model response."""

    response: str
    """The path of a response's ID. Records with the same ID count once. If empty, each record counts."""
    input: str
    output: str
    cache_read: str = ""
    cache_write: str = ""
    thinking: str = ""
    """Set only if the output count does not include thinking tokens."""
    input_includes_cache: bool = False
    is_total: bool = False
    """True if each record states the counts so far, instead of those of its own response."""


@dataclass(frozen=True, slots=True)
class EditFields:
    """The arguments of the tools that change a file, which are shown as a diff."""

    path: str = "file_path"
    old: str = "old_string"
    new: str = "new_string"
    several: str = "edits"
    """The argument that holds a list of objects, each with `old` and `new`."""
    content: str = "content"
    """The argument that holds the whole content of a new file."""


@dataclass(frozen=True, slots=True)
class HomeLayout:
    """The layout of a harness's folder. No other file in the folder is read, since it has credentials too."""

    folder: str
    """The folder's path in the user's home folder."""
    variable: str
    """The environment variable that moves the folder."""
    transcripts: tuple[str, ...]
    """Globs of the transcripts, relative to the folder."""
    known_names: tuple[str, ...]
    """Names of other files in the folder, by which a renamed copy is recognised."""
    extra_files: tuple[str, ...] = ()
    """Globs of other evidence. `{session}` stands for a session's ID."""
    shared: tuple[str, ...] = ()
    """Globs of logs that name no session, and so are read only from a folder that was opened."""
    variable_replaces_user_home: bool = False
    """True if the variable replaces `~`, and False if it replaces the folder itself."""
    project_prefix: Callable[[str], str] | None = None
    """Maps a project's path to the prefix that the first `*` of `transcripts` has for that project."""
    transcripts_variable: str = ""
    """The environment variable that names one folder for the transcripts of all projects."""
    cwd_pattern: re.Pattern[str] | None = None
    """A pattern whose group is the working folder, for a transcript that has no field for it."""


@dataclass(frozen=True, slots=True, eq=False)
class Producer:
    """A program that records an agent's events. From `run` on, most fields are the path of that value in a record."""

    name: str
    hop: str
    """The name of this producer's hop in a session's chain, such as `gateway` or `transcript`."""
    events: tuple[EventType, ...]
    """A record has the first event type that matches it."""
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """Maps outcomes to `completed`, `timeout`, `inactivity`, `aborted` or `turn_limit`. Any other is a crash."""
    is_transcript: bool = False
    """True for a harness's own record of a session. False for the log of a program that launched the harness."""
    noise: str = ""
    """A pattern for the wrapper text around a command or an output, which is removed for display."""
    shares_file: bool = False
    """True if one file may hold several runs, distinguished by `run`."""
    run: str = ""
    """In a transcript, the ID of a subagent whose records are embedded in its parent's file."""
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
    """The harness's name in agent-mux and hooks-mux."""
    is_stdout: bool = False
    """True for a harness's printed output, which has less detail than its transcript of the same session."""
    blocks: str = ""
    """The paths of the lists in which each item is an event. The other paths are written for item 0."""
    home: HomeLayout | None = None
    resume: str = ""
    """The command that resumes a session, without the session's ID."""
    records_stops_since: tuple[int, ...] = ()
    """The first version that is known to record every Stop hook."""
    tokens: tuple[TokenFields, ...] = ()
    """Alternative sets of token fields. The first set that occurs anywhere in a transcript is used."""
    question_tools: tuple[str, ...] = ()
    """The tools whose result is a person's answer."""
    reply_tools: tuple[str, ...] = ()
    """The tools that an agent calls to end its turn, instead of replying."""
    records_each_try: bool = False
    """True if a failed request is recorded as an error even when the harness then tries it again."""
    continues_turn: Mapping[str, Condition] = field(default_factory=dict)
    """The conditions that are met by a reply that is not the last of its turn."""
    own_id: str = ""
    parent: str = ""
    """The session that started a subagent. In other transcripts, the field may hold the session's own ID."""
    parent_call: str = ""
    """In the record of an embedded subagent, the tool call that started the subagent."""
    forked_from: str = ""
    cleared_from: str = ""
    row: str = ""
    """A row's ID, which stays the same when a fork copies the row."""
    previous_row: str = ""
    """The ID of the row before, which a resume follows back to rebuild the history."""
    bridges_gaps_since: tuple[int, ...] = ()
    """The first version whose resume is known to keep the history before a row whose `previous_row` is missing."""
    has_branches: bool = False
    """True if the rows form a tree, in which only the ancestors of the last row are the current conversation."""
    cwd: str = ""
    cwd_hash: str = ""
    """The SHA-256 of the working folder's path."""
    version: str = ""
    model: str = ""
    cost: str = ""
    """The cost in US dollars."""
    cost_is_total: bool = False
    """True if each record states the cost so far, instead of the cost of its own response."""
    hook_command: str = ""
    hook_duration: str = ""
    patterns: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
    """For a field such as `cwd` that is only part of the text at its path, a pattern whose group is the value."""

    def __post_init__(self) -> None:
        unsupported = _ONLY_FOR_LOGS if self.is_transcript else _ONLY_FOR_TRANSCRIPTS
        if used := [name for name in unsupported if getattr(self, name)]:
            raise ValueError(f"{self.name}: {used[0]} has no effect with is_transcript={self.is_transcript}")
        drafts = {type for declared in self.of_kind("draft") for type in declared.types.split()}
        if any(
            drafts & set(each.types.split()) and (each.kind != "draft" or each.when) for each in self.events
        ):
            raise ValueError(f"{self.name}: a draft must be known by its type alone")

    @property
    def marks_failures(self) -> bool:
        """True if the producer has a field that says that a command failed, so that its output need not be read."""
        failures = [declared for declared in self.of_kind("failed_result") if not declared.fault]
        return bool(failures) and not any(declared.message in declared.when for declared in failures)

    def event_type(self, type: str | None, data: values.Json) -> EventType | None:
        return next((declared for declared in self.events if declared.fits(type, data)), None)

    def without_noise(self, text: str) -> str:
        return re.sub(self.noise, "", text) if self.noise else text

    def of_kind(self, *kinds: Kind) -> list[EventType]:
        return [declared for declared in self.events if declared.kind in kinds]


@cache
def in_block(producer: Producer, number: int) -> Producer:
    """Returns the producer with its paths changed from item 0 to item `number` of the `blocks` lists."""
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
