"""Claude Code: the transcript of a session or a subagent, and the output of `--output-format stream-json`.

Some versions embed a subagent's records, except its last reply, in `progress` records of the parent's transcript.

`formats/events.py` and `formats/format.py` explain the fields, and `formats/summary.py` the templates.
"""

import re
from dataclasses import replace

from evtui.formats.events import EventType, Fault, HomeLayout, Producer, TokenFields
from evtui.formats.format import Signature
from evtui.formats.harnesses import PRESENT, transcript_format, with_embedded

_BLOCK = "message.content.0"
_TEXT = f"{_BLOCK}.text|message.content"
_OUTPUT = f"{_BLOCK}.content.0.text|{_BLOCK}.content"
_MAIN_ARGUMENTS = (
    "command",
    "pattern",
    "file_path",
    "notebook_path",
    "path",
    "url",
    "query",
    "skill",
    "description",
)
_QUESTIONS = ("questions.0.question", "plan")
_INPUT = "|".join([*(f"{_BLOCK}.input.{name}" for name in _MAIN_ARGUMENTS + _QUESTIONS), f"{_BLOCK}.input"])
_NOISE = (
    r"</?(?:tool_use_error|command-name|command-args|local-command-std\w+)>"
    r"|<command-message>[^<]*</command-message>"
)
_BOOKKEEPING = ("queue-operation", "last-prompt", "ai-title", "mode", "permission-mode", "cost-state")
_LONGEST_FOLDER = 200

_IS_RESULT = {f"{_BLOCK}.type": "tool_result"}
_IS_FAILURE = {**_IS_RESULT, f"{_BLOCK}.is_error": "true"}
_IS_API_ERROR = {"isApiErrorMessage|is_api_error_message": "true"}
_NOT_THE_USER = re.compile(
    r"^\s*<(?:local-command-|system-reminder|task-notification|ide_|bash-std|user-prompt-submit-hook)"
)
_DENIAL = re.compile(
    r"^(?:<tool_use_error>)?(?:Permission to use |Claude requested permissions |[^\n]{0,200}requires? approval)"
)
_CANCELLED = re.compile(
    r"^(?:<tool_use_error>)?(?:The user doesn't want to |\[Request interrupted|Sibling tool call|Cancelled: parallel)"
)
_COMMAND_ERROR = re.compile(r"^<local-command-stderr>\s*[^\s<]")
_PROMPT_NOT_SENT = re.compile(r"^(?:Unknown (?:skill|(?:slash )?command): |Operation stopped by hook)")
_NO_ANSWER = re.compile(
    r'^(?:User has answered your questions|Your questions have been answered): (?:\.|"[^"]*"=""\.)'
    r"|^The user did not answer"
)
_MOST_STOP_HOOKS, _MOST_SERVERS = 4, 8
_TOO_LONG = re.compile(r"(?i)(?:prompt|input) is too long|exceeds? (?:the )?context (?:limit|window)")

