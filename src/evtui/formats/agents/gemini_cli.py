"""Gemini CLI: the chat of a session, and the output of `--output-format stream-json`.

In a chat, a message is written again each time that one of its calls advances. Older versions write the chat as one
document, which has the same messages in a list.

`formats/events.py` and `formats/format.py` explain the fields, and `formats/summary.py` the templates.
"""

import re

from evtui.formats.events import EventType, HomeLayout, Producer, TokenFields
from evtui.formats.format import Signature
from evtui.formats.harnesses import PRESENT, transcript_format
from evtui.formats.identifiers import UUID

_CALL = "toolCalls.0"
_TEXT = "content.0.text|content"
_IN_CALL, _IN_MESSAGE = f"{_CALL}.result.0.functionResponse.response", "content.0.functionResponse.response"
_OUTPUT = f"{_IN_CALL}.output|{_IN_CALL}.error|{_IN_MESSAGE}.output|{_IN_MESSAGE}.error"
_ERROR = f"{_IN_CALL}.error|{_IN_MESSAGE}.error"
_MAIN_ARGUMENTS = ("command", "pattern", "file_path", "absolute_path", "dir_path", "query", "prompt")
_STARTED = "Session {sessionId} started"
_DENIAL = re.compile(r"^Tool execution[^\n]{0,80}(?:denied|blocked|requires user confirmation)")
_HALT = re.compile(
    r"request has been halted|^Agent execution (?:stopped|blocked)|Response (?:stopped|truncated)"
)
_FAILURE = re.compile(r"(?m)^Exit Code: -?[1-9]")

