"""Codex: the rollout of a thread, with or without an envelope around its items, and the output of `exec --json`.

`formats/events.py` and `formats/format.py` explain the fields, and `formats/summary.py` the templates.
"""

import re
from dataclasses import replace

from evtui.formats.events import Condition, EventType, HomeLayout, Producer, TokenFields
from evtui.formats.format import Format, Signature
from evtui.formats.harnesses import PRESENT, transcript_format

_TEXT = "payload.content.0.text"
_OUTPUT = "payload.output>output|payload.output.0.text|payload.output"
_MAIN_ARGUMENTS = ("cmd", "command", "path", "query", "message", "questions.0.question")
_INPUT = "|".join(
    [
        *(f"payload.arguments>{name}" for name in _MAIN_ARGUMENTS),
        "payload.input|payload.action.command|payload.action.query|payload.action.url|payload.arguments",
    ]
)
_NOISE = (
    r"(?m)^(?:(?:Chunk ID|Wall time|Original token count): .*|(?:Process exited with code|Exit code:) 0|Output:"
    r"|\*\*\* Begin Patch)\n|</?hook_prompt[^>]*>|^/bin/\w+ -lc "
)
_ROLLOUT_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_ITEM_TYPES = (
    "message reasoning web_search_call local_shell_call "
    "function_call function_call_output custom_tool_call custom_tool_call_output"
)
_STREAM_TYPES = (
    "thread.started",
    "turn.started",
    "turn.completed",
    "turn.failed",
    "item.started",
    "item.completed",
)

_IS_OUTPUT = {"payload.type": re.compile("^(?:function|custom_tool)_call_output$")}
_IS_USER_MESSAGE: dict[str, Condition] = {"payload.type": "message", "payload.role": "user"}
_IS_SEARCH: dict[str, Condition] = {"payload.type": "web_search_call"}
_IS_ERROR: dict[str, Condition] = {"payload.error.message": PRESENT, "payload.type": "task_complete"}
_FAILURE = re.compile(
    r"^(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) -?[1-9]|^\w+ (?:\w+ )?failed"
)
_DENIAL = re.compile(r"^\w+ failed: [^\n]*rejected|^\w+ rejected: ")
_ABORTED = re.compile(r"^(?:Wall time: .*\n)?aborted\b")
_CWD = re.compile("<environment_context>[^<]*<cwd>([^<]+)</cwd>")
_SEARCH = "Call web_search«: {INPUT}»"
_IS_TOOL = re.compile("^(?:command_execution|file_change|mcp_tool_call|collab_tool_call|web_search)$")


def _tokens(usage: str, *, response: str) -> TokenFields:
    return TokenFields(
        response=response,
        input=f"{usage}.input_tokens",
        output=f"{usage}.output_tokens",
        cache_read=f"{usage}.cached_input_tokens",
        cache_write=f"{usage}.cache_write_input_tokens",
        input_includes_cache=True,
    )


