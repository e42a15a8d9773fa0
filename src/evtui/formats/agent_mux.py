"""agent-mux: the gateway's logs and index, `run --json` output and launch plans."""

import re

from evtui.formats.format import Format, Sign, View
from evtui.values import dig

_INPUT = "{@input.command|@input.file_path|@input.path|@input.title|@input}"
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
ENDINGS = ("run.finalized", "run_result")
FAILURES = (
    *("error", "crash", "timeout", "aborted", "interrupted", "turn_limit", "context_exceeded"),
    *("auth_error", "rate_limit_error", "rate_limited"),
)
CALL_STARTS = ("tool_call_start", "tool_call_ready", "mcp_tool_call_start")
CALL_RESULTS = ("tool_result", "mcp_tool_result")
CALL_ERRORS = ("tool_error", "mcp_tool_error")


def event_summaries(prefix: str) -> dict[str, str]:
    """The same events come bare from the CLI and in an envelope from the gateway."""
    return {kind: re.sub("@", prefix, template) for kind, template in _EVENTS.items()}


GATEWAY_LOG = Format(
    "gateway-log",
    "agent-mux",
    "The gateway's event log of one run",
    (Sign("seq event", test=lambda line: dig(line, "event.type")),),
    event_summaries("event."),
    syntax="lines",
    damaged=r"(?:(?:agent-mux|adapters)-events-.+|[0-9a-z]{26})\.ndjson",
    essential=True,
    seq="seq",
    ts="ts",
    type="event.type",
    in_path=r"/(?:(?:agent-mux|adapters)-events-)?(?P<agent_run>[^/]+?)(?:\.\w+)?$",
    run_kind="agent_run",
    routine=ROUTINE,
    bulk=True,
    view="agent_events",
)
AGENT_STREAM = Format(
    "agent-stream",
    "agent-mux",
    "The output of `amux run --json`: bare events, then `run_result`",
    (Sign("type runId agent", test=lambda line: "msg" not in line),),
    event_summaries(""),
    syntax="lines",
    ts="timestamp",
    type="type",
    run_kind="agent_run",
    routine=ROUTINE,
    bulk=True,
    view="agent_events",
)
GATEWAY_INDEX = Format(
    "gateway-index",
    "agent-mux",
    "The gateway's SQLite `index.db`; each row of `runs` is a record",
    (),
    "Index: run {run_id} is {status}«, {exit_reason}»«, {event_count} events written»",
    syntax="lines",
    run_kind="agent_run",
)
AGENT_LOG = Format(
    "agent-log",
    "agent-mux",
    "The JSON log that `amux` writes to stderr",
    (Sign("timestamp msg service"), Sign("timestamp event agent")),
    "{msg|event}«: {error.message|error_message}»",
    syntax="lines",
    ts="timestamp",
    type="level",
    run_kind="agent_run",
)
LAUNCH_PLAN = Format(
    "launch-plan",
    "agent-mux",
    "The output of `amux launch --dry-run`",
    (Sign("harness provider proxyNeeded"),),
    "Launch {harness} on {provider}« with {model}»: {proxyReason}",
    run_kind="agent_run",
    credential="proxy.apiKey",
)
AGENT_REFUSAL = Format(
    "agent-refusal",
    "agent-mux",
    "`amux` refusing a command before any run",
    (Sign("ok error", test=lambda doc: doc["ok"] is False and dig(doc, "error.code")),),
    "amux refused the command: {error.message} ({error.code})",
)
AGENT_RESULT = Format(
    "agent-result",
    "agent-mux",
    "The output of another `amux` command, such as `install` or `plugin list`",
    (Sign("ok data", test=lambda doc: doc["ok"] is True),),
    "amux answered: {data}",
    run_kind="agent_run",
)
AGENT_INVOCATION = Format(
    "agent-invocation",
    "agent-mux",
    "How a run was started: its command, adapter, model, folder and prompt digest",
    (Sign("command promptDigest"), Sign("argv promptDigest"), Sign("command adapter runId")),
    "Started« {adapter|agent}»« with {model}»: {command|argv}",
    run_kind="agent_run",
)

FORMATS = (
    *(GATEWAY_LOG, AGENT_STREAM, GATEWAY_INDEX, AGENT_LOG),
    *(LAUNCH_PLAN, AGENT_REFUSAL, AGENT_RESULT, AGENT_INVOCATION),
)
VIEWS = (
    View(
        "agent_events",
        "Each event of a gateway log or of `amux run --json`",
        {
            "agent_run": "@agent_run|runId",
            "source": "source",
            "session": "event.sessionId|event.payload.sessionId|sessionId",
            "tool_call": "event.toolCallId|event.payload.toolCallId|toolCallId",
            "tool": "event.toolName|event.payload.toolName|toolName",
            "duration_ms": "event.durationMs|durationMs::DOUBLE",
        },
    ),
)
