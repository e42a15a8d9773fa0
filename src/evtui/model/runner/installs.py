"""What the SDK's installers printed."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui import values
from evtui.formats import sdk_cli
from evtui.model.complaints import is_about_install, telling_line
from evtui.model.facts import Cite, flag, text
from evtui.model.runner.amux import means_unsupported
from evtui.model.scenario import Scenario
from evtui.values import Object


@dataclass(frozen=True, slots=True)
class Install:
    """The output of `harness:install` or `harness:install-plugin`."""

    cite: Cite
    data: Object
    is_by_agent: bool
    """Whether the agent ran it as a tool, and not the test."""

    harness = text("harness")
    status = text("status")
    message = text("error.message|error|warning|output|summary")
    success = flag("success")
    is_dry_run = flag("dryRun")

    @property
    def is_of_plugin(self) -> bool:
        return "plugin" in f"{self.cite.record.artifact.name} {values.string(self.data, 'summary')}".lower()

    @property
    def has_succeeded(self) -> bool:
        return self.success.value is not False and not self.data.get("error")

    @property
    def was_refused(self) -> bool:
        return self.status in ("unsupported", "failed") or self.success.value is False

    @property
    def names_target(self) -> bool:
        return bool(values.dig(self.data, "location|target|command"))

    @property
    def was_already_done(self) -> bool:
        return "already" in values.string(self.data, "summary|warning")

    def makes_up_for(self, earlier: "Install") -> bool:
        is_same = all(self.data.get(key) == earlier.data.get(key) for key in ("harness", "installer"))
        return is_same and bool(self.success)


@dataclass(frozen=True, slots=True)
class InstallRefusal:
    harness: str
    """Empty where the CLI threw an error."""
    reason: str
    cite: Cite
    is_unsupported: bool


def installs(scenario: Scenario) -> list[Install]:
    return [
        Install(output.cite, output.data, is_by_agent=bool(output.tool_call))
        for output in scenario.outputs
        if output.format is sdk_cli.CLI_INSTALL
    ]


def own_installs(scenario: Scenario) -> list[Install]:
    """Those that the test ran itself."""
    return [install for install in installs(scenario) if not install.is_by_agent]


def install_refusals(scenario: Scenario) -> Iterator[InstallRefusal]:
    """Those that no later install made up for."""
    found = installs(scenario)
    for number, install in enumerate(found):
        if install.was_refused and not any(later.makes_up_for(install) for later in found[number + 1 :]):
            yield InstallRefusal(
                harness=install.harness,
                reason=telling_line(install.message),
                cite=install.status.cite,
                is_unsupported=install.status == "unsupported",
            )
    for error in filter(is_about_install, scenario.documents(sdk_cli.CLI_ERROR)):
        yield InstallRefusal(
            harness="",
            reason=error.string("message"),
            cite=Cite(error, "message"),
            is_unsupported=means_unsupported(error.string("name")),
        )
