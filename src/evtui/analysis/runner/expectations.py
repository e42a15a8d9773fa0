"""What a scenario is meant to test: its primary path, lane and install mode, declared or inferred."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from evtui.analysis.links.chains import Chain
from evtui.analysis.runner.installs import own_installs
from evtui.analysis.scenario import Scenario
from evtui.formats import agent_mux, live_stack
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.runner.commands import Program
from evtui.model.sdk.runs import SdkRun

NO_MODEL, MODEL_BACKED = "no-model", "model-backed"
PLUGIN_MODE, VANILLA_MODE = "babysitter-plugin", "vanilla"
_PATHS_WITH_RUN = ("agent-mux-plugin", "babysitter-agent-runtime", "sdk-run-loop")
_PATHS = (
    *_PATHS_WITH_RUN,
    *("agent-mux-session", "hooks-mux", "transport-mux", "sdk-setup", "agent-mux-plugin-manager"),
)
_AUGUST_NAMES = {"adapters": "agent-mux", "hooks-adapter": "hooks-mux", "transport-adapter": "transport-mux"}
_PLUGIN_COMMAND = re.compile(r"\s*[/$]babysitter[:\s]")


class SentPrompt(NamedTuple):
    text: str
    cite: Cite


def is_run_expected(scenario: Scenario) -> bool:
    """True if the primary path involves an SDK run, or a session was sent a command of an installed plugin."""
    if primary_path(scenario) in _PATHS_WITH_RUN:
        return True
    return install_mode(scenario) != VANILLA_MODE and plugin_prompt(scenario, scenario.agent_runs) is not None


def primary_path(scenario: Scenario) -> str:
    return declared_path(scenario) or _inferred_path(scenario)


def declared_path(scenario: Scenario) -> str:
    """Returns the known path that `scenario.json` names, in any spelling that the requirements use, or ""."""
    name = "-".join(scenario.declaration.primary_path.lower().split()) if scenario.declaration else ""
    for august, may in _AUGUST_NAMES.items():
        name = name.replace(august, may)
    name = re.sub("-(?:fixture|route|path|e2e)$", "", name)
    return name if name in _PATHS else ""


def _inferred_path(scenario: Scenario) -> str:
    has_plugin_prompt = plugin_prompt(scenario, scenario.agent_runs) is not None
    if scenario.live_tests:
        mode = install_mode(scenario)
        is_plugin = mode == PLUGIN_MODE if mode else has_plugin_prompt
        return "agent-mux-plugin" if is_plugin else "agent-mux-session"
    if scenario.has_agent_progress:
        return "babysitter-agent-runtime"
    if scenario.agent_runs:
        return "agent-mux-plugin" if main_run(scenario) or has_plugin_prompt else "agent-mux-session"
    layers = {
        "sdk-run-loop": main_run(scenario),
        "transport-mux": scenario.traces or scenario.files(agent_mux.LAUNCH_PLAN),
        "hooks-mux": any(hook.phase for hook in scenario.hooks),
        "agent-mux-plugin-manager": any(
            command.exit_code is not None and command.runs(Program.AMUX_PLUGIN)
            for command in scenario.commands
        ),
        "sdk-setup": own_installs(scenario),
    }
    return next((name for name, is_present in layers.items() if is_present), "")


def lane(scenario: Scenario) -> str:
    """Returns `no-model` or `model-backed`, or "" if the evidence shows neither."""
    declared = scenario.declaration.lane.lower() if scenario.declaration else ""
    for name in (NO_MODEL, MODEL_BACKED):
        if declared.startswith(name):
            return name
    if scenario.live_tests:
        return MODEL_BACKED
    return NO_MODEL if scenario.files(live_stack.NO_MODEL_SUMMARY) else ""


def install_mode(scenario: Scenario) -> str:
    if scenario.declaration and scenario.declaration.install_mode:
        return scenario.declaration.install_mode
    return scenario.live_tests[0].install_mode if scenario.live_tests else ""


def main_chain(scenario: Scenario) -> Chain | None:
    """Returns the last launched chain that has an SDK run, or else the last launched chain."""
    chains = [chain for chain in scenario.chains if chain.is_launched]
    return max(reversed(chains), key=lambda chain: chain.run is not None, default=None)


def main_run(scenario: Scenario) -> SdkRun | None:
    """Returns the main chain's SDK run, or else the newest run that has a process."""
    if (chain := main_chain(scenario)) and chain.run:
        return chain.run
    return next((run for run in reversed(scenario.sdk_runs) if not run.is_bare), None)


def prompts(scenario: Scenario, runs: Iterable[Session]) -> list[SentPrompt]:
    """Returns the prompts that are stored as text, in these session logs or on a command line."""
    found = [SentPrompt(prompt.message, prompt.cite) for run in runs for prompt in run.prompts]
    return found + [
        SentPrompt(text, command.cite) for command in scenario.commands for text in command.prompts
    ]


def plugin_prompt(scenario: Scenario, runs: Iterable[Session]) -> Cite | None:
    """Cites the first prompt that is a Babysitter command."""
    launches = (command for command in scenario.commands if command.starts_agent)
    arguments = [SentPrompt(argument, launch.cite) for launch in launches for argument in launch.argv]
    found = (prompt for prompt in prompts(scenario, runs) + arguments if _PLUGIN_COMMAND.match(prompt.text))
    return next((prompt.cite for prompt in found), None)


def has_transcript(scenario: Scenario) -> bool:
    return any(format.producer or format is live_stack.LIVE_OUTPUT for format in scenario.by_format)
