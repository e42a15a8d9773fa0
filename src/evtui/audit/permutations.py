"""The permutations and flows that a scenario may claim, and the evidence that each needs, given as probe names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evtui.analysis.runner.expectations import MODEL_BACKED, NO_MODEL

EITHER = ""
ANY_SIGNATURE = ()


@dataclass(frozen=True, slots=True)
class Permutation:
    id: str
    lane: str
    title: str
    needs: str
    asserts: str = ""
    """The topics that a scenario claims by naming this permutation. Some paths must not claim some topics."""
    failures: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The failures that the permutation causes on purpose, as finding signatures by rule ID."""
    instead: str = ""
    """A probe for a skip that satisfies the claim without covering the permutation."""

    def requires(self, rule_id: str, signature: str) -> bool:
        signatures = self.failures.get(rule_id)
        return signatures is not None and (signatures == ANY_SIGNATURE or signature in signatures)


_BAD_REQUESTS = {"transport.rejected": ("400", "401", "403", "404", "405", "413", "415", "422", "501")}
_TIMEOUT = {"transport.timeout": ANY_SIGNATURE}
_GIVING_UP = _TIMEOUT | {
    "transport.cancelled": ANY_SIGNATURE,
    "agent.aborted": ("aborted", "interrupted", "timeout", "inactivity"),
}
_LAUNCH_FAILURES = {"setup.launch-refused": ANY_SIGNATURE, "setup.command-failed": ANY_SIGNATURE}
_NO_PLUGINS = {"capability.unsupported": ANY_SIGNATURE, "setup.command-failed": ANY_SIGNATURE}

_LAUNCH_CASES = "launch-native launch-forced launch-if-needed launch-forbidden"
_PLUGIN_RUN = "plugin-prompt event-log run-completed session-joins-run stop-hook"
_PLUGIN_TOPICS = "provider plugin-install plugin-hooks run-completion agent-session"

