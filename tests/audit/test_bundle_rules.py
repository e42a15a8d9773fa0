import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder import BUNDLE_FAULTS, LAYOUTS, World, bundle
from builder.digests import HASHES
from builder.files import compact, ndjson
from builder.replay import UNSEEN
from builder.world import iso
from evtui import values
from evtui.views import audit
from evtui.views.graph import pane as graph
from evtui.views.replay import pane as replay
from evtui.views.rows import Folds
from evtui.workspace import Workspace
from tests.rules.cases.replay import LEDGER, RESULTS, edited, first, keep_entries, rewrite_ledger, with_secret

CAUSES = {
    "policy_denied": ("replay.policy-denied", "failed_task error"),
    "task_error": ("replay.task-failed", "failed_task"),
    "verification_failed": ("replay.verification-failed", "failed_task expression"),
    "ledger_edited": ("bundle.digest-mismatch", "entry"),
    "entry_deleted": ("bundle.ledger-gap", "entry"),
    "entries_reordered": ("bundle.ledger-order", "entry"),
    "goal_changed": ("bundle.id-mismatch", "goal other_goal"),
    "context_changed": ("bundle.context-changed", "context_ref"),
    "spec_removed": ("bundle.part-missing", "removed_task"),
}


def loud(diagnosis):
    return [finding.rule for finding in diagnosis.findings if finding.severity != "info"]


def item(diagnosis, id):
    return next(item for item in diagnosis.audit.items if item.id == f"bundle.{id}")


