"""Works out how a session ended. No harness writes an end record in its transcript, so the last events decide."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile, zip_longest
from typing import Literal

from evtui import values
from evtui.formats.events import RESULTS, Kind, Producer, holds
from evtui.model.agent.events import AgentEvent
from evtui.store_values import EventRow, ToolCall

ACTS: tuple[Kind, ...] = ("reply", "thought", "call")
"""The kinds of event that only a model that responded can have produced."""

State = Literal[
    "replied",
    "failed",
    "halted",
    "turn limit",
    "interrupted",
    "in a call",
    "asking",
    "no reply",
    "cut off",
    "idle",
]
Read = Callable[[EventRow], AgentEvent]

UNSETTLED: tuple[State, ...] = ("interrupted", "in a call", "asking", "no reply", "cut off", "idle")
"""The states that are neither a success nor a failure."""
_COMMAND = re.compile(r"\s*(?:/[\w-]+\s*$|<command-(?:name|message)>|<bash-input>|<user_shell_command>)")
_PLACEHOLDER = re.compile(
    r"(?i)\s*|[\[(][^\])]{0,80}(?:empty|no (?:content|response)|interrupted)[^\])]{0,80}[\])]"
)
"""What a harness or a proxy puts in place of a response that had no text."""
_LOCAL_OUTPUT = re.compile(r"\s*<(?:local-command-|bash-std)")


@dataclass(frozen=True, slots=True)
class SessionEnding:
    state: str
    """A `State`, or the exit reason that a producer recorded, or `unfinished` if that record is missing."""
    event: EventRow | None = None
    """The event that is the evidence for a `State`."""
    last_act: EventRow | None = None
    tail: Sequence[EventRow] = ()
    """The events after the model's last reply, thought or call."""

    @property
    def is_in_a_call(self) -> bool:
        return self.state == "in a call"

    @property
    def is_at_turn_limit(self) -> bool:
        return self.state in ("turn limit", "turn_limit")

    @property
    def is_end_of_turn(self) -> bool:
        """True if the model or the harness ended the turn, and no error, kill or person cut it short."""
        return self.state in ("replied", "no reply", "halted", "completed") or self.is_at_turn_limit

    @property
    def errors(self) -> list[EventRow]:
        return [event for event in self.tail if event.kind == "error" and event.fault != "turn-limit"]

    @property
    def override(self) -> EventRow | None:
        return next((event for event in self.tail if event.fault == "overridden"), None)


def inferred_ending(
    producer: Producer, events: Sequence[EventRow], unanswered: Sequence[ToolCall], read: Read
) -> SessionEnding:
    # Some harnesses write a call only together with its result.
    called = {event.tool_call for event in events if event.kind == "call"}

    def is_act(event: EventRow) -> bool:
        return event.kind in ACTS or (event.kind in RESULTS and event.tool_call not in called)

    tail = list(takewhile(lambda event: not is_act(event), reversed(events)))[::-1]
    last_act = events[-len(tail) - 1] if len(tail) < len(events) else None
    # Older versions of a harness may not record the start and end of a turn.
    ends_turns = bool(producer.of_kind("turn_end")) and (
        producer.is_stdout or any(event.kind in ("turn_start", "turn_end") for event in events)
    )
    state, event = _state(
        producer, read, last_act, tail, _open_calls(events, unanswered), ends_turns=ends_turns
    )
    return SessionEnding(state, event, last_act, tail)


