"""agent-mux: the gateway's index, and the log and JSON output of the `amux` CLI.

The formats of an agent's events are in `formats/agents/agent_mux.py`.
`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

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
    credential_field="proxy.apiKey",
)
AMUX_ERROR = Format(
    "agent-refusal",
    "agent-mux",
    "The JSON error that `amux` prints when a command fails before any agent starts",
    (Signature("ok error", test=lambda doc: doc["ok"] is False and dig(doc, "error.code")),),
    "amux refused the command: {error.message} ({error.code})",
)
AMUX_SUCCESS = Format(
    "agent-result",
    "agent-mux",
    "The JSON output of a successful `amux` command, such as `install` or `plugin list`",
    (Signature("ok data", test=lambda doc: doc["ok"] is True),),
    "amux answered: {data}",
    run_kind="agent_run",
)
AGENT_INVOCATION = Format(
    "agent-invocation",
    "agent-mux",
    "How an agent was started: its command, adapter, model, folder and prompt digest",
    (Signature("command promptDigest"), Signature("argv promptDigest"), Signature("command adapter runId")),
    "Started« {adapter|agent}»« with {model}»: {command|argv}",
    run_kind="agent_run",
)

FORMATS = (GATEWAY_INDEX, AGENT_LOG, LAUNCH_PLAN, AMUX_ERROR, AMUX_SUCCESS, AGENT_INVOCATION)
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
