"""agent-mux: the gateway's index, launch plans, and what its other commands print. Its events are in `agents/`."""

from evtui.formats.format import Format, Signature, TypedView
from evtui.values import dig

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
    (Signature("timestamp msg service"), Signature("timestamp event agent")),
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
    (Signature("harness provider proxyNeeded"),),
    "Launch {harness} on {provider}« with {model}»: {proxyReason}",
    run_kind="agent_run",
    credential="proxy.apiKey",
)
AGENT_REFUSAL = Format(
    "agent-refusal",
    "agent-mux",
    "`amux` refusing a command before any run",
    (Signature("ok error", test=lambda doc: doc["ok"] is False and dig(doc, "error.code")),),
    "amux refused the command: {error.message} ({error.code})",
)
AGENT_RESULT = Format(
    "agent-result",
    "agent-mux",
    "The output of another `amux` command, such as `install` or `plugin list`",
    (Signature("ok data", test=lambda doc: doc["ok"] is True),),
    "amux answered: {data}",
    run_kind="agent_run",
)
AGENT_INVOCATION = Format(
    "agent-invocation",
    "agent-mux",
    "How a run was started: its command, adapter, model, folder and prompt digest",
    (Signature("command promptDigest"), Signature("argv promptDigest"), Signature("command adapter runId")),
    "Started« {adapter|agent}»« with {model}»: {command|argv}",
    run_kind="agent_run",
)

FORMATS = (GATEWAY_INDEX, AGENT_LOG, LAUNCH_PLAN, AGENT_REFUSAL, AGENT_RESULT, AGENT_INVOCATION)
VIEWS = (
    TypedView(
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
