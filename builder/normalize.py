"""How the hooks CLI normalizes a native payload, and merges and renders a handler's result."""

from builder.adapters import Adapter, Event
from builder.files import Json, compact, present
from builder.world import World

CLAUDE_PAYLOADS = {
    "SessionStart": {"source": "source"},
    "PreToolUse": {"toolName": "tool_name", "toolInput": "tool_input"},
    "PostToolUse": {"toolName": "tool_name", "toolInput": "tool_input", "toolResponse": "tool_response"},
    "Stop": {"lastAssistantMessage": "last_assistant_message", "stopHookActive": "stop_hook_active"},
}
CLAUDE_COMMON = ("cwd", "model", "permission_mode", "session_id", "session_type", "transcript_path")
CODEX_ENV = {
    "HOOKS_PROXY_SESSION_ID": "session_id",
    "HOOKS_PROXY_CWD": "cwd",
    "HOOKS_PROXY_MODEL": "model",
    "HOOKS_PROXY_SOURCE": "source",
    "HOOKS_PROXY_TOOL_NAME": "tool_name",
}


def _pick(raw: Json, fields: dict[str, str]) -> Json:
    return {key: raw[source] for key, source in fields.items() if source in raw}


def normalize(world: World, adapter: Adapter, event: Event, raw: Json, session: str | None) -> Json:
    claude, codex = adapter.name == "claude", adapter.name == "codex"
    # The other adapters take the generic path, which reads none of these from the payload.
    own = raw if claude or codex else {}
    execution = {
        "sessionId": session,
        "turnId": None,
        "conversationId": None,
        "adapter": adapter.name,
        "cwd": world.cwd,
        "worktree": None,
        "transcriptPath": raw.get("transcript_path") if claude else None,
        "source": own.get("source"),
        "model": own.get("model"),
        "agentType": None,
        "permissionMode": raw.get("permission_mode") if claude else None,
        "toolName": own.get("tool_name"),
        "toolCallId": None,
        "nativeEventName": event.name,
        "rawEventScope": None,
        "persistedEnv": present(AGENT_SESSION_ID=session),
        "contextVars": {},
        "metadata": _pick(raw, {"stop_hook_active": "stop_hook_active"}) if claude else {},
    }
    payload = raw
    if claude and event.name in CLAUDE_PAYLOADS:
        payload = _pick(raw, CLAUDE_PAYLOADS[event.name])
    elif claude:
        payload = {key: value for key, value in raw.items() if key not in CLAUDE_COMMON}
    return {
        "version": "a5c.hooks.v1",
        "adapter": adapter.name,
        "phase": event.phase,
        "rawEventName": event.name,
        "supportLevel": event.support,
        "execution": execution,
        "payload": payload,
        "env": {"input": _pick(raw, CODEX_ENV) if codex else {}, "persisted": {}},
        "raw": compact(raw) + "\n" if claude else raw,
    }


def handler_env(adapter: Adapter, event: Json) -> Json:
    execution = event["execution"]
    return present(
        AGENT_ADAPTER=adapter.name,
        AGENT_CAPABILITIES_JSON=compact(adapter.capabilities),
        AGENT_SESSION_ID=execution["sessionId"],
        AGENT_TRANSCRIPT_PATH=execution["transcriptPath"],
        AGENT_WORKSPACE_ROOT=execution["cwd"],
        HOOKS_PROXY_EVENT=compact(event),
    )


def merge(world: World, result: Json) -> Json:
    defaults: Json = {
        "decision": "noop",
        "reason": "",
        "persistEnv": {},
        "unsetEnv": [],
        "contextVars": {},
        "additionalContext": "",
        "systemMessage": "",
        "continueSession": True,
        "suppressOutput": False,
        "stopReason": "",
        "followUpMessage": "",
        "metadata": {},
    }
    merged = defaults | result
    if world.version == "may" and merged["decision"] == "block":
        merged["decision"] = "noop"
    merged["diagnostics"] = {
        "handlerCount": 1,
        "handlerOrder": [0],
        "conflicts": [],
        "degradedFields": [],
        "handlerTimings": [{"handlerIndex": 0, "durationMs": 0}],
        "unsupportedOutputFields": [],
        "nativeRenderingLosses": [],
        "mergedAt": world.stamp(),
    }
    return merged


def render(world: World, event: Json, merged: Json) -> Json:
    adapter, name, execution = event["adapter"], event["rawEventName"], event["execution"]
    decision = None if merged["decision"] == "noop" else merged["decision"]
    reason, context = merged["reason"], merged["additionalContext"]
    output: Json
    if adapter == "claude" and name == "Stop":
        output = {"continue": True, "reason": "", "followUpMessage": "", "additionalContext": context}
        if execution["metadata"].get("stop_hook_active"):
            output = {"continue": False}
    elif adapter == "claude" and name == "PreToolUse":
        printed = "deny" if decision == "block" else decision
        output = present(decision=printed, reason=reason, additionalContext=context)
    elif adapter == "claude":
        output = {"additionalContext": context}
    elif adapter == "codex":
        output = present(decision=decision if name == "PreToolUse" else None, reason=reason or None)
        if not output and world.version == "may":
            output = {"decision": merged["decision"]}
    else:
        output = present(decision=decision, reason=reason or None, additionalContext=context or None)
        output["continue"] = True
    metadata = present(AGENT_SESSION_ID=execution["sessionId"], AGENT_ADAPTER=adapter)
    return output | present(persistEnv=merged["persistEnv"] or None, metadata=metadata)
