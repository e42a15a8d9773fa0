"""A real run gets stuck, is seen to be stuck, gets the fix that evtui prints, and goes on."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.real_sdk.project import OTHER_SESSION, SESSION, TWO_TASKS, Project

pytestmark = pytest.mark.real_sdk


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, Path(os.environ["EVTUI_SDK"]))


@pytest.fixture
def after_draft(project):
    """A run whose first task is posted."""
    assert project.create().iterate() == ["draft"]
    project.post()
    return project


def test_a_run_that_no_session_reached(project):
    project.create(session=None).iterate()
    assert not project.drives()
    project.mend("session.not-bound")
    assert project.drives()


def test_a_run_bound_to_another_session(project):
    project.create(session=OTHER_SESSION).iterate()
    assert not project.drives()
    project.mend("session.wrong-binding")
    assert project.drives()


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_session_held_by_an_earlier_run(project, has_begun):
    project.create().iterate()
    project.create()
    if has_begun:
        project.iterate()
    assert not project.drives()
    project.mend("session.held-by-old-run")
    assert project.drives()


def test_a_lost_session_file(project):
    project.create().iterate()
    assert project.drives()
    project.session_file().unlink()
    assert not project.drives()
    project.mend("session.file-lost")
    assert project.drives()


def test_the_iteration_limit(project):
    project.create().iterate()
    resume = (
        "session:resume",
        "--session-id",
        SESSION,
        "--run-id",
        project.run.name,
        "--max-iterations",
        "2",
    )
    project.call("babysitter", *resume, "--state-dir", project.session_file().parent)
    assert project.drives()
    assert not project.drives()
    project.mend("stop.guard")
    assert project.drives()


def test_a_stop_hook_in_a_subfolder(after_draft):
    (subfolder := after_draft.folder / "web").mkdir()
    assert not after_draft.drives(cwd=subfolder)
    after_draft.mend("session.run-dir")
    assert after_draft.drives()


def test_a_runs_folder_that_a_variable_moved(project):
    project.env["BABYSITTER_RUNS_DIR"] = str(project.home / "runs $(of) mine")
    project.create(session=None).iterate()
    assert not project.drives()
    project.mend("session.not-bound")
    assert project.drives()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("output.json", '{"pages": "three"}'),
        ("result.json", '{"pages": "three"}'),
        ("result.json", '{"status": "ok", "value": {"pages": "three"}}'),
    ],
)
def test_a_result_that_was_never_posted(project, name, text):
    project.create(
        "const { pages } = await ctx.task(step('draft'), {}); await ctx.task(step(pages), {});"
    ).iterate()
    (project.run / "tasks" / project.effect / name).write_text(text)
    assert project.iterate() == ["draft"]
    project.mend("sdk.not-posted")
    assert project.iterate() == ["three"]


@pytest.mark.parametrize(("choice", "outcome"), [("approve", ["draft"]), ("refuse", "completed")])
def test_a_waiting_breakpoint(project, choice, outcome):
    project.create(
        f"if ((await ctx.breakpoint({{ question: 'Drop the table?' }})).approved) {{ {TWO_TASKS} }}"
    )
    assert project.iterate() == project.iterate() == ["__sdk.breakpoint"]
    project.mend("sdk.awaiting-person", choosing=choice)
    assert project.iterate() == outcome


@pytest.mark.parametrize(
    ("choice", "outcome"),
    [("hand the process", ["mend"]), ("fail the task", ["recover"]), ("again", ["draft"])],
)
def test_an_unposted_output_that_reports_a_failure(project, choice, outcome):
    project.create(
        "let next; try { next = (await ctx.task(step('draft'), {})).success ? 'publish' : 'mend'; }"
        "catch (error) { if (error.name === 'EffectRequestedError' || error.name === 'EffectPendingError') throw error;"
        "next = 'recover'; } await ctx.task(step(next), {});"
    ).iterate()
    (project.run / "tasks" / project.effect / "output.json").write_text('{"success": false}')
    project.mend("sdk.not-posted", choosing=choice)
    assert project.iterate() == outcome
    assert project.rules[0] == "sdk.pending"


def test_a_task_that_a_person_failed_is_not_retried_by_the_next_fix(project):
    project.create().iterate()
    (project.run / "tasks" / project.effect / "output.json").write_text('{"success": false}')
    project.mend("sdk.not-posted", choosing="fail the task")
    assert project.iterate() == "failed"
    project.mend("sdk.failed", choosing="safe to do the task again")
    assert project.iterate() == ["draft"]


def test_a_process_file_that_is_gone(after_draft):
    (after_draft.folder / "notes.cjs").unlink()
    assert after_draft.findings()[0]["fix"] == []
    after_draft.write_process(TWO_TASKS)
    after_draft.mend("sdk.unfinished")
    assert after_draft.iterate() == ["publish"]


def test_a_sleep_that_is_over(project):
    project.create(
        "const fs = require('fs'); if (!fs.existsSync('wakes')) fs.writeFileSync('wakes', `${Date.now() + 3000}`);"
        f"await ctx.sleepUntil(Number(fs.readFileSync('wakes'))); {TWO_TASKS}"
    )
    assert project.iterate() == ["__sdk.sleep"]
    time.sleep(3)
    project.paste(project.findings()[0]["choices"][0]["commands"])
    (waiting,) = project.findings()
    assert "waits on task draft" in waiting["message"]
    assert "sleep" not in waiting["message"]


def test_an_uncaught_task_error(project):
    project.create().iterate()
    project.post(error="no template")
    assert project.iterate() == project.iterate() == "failed"
    project.mend("sdk.failed")
    assert project.iterate() == ["draft"]
    assert [finding["rule"] for finding in project.findings()] == ["sdk.pending"]
    project.post()
    assert project.iterate() == ["publish"]


def test_a_process_that_threw(project):
    assert project.create("await ctx.task(step(undefinedName), {});").iterate() == "failed"
    assert "notes.cjs:4" in project.findings()[0]["advice"]
    assert project.findings()[0]["fix"] == []
    project.write_process(TWO_TASKS)
    project.mend("sdk.failed")
    assert project.events("EFFECT_REQUESTED")


def test_a_ulid_out_of_order(after_draft):
    (resolution,) = after_draft.events("EFFECT_RESOLVED")
    resolution.rename(resolution.with_name(f"000003.{'0' * 26}.json"))
    assert after_draft.iterate() == "refused"
    after_draft.mend("journal.ulid-order")
    assert after_draft.iterate() == ["publish"]


def test_a_misnamed_file(after_draft):
    (after_draft.run / "journal" / "my $notes.json").write_text('{"todo": []}')
    assert after_draft.iterate() == "refused"
    after_draft.mend("journal.misnamed")
    assert after_draft.iterate() == ["publish"]
    assert list(after_draft.run.glob("*/my $notes.json"))


def test_an_event_that_lost_its_name(after_draft):
    (resolution,) = after_draft.events("EFFECT_RESOLVED")
    resolution.rename(resolution.with_name("000003.json"))
    assert after_draft.iterate() == "refused"
    after_draft.mend("journal.misnamed")
    assert after_draft.iterate() == ["publish"]
    assert [finding["rule"] for finding in after_draft.findings()] == ["sdk.pending"]


def test_a_gate_that_threw_on_purpose(project):
    project.create(
        f"if ((await ctx.task(step('test'), {{}})).failed) throw new Error('gate'); {TWO_TASKS}"
    ).iterate()
    for _ in range(2):
        (project.run / "tasks" / project.effect / "output.json").write_text('{"failed": 3}')
        project.post({"failed": 3})
        assert project.iterate() == "failed"
        project.mend("sdk.failed")
        assert project.rules == ["sdk.pending"]
    project.post({"failed": 0})
    assert project.iterate() == ["draft"]


def test_an_effect_resolved_twice(after_draft):
    (resolution,) = after_draft.events("EFFECT_RESOLVED")
    shutil.copy(resolution, resolution.with_name(f"000004.{resolution.name[7:17]}{'Z' * 16}.json"))
    assert after_draft.iterate() == "refused"
    after_draft.mend("journal.duplicate-event")
    assert after_draft.iterate() == ["publish"]


def test_two_events_with_one_seq(after_draft):
    assert after_draft.drives()
    (stop,) = after_draft.events("STOP_HOOK_INVOKED")
    stop.rename(stop.with_name(stop.name.replace("000004", "000003")))
    assert after_draft.iterate() == "refused"
    after_draft.mend("journal.duplicate-seq")
    assert after_draft.iterate() == ["publish"]


@pytest.mark.parametrize(
    ("damage", "rule"), [(Path.unlink, "journal.gap"), (lambda file: file.write_text(""), "file.damaged")]
)
def test_a_lost_request(after_draft, damage, rule):
    damage(after_draft.events("EFFECT_REQUESTED")[0])
    assert after_draft.iterate() == "refused"
    after_draft.mend(rule)
    assert after_draft.iterate() == ["draft"]


def test_a_lost_resolution(project):
    project.create(
        "const { pages } = await ctx.task(step('draft'), {}); await ctx.task(step(pages), {});"
    ).iterate()
    project.post({"pages": "it's three"})
    project.drives()
    project.events("EFFECT_RESOLVED")[0].unlink()
    assert project.iterate() == "refused"
    project.mend("journal.gap")
    assert project.iterate() == ["it's three"]


def test_an_empty_lock(after_draft):
    (after_draft.run / "run.lock").touch()
    assert after_draft.iterate() == "refused"
    after_draft.mend("sdk.lock")
    assert after_draft.iterate() == ["publish"]


def test_a_lock_whose_process_is_alive_and_then_ends(after_draft):
    with subprocess.Popen(["sleep", "100"]) as driver:
        lock = {
            "pid": driver.pid,
            "owner": "runtime:orchestrateIteration",
            "acquiredAt": "2026-01-01T00:00:00Z",
        }
        (after_draft.run / "run.lock").write_text(json.dumps(lock))
        assert [finding["fix"] for finding in after_draft.findings()] == [[], []]
        driver.kill()
    after_draft.mend("sdk.lock", choosing="has ended")
    assert after_draft.iterate() == ["publish"]


@pytest.mark.parametrize(("choice", "outcome"), [("keep event 4 (ok)", ["publish"]), ("all back", ["draft"])])
def test_two_resolutions_that_disagree(project, choice, outcome):
    project.create().iterate()
    project.post(error="no template")
    (first,) = project.events("EFFECT_RESOLVED")
    first.rename(aside := project.home / first.name)
    project.post()
    (second,) = project.events("EFFECT_RESOLVED")
    second.rename(second.with_name(second.name.replace("000003", "000004")))
    aside.rename(first)
    project.mend("journal.duplicate-event", choosing=choice)
    assert project.iterate() == outcome


def test_a_healthy_run_needs_no_fix(after_draft):
    assert after_draft.drives()
    assert after_draft.iterate() == ["publish"]
    after_draft.post({"passed": True})
    assert after_draft.iterate() == "completed"
    assert after_draft.findings() == []
    assert json.loads(after_draft.call("evtui", "check", "--format", "json").stdout)["passed"]
