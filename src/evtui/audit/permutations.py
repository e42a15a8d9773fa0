"""The permutations and flows that a scenario may claim. Evidence is named by its probes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

NO_MODEL, MODEL_BACKED, EITHER = "no-model", "model-backed", ""


@dataclass(frozen=True, slots=True)
class Permutation:
    id: str
    lane: str
    title: str
    needs: str
    asserts: str = ""
    """The topics that naming it makes a claim about, which some paths must not."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """The failures that it sets out to cause: a pattern for the signature, by rule."""
    instead: str = ""
    """Evidence of a skip that meets the claim without covering the permutation."""


_BAD_REQUESTS = {"transport.rejected": "40[01345]|41[35]|422|501"}
_TIMEOUT = {"transport.timeout": ".*"}
_GIVING_UP = _TIMEOUT | {
    "transport.cancelled": ".*",
    "agent.aborted": "aborted|interrupted|timeout|inactivity",
}
_REFUSED_LAUNCH = {"setup.launch-refused": ".*", "setup.command-failed": ".*"}
_NO_PLUGINS = {"capability.unsupported": ".*", "setup.command-failed": ".*"}

_LAUNCH_CASES = "launch-native launch-forced launch-if-needed launch-forbidden"
_PLUGIN_RUN = "plugin-prompt event-log run-completed session-joins-run stop-hook"
_PLUGIN_TOPICS = "provider plugin-install plugin-hooks run-completion agent-session"

STACK = (
    Permutation(
        "P1",
        NO_MODEL,
        "SDK run loop with a mocked stop hook",
        "create-output pending-lists post-outputs iterate-output completion-proof hook-log",
        "run-completion",
    ),
    Permutation(
        "P2", NO_MODEL, "Installer dry runs", "install-plan plugin-target repeated-install", "plugin-install"
    ),
    Permutation(
        "P3",
        NO_MODEL,
        "agent-mux with a mock adapter and runtime hooks",
        "session-start prompt session-end stop-decision|gateway-stop-decision",
        "agent-session",
    ),
    Permutation(
        "P4",
        NO_MODEL,
        "agent-mux's plugin manager",
        "manager-list manager-install manager-uninstall manager-update capability-error",
        "plugin-install",
        _NO_PLUGINS,
    ),
    Permutation(
        "P5",
        NO_MODEL,
        "transport-mux routes and codecs",
        "rejected-token bad-request count-tokens whole-stream plain-reply route-matrix",
        failures=_BAD_REQUESTS,
    ),
    Permutation(
        "P5a",
        NO_MODEL,
        "Env bridge and launch decision",
        f"env-diff proxy-config {_LAUNCH_CASES}",
        failures=_REFUSED_LAUNCH,
    ),
    Permutation(
        "P6",
        NO_MODEL,
        "hooks-mux payload fixtures",
        "session-hook tool-hook stop-event merged-result",
        "hook-normalization",
    ),
    Permutation(
        "P7",
        MODEL_BACKED,
        "babysitter-agent on agent-core",
        "progress on-agent-core posted-results sdk-ending model-trace",
        "provider agent-runtime run-completion",
    ),
    Permutation(
        "P8",
        MODEL_BACKED,
        "babysitter-agent through the harness bridge",
        "runtime-command on-external-harness session-start sdk-ending !ran-harness-install !ran-plugin-install",
        "provider agent-runtime run-completion agent-session harness-bridge",
    ),
    Permutation(
        "P9",
        MODEL_BACKED,
        "Claude with the Babysitter plugin",
        f"is-claude harness-install plugin-install {_PLUGIN_RUN}",
        _PLUGIN_TOPICS,
    ),
    Permutation(
        "P10",
        EITHER,
        "Codex with the Babysitter plugin",
        f"is-codex plugin-install {_PLUGIN_RUN}",
        _PLUGIN_TOPICS,
        instead="capability-skip",
    ),
    Permutation(
        "P11",
        MODEL_BACKED,
        "An agent-core stream over transport-mux",
        "from-agent-core whole-stream gave-up model-trace",
        "provider",
        _GIVING_UP,
    ),
    Permutation(
        "P12",
        MODEL_BACKED,
        "An external harness through the proxy",
        "through-proxy env-diff whole-stream metrics agent-run-id",
        "provider",
    ),
    Permutation(
        "P13",
        NO_MODEL,
        "agent-mux hooks bridged to hooks-mux",
        "hook-bridge normalized-phase !sdk-run-id !credential-gate",
        "hook-normalization",
    ),
    Permutation(
        "P14",
        NO_MODEL,
        "The no-model stack matrix",
        "install-dry-run|matrix-summary agent-command|matrix-summary proxy-request",
    ),
)
TRANSPORT = (
    Permutation(
        "transport-routes", NO_MODEL, "Package routes and codecs", "route-matrix", failures=_BAD_REQUESTS
    ),
    Permutation("transport-env", NO_MODEL, "Runtime env bridge", "proxy-env"),
    Permutation(
        "transport-launch", NO_MODEL, "agent-mux launch decision", _LAUNCH_CASES, failures=_REFUSED_LAUNCH
    ),
    Permutation(
        "transport-agent-core",
        EITHER,
        "An agent-core stream through transport",
        "from-agent-core whole-stream cancellation timeout usage",
        failures=_GIVING_UP,
    ),
    Permutation(
        "transport-harness",
        MODEL_BACKED,
        "An external harness through agent-mux's proxy",
        "through-proxy env-diff whole-stream agent-run-id",
        "provider",
    ),
    Permutation(
        "transport-passthrough",
        EITHER,
        "Passthrough provider bridge",
        "passthrough passthrough-failure timeout",
        failures=_TIMEOUT | {"transport.error": "50[0-4]"},
    ),
)
FLOWS = (
    Permutation(
        "PF-1",
        NO_MODEL,
        "An SDK run to completion",
        "run-folder pending-lists post-outputs run-completed",
        "run-completion",
    ),
    Permutation(
        "PF-2",
        NO_MODEL,
        "Claude's hooks",
        "is-claude session-hook tool-hook stop-event rendered-output env-session",
        "hook-normalization",
    ),
    Permutation(
        "PF-3",
        NO_MODEL,
        "Codex's hooks",
        "is-codex session-hook tool-hook support-levels handler-env",
        "hook-normalization",
    ),
    Permutation(
        "PF-4", NO_MODEL, "A mock agent-mux session", "agent-run-id event-log agent-ending", "agent-session"
    ),
    Permutation(
        "PF-5", NO_MODEL, "A proxy round trip", "whole-stream plain-reply gave-up", failures=_GIVING_UP
    ),
    Permutation(
        "PF-6",
        EITHER,
        "babysitter-agent on agent-core",
        "progress on-agent-core sdk-ending",
        "agent-runtime run-completion",
    ),
    Permutation(
        "PF-7",
        MODEL_BACKED,
        "Claude and the plugin, end to end",
        "is-claude plugin-install plugin-prompt event-log sdk-ending stop-hook",
        _PLUGIN_TOPICS,
    ),
    Permutation(
        "PF-8",
        EITHER,
        "Codex and the plugin, end to end",
        "is-codex plugin-install plugin-prompt event-log sdk-ending stop-hook",
        _PLUGIN_TOPICS,
        instead="capability-skip",
    ),
    Permutation(
        "PF-9",
        MODEL_BACKED,
        "A live session through the proxy",
        "launch-decision route-request whole-stream agent-completed",
        "provider agent-session",
    ),
)
ALL = (*STACK, *TRANSPORT, *FLOWS)
_BY_ID = {permutation.id.lower(): permutation for permutation in ALL}


def named(id: str) -> Permutation | None:
    return _BY_ID.get(id.strip().lower())