_CONVERSATION = (
    EventType("error", "assistant", {**_IS_API_ERROR, _TEXT: _TOO_LONG}, message=_TEXT, fault="overflow"),
    EventType(
        "error", "assistant", {**_IS_API_ERROR, "error": "authentication_failed"}, message=_TEXT, fault="auth"
    ),
    EventType(
        "error", "assistant", {**_IS_API_ERROR, "error": "rate_limit"}, message=_TEXT, fault="rate-limit"
    ),
    EventType(
        "error",
        "assistant",
        {**_IS_API_ERROR, "error": "invalid_request"},
        message=_TEXT,
        fault="bad-request",
    ),
    EventType("error", "assistant", _IS_API_ERROR, message=_TEXT),
    EventType("context", "assistant", {"message.model": "<synthetic>"}, _TEXT, summary="Harness: {MESSAGE}"),
    EventType("call", "assistant", {f"{_BLOCK}.type": "tool_use"}),
    EventType("reply", "assistant", {f"{_BLOCK}.type": "text"}, message=f"{_BLOCK}.text"),
    EventType(
        "thought", "assistant", {f"{_BLOCK}.type": re.compile("thinking")}, message=f"{_BLOCK}.thinking"
    ),
    EventType("usage", "assistant", summary=f"Agent: {{{_BLOCK}.type}}"),
    EventType(
        "failed_result",
        "user",
        {**_IS_FAILURE, "toolDenialKind": re.compile("^(?:permission|auto)")},
        _OUTPUT,
        fault="denied",
    ),
    EventType("failed_result", "user", {**_IS_FAILURE, _OUTPUT: _DENIAL}, _OUTPUT, fault="denied"),
    EventType("failed_result", "user", {**_IS_FAILURE, _OUTPUT: _CANCELLED}, _OUTPUT, fault="cancelled"),
    EventType("failed_result", "user", _IS_FAILURE, message=_OUTPUT),
    # A subagent that an API error stopped returns that error with no `is_error`.
    EventType(
        "failed_result",
        "user",
        {**_IS_RESULT, "toolUseResult.agentId": re.compile("."), _OUTPUT: re.compile("^API Error: ")},
        _OUTPUT,
    ),
    EventType("result", "user", {**_IS_RESULT, _OUTPUT: _NO_ANSWER}, _OUTPUT, fault="unanswered"),
    EventType("result", "user", _IS_RESULT, message=_OUTPUT),
    EventType("interruption", "user", {_TEXT: re.compile(r"^\[Request interrupted by user")}),
    EventType(
        "hook",
        "user",
        {_TEXT: re.compile("^Stop hook feedback:")},
        message=_TEXT,
        fault="blocked",
        summary="{MESSAGE}",
    ),
    EventType("warning", "user", {_TEXT: _COMMAND_ERROR}, _TEXT),
    EventType("error", "user", {_TEXT: _PROMPT_NOT_SENT}, _TEXT, fault="halted"),
    EventType(
        "context",
        "user",
        {"isMeta|isCompactSummary|isSynthetic": "true"},
        _TEXT,
        summary="Harness: {MESSAGE}",
    ),
    EventType("context", "user", {_TEXT: _NOT_THE_USER}, _TEXT, summary="Harness: {MESSAGE}"),
    EventType("prompt", "user", {f"{_BLOCK}.type": "text"}, message=f"{_BLOCK}.text"),
    EventType("context", "user", {f"{_BLOCK}.type": PRESENT}, summary=f"User attached: {{{_BLOCK}.type}}"),
    EventType("prompt", "user", message="message.content"),
    EventType(
        "compaction",
        "system",
        {"subtype": "compact_boundary"},
        summary="Context compacted« from {compactMetadata.preTokens|compact_metadata.pre_tokens} tokens»"
        "« to {compactMetadata.postTokens}»",
    ),
    EventType(
        "retry",
        "system",
        {"subtype": re.compile("^api_(?:error|retry)$")},
        message="error.formatted|error.message|error.status|error",
        summary="Retry {retryAttempt|attempt}« of {maxRetries|max_retries}»«: {MESSAGE}»",
    ),
    EventType(
        "error",
        "system",
        {"content": re.compile(r"^\w+ operation blocked by hook")},
        "content",
        fault="halted",
    ),
    EventType("error", "system", {"content": _PROMPT_NOT_SENT}, "content", fault="halted"),
    EventType(
        "error",
        "system",
        {"subtype": "informational", "preventContinuation": "true"},
        "content",
        fault="halted",
    ),
)


def _hook(type: str, outcome: str, message: str, fault: Fault = "") -> EventType:
    return EventType(
        "hook",
        "attachment",
        {"attachment.type": type},
        message=message,
        name="attachment.hookEvent",
        fault=fault,
        summary=f"{{attachment.hookName|attachment.hookEvent}} hook {outcome}",
    )


