"""The subject of an audit: a scenario's path, lane and claims, and its main agent run and SDK run."""

from evtui.analysis.runner import expectations
from evtui.analysis.runner.installs import own_installs
from evtui.analysis.scenario import Scenario
from evtui.audit.paths import PATHS
from evtui.model.facts import Cite
from evtui.model.runner.commands import Command, Program


class Subject:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.declaration = scenario.declaration
        self.test = next(iter(scenario.live_tests), None)
        self.declared_path = PATHS.get(expectations.declared_path(scenario))
        self.path = PATHS.get(expectations.primary_path(scenario))
        self.lane = expectations.lane(scenario)
        self.install_mode = expectations.install_mode(scenario)
        self.chain = expectations.main_chain(scenario)
        self.agent_run = self.chain.agent_run if self.chain else None
        self.run = expectations.main_run(scenario)
        self.requests = [request for trace in scenario.traces for request in trace.requests]
        self.installs = own_installs(scenario)
        self.plugin_commands = self.ran(Program.AMUX_PLUGIN)
        own_runs = [self.agent_run] if self.agent_run else []
        self.prompts = expectations.prompts(scenario, own_runs)
        self.plugin_prompt = expectations.plugin_prompt(scenario, own_runs)

    @property
    def claims(self) -> dict[str, Cite]:
        """The IDs of the permutations and flows in `scenario.json`, as spelled there."""
        if not self.declaration:
            return {}
        return {str(id): id.cite for id in self.declaration.permutations + self.declaration.flows}

    @property
    def capability_gate(self) -> Cite | None:
        return self.declaration.capability_gate if self.declaration else None

    @property
    def agent(self) -> str:
        installed = (install.harness for install in self.installs if install.harness)
        return self.scenario.adapter or next(installed, "")

    def ran(self, *programs: str) -> list[Command]:
        """Returns the commands that ran any of these programs, with any exit code."""
        return [
            command
            for command in self.scenario.commands
            if command.exit_code is not None and any(map(command.runs, programs))
        ]
