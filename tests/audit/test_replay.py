"""`evtui replay`, its Python API, and what the panes, the report and `diff` say of a replay."""

import json

import pytest
import yaml

import evtui
from builder import World, bundle
from evtui.compare import compare
from evtui.views.graph import pane as graph
from evtui.views.replay import pane as replay_pane
from tests.rules.cases.replay import forged, rewrite_ledger

NOTHING = frozenset()
TYPO = "outputs.mtach.unmatched === 0"


@pytest.fixture
def run(request):
    """The command line, under a name that leaves `evtui` to the package."""
    return request.getfixturevalue("evtui")


def plan_of(files):
    return files.json("plans/planA.json")


def outcomes(result):
    return [task.outcome for task in result.tasks]


def everywhere(old, new):
    """A sound bundle in which a text is different in every copy."""
    return rewrite_ledger(bundle().replace(old, new), lambda entries: None)


def test_the_path_is_printed_with_the_values_that_decided_it(run):
    files = bundle()
    ran = run("replay", files)
    assert ran.code == 0
    assert f"skipped: outputs['{files.ids.tasks[1]}'].unmatched > 0, with unmatched = 0" in ran.out
    assert "The replay takes the recorded path. Guards and checks: 6 evaluated." in ran.out


@pytest.mark.parametrize("layout", ["exporter", "documented", "spec", "checkpoint"])
@pytest.mark.parametrize("fault", [None, "policy_denied", "task_error", "verification_failed"])
def test_an_honest_run_replays_as_recorded_however_it_ended(on_disk, fault, layout):
    result = evtui.replay(on_disk(bundle(fault, layout=layout)))
    assert result.is_recorded_path, result


def test_a_forged_output_leaves_the_path(run):
    files = forged("unmatched", 3)
    ran = run("replay", files, "--format", "json")
    differing = {
        task["id"]: (task["outcome"], task["recorded"]) for task in ran.json["tasks"] if task["differs"]
    }
    _, match, pay, hold = files.ids.tasks
    assert (ran.code, ran.json["isRecordedPath"]) == (1, False)
    assert differing == {pay: ("skipped", "completed"), hold: ("no recording", "skipped")}
    assert ran.json["tasks"][-1]["guards"][0]["values"] == {f"outputs.{match}.unmatched": "3"}


def test_a_damaged_recording_is_named(run):
    assert "The recording itself has 1 fault" in run("replay", bundle("ledger_edited")).out