CHAT = transcript_format(
    "gemini-chat",
    "A session of Gemini CLI",
    (
        Signature("sessionId projectHash startTime"),
        Signature("id timestamp type content", test=lambda row: row["type"] == "gemini"),
        # A document is rewritten in place, so it may be cut short.
        Signature(head=r'\A\s*\{\s*"sessionId"[^{]*"projectHash"'),
    ),
    Producer(
        name="Gemini CLI",
        adapter="gemini",
        hop="transcript",
        is_transcript=True,
        events=(
            EventType("session_start", "main subagent", summary=_STARTED),
            EventType("session_start", "", {"sessionId": PRESENT}, summary=_STARTED),
            EventType("failed_result", "gemini user", {_ERROR: _DENIAL}, _OUTPUT, fault="denied"),
            EventType(
                "failed_result", "gemini", {f"{_CALL}.status": "cancelled"}, _OUTPUT, fault="cancelled"
            ),
            EventType(
                "failed_result",
                "user",
                {_ERROR: re.compile(r"^\[Operation Cancelled")},
                _OUTPUT,
                fault="cancelled",
            ),
            EventType("failed_result", "gemini", {f"{_CALL}.status": "error"}, _OUTPUT),
            EventType("failed_result", "user", {f"{_IN_MESSAGE}.error": PRESENT}, message=_OUTPUT),
            EventType("failed_result", "gemini user", {_OUTPUT: _FAILURE}, message=_OUTPUT),
            EventType("result", "gemini", {f"{_CALL}.status": "success"}, message=_OUTPUT),
            EventType("result", "user", {"content.0.functionResponse.id": PRESENT}, message=_OUTPUT),
            EventType("call", "gemini", {f"{_CALL}.id": PRESENT}),
            EventType(
                "reply", "gemini", {"content": re.compile(r"\S"), "model|tokens": PRESENT}, message=_TEXT
            ),
            # A message that names no model is the harness's own.
            EventType(
                "error", "gemini", {_TEXT: re.compile(r"^\[[^\]]* interrupted")}, _TEXT, fault="halted"
            ),
            EventType("context", "gemini", {"content.0.text": PRESENT}, _TEXT, summary="Harness: {MESSAGE}"),
            EventType("reply", "gemini", {"content": re.compile(r"^\s*[^\s\[]")}, message=_TEXT),
            EventType("thought", "gemini", message="thoughts.0.description"),
            EventType(
                "context",
                "user",
                {_TEXT: re.compile("^<[a-z]+_[a-z_]+>")},
                _TEXT,
                summary="Harness: {MESSAGE}",
            ),
            EventType("prompt", "user", message=_TEXT),
            EventType("error", "error", message=_TEXT),
            EventType("interruption", "info", {_TEXT: re.compile(r"^Request cancelled")}),
            EventType("error", "info warning", {_TEXT: _HALT}, message=_TEXT, fault="halted"),
            EventType("warning", "warning", message=_TEXT),
        ),
        noise=r"(?m)</?untrusted_context>\n?|^Output: |^Process Group PGID: \d+\n?",
        tool_call=f"{_CALL}.id|content.0.functionResponse.id",
        tool=f"{_CALL}.name|content.0.functionResponse.name",
        input="|".join([*(f"{_CALL}.args.{name}" for name in _MAIN_ARGUMENTS), f"{_CALL}.args"]),
        arguments=f"{_CALL}.args",
        blocks="toolCalls|content",
        home=HomeLayout(
            ".gemini",
            "GEMINI_CLI_HOME",
            transcripts=(
                "tmp/*/chats/*.jsonl",
                "tmp/*/chats/*.json",
                "tmp/*/chats/*/*.jsonl",
                "tmp/*/chats/*/*.json",
            ),
            known_names=("oauth_creds.json", "projects.json"),
            variable_replaces_user_home=True,
        ),
        resume="gemini --resume",
        tokens=(
            TokenFields(
                response="id",
                input="tokens.input",
                output="tokens.output",
                cache_read="tokens.cached",
                thinking="tokens.thoughts",
                input_includes_cache=True,
            ),
        ),
        reply_tools=("complete_task",),
        session="sessionId",
        own_id="sessionId",
        row="id",
        cwd_hash="projectHash",
        model="model",
    ),
    others={"*": "«{type}: {content}»"},
    type="type|kind",
    record_list="messages",
    fallback_path=r"chats/session-[^/]+\.json",
    # Only the folder of a subagent's chat names its parent.
    path_captures=rf"/chats/(?P<session>{UUID})/[^/]+$",
)
STREAM = transcript_format(
    "gemini-stream",
    "The output of `gemini --output-format stream-json`",
    (
        Signature("type timestamp session_id model", test=lambda row: row["type"] == "init"),
        Signature("type timestamp tool_name tool_id parameters"),
    ),
    Producer(
        name="Gemini CLI",
        adapter="gemini",
        hop="transcript",
        is_transcript=True,
        is_stdout=True,
        events=(
            EventType("session_start", "init", summary="Session {session_id} started"),
            EventType("prompt", "message", {"role": "user"}, message="content"),
            EventType("reply", "message", {"content": re.compile(r"\S")}, message="content"),
            EventType("call", "tool_use"),
            EventType(
                "failed_result", "tool_result", {"error.message": _DENIAL}, "error.message", fault="denied"
            ),
            EventType("failed_result", "tool_result", {"status": "error"}, message="error.message|output"),
            EventType("failed_result", "tool_result", {"output": _FAILURE}, message="output"),
            EventType("result", "tool_result", message="output"),
            # The result may say `success` after any of these.
            EventType("error", "error", message="message", fault="halted"),
            EventType(
                "error",
                "result",
                {"error.type": "FatalTurnLimitedError"},
                "error.message",
                fault="turn-limit",
            ),
            EventType("error", "result", {"error.message": PRESENT}, message="error.message"),
            EventType("turn_end", "result"),
        ),
        tool_call="tool_id",
        tool="tool_name",
        input="|".join([*(f"parameters.{name}" for name in _MAIN_ARGUMENTS), "parameters"]),
        arguments="parameters",
        resume="gemini --resume",
        tokens=(
            TokenFields(
                response="",
                input="stats.input_tokens",
                output="stats.output_tokens",
                cache_read="stats.cached",
                input_includes_cache=True,
            ),
        ),
        session="session_id",
        own_id="session_id",
        model="model",
    ),
    others={"*": "{type}"},
)

FORMATS = (CHAT, STREAM)
