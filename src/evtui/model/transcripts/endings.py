"""How a transcript ends. No harness writes an end record, so its last steps must tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile, zip_longest
from typing import Literal

from evtui.formats.events import holds
from evtui.model.transcripts.transcript import ACTS, Exchange, Transcript, TranscriptStep

State = Literal[
    "replied", "failed", "turn limit", "interrupted", "in a call", "asking", "no reply", "cut off", "idle"
]
UNSETTLED: tuple[State, ...] = ("interrupted", "in a call", "asking", "no reply", "cut off", "idle")
"""Neither well nor failed."""
_COMMAND = re.compile(r"\s*(?:/[\w-]+\s*$|<command-(?:name|message)>|<bash-input>|<user_shell_command>)")
_LOCAL_OUTPUT = re.compile(r"\s*<(?:local-command-|bash-std)")


@dataclass(frozen=True, slots=True)
class SessionEnding:
    state: State
    step: TranscriptStep | None
    """The one that shows it."""
    last_act: TranscriptStep | None
    tail: Sequence[TranscriptStep]
    """What came after the model's last act."""

    @property
    def is_in_a_call(self) -> bool:
        return self.state == "in a call"

    @property
    def is_at_turn_limit(self) -> bool:
        return self.state == "turn limit"

    @property
    def errors(self) -> list[TranscriptStep]:
        return [step for step in self.tail if step.kind == "error" and step.fault != "turn-limit"]

    @property
    def override(self) -> TranscriptStep | None:
        return next((step for step in self.tail if step.fault == "overridden"), None)


def ending_of(transcript: Transcript, steps: Sequence[TranscriptStep] | None = None) -> SessionEnding:
    """Given some of its first `steps`, how it stood then."""
    steps = transcript.steps if steps is None else steps
    tail = list(takewhile(lambda step: step.kind not in ACTS, reversed(steps)))[::-1]
    last_act = steps[-len(tail) - 1] if len(tail) < len(steps) else None
    state, step = _state(transcript, last_act, tail, _open_calls(transcript, steps))
    return SessionEnding(state, step, last_act, tail)


def _state(
    transcript: Transcript,
    last_act: TranscriptStep | None,
    tail: list[TranscriptStep],
    unanswered: list[Exchange],
) -> tuple[State, TranscriptStep | None]:
    last = {step.kind: step for step in tail}
    errors = [step for step in tail if step.kind == "error"]
    if failures := [error for error in errors if error.fault != "turn-limit"]:
        return "failed", failures[-1]
    if errors:
        return "turn limit", errors[-1]
    if "interruption" in last:
        return "interrupted", last["interruption"]
    has_replied = _is_final_reply(transcript, last_act) and not _was_sent_back(tail)
    asked = open_prompt(transcript, tail) or last.get("turn_start")
    if asked and not unanswered and ("turn_end" not in last or last["turn_end"].record < asked.record):
        return "cut off", last.get("retry") or asked
    if "turn_end" in last:
        if (
            last_act is None
            and transcript.producer.is_stdout
            and transcript.event_at(last["turn_end"]).message
        ):
            return "replied", last["turn_end"]  # `--output-format json` prints only the result.
        was_asked_again = "turn_start" in last and last["turn_start"].record < last["turn_end"].record
        return (
            ("replied", last_act) if has_replied and not was_asked_again else ("no reply", last["turn_end"])
        )
    if unanswered:
        call = unanswered[-1].call
        return "asking" if transcript.event_at(call).tool in transcript.producer.asks else "in a call", call
    if has_replied and not transcript.producer.of_kind("turn_end"):
        return "replied", last_act
    if last_act is None and "retry" not in last:
        return "idle", None
    return "cut off", last.get("retry") or last.get("failed_result") or last.get("result") or last_act


def open_prompt(transcript: Transcript, steps: Sequence[TranscriptStep]) -> TranscriptStep | None:
    """The last prompt among steps that have no reply, unless the harness itself answers it, as it does `/exit`."""
    for step, following in reversed(list(zip_longest(steps, steps[1:]))):
        if step.kind != "prompt":
            continue
        if not _COMMAND.match(transcript.event_at(step).message):
            return step
        # A command for the model, such as `/review`, is followed by its expansion.
        if (
            following
            and following.kind == "context"
            and not _LOCAL_OUTPUT.match(transcript.event_at(following).message)
        ):
            return step
    return None


def _is_final_reply(transcript: Transcript, step: TranscriptStep | None) -> bool:
    if step is None or step.kind != "reply":
        return False
    goes_on = transcript.producer.goes_on
    return not goes_on or not holds(goes_on, transcript.event_at(step).data)


def _was_sent_back(tail: list[TranscriptStep]) -> bool:
    faults = {step.fault for step in tail if step.kind == "hook"}
    return "blocked" in faults and "overridden" not in faults


def _open_calls(transcript: Transcript, steps: Sequence[TranscriptStep]) -> list[Exchange]:
    """Those of its last batch that have no result. Calls that are made together are answered in any order."""
    before_results = dropwhile(lambda step: step.kind not in ACTS, reversed(steps))
    batch = {step.tool_call for step in takewhile(lambda step: step.kind == "call", before_results)}
    return [each for each in transcript.exchanges if not each.result and each.call.tool_call in batch]
