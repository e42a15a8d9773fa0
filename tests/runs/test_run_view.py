"""The Run view's rows: outcomes, attempts, the split of time, and the waterfall."""

import pytest

from builder import ClaudeSession, SdkRun, World, bundle, month_of_runs, shell_result, stack
from builder.month import MINUTE
from evtui.analysis.scope import top_runs
from evtui.analysis.spans.scenario_spans import activity_of
from evtui.views.run import pane
from evtui.views.wrapping import measure

HOUR = 60 * MINUTE


def shown(diagnosis, *toggled, width=120, longest_first=False):
    return pane.rows(diagnosis, width, frozenset(toggled), longest_first=longest_first)


def row_with(rows, text):
    (found,) = [row for row in rows if text in row.text and row.key.startswith(("/", "idle"))]
    return found


def bar_of(row):
    """The columns that its bar covers."""
    return {column for column, glyph in enumerate(row.text) if glyph in "▆▒░≈"}


def timed(run, task, minutes, kind="agent", **result):
    effect = run.request(task, kind)
    run.world.now += minutes * MINUTE
    return run.resolve(effect, **result)


def only_activity(diagnosis):
    (run,) = top_runs(diagnosis.scenario)
    return activity_of(diagnosis.scenario, run)


@pytest.mark.parametrize(
    ("kind", "value", "sign", "words"),
    [
        ("agent", {"passed": False}, "✗", "passed: false"),
        ("agent", {"passed": True}, "✓", ""),
        ("shell", shell_result(0, "31 failed, 102 passed"), "✗", "31 failed"),
        ("shell", shell_result(0, "133 passed"), "✓", ""),
        ("breakpoint", {"approved": False, "feedback": "Not yet"}, "✗", "Not yet"),
        ("breakpoint", {"approved": True, "feedback": "Go on"}, "✓", "approved: Go on"),
    ],
)
def test_a_task_has_its_own_outcome_whatever_its_status(diagnosed, kind, value, sign, words):
    rows = shown(diagnosed(SdkRun().create().task("verify-totals", kind, value).complete().files()))
    row = row_with(rows, "Verify totals")
    assert row.text.split()[0] == sign and words in row.text


def test_attempts_are_numbered_and_named_once(diagnosed):
    run = SdkRun().create().task("plan")
    for passed in (False, False, True):
        run.task("verify", value={"passed": passed})
    rows = shown(diagnosed(run.complete().files()))
    attempts = [row.text for row in rows if "Verify" in row.text and row.selectable]
    assert ["try" in attempts[0], "try 2" in attempts[1], "try 3" in attempts[2]] == [False, True, True]
    assert "Tried again: Verify (3 tries)" in [row.text for row in rows]


def test_the_time_is_split_and_each_moment_counts_once(diagnosed):
    run = SdkRun().create()
    side_by_side = [run.request("server"), run.request("client")]
    run.world.now += 20 * MINUTE
    for effect in side_by_side:
        run.resolve(effect)
    timed(run, "test", 5, "shell")
    run.world.now += 90 * MINUTE
    activity = only_activity(diagnosed(timed(run, "review", 40, "breakpoint").complete().files()))
    minutes = {spent: round(millis / MINUTE) for spent, millis in activity.time_split.items()}
    assert minutes == {"agent": 20, "shell": 5, "person": 40, "idle": 90}
    assert sum(activity.time_split.values()) == activity.run.duration


def test_parallel_tasks_overlap_and_others_do_not(diagnosed):
    run = timed(SdkRun().create(), "plan", 10)
    for effect in [run.request("server"), run.request("client")]:
        run.world.now += 10 * MINUTE
        run.resolve(effect)
    rows = shown(diagnosed(run.complete().files()))
    plan, server, client = (bar_of(row_with(rows, title)) for title in ("Plan", "Server", "Client"))
    assert server < client and max(plan) < min(server)
    assert len(client) == pytest.approx(2 * len(plan), abs=1)


def test_a_night_is_compressed_and_labelled(diagnosed):
    run = timed(timed(SdkRun().create(), "plan", 5), "build", 10)
    run.world.now += 14 * HOUR
    rows = shown(diagnosed(timed(run, "test", 5).complete().files()))
    assert "14 h" in row_with(rows, "idle").text and "≈" in row_with(rows, "idle").text
    assert any("≈ 14 h compressed" in row.text for row in rows)
    assert len(bar_of(row_with(rows, "Build"))) >= 12


