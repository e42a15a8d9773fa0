import pytest

from evtui.views import audit
from evtui.views.replay import pane as replay
from evtui.views.rows import Folds

pytestmark = pytest.mark.corpus


@pytest.mark.parametrize(
    ("case", "digests", "context"),
    [
        ("ok-two-plans", "36 match under FNV-1a", "met"),
        ("ok-sha256-v050", "35 match under SHA-256", "met"),
        ("ok-json-edges", "7 match under FNV-1a", "not_recorded"),
        ("example-cli", "26 match under FNV-1a", "met"),
        ("checkpoint", "10 match under FNV-1a", "met"),
        ("documented-layout", "14 without a digest", "unverifiable"),
        ("spec-layout", "6 with a hash that nobody defined", "unverifiable"),
    ],
)
def test_real_hashes_are_recomputed(diagnosed, corpus, case, digests, context):
    items = {item.id: item for item in diagnosed(corpus / "acm" / case).audit.items}
    assert (items["bundle.ledger-digests"].detail, items["bundle.context-hash"].status) == (digests, context)


def test_every_real_ledger_entry_has_a_place_in_the_tree(diagnosed, corpus):
    for case in sorted((corpus / "acm").iterdir()):
        diagnosis = diagnosed(case)
        placed = {
            record
            for row in replay.rows(diagnosis, 80, frozenset())
            for record in (row.record, *row.other_records)
        }
        assert {step.record for step in replay.ledger(diagnosis, 80)} <= placed, case.name
        assert list(audit.rows(diagnosis, 80, Folds()))
