"""Recognises the failures that a declared permutation causes on purpose."""

from evtui.analysis.scenario import Scenario
from evtui.audit import permutations
from evtui.audit.permutations import Permutation
from evtui.model.runner.amux import is_capability_error, is_forbidden_launch
from evtui.model.runner.commands import Command

_FAILED_COMMAND = "setup.command-failed"
_IN_OUTPUT = {"setup.launch-refused": is_forbidden_launch, "capability.unsupported": is_capability_error}


def requiring_permutation(scenario: Scenario, rule_id: str, signature: str) -> str:
    """Returns the ID of the declared permutation or flow that requires this failure, or ""."""
    declared = scenario.declaration
    ids = (*declared.permutations, *declared.flows) if declared else ()
    claimed = [known for id in ids if (known := permutations.named(id)) and rule_id in known.failures]
    if rule_id == _FAILED_COMMAND and claimed:
        failed = [command for command in scenario.commands if command.has_failed]
        if not all(_is_expected_failure(command, claimed) for command in failed):
            return ""
    return next((known.id for known in claimed if known.requires(rule_id, signature)), "")


def _is_expected_failure(command: Command, claimed: list[Permutation]) -> bool:
    tests = [test for rule, test in _IN_OUTPUT.items() if any(rule in known.failures for known in claimed)]
    return any(test(command.output) for test in tests)
