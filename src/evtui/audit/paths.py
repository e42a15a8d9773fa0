"""The primary paths and install modes, and what each must record. Evidence is named by its probes."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Path:
    id: str
    identifiers: str
    """Those that must be present and join."""
    ending: str
    """The terminal condition, from the layer that owns it."""
    evidence: Mapping[str, tuple[str, str]]
    """The title and the probes of each item."""
    artifacts: str
    """The kinds in `names.NAMES` that it leaves."""
    must_not_claim: str


_PATHS = (
    Path(
        "agent-mux-plugin",
        "agent-run-id agent-session-id sdk-run-id session-joins-run",
        "sdk-ending",
        {
            "invocation": ("agent-mux invocation", "invocation"),
            "event-log": ("agent-mux event log", "event-log agent-ending"),
            "setup": ("Harness and plugin setup", "harness-install plugin-install"),
            "transcript": ("Plugin command transcript", "plugin-prompt plugin-dispatch tool-result"),
            "sdk-run": ("SDK run", "run-folder iterate-output pending-lists post-outputs"),
            "hooks": (
                "Hook evidence",
                "session-hook tool-hook stop-hook stop-decision handler-env hooks-join",
            ),
        },
        "event-log run-summary task-summary hook-event hook-result",
        "babysitter-agent's install or setup behaviour",
    ),
    Path(
        "agent-mux-session",
        "agent-run-id agent-session-id",
        "agent-ending",
        {
            "invocation": ("agent-mux invocation", "invocation"),
            "event-log": ("agent-mux event log", "event-log"),
        },
        "event-log",
        "a correct Babysitter journal, unless a plugin invokes Babysitter",
    ),
    Path(
        "babysitter-agent-runtime",
        "run-session-id sdk-run-id effect-ids",
        "sdk-ending",
        {
            "command": ("babysitter-agent command", "runtime-command"),
            "progress": ("Progress events", "progress"),
            "backend": ("Selected backend", "backend"),
            "process": ("Process path and fingerprint", "process-digest"),
            "sdk-run": ("SDK run", "run-folder posted-results"),
            "model-trace": ("Model trace or mock transcript", "model-trace"),
        },
        "run-summary task-summary",
        "harness plugin installation",
    ),
    Path(
        "sdk-run-loop",
        "sdk-run-id effect-ids",
        "sdk-ending",
        {
            "create": ("run:create output", "create-output"),
            "folder": ("Run folder", "run-folder"),
            "iterate": ("run:iterate outputs", "iterate-output"),
            "pending": ("task:list before each post", "pending-lists"),
            "posts": ("task:post for each effect", "post-outputs"),
        },
        "run-summary task-summary",
        "provider or external harness behaviour",
    ),
    Path(
        "hooks-mux",
        "hook-session-id",
        "normalized-event",
        {
            "raw": ("Native payload", "raw-payload"),
            "command": ("CLI command", "hook-command"),
            "capabilities": ("Adapter capabilities", "adapter-capabilities"),
            "event": ("Normalized event", "event-fields"),
            "handlers": ("Handler plan and results", "handler-plan handler-process"),
            "output": ("Merged result and output", "merged-result persisted-env rendered-output"),
        },
        "hook-event hook-result",
        "the agent-mux session lifecycle",
    ),
    Path(
        "transport-mux",
        "trace-owner",
        "request-endings",
        {
            "launch": ("Launch decision", "launch-decision env-diff"),
            "route": ("Route request", "route-request upstream trace-id"),
            "stream": ("Stream evidence", "whole-stream"),
            "scope": ("Statement of scope", "scope-statement|sdk-ending"),
        },
        "trace",
        "plugin or harness installation, hook normalization or a Babysitter run's lifecycle",
    ),
    Path(
        "sdk-setup",
        "",
        "command-results",
        {"install": ("Install output", "harness-install|plugin-install")},
        "",
        "a correct babysitter-agent runtime",
    ),
    Path(
        "agent-mux-plugin-manager",
        "",
        "command-results",
        {
            "capability": ("Adapter capability", "capability-check"),
            "commands": ("Plugin commands", "manager-install manager-list manager-uninstall"),
        },
        "",
        "plugin support in every agent",
    ),
)
PATHS = {path.id: path for path in _PATHS}


@dataclass(frozen=True, slots=True)
class InstallMode:
    targets: tuple[str, ...]
    evidence: Mapping[str, tuple[str, str]]


_THROUGH_PROXY = {
    "session": ("Proves an agent-mux session", "agent-session-id"),
    "transport": ("Proves a transport trace", "route-request"),
    "provider": ("Proves a provider trace", "model-trace"),
}
INSTALL_MODES = {
    "babysitter-plugin": InstallMode(
        ("claude", "codex", "gemini", "pi"),
        {
            "install": ("Installs the harness and the plugin", "harness-install plugin-install"),
            "prompt": ("Prompts with a Babysitter command", "plugin-prompt"),
            "run": ("Proves a run with its effects", "run-folder effect-ids"),
            "hooks": ("Proves a normalized stop hook", "stop-hook normalized-event"),
            **_THROUGH_PROXY,
        },
    ),
    "vanilla": InstallMode(
        ("claude", "codex", "gemini", "pi", "babysitter"),
        {"install": ("Installs the harness", "harness-install"), **_THROUGH_PROXY},
    ),
}
