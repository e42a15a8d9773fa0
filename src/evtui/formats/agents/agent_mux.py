"""agent-mux's events: in the gateway's logs, and in the output of `run --json`.

`formats/events.py` and `formats/format.py` explain the fields, and `formats/summary.py` the templates.
"""

import re

from evtui.formats.events import EventType, Producer, TokenFields
from evtui.formats.format import Format, Signature
from evtui.values import dig

# For Codex, the gateway has a call's input only as text.
_MAIN_ARGUMENTS = (
    "@input.command|@input.cmd|@input.file_path|@input.path|@input.title|"
    "@inputAccumulated>command|@inputAccumulated>cmd|@inputAccumulated>patch|@inputAccumulated>path"
)
_INPUT = f"{{{_MAIN_ARGUMENTS}|@input}}"
_EXIT_CODE = re.compile("^Exit code [1-9]")
_EVENTS = {
    "user_message": "User: {@text}",
    "session_start": "Session« {@sessionId}» started",
    "session_resume": "Session {@sessionId} resumed",
    "session_fork": "Session {@sessionId} forked from {@forkedFrom}",
    "session_end": "Session ended«: {@exitReason}»« after {@turnCount} turns»",
    "turn_start": "Turn {@turnIndex} began",
    "turn_end": "Turn {@turnIndex} ended",
    "text_delta": "Agent is writing: {@delta}",
    "thinking_delta": "Agent is thinking: {@delta}",
    "message_stop": "Agent: {@text}",
    "tool_call_start": f"Call {{@toolName}}«: {_INPUT}»",
    "tool_input_delta": "Tool input: {@delta}",
    "tool_call_ready": f"Call {{@toolName}}: {_INPUT}",
    "tool_result": "{@toolName} returned«: {@output}»",
    "tool_error": "{@toolName|@toolCallId} failed: {@error.message|@error}",
    "mcp_tool_call_start": "Call {@toolName} on {@server}",
    "mcp_tool_result": "{@server} returned«: {@output}»",
    "mcp_tool_error": "{@server} failed: {@error.message|@error}",
    "hook_requested": "Gateway asks its {@hookKind} hook« about {@payload.toolName}»",
    "hook_decision": "Gateway {@hookKind} hook: {@decision}« by {@resolvedBy}»«, {@reason}»",
    "gateway.notification": "Gateway notice: {@code}«, {@droppedCount} events dropped»",
    "log": "{@source}: {@line}",
    "debug": "{@message}",
    "cost": "Cost«: ${@cost.totalUsd}»«, {@cost.inputTokens} tokens in»«, {@cost.outputTokens} out»",
    "error": "Error« {@code}»: {@message|@error}",
    "crash": "Harness crashed with exit code {@exitCode}«: {@stderr}»",
    "plugin_loaded": "Plugin {@pluginName|@pluginId} loaded",
    "plugin_invoked": "Plugin {@pluginName|@pluginId} invoked",
    "plugin_error": "Plugin {@pluginName|@pluginId} failed: {@error.message|@error|@message}",
    "skill_loaded": "Skill {@skillName} loaded",
    "skill_invoked": "Skill {@skillName} invoked",
    "subagent_spawn": "Subagent {@subagentId} started«: {@prompt}»",
    "subagent_result": "Subagent {@subagentId} finished«: {@summary}»",
    "subagent_error": "Subagent {@subagentId} failed: {@error.message|@error}",
    "timeout": "Timed out ({@kind})",
    "retry": "Retry {@attempt}«: {@reason}»",
    "run.finalized": "Run ended: {@exitReason}«, exit code {@exitCode}»«, {@error.message}»",
    "run_result": "Run ended: {@exitReason}«, exit code {@exitCode}»«, {@error.message}»",
    "*": "{@type|@msg|@event}«: {@message|@text|@reason|@error.message}»",
}
ROUTINE = frozenset(
    [
        "log",
        "debug",
        "text_delta",
        "thinking_delta",
        "tool_input_delta",
        "thinking_start",
        "thinking_stop",
        "message_start",
        "turn_start",
        "turn_end",
        "step_start",
        "step_end",
        "cost",
        "token_usage",
        "hook_requested",
        "hook_decision",
        "gateway.notification",
    ]
)


def event_summaries(prefix: str) -> dict[str, str]:
    """The summary templates with `prefix` before each path, since the gateway wraps events in an envelope."""
    return {kind: template.replace("@", prefix) for kind, template in _EVENTS.items()}


