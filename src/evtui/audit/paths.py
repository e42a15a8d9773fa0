"""The primary paths and install modes, and the evidence that each must record, given as probe names."""

from collections.abc import Mapping
from dataclasses import dataclass

from evtui.analysis.runner.expectations import PLUGIN_MODE, VANILLA_MODE


@dataclass(frozen=True, slots=True)
class Path:
    id: str
    identifiers: str
    """The probes for the identifiers that must be present and must join."""
    ending: str
    """The probe for the terminal condition, in the layer that owns it."""
    evidence: Mapping[str, tuple[str, str]]
    """The title and the probes of each evidence item, by item ID."""
    artifacts: str
    """The keys of `ARTIFACT_NAMES` that the path must produce, separated by spaces."""
    must_not_claim: str


_PATHS = (
    Path(
        "agent-mux-plugin",
        identifiers="agent-run-id agent-session-id sdk-run-id session-joins-run",
        ending="sdk-ending",
        evidence={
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
        artifacts="event-log run-summary task-summary hook-event hook-result",
        must_not_claim="babysitter-agent's install or setup behaviour",
    ),
    Path(
        "agent-mux-session",
        identifiers="agent-run-id agent-session-id",
        ending="agent-ending",
        evidence={
            "invocation": ("agent-mux invocation", "invocation"),
            "event-log": ("agent-mux event log", "event-log"),
        },
        artifacts="event-log",
        must_not_claim="a correct Babysitter journal, unless a plugin invokes Babysitter",
    ),
    Path(
        "babysitter-agent-runtime",
        identifiers="run-session-id sdk-run-id effect-ids",
        ending="sdk-ending",
        evidence={
            "command": ("babysitter-agent command", "runtime-command"),
            "progress": ("Progress events", "progress"),
            "backend": ("Selected backend", "backend"),
            "process": ("Process path and fingerprint", "process-digest"),
            "sdk-run": ("SDK run", "run-folder posted-results"),
            "model-trace": ("Model trace or mock transcript", "model-trace"),
        },
        artifacts="run-summary task-summary",
        must_not_claim="harness plugin installation",
    ),
    Path(
        "sdk-run-loop",
        identifiers="sdk-run-id effect-ids",
        ending="sdk-ending",
        evidence={
            "create": ("run:create output", "create-output"),
            "folder": ("Run folder", "run-folder"),
            "iterate": ("run:iterate outputs", "iterate-output"),
            "pending": ("task:list before each post", "pending-lists"),
            "posts": ("task:post for each effect", "post-outputs"),
        },
        artifacts="run-summary task-summary",
        must_not_claim="provider or external harness behaviour",
    ),
    Path(
        "hooks-mux",
        identifiers="hook-session-id",
        ending="normalized-event",
        evidence={
            "raw": ("Native payload", "raw-payload"),
            "command": ("CLI command", "hook-command"),
            "capabilities": ("Adapter capabilities", "adapter-capabilities"),
            "event": ("Normalized event", "event-fields"),
            "handlers": ("Handler plan and results", "handler-plan handler-process"),
            "output": ("Merged result and output", "merged-result persisted-env rendered-output"),
        },
        artifacts="hook-event hook-result",
        must_not_claim="the agent-mux session lifecycle",
    ),
    Path(
        "transport-mux",
        identifiers="trace-owner",
        ending="request-endings",
        evidence={
            "launch": ("Launch decision", "launch-decision env-diff"),
            "route": ("Route request", "route-request upstream trace-id"),
            "stream": ("Stream evidence", "whole-stream"),
            "scope": ("Statement of scope", "scope-statement|sdk-ending"),
        },
        artifacts="trace",
        must_not_claim="plugin or harness installation, hook normalization or a Babysitter run's lifecycle",
    ),
    Path(
        "sdk-setup",
        identifiers="",
        ending="command-results",
        evidence={"install": ("Install output", "harness-install|plugin-install")},
        artifacts="",
        must_not_claim="a correct babysitter-agent runtime",
    ),
    Path(
        "agent-mux-plugin-manager",
        identifiers="",
        ending="command-results",
        evidence={
            "capability": ("Adapter capability", "capability-check"),
            "commands": ("Plugin commands", "manager-install manager-list manager-uninstall"),
        },
        artifacts="",
        must_not_claim="plugin support in every agent",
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
    PLUGIN_MODE: InstallMode(
        ("claude", "codex", "gemini", "pi"),
        {
            "install": ("Installs the harness and the plugin", "harness-install plugin-install"),
            "prompt": ("Prompts with a Babysitter command", "plugin-prompt"),
            "run": ("Proves a run with its effects", "run-folder effect-ids"),
            "hooks": ("Proves a normalized stop hook", "stop-hook normalized-event"),
            **_THROUGH_PROXY,
        },
    ),
    VANILLA_MODE: InstallMode(
        ("claude", "codex", "gemini", "pi", "babysitter"),
        {"install": ("Installs the harness", "harness-install"), **_THROUGH_PROXY},
    ),
}
