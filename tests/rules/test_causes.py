"""The table of causes, and the order of findings."""

import graphlib
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import evtui.rules
from builder import stack
from evtui.diagnosis import engine
from evtui.diagnosis.ranking import SortKey, rank
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.rules.causes import LEADS_TO, Impact, Symptom
from evtui.rules.rule import RULES, Observation, Rule, rule
from evtui.text import iso_time


def test_the_table_has_every_impact_and_symptom_and_no_circle():
    assert set(LEADS_TO) == set(Impact)
    assert {symptom for consequences in LEADS_TO.values() for symptom in consequences.symptoms} == set(
        Symptom
    )
    graphlib.TopologicalSorter(
        {impact: consequences.impacts for impact, consequences in LEADS_TO.items()}
    ).prepare()


def test_the_table_has_nothing_that_no_rule_uses():
    assert {symptom for each in engine.all_rules() for symptom in each.symptoms} == set(Symptom)
    modules = (found.name for found in pkgutil.walk_packages(evtui.rules.__path__, "evtui.rules."))
    sources = (
        Path(importlib.import_module(name).__file__) for name in modules if not name.endswith(".causes")
    )
    named = {name for source in sources for name in re.findall(r"Impact\.(\w+)", source.read_text())}
    implied = {impact.name for consequences in LEADS_TO.values() for impact in consequences.impacts}
    assert named | implied == set(Impact.__members__)


def test_a_rule_id_cannot_be_declared_twice():
    taken = engine.all_rules()[0]
    with pytest.raises(ValueError, match="declared twice"):
        rule(taken.id, "setup", "info", "")(lambda scenario: ())
    assert RULES[taken.id] is taken


@pytest.mark.parametrize(("seconds", "follows"), [(-8, False), (8, True)])
def test_a_hook_error_follows_from_a_crash_only_if_it_came_later(diagnosed, seconds, follows):
    files = stack("harness_crash")
    (run,) = diagnosed(files).scenario.agent_runs
    time = iso_time(run.final_errors[0].cite.record.ts + 1000 * seconds)
    line = f"[ERROR] {time} [session={files.ids.session}] could not write the state\n"
    files.put("home/.a5c/logs/babysitter-pre-tool-use-hook.log", line)
    findings = {finding.rule: finding for finding in diagnosed(files).findings}
    assert findings["hook.log-error"].severity == "warning"
    assert findings["hook.log-error"].caused_by == (findings["agent.crashed"].id if follows else None)


def test_a_pending_task_follows_from_a_crash_although_it_was_requested_before(diagnosed):
    first, *rest = diagnosed(stack("provider_quota")).findings
    assert [finding.caused_by for finding in rest if finding.rule == "sdk.pending"] == [first.id]


def fault(
    id, severity="error", failure_class="sdk_run", *, of=(), verdict=None, symptoms=(), impacts=(), **seen
):
    declared = Rule(id, failure_class, severity, "", "", lambda _: (), symptoms, impacts, verdict)
    return declared, Observation(id, seen.pop("evidence", ()), of, **seen)


STALLS = {"impacts": (Impact.STALLS_THE_RUN,)}
STALLED = {"symptoms": (Symptom.STALLED_RUN,)}
OTHER_RUN = [Identifier("sdk_run", "other")]
# In each, `z` is first by that part of the order, and `a` would be by the next that differs.
ORDERS = {
    "worst_severity": lambda _: [
        fault("z", "warning", **STALLS),
        fault("zz", **STALLED),
        fault("a", "warning", verdict="skip", impacts=(Impact.LEAKS_A_SECRET,)),
        fault("aa", "warning", symptoms=(Symptom.SECRET_MISSED_BY_REDACTION,)),
    ],
    "late_class": lambda _: [fault("z"), fault("a", failure_class="redaction")],
    "is_of_another_run": lambda run: [fault("z", of=[run]), fault("a", of=OTHER_RUN)],
    "severity": lambda _: [fault("z"), fault("a", "warning", **STALLS), fault("aa", **STALLED)],
    "is_uncertain": lambda _: [fault("z"), fault("a", certain=False)],
    "explains_nothing": lambda _: [fault("z", **STALLS), fault("zz", **STALLED), fault("a")],
    "allows_a_pass": lambda _: [
        fault("z", "warning", "coverage", verdict="incomplete"),
        fault("a", "warning"),
    ],
    "time": lambda _: [fault("z", time=1), fault("a", time=2)],
}


@pytest.mark.parametrize("part", [part for part in SortKey._fields if part != "wording"])
def test_each_part_of_the_order_decides_a_case(diagnosed, part):
    scenario = diagnosed(stack()).scenario
    faults = ORDERS[part](Identifier("agent_run", scenario.agent_runs[0].id))
    assert rank(faults, scenario.chains)[0].rule == "z"


def test_the_order_in_which_faults_are_observed_changes_nothing():
    faults = [fault("z"), fault("a")]
    for order in (faults, reversed(faults)):
        assert [finding.rule for finding in rank(order, [])] == ["a", "z"]


@pytest.mark.parametrize(
    ("impact", "symptom"),
    [(Impact.LOSES_RECORDS, Symptom.MISSING_ENDING), (Impact.ALTERS_A_RECORD, Symptom.CONFLICTING_RECORDS)],
)
def test_damage_explains_only_what_is_near_it(diagnosed, impact, symptom):
    scenario = diagnosed(stack()).scenario
    here, elsewhere = [Cite(scenario.sdk_runs[0].creation)], [scenario.agent_runs[0].cite]
    faults = [
        fault("damage", impacts=(impact,), evidence=here),
        fault("near", symptoms=(symptom,), evidence=here),
        fault("far", symptoms=(symptom,), evidence=elsewhere),
    ]
    assert {found.rule: found.caused_by for found in rank(faults, [])} == {
        "damage": None,
        "near": 1,
        "far": None,
    }
