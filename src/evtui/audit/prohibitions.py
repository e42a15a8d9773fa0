"""Invalid combinations, what each path must not claim, and the capability matrix."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Prohibition:
    id: str
    kind: Literal["combination", "overclaim"]
    path: str
    """Where it applies; everywhere if empty."""
    when: str
    """Probes that must all hold. The first supplies the record."""
    what: str
    why: str


PROHIBITIONS = (
    Prohibition(
        "runtime-with-install",
        "combination",
        "babysitter-agent-runtime",
        "ran-harness-install|ran-plugin-install",
        "A babysitter-agent test runs an install command",
        "That tests SDK setup. Move it to an sdk-setup scenario and preinstall the backend.",
    ),
    Prohibition(
        "ungated-codex-plugin",
        "combination",
        "",
        "codex-manager-install !capability-check",
        "A test installs a Codex plugin through agent-mux without checking supportsPlugins",
        "Codex reports supportsPlugins: false. Check it first and skip, or use harness:install-plugin.",
    ),
    Prohibition(
        "transport-with-plugin",
        "combination",
        "transport-mux",
        "claims-plugin-install|ran-plugin-install|manager-install",
        "A transport-mux test asserts plugin installation",
        "SDK setup or agent-mux's plugin manager owns that. Give it a scenario of its own.",
    ),
    Prohibition(
        "transport-with-harness",
        "combination",
        "transport-mux",
        "ran-harness-install",
        "A transport-mux test runs harness:install",
        "SDK setup owns that. Move it to an sdk-setup scenario.",
    ),
    Prohibition(
        "transport-with-hooks",
        "combination",
        "transport-mux",
        "claims-hook-normalization",
        "A transport-mux test asserts hook normalization",
        "hooks-mux owns that. Claim it in a hooks-mux scenario.",
    ),
    Prohibition(
        "transport-with-completion",
        "combination",
        "transport-mux",
        "claims-run-completion !sdk-ending",
        "A transport-mux test claims Babysitter run completion by itself",
        "Only the SDK's journal shows that. Drop the claim, or capture the run folder.",
    ),
    Prohibition(
        "hooks-with-session",
        "combination",
        "hooks-mux",
        "claims-agent-session !agent-ending",
        "A hooks-mux fixture claims agent-mux session coverage",
        "agent-mux owns the session's lifecycle. Drop the claim, or capture its event log.",
    ),
    Prohibition(
        "bridged-agent-core",
        "combination",
        "",
        "on-agent-core claims-harness-bridge|bridged-backend",
        "agent-core is routed through agent-mux's external-harness bridge",
        "babysitter-agent runs agent-core directly. Claim P7, or pick an external harness.",
    ),
    Prohibition(
        "text-only-plugin-smoke",
        "combination",
        "agent-mux-plugin",
        "plugin-prompt test-finished !sdk-run-id !run-check !hook-log !stop-hook",
        "A /babysitter:call smoke test checks only the agent's final text",
        "It must assert the run's ID, events and terminal state, and hook evidence.",
    ),
    Prohibition(
        "bridged-pi",
        "combination",
        "",
        "on-pi claims-harness-bridge|bridged-backend",
        "pi is routed through babysitter-agent's agent-mux bridge",
        "babysitter-agent runs pi directly. Pick an external harness for the bridge.",
    ),
    Prohibition(
        "run-loop-claims-provider",
        "overclaim",
        "sdk-run-loop",
        "claims-provider",
        "An SDK run-loop test claims provider or external harness behaviour",
        "Drop the claim, or declare the path that runs the harness.",
    ),
    Prohibition(
        "setup-claims-runtime",
        "overclaim",
        "sdk-setup",
        "claims-agent-runtime|claims-run-completion",
        "A setup test claims runtime behaviour",
        "A job that covers only setup is not a runtime E2E. Drop the claim.",
    ),
    Prohibition(
        "session-claims-journal",
        "overclaim",
        "agent-mux-session",
        "claims-run-completion !plugin-prompt",
        "An agent-mux session test claims a Babysitter run, and no plugin invokes Babysitter",
        "Drop the claim, or start the run with a plugin command on the agent-mux-plugin path.",
    ),
    Prohibition(
        "manager-claims-every-agent",
        "overclaim",
        "agent-mux-plugin-manager",
        "gated-manager-command !capability-check",
        "A plugin-manager test assumes plugin support in an agent that may lack it",
        "Record the adapter's supportsPlugins before running plugin commands on it.",
    ),
    Prohibition(
        "plugin-claims-runtime",
        "overclaim",
        "agent-mux-plugin",
        "claims-agent-runtime",
        "A plugin test claims babysitter-agent behaviour",
        "Claim it in a babysitter-agent-runtime scenario.",
    ),
    Prohibition(
        "runtime-claims-plugin",
        "overclaim",
        "babysitter-agent-runtime",
        "claims-plugin-install",
        "A babysitter-agent test claims harness plugin installation",
        "Claim it in an sdk-setup or agent-mux-plugin scenario.",
    ),
    Prohibition(
        "vanilla-claims-plugin",
        "overclaim",
        "",
        "claims-plugin-hooks|plugin-prompt vanilla-install",
        "A vanilla install claims or uses the Babysitter plugin",
        "Use the babysitter-plugin install mode, or a plain prompt and no plugin claim.",
    ),
)


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    aliases: tuple[str, ...] = ()
    gated: tuple[str, ...] = ()
    """Paths that it may take once its plugin support is proven."""
    barred: tuple[str, ...] = ()


_PLUGIN_PATHS = ("agent-mux-plugin", "agent-mux-plugin-manager")
_AGENTS = (
    Agent("claude", ("claude-code",)),
    Agent("codex", gated=_PLUGIN_PATHS),
    Agent("gemini", ("gemini-cli",), gated=_PLUGIN_PATHS),
    Agent("agent-core", ("internal",), barred=(*_PLUGIN_PATHS, "agent-mux-session", "sdk-setup")),
    Agent("pi", gated=("agent-mux-plugin-manager",)),
    Agent("babysitter", ("babysitter-agent", "genty"), barred=("agent-mux-plugin",)),
)
AGENTS = {name: agent for agent in _AGENTS for name in (agent.name, *agent.aliases)}


def agent_name(said: str) -> str:
    """agent-mux's name for a harness."""
    return AGENTS[said].name if said in AGENTS else said