def test_ordinary_work_is_not_compressed(diagnosed):
    run = SdkRun().create()
    for task, minutes in {"plan": 1, "build": 25, "test": 2}.items():
        timed(run, task, minutes)
    assert not any("≈" in row.text for row in shown(diagnosed(run.complete().files())))


def test_it_sorts_by_duration(diagnosed):
    run = timed(timed(timed(SdkRun().create(), "plan", 2), "build", 9), "test", 5).complete()
    rows = shown(diagnosed(run.files()), longest_first=True)
    assert [row.text.split()[1] for row in rows if row.key.startswith("/")] == ["Build", "Test", "Plan"]


def test_a_child_run_nests_under_its_task(diagnosed):
    parent = SdkRun(process="publish").create()
    effect = parent.request("__sdk.subprocess", "subprocess")
    child = timed(SdkRun(parent.world, process="spellcheck").create(), "look-up", 3).complete()
    files = parent.resolve(effect).complete().files().merge(child.files())
    nested = {"parentRunId": parent.id, "parentEffectId": effect}
    files.edit_json(f"{child.id}/run.json", lambda metadata: metadata.update(nested=nested))
    rows = shown(diagnosed(files))
    above, below = row_with(rows, "spellcheck (child run)"), row_with(rows, "Look up")
    assert below.text.index("✓") > above.text.index("✓") and bar_of(below) <= bar_of(above)


def test_a_task_unfolds_into_its_calls_and_requests(diagnosed):
    diagnosis = diagnosed(stack(complete=True))
    task = row_with(shown(diagnosis), "Write changelog")
    inside = [row.text for row in shown(diagnosis, task.key) if row.key.startswith(f"{task.key}/")]
    assert task.expanded is False
    assert any("./tools/write-changelog" in text for text in inside)
    assert any("request POST /v1/messages" in text for text in inside)
    assert not any("make lint" in text for text in inside)


def test_a_run_says_what_it_waits_for(diagnosed):
    run = SdkRun().create()
    run.request("confirm", "breakpoint", title="Drop the table")
    assert any("Waits for you: Drop the table?" in row.text for row in shown(diagnosed(run.files())))


def test_a_run_without_a_journal_claims_no_duration(diagnosed):
    files = {path: text for path, text in SdkRun().create().files().items() if path.endswith("run.json")}
    assert only_activity(diagnosed(files)).run.duration is None


def test_it_serves_a_bundle(diagnosed):
    files = bundle("task_error")
    activity = only_activity(diagnosed(files))
    assert [task.task for task in activity.tasks] == files.ids.tasks
    assert [task.outcome for task in activity.tasks].count("failed") == 1


def test_it_serves_a_session_by_its_turns(diagnosed):
    session = (
        ClaudeSession().prompt("Why is the cart slow?").shell("make profile").say("An index is missing.")
    )
    session.world.now += 30 * MINUTE
    diagnosis = diagnosed(session.prompt("Add it.").say("Added.").files())
    first = row_with(shown(diagnosis), "Why is the cart slow?")
    assert "An index is missing." in [block.text for block in pane.detail_blocks(diagnosis, first.key)]
    assert any("make profile" in row.text for row in shown(diagnosis, first.key))
    assert round(only_activity(diagnosis).time_split["person"] / MINUTE) == 30


@pytest.mark.parametrize("width", [20, 40, 79, 160])
def test_no_row_is_wider_than_the_pane(opened, width):
    files = month_of_runs(runs=4)
    for role in ("failed", "asking", "retried", "overnight"):
        (diagnosis,) = opened(files, run=files.ids[role]).diagnoses()
        assert max(measure(row.segments) for row in shown(diagnosis, width=width)) <= width


def test_times_that_run_backwards_draw_nothing_negative(diagnosed):
    world = World()
    run = timed(timed(SdkRun(world).create(), "plan", 5), "build", -60).complete()
    diagnosis = diagnosed(run.files())
    assert "-" not in row_with(shown(diagnosis), "Build").text
    assert all(millis >= 0 for millis in only_activity(diagnosis).time_split.values())
