"""Whether the evidence is whole, and proves what it claims."""

from evtui.audit import bundles, permutations
from evtui.audit.items import Audit
from evtui.audit.scenarios import Check, ScenarioAudit
from evtui.audit.subject import Subject
from evtui.model import Scenario

PERMUTATIONS = tuple(permutation.id for permutation in permutations.STACK)
FLOWS = tuple(flow.id for flow in permutations.FLOWS)


def audit(scenario: Scenario) -> Audit:
    return scenario.remember(_audited)[0]


def checks(scenario: Scenario) -> list[Check]:
    """The items that concern the primary path, each with what it lacks."""
    return scenario.remember(_audited)[1]


def _audited(scenario: Scenario) -> tuple[Audit, list[Check]]:
    subject = Subject(scenario)
    done = ScenarioAudit(subject)
    supported = [permutation.id for permutation in done.supported]
    bundle_items = tuple(bundles.items(scenario.bundles))
    result = Audit(
        subject.path.id if subject.path else "",
        subject.declared_path is not None,
        (*(check.item for check in done.checks), *bundle_items),
        tuple(id for id in supported if id not in FLOWS),
        tuple(id for id in supported if id in FLOWS),
        bundle_items,
    )
    return result, done.checks