def _producer(envelope: str, *, shares_file: bool) -> Producer:
    def at(paths: str) -> str:
        return "|".join(envelope + path for path in paths.split("|"))

    error = at("message|stderr|error.message|error")
    return Producer(
        name="agent-mux",
        hop="gateway",
        events=(
            EventType("prompt", "user_message", message=at("text")),
            EventType("draft", "text_delta", message=at("accumulated")),
            EventType("reply", "message_stop", message=at("text")),
            EventType("partial_call", "tool_call_start"),
            EventType("call", "tool_call_ready mcp_tool_call_start"),
            EventType(
                "failed_result", "tool_result mcp_tool_result", {at("output"): _EXIT_CODE}, at("output")
            ),
            EventType("result", "tool_result mcp_tool_result", message=at("output")),
            EventType("failed_result", "tool_error mcp_tool_error", message=at("error")),
            EventType("hook", "hook_decision", name=at("hookKind")),
            EventType("error", "error crash aborted interrupted turn_limit", message=error),
            EventType("error", "timeout", message=error, name=at("kind"), fault="timeout"),
            EventType("error", "auth_error", message=error, fault="auth"),
            EventType("error", "rate_limit_error rate_limited", message=error, fault="rate-limit"),
            EventType("error", "context_exceeded", message=error, meaning="the context window is exceeded"),
            EventType("usage", "cost token_usage"),
            EventType("ending", "run.finalized run_result", message=error),
            EventType("session_start", "session_start session_resume"),
            EventType("session_end", "session_end"),
            EventType("turn_start", "turn_start"),
            EventType("plugin_dispatch", "plugin_invoked"),
            EventType("plugin_error", "plugin_error", message=error, name=at("pluginName|pluginId")),
            EventType("retention", "gateway.notification", when={at("code"): "events_truncated"}),
            EventType("stderr", "log", when={at("source"): "stderr"}, message=at("line")),
            EventType("stdout", "log", message=at("line")),
            EventType("notice", "session_fork plugin_loaded retry"),
        ),
        shares_file=shares_file,
        run=at("runId"),
        agent=at("agent"),
        session=at("sessionId"),
        tool_call=at("toolCallId"),
        tool=at("toolName"),
        input=_MAIN_ARGUMENTS.replace("@", envelope),
        is_recoverable=at("recoverable"),
        outcome=at("exitReason"),
        exit_code=at("exitCode"),
        signal=at("signal"),
        first_kept=at("headSeq"),
        tokens=tuple(
            TokenFields(
                response="",
                input=at(f"{holder}inputTokens"),
                output=at(f"{holder}outputTokens"),
                cache_read=at(f"{holder}cachedTokens"),
            )
            for holder in ("cost.", "")
        ),
        cost=at("cost.totalUsd"),
    )


def _identifiers(envelope: str) -> dict[str, str]:
    kinds = {"payload.sessionId": "session", "forkedFrom": "session", "payload.toolCallId": "tool_call"}
    return {envelope + path: kind for path, kind in kinds.items()}


GATEWAY = _producer("event.", shares_file=False)
GATEWAY_LOG = Format(
    "gateway-log",
    "agent-mux",
    "The gateway's event log of one run",
    (Signature("seq event", test=lambda line: dig(line, "event.type")),),
    event_summaries("event."),
    syntax="lines",
    fallback_path=r"(?:(?:agent-mux|adapters)-events-.+|[0-9a-z]{26})\.ndjson",
    essential=True,
    seq="seq",
    ts="ts",
    type="event.type",
    path_captures=r"/(?:(?:agent-mux|adapters)-events-)?(?P<agent_run>[^/]+?)(?:\.\w+)?$",
    run_kind="agent_run",
    routine_types=ROUTINE,
    identifiers=_identifiers("event."),
    producer=GATEWAY,
    view="agent_events",
)
AGENT_STREAM = Format(
    "agent-stream",
    "agent-mux",
    "The output of `amux run --json`: bare events, then `run_result`",
    (Signature("type runId agent", test=lambda line: "msg" not in line),),
    event_summaries(""),
    syntax="lines",
    ts="timestamp",
    type="type",
    run_kind="agent_run",
    routine_types=ROUTINE,
    identifiers=_identifiers(""),
    producer=_producer("", shares_file=True),
    view="agent_events",
)

FORMATS = (GATEWAY_LOG, AGENT_STREAM)
