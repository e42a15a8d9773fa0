import importlib
import pkgutil

import pytest

from evtui.diagnosis.engine import all_rules
from tests.producers.made_up import quill_installed
from tests.rules import cases
from tests.rules.cases import CASES

for module in pkgutil.iter_modules(cases.__path__):
    importlib.import_module(f"{cases.__name__}.{module.name}")

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}:{case.build.__name__}")


@pytest.fixture(autouse=True)
def second_producer():
    with quill_installed():
        yield


@each_case
def test_the_fault_triggers_the_rule(diagnosed, case):
    files = case.build(True)
    diagnosis = diagnosed(files, follow=case.follow)
    findings = diagnosis.findings
    found = [finding for finding in findings if finding.rule == case.rule]
    assert found, [finding.message for finding in findings]
    assert found[0].severity == case.severity
    for words in case.says:
        assert words.format(**files.ids) in found[0].message
    assert found[0].evidence
    if case.verdict:
        assert (diagnosis.verdict, findings[0].rule) == (case.verdict, case.rule)
    if case.is_alone:
        assert [finding.rule for finding in findings] == [case.rule]


@each_case
def test_a_near_miss_does_not(diagnosed, case):
    findings = diagnosed(case.build(False), follow=case.follow).findings
    found = [finding for finding in findings if finding.rule == case.rule]
    assert {finding.severity for finding in found} == {case.near_miss} - {None}, found


def test_every_rule_has_a_case():
    untested = {rule.id for rule in all_rules()} - {case.rule for case in CASES}
    assert untested == {"evtui.rule-error"}, "Add a case for the rule to tests/rules/cases/"