def _state(
    producer: Producer,
    read: Read,
    last_act: EventRow | None,
    tail: list[EventRow],
    unanswered: list[EventRow],
    *,
    ends_turns: bool,
) -> tuple[State, EventRow | None]:
    last = {event.kind: event for event in tail}
    errors = [event for event in tail if event.kind == "error"]
    if failures := [error for error in errors if error.fault not in ("turn-limit", "halted")]:
        return "failed", failures[-1]
    if "interruption" in last and all(error.fault == "halted" for error in errors):
        return "interrupted", last["interruption"]
    if errors:
        return ("halted" if errors[-1].fault == "halted" else "turn limit"), errors[-1]
    has_replied = _is_final_reply(producer, read, last_act) and not _was_stop_blocked(tail)
    turn_opening = open_prompt(read, tail) or last.get("turn_start")
    if (
        turn_opening
        and not unanswered
        and ("turn_end" not in last or last["turn_end"].record < turn_opening.record)
    ):
        return "cut off", last.get("retry") or turn_opening
    if "turn_end" in last:
        if last_act is None and producer.is_stdout and _is_from_the_model(read(last["turn_end"])):
            return "replied", last["turn_end"]  # `--output-format json` prints only the result.
        if last_act is None and producer.is_stdout and read(last["turn_end"]).message:
            return "halted", last["turn_end"]
        was_asked_again = "turn_start" in last and last["turn_start"].record < last["turn_end"].record
        return (
            ("replied", last_act) if has_replied and not was_asked_again else ("no reply", last["turn_end"])
        )
    if unanswered:
        call = unanswered[-1]
        return "asking" if read(call).tool in producer.question_tools else "in a call", call
    if has_replied and not ends_turns:
        return "replied", last_act
    if last_act and "stop_summary" in last and not _was_stop_blocked(tail):
        return "no reply", last["stop_summary"]  # Stop hooks run only when the model has ended its turn.
    if last_act and _is_empty_ending(producer, read(last_act)):
        return "no reply", last_act
    if last_act is None and "prompt" in last and "warning" in last:
        return "halted", last["warning"]  # The prompt was a command, which failed before the model was asked.
    if last_act is None and "retry" not in last:
        return "idle", None
    return "cut off", last.get("retry") or last.get("failed_result") or last.get("result") or last_act


def open_prompt(read: Read, events: Sequence[EventRow]) -> EventRow | None:
    """The last prompt in a run of events without a reply. Commands for the harness, such as `/exit`, do not count."""
    for event, following in reversed(list(zip_longest(events, events[1:]))):
        if event.kind != "prompt":
            continue
        if not _COMMAND.match(read(event).message):
            return event
        # A command for the model, such as `/review`, is followed by its expansion.
        if following and following.kind == "context" and not _LOCAL_OUTPUT.match(read(following).message):
            return event
    return None


def _is_final_reply(producer: Producer, read: Read, event: EventRow | None) -> bool:
    if event is None or event.kind != "reply":
        return False
    reply, continues_turn = read(event), producer.continues_turn
    return not _PLACEHOLDER.fullmatch(reply.words) and not (
        continues_turn and holds(continues_turn, reply.data)
    )


def _is_empty_ending(producer: Producer, act: AgentEvent) -> bool:
    """True for a reply that is empty or a placeholder, or for a thought whose response says that the turn is over."""
    if act.kind == "reply":
        return _PLACEHOLDER.fullmatch(act.words) is not None
    is_stated = any(values.dig(act.data, path) for path in producer.continues_turn)
    return act.kind == "thought" and is_stated and not holds(producer.continues_turn, act.data)


def _is_from_the_model(result: AgentEvent) -> bool:
    """True if a printed result has text, unless it counts no output tokens: then the harness wrote that text."""
    counts = (values.integer(result.data, tokens.output) for tokens in result.producer.tokens)
    return bool(result.message) and 0 not in counts


def _was_stop_blocked(tail: list[EventRow]) -> bool:
    faults = {event.fault for event in tail if event.kind == "hook"}
    return "blocked" in faults and "overridden" not in faults


def _open_calls(events: Sequence[EventRow], unanswered: Sequence[ToolCall]) -> list[EventRow]:
    """The calls in the last batch that have no result. Calls that are made together are answered in any order."""
    before_results = dropwhile(lambda event: event.kind not in ACTS, reversed(events))
    batch = {event.tool_call for event in takewhile(lambda event: event.kind == "call", before_results)}
    starts = {(call.call, call.id) for call in unanswered if call.id in batch}
    return [event for event in events if (event.record, event.tool_call) in starts] if starts else []
