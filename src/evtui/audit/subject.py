"""What an audit is about: the scenario's path, lane and claims, and the runs that stand for it."""

import re
from functools import cached_property

from evtui import values
from evtui.audit.paths import PATHS, Path
from evtui.formats import agent_mux, live_stack, sdk_cli
from evtui.model import Cite, Scenario
from evtui.model.agent.runs import AgentRun
from evtui.model.runner.commands import Command
from evtui.model.sdk.outputs import Output
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.chains import Chain
from evtui.model.transport.traces import Request

_AUGUST_NAMES = {"adapters": "agent-mux", "hooks-adapter": "hooks-mux", "transport-adapter": "transport-mux"}
_PLUGIN_COMMAND = re.compile(r"\s*[/$]babysitter[:\s]")


class Subject:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.declaration = scenario, scenario.declaration
        self.test = next(iter(scenario.live_tests), None)

    def declares(self, *keys: str) -> Cite | None:
        """The first of these fields that `scenario.json` fills in."""
        record = self.declaration.record if self.declaration else None
        return next((Cite(record, key) for key in keys if record and record.get(key)), None)

    @cached_property
    def declared_path(self) -> Path | None:
        name = "-".join(self.declaration.primary_path.lower().split()) if self.declaration else ""
        for august, may in _AUGUST_NAMES.items():
            name = name.replace(august, may)
        return PATHS.get(re.sub("-(?:fixture|route|path|e2e)$", "", name))

    @cached_property
    def path(self) -> Path | None:
        return self.declared_path or PATHS.get(self._inferred_path())

    def _inferred_path(self) -> str:
        scenario = self.scenario
        if self.test:
            is_plugin = self.install_mode == "babysitter-plugin" or (
                not self.install_mode and self.plugin_prompt
            )
            return "agent-mux-plugin" if is_plugin else "agent-mux-session"
        if scenario.files(sdk_cli.AGENT_PROGRESS, sdk_cli.AGENT_PROGRESS_EVENTS):
            return "babysitter-agent-runtime"
        if scenario.agent_runs:
            return "agent-mux-plugin" if self.run or self.plugin_prompt else "agent-mux-session"
        layers = {
            "sdk-run-loop": self.run,
            "transport-mux": scenario.traces or scenario.files(agent_mux.LAUNCH_PLAN),
            "hooks-mux": any(hook.phase for hook in scenario.hooks),
            "agent-mux-plugin-manager": self.plugin_commands,
            "sdk-setup": self.installs,
        }
        return next((name for name, is_present in layers.items() if is_present), "")

    @cached_property
    def lane(self) -> str:
        """`no-model`, `model-backed`, or nothing if the evidence does not say."""
        said = self.declaration.lane.lower() if self.declaration else ""
        if lane := next((lane for lane in ("no-model", "model-backed") if said.startswith(lane)), ""):
            return lane
        if self.test:
            return "model-backed"
        return "no-model" if self.scenario.files(live_stack.NO_MODEL_SUMMARY) else ""

    @cached_property
    def install_mode(self) -> str:
        said = [self.declaration.record.string("installMode")] if self.declaration else []
        if self.test:
            said.append(values.string(self.test.env, "LIVE_STACK_INSTALL_MODE"))
            said += [self.test.coverage.string("installMode")] if self.test.coverage else []
        return next(filter(None, said), "")

    @cached_property
    def claims(self) -> dict[str, Cite]:
        """The permutations and flows that `scenario.json` names, as it spells them."""
        if not (declared := self.declaration):
            return {}
        listed = (("permutationIds", declared.permutations), ("flowIds", declared.flows))
        return {id: Cite(declared.record, f"{key}.{n}") for key, ids in listed for n, id in enumerate(ids)}

    @cached_property
    def chain(self) -> Chain | None:
        """The last session that agent-mux ran, or the last of those that reached the SDK."""
        chains = [chain for chain in self.scenario.chains if chain.agent_run]
        return max(reversed(chains), key=lambda chain: chain.run is not None, default=None)

    @property
    def agent_run(self) -> AgentRun | None:
        return self.chain.agent_run if self.chain else None

    @cached_property
    def run(self) -> SdkRun | None:
        """That session's SDK run, or else the newest."""
        newest = (run for run in reversed(self.scenario.sdk_runs) if not run.is_bare)
        return (self.chain and self.chain.run) or next(newest, None)

    @cached_property
    def agent(self) -> str:
        return self.scenario.adapter or next(
            filter(None, (values.string(output.data, "harness") for output in self.installs)), ""
        )

    @cached_property
    def requests(self) -> list[Request]:
        return [request for trace in self.scenario.traces for request in trace.requests]

    @cached_property
    def prompts(self) -> list[tuple[str, Cite]]:
        """Those that are stored as text."""
        sent = self.agent_run.of_type("user_message") if self.agent_run else []
        found = [(record.string("event.text|text"), Cite(record)) for record in sent]
        for command in self.scenario.commands:
            pairs = zip(command.argv, command.argv[1:], strict=False)
            found += [(text, command.cite) for flag, text in pairs if flag in ("--prompt", "-p")]
        return found

    @cached_property
    def plugin_prompt(self) -> Cite | None:
        """A prompt that is a Babysitter command."""
        started = [(arg, c.cite) for c in self.scenario.commands if c.starts_agent for arg in c.argv]
        return next((cite for text, cite in [*self.prompts, *started] if _PLUGIN_COMMAND.match(text)), None)

    def ran(self, pattern: str) -> list[Command]:
        """The commands that ran, and whose first words match."""
        return [
            command
            for command in self.scenario.commands
            if command.exit_code is not None and re.search(pattern, " ".join(command.argv[:5]) + " ")
        ]

    @cached_property
    def plugin_commands(self) -> list[Command]:
        return self.ran(r"\b(?:amux|adapters)\S* plugins? ")

    @cached_property
    def installs(self) -> list[Output]:
        """What the test's own `harness:install` commands printed."""
        return [o for o in self.scenario.outputs if o.format is sdk_cli.CLI_INSTALL and not o.tool_call]
