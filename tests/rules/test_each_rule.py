import pytest

from evtui.diagnosis.engine import all_rules
from tests.rules.cases import CASES, agents, hooks, sdk, sessions  # noqa: F401

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}:{case.build.__name__}")


@each_case
def test_the_fault_triggers_the_rule(diagnosed, case):
    files = case.build(True)
    findings = diagnosed(files).findings
    found = [finding for finding in findings if finding.rule == case.rule]
    assert found, [finding.message for finding in findings]
    assert found[0].severity == case.severity
    for words in case.says:
        assert words.format(**files.ids) in found[0].message
    assert found[0].evidence


@each_case
def test_a_near_miss_does_not(diagnosed, case):
    found = [finding for finding in diagnosed(case.build(False)).findings if finding.rule == case.rule]
    assert {finding.severity for finding in found} == {case.near_miss} - {None}, found


def test_every_rule_has_a_case():
    tested_elsewhere = ("replay.", "bundle.", "coverage.", "evtui.rule-error", "sdk.running")
    rules = {rule.id for rule in all_rules() if not rule.id.startswith(tested_elsewhere)}
    assert rules == {case.rule for case in CASES}
