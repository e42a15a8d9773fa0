"""Whether the evidence is whole, and proves what it claims."""

from evtui.model import Scenario
from evtui.rules.audit.items import Audit

PERMUTATIONS: tuple[str, ...] = ()
FLOWS: tuple[str, ...] = ()


def audit(scenario: Scenario) -> Audit:
    return Audit()
