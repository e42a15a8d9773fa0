"""Audits a scenario: is its evidence complete, and does it prove what the scenario claims?"""

from evtui.analysis.scenario import Scenario
from evtui.audit import bundles, permutations
from evtui.audit.items import Audit
from evtui.audit.scenarios import JudgedItem, ScenarioAudit

FLOWS = tuple(flow.id for flow in permutations.FLOWS)


def audit(scenario: Scenario) -> Audit:
    return _result(scenario, scenario.remember(ScenarioAudit))


def audit_of_run(scope: Scenario) -> Audit:
    """Audits a scenario that is narrowed to one run. The cached audit is the whole's, and would cite other runs."""
    return _result(scope, ScenarioAudit(scope))


def checks(scenario: Scenario) -> list[JudgedItem]:
    """Returns the audit items for the primary path, each with the proofs that it lacks."""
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
