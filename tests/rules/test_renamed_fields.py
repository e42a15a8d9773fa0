"""Each field of healthy evidence is renamed in turn. None may give a certain diagnosis that is false."""

import pytest

from builder import bundle, stack
from tests.rules.renaming import fields, renamed

# A rename in one of two copies, or under a hash, truly makes them differ, and a required field is truly absent.
TRUE_OF_A_RENAME = {
    "hook.env-mismatch",
    "bundle.context-changed",
    "bundle.copies-differ",
    "bundle.digest-mismatch",
    "bundle.field-missing",
    "bundle.result-differs",
    "bundle.spec-differs",
    "file.unknown-shape",
    "replay.missing-field",
}
# These names are contracts: without them a handler has no session, and a bundle no selected plan.
CONTRACTS = {("hook-env", ("AGENT_SESSION_ID",)), ("replay-plan", ("id",))}


def certain_rules(diagnosis):
    loud = (finding for finding in diagnosis.findings if finding.severity != "info")
    return {f.rule for f in loud if f.certainty == "certain" and not f.rule.startswith("coverage.")}


@pytest.mark.large
@pytest.mark.parametrize("healthy", [stack, bundle])
def test_no_renamed_field_gives_a_false_certain_diagnosis(opened, healthy):
    files = healthy()
    false_alarms = {}
    for format, field in fields(files):
        with opened(renamed(files, format, field)) as workspace:
            (diagnosis,) = workspace.diagnoses()
        rules = certain_rules(diagnosis) - TRUE_OF_A_RENAME
        if rules and (format, field) not in CONTRACTS:
            false_alarms[format, field] = rules
    assert false_alarms == {}


@pytest.mark.parametrize(
    ("healthy", "format", "field"),
    [
        (stack, "gateway-log", ("event", "exitReason")),
        (stack, "journal", ("data", "effectId")),
        (stack, "hook-event", ("execution", "sessionId")),
        (bundle, "replay-plan", ("tasks", "id")),
        (bundle, "replay-ledger", ("type",)),
    ],
)
def test_a_needed_field_that_is_renamed_is_a_shape_not_understood(diagnosed, healthy, format, field):
    diagnosis = diagnosed(renamed(healthy(), format, field))
    assert certain_rules(diagnosis) == {"file.unknown-shape"}


def test_a_null_in_one_copy_of_an_event_and_no_field_in_the_other_is_no_mismatch(diagnosed):
    diagnosis = diagnosed(renamed(stack(), "hook-event", ("execution", "turnId")))
    assert "hook.env-mismatch" not in certain_rules(diagnosis)