ROLLOUT = transcript_format(
    "codex-rollout",
    "A thread of Codex",
    (Signature("timestamp type payload", test=lambda row: row["type"] in _ROLLOUT_TYPES),),
    Producer(
        name="Codex",
        adapter="codex",
        hop="transcript",
        is_transcript=True,
        events=(
            EventType(
                "session_start", "session_meta", summary="Session {payload.id} started« in {payload.cwd}»"
            ),
            EventType("context", "turn_context", summary="Settings«: {payload.model}»"),
            EventType(
                "call",
                "response_item",
                {"payload.type": re.compile("^(?:function|custom_tool|local_shell)_call$")},
            ),
            EventType(
                "failed_result", "response_item", {**_IS_OUTPUT, _OUTPUT: _DENIAL}, _OUTPUT, fault="denied"
            ),
            EventType(
                "failed_result",
                "response_item",
                {**_IS_OUTPUT, _OUTPUT: _ABORTED},
                _OUTPUT,
                fault="cancelled",
            ),
            EventType("failed_result", "response_item", {**_IS_OUTPUT, _OUTPUT: _FAILURE}, _OUTPUT),
            EventType(
                "failed_result",
                "response_item",
                {**_IS_OUTPUT, "payload.output>metadata.exit_code": re.compile("^-?[1-9]")},
                message=_OUTPUT,
            ),
            EventType("result", "response_item", _IS_OUTPUT, message=_OUTPUT),
            EventType(
                "failed_result",
                "response_item",
                {**_IS_SEARCH, "payload.status": "failed"},
                summary=_SEARCH,
                tool="web_search",
            ),
            EventType("result", "response_item", _IS_SEARCH, summary=_SEARCH, tool="web_search"),
            EventType(
                "thought", "response_item", {"payload.type": "reasoning"}, message="payload.summary.0.text"
            ),
            EventType(
                "reply", "response_item", {"payload.type": "message", "payload.role": "assistant"}, _TEXT
            ),
            EventType(
                "hook",
                "response_item",
                {**_IS_USER_MESSAGE, _TEXT: re.compile('^<hook_prompt[^>]*"stop:')},
                message=_TEXT,
                fault="blocked",
                summary="Stop hook blocked: {MESSAGE}",
            ),
            EventType(
                "context",
                "response_item",
                {**_IS_USER_MESSAGE, _TEXT: re.compile(r"^\s*(?:<[a-z]+_[a-z_ ]+|<skill>|# AGENTS\.md)")},
                message=_TEXT,
                summary="Harness: {MESSAGE}",
            ),
            EventType("prompt", "response_item", _IS_USER_MESSAGE, message=_TEXT),
            EventType(
                "context", "response_item", {"payload.type": "message"}, _TEXT, summary="Harness: {MESSAGE}"
            ),
            EventType(
                "error",
                "event_msg",
                {**_IS_ERROR, "payload.error.codex_error_info": "context_window_exceeded"},
                message="payload.error.message",
                fault="overflow",
            ),
            EventType("error", "event_msg", _IS_ERROR, message="payload.error.message"),
            EventType("error", "event_msg", {"payload.type": "error"}, message="payload.message"),
            EventType("warning", "event_msg", {"payload.type": "warning"}, message="payload.message"),
            EventType("turn_start", "event_msg", {"payload.type": "task_started"}),
            EventType("turn_end", "event_msg", {"payload.type": "task_complete"}),
            EventType("interruption", "event_msg", {"payload.type": "turn_aborted"}),
            EventType("usage", "event_msg", {"payload.type": "token_count"}, summary="Token count"),
            EventType("usage", "token_usage_record", summary="Tokens: {payload.usage.total_tokens}"),
            EventType("compaction", "compacted", message="payload.message", summary="Context compacted"),
        ),
        noise=_NOISE,
        tool_call="payload.call_id",
        tool="payload.name",
        input=_INPUT,
        arguments="payload.arguments|payload.input|payload.action",
        home=HomeLayout(
            ".codex",
            "CODEX_HOME",
            transcripts=tuple(
                f"{folder}/rollout-*.{ending}"
                for folder in ("sessions/*/*/*", "archived_sessions")
                for ending in ("jsonl", "jsonl.zst")
            ),
            known_names=("auth.json", "config.toml"),
            extra_files=("hooks.json",),
            cwd_pattern=_CWD,
        ),
        resume="codex resume",
        tokens=(
            _tokens("payload.usage", response="payload.response_id"),
            # Older versions write most counts twice, with the same running total.
            _tokens("payload.info.last_token_usage", response="payload.info.total_token_usage"),
        ),
        question_tools=("request_user_input",),
        continues_turn={"payload.phase": "commentary"},
        own_id="payload.id",
        parent="payload.parent_thread_id|payload.source.subagent.thread_spawn.parent_thread_id",
        forked_from="payload.forked_from_id",
        row="payload.call_id|payload.id",
        cwd="payload.cwd",
        version="payload.cli_version",
        model="payload.model",
    ),
    others={"*": "{payload.type|type}«: {payload.item.type}»"},
)


