"""Invalid combinations, what each path must not claim, and the capability matrix."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Prohibition:
    id: str
    kind: Literal["combination", "overclaim"]
    path: str
    """The primary path that the prohibition applies to. Empty for every path."""
    when: str
    """The probes that are all met when the prohibition is broken. The first supplies the citation."""
    what: str
    why: str


PROHIBITIONS = (
    Prohibition(
        "runtime-with-install",
        "combination",
        path="babysitter-agent-runtime",
        when="ran-harness-install|ran-plugin-install",
        what="A babysitter-agent test runs an install command",
        why="That tests SDK setup. Move it to an sdk-setup scenario and preinstall the backend.",
    ),
    Prohibition(
        "ungated-codex-plugin",
        "combination",
        path="",
        when="codex-manager-install !capability-check",
        what="A test installs a Codex plugin through agent-mux without checking supportsPlugins",
        why="Codex reports supportsPlugins: false. Check it first and skip, or use harness:install-plugin.",
    ),
    Prohibition(
        "transport-with-plugin",
        "combination",
        path="transport-mux",
        when="claims-plugin-install|ran-plugin-install|manager-install",
        what="A transport-mux test asserts plugin installation",
        why="SDK setup or agent-mux's plugin manager owns that. Give it a scenario of its own.",
    ),
    Prohibition(
        "transport-with-harness",
        "combination",
        path="transport-mux",
        when="ran-harness-install",
        what="A transport-mux test runs harness:install",
        why="SDK setup owns that. Move it to an sdk-setup scenario.",
    ),
    Prohibition(
        "transport-with-hooks",
        "combination",
        path="transport-mux",
        when="claims-hook-normalization",
        what="A transport-mux test asserts hook normalization",
        why="hooks-mux owns that. Claim it in a hooks-mux scenario.",
    ),
    Prohibition(
        "transport-with-completion",
        "combination",
        path="transport-mux",
        when="claims-run-completion !sdk-ending",
        what="A transport-mux test claims Babysitter run completion by itself",
        why="Only the SDK's journal shows that. Drop the claim, or capture the run folder.",
    ),
    Prohibition(
        "hooks-with-session",
        "combination",
        path="hooks-mux",
        when="claims-agent-session !agent-ending",
        what="A hooks-mux fixture claims agent-mux session coverage",
        why="agent-mux owns the session's lifecycle. Drop the claim, or capture its event log.",
    ),
    Prohibition(
        "bridged-agent-core",
        "combination",
        path="",
        when="on-agent-core claims-harness-bridge|bridged-backend",
        what="agent-core is routed through agent-mux's external-harness bridge",
        why="babysitter-agent runs agent-core directly. Claim P7, or pick an external harness.",
    ),
    Prohibition(
        "text-only-plugin-smoke",
        "combination",
        path="agent-mux-plugin",
        when="plugin-prompt test-finished !sdk-run-id !run-check !hook-log !stop-hook",
        what="A /babysitter:call smoke test checks only the agent's final text",
        why="It must assert the run's ID, events and terminal state, and hook evidence.",
    ),
    Prohibition(
        "bridged-pi",
        "combination",
        path="",
        when="on-pi claims-harness-bridge|bridged-backend",
        what="pi is routed through babysitter-agent's agent-mux bridge",
        why="babysitter-agent runs pi directly. Pick an external harness for the bridge.",
    ),
    Prohibition(
        "run-loop-claims-provider",
        "overclaim",
        path="sdk-run-loop",
        when="claims-provider",
        what="An SDK run-loop test claims provider or external harness behaviour",
        why="Drop the claim, or declare the path that runs the harness.",
    ),
    Prohibition(
        "setup-claims-runtime",
        "overclaim",
        path="sdk-setup",
        when="claims-agent-runtime|claims-run-completion",
        what="A setup test claims runtime behaviour",
        why="A job that covers only setup is not a runtime E2E. Drop the claim.",
    ),
    Prohibition(
        "session-claims-journal",
        "overclaim",
        path="agent-mux-session",
        when="claims-run-completion !plugin-prompt",
        what="An agent-mux session test claims a Babysitter run, and no plugin invokes Babysitter",
        why="Drop the claim, or start the run with a plugin command on the agent-mux-plugin path.",
    ),
    Prohibition(
        "manager-claims-every-agent",
        "overclaim",
        path="agent-mux-plugin-manager",
        when="gated-manager-command !capability-check",
        what="A plugin-manager test assumes plugin support in an agent that may lack it",
        why="Record the adapter's supportsPlugins before running plugin commands on it.",
    ),
    Prohibition(
        "plugin-claims-runtime",
        "overclaim",
        path="agent-mux-plugin",
        when="claims-agent-runtime",
        what="A plugin test claims babysitter-agent behaviour",
        why="Claim it in a babysitter-agent-runtime scenario.",
    ),
    Prohibition(
        "runtime-claims-plugin",
        "overclaim",
        path="babysitter-agent-runtime",
        when="claims-plugin-install",
        what="A babysitter-agent test claims harness plugin installation",
        why="Claim it in an sdk-setup or agent-mux-plugin scenario.",
    ),
    Prohibition(
        "vanilla-claims-plugin",
        "overclaim",
        path="",
        when="claims-plugin-hooks|plugin-prompt vanilla-install",
        what="A vanilla install claims or uses the Babysitter plugin",
        why="Use the babysitter-plugin install mode, or a plain prompt and no plugin claim.",
    ),
)


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    aliases: tuple[str, ...] = ()
    gated: tuple[str, ...] = ()
    """The paths that the agent may take only if its plugin support is proven."""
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


def agent_name(harness: str) -> str:
    """Returns agent-mux's name for a harness."""
    return AGENTS[harness].name if harness in AGENTS else harness