@pytest.mark.parametrize("hash", HASHES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_healthy_bundle_has_no_findings(diagnosed, layout, hash):
    diagnosis = diagnosed(bundle(layout=layout, hash=hash, seed=11))
    assert (diagnosis.verdict, diagnosis.findings) == ("pass", ())
    assert item(diagnosis, "ledger-digests").status == {
        "documented": "not_recorded",
        "spec": "unverifiable",
    }.get(layout, "met")


@pytest.mark.parametrize(
    ("layout", "fault"),
    [(layout, f) for layout in LAYOUTS for f in BUNDLE_FAULTS if (layout, f) not in UNSEEN],
)
def test_each_fault_is_the_only_finding(diagnosed, layout, fault):
    files = bundle(fault, layout=layout, seed=3)
    rule, names = CAUSES[fault]
    if fault == "context_changed" and layout in ("documented", "spec"):
        rule = "bundle.id-mismatch"
    diagnosis = diagnosed(files)
    assert loud(diagnosis) == [rule]
    assert diagnosis.verdict == ("incomplete" if fault == "spec_removed" else "fail")
    for name in names.split():
        assert files.ids[name] in diagnosis.cause.message
    assert "tamper" not in diagnosis.cause.message + diagnosis.cause.advice


def test_a_failed_check_gives_the_value_that_only_the_policy_record_kept(diagnosed):
    files = bundle("verification_failed")
    rewrite_ledger(files, lambda entries: [entry["details"].pop("envelope", None) for entry in entries])
    assert str(files.ids.actual) not in files.text(LEDGER)
    cause = diagnosed(files).cause
    assert f"`{files.ids.expression}`, got {files.ids.actual}." in cause.message
    assert "output.matched" not in cause.message
    assert f"{files.ids.tasks[2]} and {files.ids.tasks[3]} never ran" in cause.message
    assert ("policy/requests.jsonl", "input.output.variance") in [
        (c.record.path, c.field) for c in cause.evidence
    ]


def test_without_a_results_file_only_the_output_can_single_out_the_expression(diagnosed):
    files = bundle("verification_failed").remove("verification/*")
    assert (
        f"verification: `{files.ids.expression}`, got {files.ids.actual}." in diagnosed(files).cause.message
    )
    assert (
        "one of `output.matched > 0`; `output.variance <= 2`."
        in diagnosed(files.remove("policy/*")).cause.message
    )


def test_a_ledger_alone_may_hold_several_goals(diagnosed):
    files = rewrite_ledger(bundle(), lambda entries: entries.extend(bundle(seed=1).lines(LEDGER))).keep(
        LEDGER
    )
    diagnosis = diagnosed(files)
    assert loud(diagnosis) == ["bundle.part-missing", "coverage.bundle-contents"]
    assert "its goal (goal/goal.json), its context (context/context.json) and" in diagnosis.cause.message


def test_an_output_changed_in_place_is_told_from_an_edit(diagnosed):
    files = bundle().edit_line(LEDGER, "TASK_END", lambda entry: entry["details"]["output"].update(lines=99))
    assert "later task" not in diagnosed(files).cause.advice
    files.edit_json("task-io/fetch*.output.json", lambda output: output.update(lines=99))
    assert "later task" in diagnosed(files).cause.advice


def test_the_context_hash_of_the_first_planner_is_recomputed(diagnosed):
    files = bundle().edit_json("context/*", lambda context: context.update(id="ctx-1"))
    files.edit_json(
        "plans/*",
        lambda plan: plan.update(contextRef=HASHES["sha256"](compact(files.json("context/*")))[:16]),
    )
    assert item(diagnosed(files), "context-hash").status == "met"


def test_a_ledger_that_lost_its_denial_is_cut(diagnosed):
    found = loud(diagnosed(keep_entries(bundle("policy_denied"), slice(-1))))
    assert sorted(found) == ["bundle.ledger-cut", "replay.policy-denied"]


def test_a_completed_task_without_its_output_is_noticed(diagnosed):
    assert loud(diagnosed(bundle().remove("task-io/fetch*"))) == ["coverage.bundle-contents"]
    assert loud(diagnosed(bundle().remove("task-io/*"))) == []


def test_a_lost_summary_is_only_likely(diagnosed):
    (finding,) = diagnosed(keep_entries(bundle(), slice(-1))).findings
    assert (finding.rule, finding.severity, finding.certainty) == ("bundle.ledger-cut", "error", "likely")


def test_a_cleared_ledger_may_start_late(diagnosed):
    assert loud(diagnosed(keep_entries(bundle(), slice(1, None)))) == []


def test_ids_that_are_not_a_counter_have_no_gaps(diagnosed):
    files, world = bundle(layout="documented"), World()
    entries = [entry | {"id": world.uuid()} for entry in files.lines(LEDGER)]
    assert loud(diagnosed(files.put(files.find(LEDGER), ndjson(entries)))) == []


def test_what_an_edited_entry_says_follows_from_the_edit(diagnosed):
    files = bundle().edit_line(LEDGER, "TASK_END", lambda entry: entry["details"]["output"].update(lines=99))
    found = [(finding.rule, finding.caused_by) for finding in diagnosed(files).findings]
    assert found == [("bundle.digest-mismatch", None), ("bundle.result-differs", 1)]


def test_a_lesser_field_is_only_coverage(diagnosed):
    (finding,) = diagnosed(edited("metadata.json", createdAt=None)).findings
    assert finding.rule == "coverage.bundle-contents"
    assert "required field createdAt" in finding.message


@pytest.mark.parametrize(
    ("pattern", "edit"),
    [
        ("context/context.json", {"provenance": {"by": "someone else"}, "version": "9"}),
        ("plans/planB.json", {"contextRef": "another", "tasks": [{"id": "unspecified"}]}),
        ("goal/goal.json", {"intent": "Something else"}),
    ],
)
def test_what_no_join_covers_raises_no_alarm(diagnosed, pattern, edit):
    assert loud(diagnosed(edited(pattern, **edit))) == []


def test_a_branch_not_taken_needs_no_engine_trace(diagnosed):
    files = bundle(layout="spec").remove("engine-trace/*")
    diagnosis = diagnosed(files)
    assert (diagnosis.verdict, diagnosis.scenario.bundles[0].tasks[files.ids.tasks[3]].state) == (
        "pass",
        "skipped",
    )


def test_plan_files_are_positional(diagnosed):
    files = bundle()
    files["plans/planA.json"], files["plans/planB.json"] = (
        files["plans/planB.json"],
        files["plans/planA.json"],
    )
    assert loud(diagnosed(files)) == []


@pytest.mark.parametrize("layout", LAYOUTS[:3])
@pytest.mark.parametrize("pattern", ["goal/*", "context/context*", "plan*/*plan[A-]*|plans/payment*", LEDGER])
def test_a_bundle_without_a_core_part_is_incomplete(diagnosed, layout, pattern):
    files = bundle(layout=layout)
    diagnosis = diagnosed(files.remove(next(option for option in pattern.split("|") if files.glob(option))))
    assert (diagnosis.verdict, diagnosis.cause.rule) == ("incomplete", "bundle.part-missing")


@pytest.mark.parametrize("pattern", ["planner/*", "policy/*", "verification/*", "metadata.json"])
def test_a_lesser_part_is_only_coverage(diagnosed, pattern):
    diagnosis = diagnosed(bundle().remove(pattern))
    assert (diagnosis.verdict, loud(diagnosis)) == ("pass", ["coverage.bundle-contents"])


def test_a_file_that_the_manifest_lists_is_missed(diagnosed):
    (finding,) = diagnosed(bundle(layout="spec").remove("capability-map/*")).findings
    assert "lists capability-map/v1.json" in finding.message


@pytest.mark.parametrize(
    "pattern", ["goal/goal.json", "plans/planA.json", "task-specs/fetch*", "task-io/pay*.output.json"]
)
@pytest.mark.parametrize("content", ["", '{"id": '])
def test_an_unreadable_part_is_damage_and_not_also_missing(diagnosed, pattern, content):
    files = bundle()
    assert loud(diagnosed(files.put(files.find(pattern), content))) == ["file.damaged"]


def test_an_unreadable_line_is_not_also_a_gap(diagnosed):
    files = bundle()
    lines = files.text(LEDGER).split("\n")
    lines[10] = lines[10][:40]
    assert loud(diagnosed(files.put(files.find(LEDGER), "\n".join(lines)))) == ["file.damaged"]


def _spaced(text):
    return "\n".join(json.dumps(json.loads(line)) for line in text.split("\n"))


@pytest.mark.parametrize("layout", ["exporter", "checkpoint"])
@pytest.mark.parametrize(
    "reformat",
    [
        lambda path, text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda path, text: _spaced(text) if path.endswith("l") else json.dumps(json.loads(text), indent=8),
    ],
    ids=["crlf and bom", "reindented"],
)
def test_a_reformatted_copy_verifies(diagnosed, layout, reformat):
    diagnosis = diagnosed({path: reformat(path, text) for path, text in bundle(layout=layout).items()})
    assert loud(diagnosis) == []
    assert item(diagnosis, "ledger-digests").status == item(diagnosis, "context-hash").status == "met"


def test_digests_are_checked_before_masking(diagnosed):
    files, secret = with_secret()
    diagnosis = diagnosed(files)
    assert item(diagnosis, "ledger-digests").status == "met"
    assert secret not in "".join(row.text for row in replay.ledger(diagnosis, 500))


@pytest.mark.parametrize(
    ("seconds", "position", "is_created", "status"),
    [
        (120, -1, True, "met"),
        (121, -1, True, "violated"),
        (5, 4, True, "violated"),
        (5, -1, False, "missing"),
    ],
)
def test_packaging_is_timed(diagnosed, seconds, position, is_created, status):
    files = bundle(layout="documented").remove("ledger/manifest.json")
    entries = files.lines(LEDGER)
    began = iso(values.millis(entries[-1]["timestamp"]) - seconds * 1000)
    entries.insert(position, entries[-1] | {"type": "REPLAY_PREPARE", "timestamp": began})
    entries = [
        entry | {"id": f"evt-{n}"} for n, entry in enumerate(entries if is_created else entries[:-1], 1)
    ]
    diagnosis = diagnosed(files.put(files.find(LEDGER), ndjson(entries)))
    assert item(diagnosis, "packaging").status == status
    assert loud(diagnosis) == ([] if status == "met" else ["coverage.packaging"])


def test_packaging_that_is_not_recorded_is_no_fault(diagnosed):
    assert item(diagnosed(bundle()), "packaging").status == "not_recorded"


def test_a_bundle_supersedes_its_checkpoints(diagnosed):
    files = bundle().merge(bundle(layout="checkpoint"))
    (only,) = diagnosed(files).scenario.bundles
    assert (only.layout, len(only.earlier)) == ("exporter", 1)


@pytest.mark.large
@given(st.data())
def test_no_value_of_the_wrong_type_trips_a_rule_or_a_view(tmp_path_factory, data):
    files = bundle(
        data.draw(st.sampled_from([None, *BUNDLE_FAULTS[:3]])), layout=data.draw(st.sampled_from(LAYOUTS))
    )
    for path in data.draw(st.lists(st.sampled_from(files.glob("*.json*")), min_size=1, max_size=8)):
        is_lines = path.endswith("l")
        document = files.lines(path) if is_lines else files.json(path)
        steps = data.draw(st.sampled_from([field for field, _ in values.leaves(document)])).split(".")
        *above, last = steps[: data.draw(st.integers(1, len(steps)))]
        owner = values.dig(document, ".".join(above)) if above else document
        owner[int(last) if isinstance(owner, list) else last] = data.draw(
            st.sampled_from([None, 7, "x", [1], {}, False])
        )
        files.put(path, ndjson(document) if is_lines else document)
    with Workspace(files.write(tmp_path_factory.mktemp("odd"))) as workspace:
        workspace.load()
        (diagnosis,) = workspace.diagnoses()
        assert [f.message for f in diagnosis.findings if f.rule == "evtui.rule-error"] == []
        folds = frozenset(row.key for row in replay.rows(diagnosis, 80, frozenset()) if row.expanded is False)
        assert replay.rows(diagnosis, 80, folds)
        assert all(row.key for row in (*replay.ledger(diagnosis, 80), *audit.rows(diagnosis, 80, Folds())))


def test_a_run_and_its_tasks_have_the_times_of_their_entries(diagnosed):
    files = bundle()
    entries = files.lines(LEDGER)
    (run,) = diagnosed(files).scenario.bundles
    fetch, skipped = run.tasks[files.ids.tasks[0]], run.tasks[files.ids.tasks[3]]
    assert (run.started, run.ended) == (entries[0]["ts"], entries[-1]["ts"])
    assert (fetch.started, fetch.ended) == (
        first(entries, "TASK_START")["ts"],
        first(entries, "TASK_END")["ts"],
    )
    assert (skipped.started, skipped.ended) == (None, None)


def test_what_never_ended_has_no_end(diagnosed):
    files = keep_entries(bundle(), slice(6)).remove(*RESULTS)
    (run,) = diagnosed(files).scenario.bundles
    fetch = run.tasks[files.ids.tasks[0]]
    assert fetch.started
    assert (run.ended, fetch.ended) == (None, None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_graph_and_the_tree_both_show_the_intent(diagnosed, layout):
    diagnosis = diagnosed(bundle(layout=layout))
    for view in (graph, replay):
        assert any("Pay invoice" in row.text for row in view.rows(diagnosis, 200, frozenset()))