def _without_envelope(harness: Producer) -> Producer:
    """The producer for rollouts in which each line is what later versions put in `payload`."""

    def bare(paths: str) -> str:
        return paths.replace("payload.", "")

    items = (
        replace(
            item,
            types=_ITEM_TYPES,
            when={bare(path): condition for path, condition in item.when.items()},
            message=bare(item.message),
            summary=bare(item.summary),
        )
        for item in harness.events
        if item.types == "response_item"
    )
    return replace(
        harness,
        events=(EventType("session_start", "", {"id": PRESENT}, summary="Session {id} started"), *items),
        tool_call=bare(harness.tool_call),
        tool=bare(harness.tool),
        input=bare(harness.input),
        arguments=bare(harness.arguments),
        row=bare(harness.row),
        own_id="id",
        cwd=bare(_TEXT),
        patterns={"cwd": _CWD},
        home=None,
    )


assert ROLLOUT.producer is not None
BARE_ROLLOUT = transcript_format(
    "codex-bare-rollout",
    "A thread of an early Codex, such as 0.29, whose items have no envelope and no times",
    (
        Signature("id timestamp instructions", test=lambda row: "type" not in row),
        Signature("record_type", test=lambda row: row == {"record_type": "state"}),
    ),
    _without_envelope(ROLLOUT.producer),
    others={"*": "{type|record_type}"},
    type="type|record_type",
)
EXEC_OUTPUT = transcript_format(
    "codex-stream",
    "The output of `codex exec --json`",
    (Signature("type", test=lambda row: row["type"] in _STREAM_TYPES and "runId" not in row),),
    Producer(
        name="Codex",
        adapter="codex",
        hop="transcript",
        is_transcript=True,
        events=(
            EventType("session_start", "thread.started", summary="Session {thread_id} started"),
            EventType("turn_start", "turn.started"),
            EventType("turn_end", "turn.completed"),
            EventType("error", "turn.failed", message="error.message"),
            EventType("retry", "error", message="message", summary="Request failed: {MESSAGE}"),
            EventType("call", "item.started", {"item.type": _IS_TOOL}),
            EventType(
                "failed_result",
                "item.completed",
                {"item.status": "declined"},
                message="item.aggregated_output|item.status",
                fault="denied",
            ),
            EventType(
                "failed_result",
                "item.completed",
                {"item.status": "failed"},
                message="item.aggregated_output|item.error.message",
            ),
            EventType(
                "result",
                "item.completed",
                {"item.type": _IS_TOOL},
                "item.aggregated_output|item.changes.0.path",
            ),
            EventType("reply", "item.completed", {"item.type": "agent_message"}, message="item.text"),
            EventType("warning", "item.completed", {"item.type": "error"}, message="item.message"),
            EventType("thought", "item.completed", {"item.type": "reasoning"}, message="item.text"),
        ),
        noise=_NOISE,
        is_stdout=True,
        tool_call="item.id",
        tool="item.tool|item.type",
        input="item.command|item.changes.0.path|item.query|item.prompt|item.arguments",
        arguments="item",
        resume="codex resume",
        tokens=(replace(_tokens("usage", response=""), is_total=True),),
        session="thread_id",
        own_id="thread_id",
    ),
    others={"*": "{item.type|type}«: {item.message}»"},
)
HOOK_SETTINGS = Format(
    "codex-hooks",
    "other",
    "The hooks that are registered with Codex today",
    (Signature("hooks", path=r"\.codex/hooks\.json"),),
    "Codex's hooks«, on Stop: {hooks.Stop.0.hooks.0.command}»",
)

FORMATS = (ROLLOUT, BARE_ROLLOUT, EXEC_OUTPUT, HOOK_SETTINGS)