def test_a_corrected_guard_would_run_the_task(on_disk):
    folder = on_disk(bundle(false_guard=TYPO))
    result = evtui.replay(folder, plan=plan_of(bundle()))
    assert outcomes(result) == ["completed", "completed", "no recording", "skipped"]
    assert not result.is_recorded_path
    assert "it would run, and the bundle has no result of it" in str(result)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda plan: plan["edges"][1].update(guard="context.facts.amount > 0"), None),
        (
            lambda plan: plan["edges"][1].update(guard="false"),
            ["completed", "completed", "skipped", "skipped"],
        ),
        (
            lambda plan: plan["edges"][1].update(guard="Math.random() < 2"),
            ["completed"] * 2 + ["undecided", "skipped"],
        ),
        (lambda plan: plan["edges"][2].update(guard=TYPO), ["completed"] * 3 + ["skipped"]),
        (
            lambda plan: plan["tasks"][2].update(verification=["output.n =< 5"]),
            ["completed"] * 2 + ["failed", "skipped"],
        ),
        (
            lambda plan: plan["tasks"][1].update(input={}),
            ["completed", "no recording", "undecided", "undecided"],
        ),
        (
            lambda plan: plan["tasks"][1].update(verification=["output.variance === 0"]),
            ["completed", "failed", "not reached", "not reached"],
        ),
        (
            lambda plan: (plan["tasks"].pop(2), plan["edges"].pop(1)),
            ["completed", "completed", "skipped", "removed"],
        ),
    ],
)
def test_a_changed_plan_is_tried_on_the_recorded_outputs(on_disk, change, expected):
    files = bundle()
    change(plan := plan_of(files))
    result = evtui.replay(on_disk(files), plan=plan)
    assert result.is_recorded_path is (expected is None)
    assert outcomes(result) == (expected or ["completed"] * 3 + ["skipped"])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("plan.json", lambda plan: json.dumps(plan, indent=1).replace("\n", "\r\n").encode("utf-8-sig")),
        ("plan.json", lambda plan: json.dumps(plan).encode("utf-16")),
        ("plan.yaml", lambda plan: yaml.safe_dump(plan).encode()),
        (
            "set.yml",
            lambda plan: yaml.safe_dump(
                {"plans": [{"id": "other"}, plan], "selection": {"chosenPlanId": plan["id"]}}
            ).encode(),
        ),
    ],
)
def test_a_plan_is_read_as_people_save_it(run, tmp_path, name, write):
    files = bundle()
    (tmp_path / name).write_bytes(write(plan_of(files)))
    assert run("replay", files, "--plan", tmp_path / name).out == run("replay", files).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "plan.json: No such file"),
        ('{"tasks":\n[', "line 2"),
        ("[]", "not a plan"),
        ('{"tasks": [{"id": "a"}, {"id": "a"}]}', "an `id` of its own"),
        ('{"tasks": [{"id": "a"}], "edges": [{"from": "a", "to": "b"}]}', "edge 1 must join two tasks"),
        ('{"tasks": [{"id": "a"}], "edges": [{"from": "a", "to": "a"}]}', "wait for each other: a → a"),
        ('{"tasks": [{"id": "a", "verification": "output.ok"}]}', "must be a list of strings"),
        ('{"plans": [{"id": "a"}, {"id": "b"}]}', "must name one of the plans"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(run, tmp_path, text, message):
    if text:
        (tmp_path / "plan.json").write_text(text)
    ran = run("replay", bundle(), "--plan", tmp_path / "plan.json")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_a_secret_in_a_plan_is_masked_and_is_no_other_input(run, tmp_path):
    secret = World().fake_secret()
    files = everywhere(plan_of(bundle())["tasks"][0]["input"]["invoice"], secret)
    (plan := plan_of(files))["edges"][2]["guard"] = f"context.facts.supplier === '{secret}'"
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    ran = run("replay", files, "--plan", tmp_path / "plan.json", "--format", "json")
    assert secret not in ran.out
    assert [task["outcome"] for task in ran.json["tasks"]] == ["completed"] * 3 + ["undecided"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.json": "{}"}, "no ACM replay bundle"),
        (bundle().remove("plans/*"), "selected plan is missing"),
        (bundle().merge(bundle(seed=1), "other/").merge(bundle(seed=2), "third/"), "give one"),
    ],
)
def test_one_bundle_with_a_plan_is_needed(run, files, message):
    ran = run("replay", files)
    assert ran.code == 2
    assert message in ran.err


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_report_has_the_plans_the_reasons_and_the_path(run, format):
    files = bundle()
    out = " ".join(run("check", files, "--format", format).out.split())
    for words in (
        files.ids.other_plan,
        "Leave it to the buyer",
        "Match the invoice first",
        "with unmatched = 0",
    ):
        assert words in out


