"""pi: the file of a session, and the output of `--mode json`.

`formats/events.py` and `formats/format.py` explain the fields, and `formats/summary.py` the templates.
"""

import re
from dataclasses import replace

from evtui.formats.events import Condition, EditFields, EventType, HomeLayout, Producer, TokenFields
from evtui.formats.format import Signature
from evtui.formats.harnesses import PRESENT, transcript_format
from evtui.values import dig

_BLOCK = "message.content.0"
_TEXT = f"{_BLOCK}.text|message.content"
_ERROR = "message.errorMessage"
_MAIN_ARGUMENTS = ("command", "pattern", "path", "query", "url", "task")
_SETTINGS = "model_change thinking_level_change context_edit custom label session_info"
_ENTRY_TYPES = f"message compaction branch_summary custom_message usage {_SETTINGS}".split()
_STREAM_TYPES = ("message_start", "message_end", "turn_end")
_WORDS = re.compile(r"\S")

_HAS_FAILED: dict[str, Condition] = {"message.stopReason": "error"}
_IS_RESULT: dict[str, Condition] = {"message.role": "toolResult"}
_IS_WHOLE: dict[str, Condition] = {"message.stopReason": re.compile("^(?:stop|toolUse|deferred)$")}
# pi does not run the calls of a response that failed or was aborted.
_IS_CALL: dict[str, Condition] = {
    f"{_BLOCK}.type": "toolCall",
    "message.stopReason": re.compile("^(?:stop|toolUse|deferred|length)$"),
}


def _conversation(type: str) -> tuple[EventType, ...]:
    """The events of a message, which is in a record of this type."""
    return (
        EventType("session_start", "session", summary="Session {id} started« in {cwd}»"),
        EventType("error", type, _HAS_FAILED, message=_ERROR, meaning="The request failed."),
        EventType("interruption", type, {"message.stopReason": "aborted"}),
        EventType("call", type, _IS_CALL),
        EventType(
            "error",
            type,
            {"message.stopReason": "length"},
            fault="halted",
            meaning="The response reached the limit of output tokens (stopReason is length).",
            summary=f"Agent, up to the limit of output tokens«: {{{_BLOCK}.text}}»",
        ),
        EventType("reply", type, {f"{_BLOCK}.text": _WORDS, **_IS_WHOLE}, message=f"{_BLOCK}.text"),
        EventType("thought", type, {f"{_BLOCK}.thinking": _WORDS, **_IS_WHOLE}, f"{_BLOCK}.thinking"),
        EventType("reply", type, {"message.stopReason": "stop"}, summary="Agent: an empty response"),
        EventType("usage", type, {"message.role": "assistant"}, summary="Agent: {message.stopReason}"),
        EventType("failed_result", type, {**_IS_RESULT, "message.isError": "true"}, message=_TEXT),
        EventType("result", type, _IS_RESULT, message=_TEXT),
        EventType("prompt", type, {"message.role": "user"}, message=_TEXT),
        EventType(
            "context", type, {"message.command": PRESENT}, "message.command", summary="User ran: {MESSAGE}"
        ),
        EventType("context", type, message=_TEXT, summary="Harness, as {message.role}«: {MESSAGE}»"),
    )


def _usage(name: str) -> str:
    return f"message.usage.{name}|usage.{name}|result.usage.{name}"


_PI = Producer(
    name="pi",
    adapter="pi",
    hop="transcript",
    is_transcript=True,
    events=(),
    tool_call=f"message.toolCallId|{_BLOCK}.id",
    tool=f"message.toolName|{_BLOCK}.name",
    input="|".join([*(f"{_BLOCK}.arguments.{name}" for name in _MAIN_ARGUMENTS), f"{_BLOCK}.arguments"]),
    arguments=f"{_BLOCK}.arguments",
    edits=EditFields(path="path", old="oldText", new="newText"),
    blocks="message.content",
    resume="pi --session",
    tokens=(
        TokenFields(
            # In version 1, which has no IDs, a fork's copy of a message keeps this time.
            response="id|message.timestamp",
            input=_usage("input"),
            output=_usage("output"),
            cache_read=_usage("cacheRead"),
            cache_write=_usage("cacheWrite"),
        ),
    ),
    continues_turn={"message.stopReason": re.compile("^(?:toolUse|deferred|length)$")},
    records_each_try=True,
    own_id="id",
    forked_from="parentSession|branchedFrom",
    patterns={"forked_from": re.compile(r"\dZ_([^/\\]+)\.jsonl$"), "status": re.compile(r"^([45]\d\d)\b")},
    status=_ERROR,
    cwd="cwd",
    model="message.model|modelId|model",
    cost=_usage("cost.total"),
)

SESSION = transcript_format(
    "pi-session",
    "A session of pi",
    (
        Signature("type id timestamp cwd", test=lambda row: row["type"] == "session"),
        Signature("type id parentId timestamp", test=lambda row: row["type"] in _ENTRY_TYPES),
    ),
    replace(
        _PI,
        events=(
            *_conversation("message"),
            EventType(
                "compaction",
                "compaction",
                message="summary",
                summary="Context compacted« from {tokensBefore} tokens»",
            ),
            EventType("context", "branch_summary", message="summary", summary="Left a branch«: {MESSAGE}»"),
            EventType(
                "context", "custom_message", message="content.0.text|content", summary="Harness: {MESSAGE}"
            ),
            EventType("usage", "usage", summary="Tokens« for {kind}»: {usage.totalTokens}"),
            # These are events only because a branch runs through them.
            EventType("notice", _SETTINGS),
        ),
        home=HomeLayout(
            ".pi/agent",
            "PI_CODING_AGENT_DIR",
            transcripts=("sessions/*/*.jsonl",),
            known_names=("auth.json", "models.json", "models-store.json"),
            transcripts_variable="PI_CODING_AGENT_SESSION_DIR",
            project_prefix=lambda path: "--" + re.sub(r"[/\\:]", "-", path.removeprefix("/")),
        ),
        row="id",
        previous_row="parentId",
        has_branches=True,
    ),
    others={"*": "{type}«: {modelId|thinkingLevel|customType|label|name|targetId}»"},
)
STREAM = transcript_format(
    "pi-stream",
    "The output of `pi --mode json`",
    (
        # Anthropic's own stream has a `message_start` too, whose message has no time.
        Signature(
            "type message", test=lambda row: row["type"] in _STREAM_TYPES and dig(row, "message.timestamp")
        ),
        Signature("type assistantMessageEvent"),
    ),
    replace(
        _PI,
        events=(
            *_conversation("message_end"),
            EventType("compaction", "compaction_end", {"result": PRESENT}, summary="Context compacted"),
        ),
        is_stdout=True,
    ),
    others={"*": "{type}«: {toolName|errorMessage|message.role}»"},
    ts="timestamp|message.timestamp",
)

FORMATS = (SESSION, STREAM)
