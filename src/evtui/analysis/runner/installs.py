"""Finds the results and failures of the SDK's install commands."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui.analysis.scenario import Scenario
from evtui.formats import sdk_cli
from evtui.model.error_patterns import error_line, is_about_install
from evtui.model.facts import Cite
from evtui.model.runner.amux import means_unsupported
from evtui.model.sdk.outputs import InstallOutput, of_kind


@dataclass(frozen=True, slots=True)
class InstallFailure:
    harness: str
    """The harness to install. Empty if the CLI threw an error."""
    reason: str
    cite: Cite
    is_unsupported: bool


def own_installs(scenario: Scenario) -> list[InstallOutput]:
    """Returns the installs that the test ran itself, excluding those that the agent ran as a tool call."""
    return [install for install in of_kind(InstallOutput, scenario.outputs) if not install.tool_call]


def install_failures(scenario: Scenario) -> Iterator[InstallFailure]:
    """Yields the failed or unsupported installs that no later install fixed, and the CLI's install errors."""
    found = of_kind(InstallOutput, scenario.outputs)
    for number, install in enumerate(found):
        if install.has_failed and not any(map(install.is_fixed_by, found[number + 1 :])):
            yield InstallFailure(
                harness=install.harness,
                reason=error_line(install.message),
                cite=install.status.cite,
                is_unsupported=install.is_unsupported,
            )
    for error in filter(is_about_install, scenario.documents(sdk_cli.CLI_ERROR)):
        yield InstallFailure(
            harness="",
            reason=error.string("message"),
            cite=Cite(error, "message"),
            is_unsupported=means_unsupported(error.string("name")),
        )