STACK = (
    Permutation(
        "P1",
        NO_MODEL,
        "SDK run loop with a mocked stop hook",
        needs="create-output pending-lists post-outputs iterate-output completion-proof hook-log",
        asserts="run-completion",
    ),
    Permutation(
        "P2",
        NO_MODEL,
        "Installer dry runs",
        needs="install-plan plugin-target repeated-install",
        asserts="plugin-install",
    ),
    Permutation(
        "P3",
        NO_MODEL,
        "agent-mux with a mock adapter and runtime hooks",
        needs="session-start prompt session-end stop-decision|gateway-stop-decision",
        asserts="agent-session",
    ),
    Permutation(
        "P4",
        NO_MODEL,
        "agent-mux's plugin manager",
        needs="manager-list manager-install manager-uninstall manager-update capability-error",
        asserts="plugin-install",
        failures=_NO_PLUGINS,
    ),
    Permutation(
        "P5",
        NO_MODEL,
        "transport-mux routes and codecs",
        needs="rejected-token bad-request count-tokens whole-stream plain-reply route-matrix",
        failures=_BAD_REQUESTS,
    ),
    Permutation(
        "P5a",
        NO_MODEL,
        "Env bridge and launch decision",
        needs=f"env-diff proxy-config {_LAUNCH_CASES}",
        failures=_LAUNCH_FAILURES,
    ),
    Permutation(
        "P6",
        NO_MODEL,
        "hooks-mux payload fixtures",
        needs="session-hook tool-hook stop-event merged-result",
        asserts="hook-normalization",
    ),
    Permutation(
        "P7",
        MODEL_BACKED,
        "babysitter-agent on agent-core",
        needs="progress on-agent-core posted-results sdk-ending model-trace",
        asserts="provider agent-runtime run-completion",
    ),
    Permutation(
        "P8",
        MODEL_BACKED,
        "babysitter-agent through the harness bridge",
        needs="runtime-command on-external-harness session-start sdk-ending !ran-harness-install !ran-plugin-install",
        asserts="provider agent-runtime run-completion agent-session harness-bridge",
    ),
    Permutation(
        "P9",
        MODEL_BACKED,
        "Claude with the Babysitter plugin",
        needs=f"is-claude harness-install plugin-install {_PLUGIN_RUN}",
        asserts=_PLUGIN_TOPICS,
    ),
    Permutation(
        "P10",
        EITHER,
        "Codex with the Babysitter plugin",
        needs=f"is-codex plugin-install {_PLUGIN_RUN}",
        asserts=_PLUGIN_TOPICS,
        instead="capability-skip",
    ),
    Permutation(
        "P11",
        MODEL_BACKED,
        "An agent-core stream over transport-mux",
        needs="from-agent-core whole-stream gave-up model-trace",
        asserts="provider",
        failures=_GIVING_UP,
    ),
    Permutation(
        "P12",
        MODEL_BACKED,
        "An external harness through the proxy",
        needs="through-proxy env-diff whole-stream metrics agent-run-id",
        asserts="provider",
    ),
    Permutation(
        "P13",
        NO_MODEL,
        "agent-mux hooks bridged to hooks-mux",
        needs="hook-bridge normalized-phase !sdk-run-id !credential-gate",
        asserts="hook-normalization",
    ),
    Permutation(
        "P14",
        NO_MODEL,
        "The no-model stack matrix",
        needs="install-dry-run|matrix-summary agent-command|matrix-summary proxy-request",
    ),
)
TRANSPORT = (
    Permutation(
        "transport-routes",
        NO_MODEL,
        "Package routes and codecs",
        needs="route-matrix",
        failures=_BAD_REQUESTS,
    ),
    Permutation("transport-env", NO_MODEL, "Runtime env bridge", needs="proxy-env"),
    Permutation(
        "transport-launch",
        NO_MODEL,
        "agent-mux launch decision",
        needs=_LAUNCH_CASES,
        failures=_LAUNCH_FAILURES,
    ),
    Permutation(
        "transport-agent-core",
        EITHER,
        "An agent-core stream through transport",
        needs="from-agent-core whole-stream cancellation timeout usage",
        failures=_GIVING_UP,
    ),
    Permutation(
        "transport-harness",
        MODEL_BACKED,
        "An external harness through agent-mux's proxy",
        needs="through-proxy env-diff whole-stream agent-run-id",
        asserts="provider",
    ),
    Permutation(
        "transport-passthrough",
        EITHER,
        "Passthrough provider bridge",
        needs="passthrough passthrough-failure timeout",
        failures=_TIMEOUT | {"transport.error": ("500", "501", "502", "503", "504")},
    ),
)
FLOWS = (
    Permutation(
        "PF-1",
        NO_MODEL,
        "An SDK run to completion",
        needs="run-folder pending-lists post-outputs run-completed",
        asserts="run-completion",
    ),
    Permutation(
        "PF-2",
        NO_MODEL,
        "Claude's hooks",
        needs="is-claude session-hook tool-hook stop-event rendered-output env-session",
        asserts="hook-normalization",
    ),
    Permutation(
        "PF-3",
        NO_MODEL,
        "Codex's hooks",
        needs="is-codex session-hook tool-hook support-levels handler-env",
        asserts="hook-normalization",
    ),
    Permutation(
        "PF-4",
        NO_MODEL,
        "A mock agent-mux session",
        needs="agent-run-id event-log agent-ending",
        asserts="agent-session",
    ),
    Permutation(
        "PF-5", NO_MODEL, "A proxy round trip", needs="whole-stream plain-reply gave-up", failures=_GIVING_UP
    ),
    Permutation(
        "PF-6",
        EITHER,
        "babysitter-agent on agent-core",
        needs="progress on-agent-core sdk-ending",
        asserts="agent-runtime run-completion",
    ),
    Permutation(
        "PF-7",
        MODEL_BACKED,
        "Claude and the plugin, end to end",
        needs="is-claude plugin-install plugin-prompt event-log sdk-ending stop-hook",
        asserts=_PLUGIN_TOPICS,
    ),
    Permutation(
        "PF-8",
        EITHER,
        "Codex and the plugin, end to end",
        needs="is-codex plugin-install plugin-prompt event-log sdk-ending stop-hook",
        asserts=_PLUGIN_TOPICS,
        instead="capability-skip",
    ),
    Permutation(
        "PF-9",
        MODEL_BACKED,
        "A live session through the proxy",
        needs="launch-decision route-request whole-stream agent-completed",
        asserts="provider agent-session",
    ),
)
ALL = (*STACK, *TRANSPORT, *FLOWS)
_BY_ID = {permutation.id.lower(): permutation for permutation in ALL}


def named(id: str) -> Permutation | None:
    return _BY_ID.get(id.strip().lower())