_STOP_SUMMARY = {"subtype": "stop_hook_summary"}
_HOOKS = (
    _hook("hook_success", "ran« in {attachment.durationMs} ms»", "attachment.stderr"),
    _hook("hook_blocking_error", "blocked«: {MESSAGE}»", "attachment.blockingError.blockingError", "blocked"),
    _hook(
        "hook_non_blocking_error",
        "failed«, exit {attachment.exitCode}»«: {MESSAGE}»",
        "attachment.stderr",
        "failed",
    ),
    _hook("hook_error_during_execution", "failed«: {MESSAGE}»", "attachment.content", "failed"),
    EventType(
        "hook",
        "attachment",
        {"attachment.type": "hook_cancelled", "attachment.timedOut": "true"},
        name="attachment.hookEvent",
        fault="timeout",
        summary="{attachment.hookName} hook timed out« after {attachment.timeoutMs} ms»",
    ),
    EventType(
        "error",
        "attachment",
        # A Stop hook that ends the turn only agrees with the model.
        {"attachment.type": "hook_stopped_continuation", "attachment.hookEvent": re.compile("Tool|Prompt")},
        message="attachment.message",
        name="attachment.hookEvent",
        fault="halted",
        summary="{attachment.hookName} hook ended the turn«: {MESSAGE}»",
    ),
    *(
        EventType(
            "stop_summary",
            "system",
            {**_STOP_SUMMARY, f"hookErrors.{number}": re.compile("^Failed (?:with non-blocking|to run)")},
            message=f"hookErrors.{number}",
            fault="failed",
            summary="Stop hook failed: {MESSAGE}",
        )
        for number in range(_MOST_STOP_HOOKS)
    ),
    EventType("stop_summary", "system", _STOP_SUMMARY, summary="Stop hooks ran: {hookCount}"),
    EventType(
        "hook",
        "system",
        {"subtype": "informational", "content": re.compile(r"(?i)hook blocked[^.]* consecutive")},
        message="content",
        fault="overridden",
        summary="{MESSAGE}",
    ),
)
_WARNINGS = (
    EventType(
        "warning",
        "attachment",
        {"attachment.failedMcpServers.0": PRESENT},
        fault="failed",
        summary="MCP server {attachment.failedMcpServers.0.name|attachment.failedMcpServers.0} failed to start"
        "«: {attachment.failedMcpServers.0.error}»",
    ),
    EventType(
        "warning", "system", {"level": re.compile("^(?:warning|error)$"), "content": PRESENT}, "content"
    ),
    EventType("warning", "system", {"content": _COMMAND_ERROR}, "content"),
)


def _tokens(usage: str, *, response: str) -> TokenFields:
    return TokenFields(
        response=response,
        input=f"{usage}.input_tokens",
        output=f"{usage}.output_tokens",
        cache_read=f"{usage}.cache_read_input_tokens",
        cache_write=f"{usage}.cache_creation_input_tokens",
    )


def _folder_name(project: str) -> str:
    """JavaScript replaces each UTF-16 unit, so a character such as an emoji becomes two dashes."""
    name = re.sub("[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", project)
    return name[:_LONGEST_FOLDER]


_CLAUDE_CODE = Producer(
    name="Claude Code",
    adapter="claude",
    hop="transcript",
    is_transcript=True,
    events=(),
    noise=_NOISE,
    tool_call=f"{_BLOCK}.tool_use_id|{_BLOCK}.id",
    tool=f"{_BLOCK}.name",
    input=_INPUT,
    arguments=f"{_BLOCK}.input",
    blocks="message.content",
    resume="claude --resume",
    tokens=(_tokens("message.usage", response="message.id"),),
    question_tools=("AskUserQuestion", "ExitPlanMode"),
    continues_turn={"message.stop_reason": re.compile("^(?:tool_use|max_tokens|pause_turn)$")},
    model="message.model",
    cost_is_total=True,
    status="apiErrorStatus|api_error_status",
)
_IN_A_FILE = replace(
    _CLAUDE_CODE,
    events=(
        *_CONVERSATION,
        *_HOOKS,
        *_WARNINGS,
        EventType(
            "error",
            "attachment",
            {"attachment.type": "max_turns_reached"},
            name="attachment.maxTurns",
            fault="turn-limit",
            summary="Reached the limit of {attachment.maxTurns} turns",
        ),
        EventType(
            "prompt",
            "attachment",
            {"attachment.type": "queued_command", "attachment.commandMode": "prompt"},
            message="attachment.prompt.0.text|attachment.prompt",
        ),
        EventType("usage", "cost-state", summary="Cost so far: ${totalCostUSD}"),
    ),
    home=HomeLayout(
        ".claude",
        "CLAUDE_CONFIG_DIR",
        transcripts=("projects/*/*.jsonl", "projects/*/*/subagents/*.jsonl"),
        known_names=(".credentials.json", "history.jsonl", "session-env", "shell-snapshots"),
        extra_files=("session-env/{session}/*.sh",),
        shared=("plugins/cache/*/babysitter/*/.a5c/logs/*.log",),
        project_prefix=_folder_name,
    ),
    records_stops_since=(2, 1, 358),
    session="sessionId",
    own_id="agentId|sessionId",
    parent="sessionId",
    run="data.agentId|parentToolUseID",
    parent_call="parentToolUseID",
    forked_from="requestSessionId|forkedFrom.sessionId",
    cleared_from="session_id",
    row="uuid",
    previous_row="parentUuid",
    bridges_gaps_since=(2, 1, 358),
    cwd="cwd",
    version="version",
    cost="totalCostUSD",
    exit_code="attachment.exitCode",
    hook_command="attachment.command|attachment.blockingError.command|hookInfos",
    hook_duration="attachment.durationMs|attachment.timeoutMs|hookInfos.0.durationMs",
)

