"""How each harness names its hooks, and what it sends them."""

from dataclasses import dataclass

from builder.files import Json
from builder.world import World

FLAGS = (
    "supportsOrderedFanout",
    "supportsNativeAdditionalContext",
    "supportsBlock",
    "supportsAsk",
    "supportsToolInputMutation",
    "supportsToolResultMutation",
    "supportsPersistedEnv",
)


@dataclass(frozen=True)
class Event:
    name: str
    phase: str
    support: str = "native"


@dataclass(frozen=True)
class Adapter:
    name: str
    harness: str
    tool: str
    transport: str
    events: dict[str, Event]
    """The harness's event for each kind of hook: start, before, after and stop."""
    capabilities: Json


def _capabilities(name: str, family: str, quality: str, flags: str, mode: str, scope: str) -> Json:
    head = {"name": name, "family": family, "sessionIdQuality": quality}
    supports = {flag: bit == "1" for flag, bit in zip(FLAGS, flags, strict=True)}
    return head | supports | {"envPersistenceMode": mode, "toolInterceptionScope": scope}


def _shell_events(tool_support: str) -> dict[str, Event]:
    return {
        "start": Event("SessionStart", "session.start"),
        "before": Event("PreToolUse", "tool.before", tool_support),
        "after": Event("PostToolUse", "tool.after", tool_support),
        "stop": Event("Stop", "turn.stop"),
    }


ADAPTERS = {
    "claude": Adapter(
        "claude",
        "claude-code",
        "Bash",
        "anthropic",
        _shell_events("native"),
        _capabilities("claude", "shell-hook", "native", "1111001", "native_env_file", "all"),
    ),
    "codex": Adapter(
        "codex",
        "codex",
        "Bash",
        "openai-responses",
        _shell_events("lossy"),
        _capabilities("codex", "shell-hook", "native", "1010000", "wrapper_only", "partial_shell_only"),
    ),
    "gemini": Adapter(
        "gemini",
        "gemini-cli",
        "run_shell_command",
        "openai-chat",
        {
            "start": Event("SessionStart", "session.start"),
            "before": Event("BeforeTool", "tool.before"),
            "after": Event("AfterTool", "tool.after"),
            "stop": Event("AfterAgent", "turn.after_agent"),
        },
        _capabilities("gemini", "shell-hook", "derived", "1111100", "wrapper_only", "all"),
    ),
    "pi": Adapter(
        "pi",
        "pi",
        "bash",
        "openai-chat",
        {
            "start": Event("session_start", "session.start"),
            "before": Event("tool_call", "tool.before"),
            "stop": Event("stop", "turn.stop"),
        },
        _capabilities("pi", "in-process", "native", "1010101", "runtime_hook", "all"),
    ),
}


@dataclass(frozen=True)
class HookInput:
    """The values that a harness puts in the payload of one hook invocation."""

    kind: str
    event: str
    session: str
    command: str
    call_id: str | None
    output: str
    message: str
    again: bool


def native_payload(world: World, adapter: Adapter, hook: HookInput) -> Json:
    name, kind = adapter.name, hook.kind
    tool_input = {"command": hook.command}
    if name == "pi":
        extras: dict[str, Json] = {
            "before": {"toolName": adapter.tool, "toolCallId": hook.call_id, "toolInput": tool_input},
            "stop": {"reason": "end_turn"},
        }
        return {"sessionId": hook.session, "cwd": world.cwd, "model": world.model} | extras.get(kind, {})
    raw: Json = {
        "session_id": hook.session,
        "transcript_path": f"{world.home}/.{name}/transcripts/{hook.session}.jsonl",
        "cwd": world.cwd,
        "hook_event_name": hook.event,
    }
    if name == "gemini":
        raw["timestamp"] = world.stamp()
    if name == "codex" or (name == "claude" and kind == "start"):
        raw["model"] = world.model
    if name == "codex" or (name == "claude" and kind != "start"):
        raw["permission_mode"] = "default"
    if kind == "start":
        raw["source"] = "startup"
    if kind in ("before", "after"):
        raw |= {"tool_name": adapter.tool, "tool_input": tool_input}
        if name != "gemini":
            raw["tool_use_id"] = hook.call_id
    if kind == "after":
        responses = {
            "claude": {"stdout": hook.output, "stderr": ""},
            "gemini": {"llmContent": hook.output},
        }
        raw["tool_response"] = responses.get(name, hook.output)
    if kind == "stop":
        raw["stop_hook_active"] = hook.again
        raw["prompt_response" if name == "gemini" else "last_assistant_message"] = hook.message
    return raw
