import pytest
from rich.cells import cell_len

from builder import LAYOUTS, bundle, primary_path, stack
from evtui.views.findings import pane as findings
from evtui.views.replay import pane as replay

NOTHING = frozenset()


def unfolded(view, diagnosis, width=120):
    toggled = NOTHING
    while closed := {row.key for row in view.rows(diagnosis, width, toggled) if row.expanded is False}:
        toggled ^= closed
    return view.rows(diagnosis, width, toggled)


def line(rows, *texts):
    return next(row for row in rows if all(text in row.text for text in texts))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_has_the_same_tree(diagnosed, layout):
    files = bundle(layout=layout)
    rows, ids = replay.rows(diagnosed(files), 120, NOTHING), files.ids
    for texts in (("✓ Goal", ids.goal), ("✓ Context",), (ids.plan, "selected"), ("Nucleus",), ("Ledger",)):
        assert line(rows, *texts).record
    assert [line(rows, f" {task}  ").text.split()[3] for task in ids.tasks] == [
        *["completed"] * 3,
        "skipped:",
    ]


def test_a_failed_task_opens_on_its_reason(diagnosed):
    files = bundle("verification_failed")
    diagnosis = diagnosed(files)
    rows = replay.rows(diagnosis, 120, NOTHING)
    why = line(rows, f"`{files.ids.expression}`, got {files.ids.actual}")
    assert diagnosis.scenario.store.get(why.link.record).type == "VERIFICATION"
    assert line(rows, "Output", "did not complete")
    assert line(rows, files.ids.tasks[2], "never ran").expanded is False


def test_missing_parts_are_shown_as_missing(diagnosed):
    rows = replay.rows(diagnosed(bundle("spec_removed").remove("goal/*", "planner/*")), 120, NOTHING)
    for name in ("Goal", "Spec", "Nucleus"):
        assert "? " in line(rows, name, "missing").text


def test_results_that_a_task_should_have_are_shown_as_not_recorded(diagnosed):
    files = bundle(layout="spec").remove("policy/*", "verification/*", "memory-ledger/*")
    rows = unfolded(replay, diagnosed(files))
    assert [sum(f"? {name}  not recorded" in row.text for row in rows) for name in ("Policy", "Verify")] == [
        3,
        3,
    ]


def test_a_mismatch_is_marked_on_its_entry_its_task_and_the_ledger(diagnosed):
    files = bundle("ledger_edited")
    diagnosis = diagnosed(files)
    rows = replay.rows(diagnosis, 120, NOTHING)
    assert line(rows, "✗", files.ids.tasks[2], "mismatch")
    assert line(rows, "✗ Ledger", "1 digest mismatch")
    assert line(replay.ledger(diagnosis, 120), "✗", "digest mismatch").text.split()[1] == files.ids.entry


@pytest.mark.parametrize("fault", [None, "policy_denied", "task_error"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_ledger_entry_has_a_place_in_the_tree_however_it_is_folded(diagnosed, layout, fault):
    diagnosis = diagnosed(bundle(fault, layout=layout))
    steps, rows = replay.ledger(diagnosis, 80), replay.rows(diagnosis, 80, NOTHING)
    assert len(steps) == len(diagnosis.scenario.bundles[0].ledger)
    flipped = frozenset(row.key for row in rows)
    for tree in (rows, replay.rows(diagnosis, 80, flipped), unfolded(replay, diagnosis)):
        assert {step.record for step in steps} <= {
            record for row in tree for record in (row.record, *row.other_records)
        }


@pytest.mark.parametrize("width", [20, 46, 160])
def test_rows_fit_and_have_their_own_keys(diagnosed, width):
    diagnosis = diagnosed(stack().merge(bundle("policy_denied", seed=2), "replay"))
    for rows in (
        unfolded(replay, diagnosis, width),
        replay.ledger(diagnosis, width),
        unfolded(findings, diagnosis, width),
    ):
        assert max(cell_len(row.text) for row in rows) <= width
        assert len({row.key for row in rows}) == len(rows)


def test_checkpoints_of_several_runs_each_have_a_root(diagnosed):
    files = bundle(layout="checkpoint").merge(bundle("task_error", layout="checkpoint", seed=1))
    diagnosis = diagnosed(files)
    roots = [row for row in replay.rows(diagnosis, 100, NOTHING) if " Run " in row.text]
    assert sorted(("failed" in row.text, row.expanded) for row in roots) == [(False, False), (True, True)]
    assert len({item.id for item in diagnosis.audit.items}) == len(diagnosis.audit.items)


def test_evidence_without_a_bundle_says_so(diagnosed):
    diagnosis = diagnosed(primary_path("sdk-setup"))
    assert "no ACM replay bundle" in replay.rows(diagnosis, 100, NOTHING)[0].text
    assert replay.ledger(diagnosis, 100) == []