TRANSCRIPT = transcript_format(
    "claude-transcript",
    "A session or a subagent of Claude Code",
    (
        Signature("type uuid parentUuid sessionId"),
        Signature("type sessionId", test=lambda row: row["type"] in _BOOKKEEPING),
        Signature("type summary leafUuid"),
        Signature("type messageId snapshot"),
    ),
    with_embedded(_IN_A_FILE, "progress", "data.message"),
    others={
        "attachment": "Context: {attachment.type}«, {attachment.content}»",
        "system": "Harness: {subtype}«, {content}»",
        "progress": "Progress: {data.type}«, {data.hookName}»",
        "queue-operation": "Prompt queue: {operation}",
        "*": "{type}«: {summary|aiTitle|mode|permissionMode|name}»",
    },
)
STREAM = transcript_format(
    "claude-stream",
    "The output of `claude -p --output-format stream-json`, or of `json`",
    (Signature("type session_id message"), Signature("type subtype session_id")),
    replace(
        _CLAUDE_CODE,
        events=(
            *_CONVERSATION,
            *(
                EventType(
                    "session_start",
                    "system",
                    {"subtype": "init", f"mcp_servers.{number}.status": "failed"},
                    fault="failed",
                    summary=f"MCP server {{mcp_servers.{number}.name}} failed to start",
                )
                for number in range(_MOST_SERVERS)
            ),
            EventType(
                "session_start",
                "system",
                {"subtype": "init", "plugin_errors.0": PRESENT},
                fault="failed",
                summary="Plugin {plugin_errors.0.plugin} failed to load«: {plugin_errors.0.message}»",
            ),
            EventType("session_start", "system", {"subtype": "init"}, summary="Session {session_id} started"),
            *_WARNINGS,
            EventType(
                "hook",
                "system",
                {"subtype": "hook_response", "outcome": "error", "exit_code": re.compile("^(?:[013-9]|..)")},
                message="stderr|output",
                name="hook_event",
                fault="failed",
                summary="{hook_name} hook failed«, exit {exit_code}»«: {MESSAGE}»",
            ),
            EventType(
                "error",
                "result",
                {"subtype": "error_max_turns"},
                fault="turn-limit",
                summary="Reached the turn limit« after {num_turns} turns»",
            ),
            EventType(
                "error", "result", {"is_error": "true", "result": _TOO_LONG}, "result", fault="overflow"
            ),
            EventType("error", "result", {"is_error": "true"}, message="result|errors.0|subtype"),
            EventType("error", "result", {"subtype": re.compile("^error_")}, message="errors.0|subtype"),
            EventType("turn_end", "result", message="result", summary="Turn ended«: {MESSAGE}»"),
        ),
        is_stdout=True,
        # A streamed message has only its opening count of output tokens.
        tokens=(_tokens("usage", response="uuid"), *_CLAUDE_CODE.tokens),
        session="session_id",
        own_id="session_id",
        cwd="cwd",
        version="claude_code_version",
        cost="total_cost_usd",
        exit_code="exit_code",
    ),
    others={"*": "{type}«: {subtype}»"},
)

FORMATS = (TRANSCRIPT, STREAM)
