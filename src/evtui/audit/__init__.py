"""Whether the evidence is whole, and proves what it claims."""

from evtui.analysis.scenario import Scenario
from evtui.audit import bundles, permutations
from evtui.audit.items import Audit
from evtui.audit.scenarios import JudgedItem, ScenarioAudit

FLOWS = tuple(flow.id for flow in permutations.FLOWS)


def audit(scenario: Scenario) -> Audit:
    return _result(scenario, scenario.remember(ScenarioAudit))


def audit_of_part(scope: Scenario) -> Audit:
    """What a scope remembers is the whole scenario's, and would cite other runs."""
    return _result(scope, ScenarioAudit(scope))


def checks(scenario: Scenario) -> list[JudgedItem]:
    """The items that concern the primary path, each with what it lacks."""
    return scenario.remember(ScenarioAudit).checks


def _result(scenario: Scenario, done: ScenarioAudit) -> Audit:
    supported = [permutation.id for permutation in done.supported]
    bundle_items = tuple(bundles.items(scenario.bundles))
    return Audit(
        primary_path=done.subject.path.id if done.subject.path else "",
        declared=done.subject.declared_path is not None,
        items=(*(check.item for check in done.checks), *bundle_items),
        permutations=tuple(id for id in supported if id not in FLOWS),
        flows=tuple(id for id in supported if id in FLOWS),
        bundle_items=bundle_items,
    )