def test_the_page_has_them_too(run, tmp_path):
    run("export", bundle(false_guard=TYPO), "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    for words in ("Leave it to the buyer", "Match the invoice first", "with unmatched = 0", "1 threw"):
        assert words in page


def test_the_tree_marks_a_task_that_a_broken_guard_skipped(diagnosed):
    files = bundle(false_guard=TYPO)
    rows = [row.text for row in replay_pane.rows(diagnosed(files), 200, NOTHING)]
    (pay,), (hold,) = ([row for row in rows if f" {id} " in row] for id in files.ids.tasks[2:])
    assert "✗" in pay
    assert f"skipped: {TYPO}, with no outputs.mtach, threw TypeError" in pay
    assert "✗" not in hold


@pytest.mark.parametrize(
    ("options", "symbol"),
    [({}, "✓"), ({"false_guard": TYPO}, "✗"), ({"false_guard": "outputs['{match}'].nothing > 1"}, "✗")],
)
def test_the_run_the_plan_and_the_replay_have_a_tick_only_if_no_guard_is_broken(diagnosed, options, symbol):
    rows = [row.text for row in replay_pane.rows(diagnosed(bundle(**options)), 200, NOTHING)]
    marked = [row for row in rows if " Run " in row or " selected" in row or " Replay " in row]
    assert [symbol in row for row in marked] == [True] * 3
    assert ("read a field that is not there" in marked[-1]) == ("nothing" in str(options))


def test_the_graph_draws_a_branch_and_a_join(diagnosed):
    files = bundle()
    *_, pay, hold = files.ids.tasks

    def add_a_join(plan):
        plan["tasks"].insert(0, {"id": "close", "capability": "close"})
        plan["edges"] += [{"from": pay, "to": "close"}, {"from": hold, "to": "close"}]

    rows = graph.rows(diagnosed(files.edit_json("planA.json", add_a_join)), 200, NOTHING)
    start = next(number for number, row in enumerate(rows) if files.ids.tasks[0] in row.text)
    column = rows[start].text.index("✓")
    assert [row.text[column : column + 3].rstrip() for row in rows[start : start + 9]] == [
        *("✓", "│", "✓─╮", "│ ⋮", "✓ ⋮", "⋮ ⋮", "⋮ –", "⋮ ⋮", "–─╯"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "label"),
    [
        ("unmatched === 0", "unmatched <= 1", "guard"),
        ("output.lines > 0", "true", "checks"),
        ('"timeoutMs":20000', '"timeoutMs":90000', "policy"),
        ("if it matches its order", "whatever its order says", None),
    ],
)
def test_a_change_diverges_although_both_bundles_are_sound_and_take_one_path(diagnosed, old, new, label):
    bad = diagnosed(everywhere(old, new))
    comparison = compare(diagnosed(bundle()), bad)
    assert (bad.verdict, comparison.diverges) == ("pass", True)
    assert (comparison.first and comparison.first.step.kind.name) == label


def test_another_input_or_fact_diverges(diagnosed):
    def other_input(entries):
        for entry in entries:
            if entry["type"] == "TASK_START":
                entry["details"]["input"] = {"invoice": "X"}

    files = rewrite_ledger(bundle().remove("task-io/*"), other_input)
    files.edit_json("task-specs/*", lambda spec: spec.update(input={"invoice": "X"}))
    files.edit_json(
        "planA.json", lambda plan: [task.update(input={"invoice": "X"}) for task in plan["tasks"]]
    )
    good, bad = diagnosed(bundle().remove("task-io/*")), diagnosed(files)
    assert (bad.verdict, compare(good, bad).first.changes[0].name) == ("pass", "input.invoice")
    changed = compare(good, diagnosed(bundle(seed=1))).input_changes
    assert "context facts.amount" in [change.name for change in changed]


def test_a_rerun_with_other_names_and_spacing_does_not_diverge(diagnosed):
    tag = bundle().ids.tasks[0].rpartition("-")[2]
    files = bundle().replace(f"-{tag}", "-zz").replace(" === 0", "===0")
    for path in files.glob(f"*-{tag}.*"):
        files.rename(path, path.replace(f"-{tag}.", "-zz."))
    assert not compare(diagnosed(bundle()), diagnosed(rewrite_ledger(files, lambda entries: None))).diverges


def test_the_audit_has_the_specifications_requirements(diagnosed):
    def statuses(files):
        return {item.id.removeprefix("bundle."): item.status for item in diagnosed(files).audit.items}

    def has_no_later_decisions(entries):
        entries[:] = [entry for entry in entries if entry["type"] != "POLICY_POST"]

    files = bundle()
    listed = [{"name": task["capability"]} for task in plan_of(files)["tasks"]]
    whole = statuses(files.put("capability-map/v1.json", {"capabilities": listed}))
    files = rewrite_ledger(
        files.put("capability-map/v1.json", {"capabilities": listed[1:]}), has_no_later_decisions
    )
    lacking = statuses(files.remove("policy/*", "task-io/*", "engine-trace/*"))
    for topic in ("engine-trace", "task-io", "capability-map", "policy-decisions"):
        assert (whole[topic], lacking[topic]) == ("met", "missing")
    assert (whole["hashed-log"], whole["augmentation-digests"]) == ("met", "missing")
    assert (whole["replay"], statuses(forged("unmatched", 3))["replay"]) == ("met", "violated")
