"""With no PATH, evtui opens the project and what belongs to it at home, and nothing of other projects."""

import shutil
import zipfile

import pytest

import evtui as api
from builder import Laptop, SessionFile, stack
from builder.files import ndjson
from builder.world import DAY_MS, iso
from evtui import values
from tests.driver import explore


def done(run):
    return run.task("lint", "shell").stop_hook().complete().stop_hook()


def failed(run):
    return run.task("lint", "shell").stop_hook().fail("the blog is broken").stop_hook()


@pytest.fixture
def shop(laptop):
    """Two healthy runs of one project, around a failed run of another."""
    laptop.checkout("shop"), laptop.checkout("blog"), laptop.process_library()
    laptop.local = done(laptop.run("shop", is_global=False))
    laptop.other = failed(laptop.run("blog"))
    laptop.stored = done(laptop.run("shop"))
    return laptop


@pytest.mark.parametrize("folder", [".", "src/0", ".a5c/runs"])
def test_the_project_is_found_from_any_folder_in_it(shop, enter, evtui, folder):
    enter(shop, shop.project("shop") / folder)
    ran = evtui("check", "--format", "json")
    (scenario,) = ran.json["scenarios"]
    assert (ran.code, scenario["name"], scenario["findings"]) == (0, "shop", [])
    assert [run["id"] for run in scenario["runs"]] == [shop.local.id, shop.stored.id]
    assert ran.err == "Looked in ~/src/shop and ~/.a5c: took 1 of 2 runs in the global store.\n"


def test_only_its_sessions_and_its_lines_are_read(shop, enter, rows):
    enter(shop, shop.project("shop"))
    sessions = sorted(f"~/.a5c/state/{run.session.session}.md" for run in (shop.local, shop.stored))
    assert rows("SELECT path FROM artifacts WHERE format = 'session-file' ORDER BY 1") == [
        (s,) for s in sessions
    ]
    everything = repr(rows("FROM records"))
    assert shop.other.id not in everything
    assert shop.other.session.session not in everything
    (log,) = (shop.home / ".a5c/logs").iterdir()
    written = log.read_text().splitlines()
    read = rows("SELECT line, body->>'message' FROM records WHERE format = 'stop-log'")
    assert all(written[line - 1].endswith(message) for line, message in read)
    assert sum("handleStopHook" in message for _, message in read) == 4


@pytest.mark.large
def test_every_command_works_without_a_path(shop, enter, evtui, runs_found):
    enter(shop, shop.project("shop"))
    assert "PASS" in evtui().out
    assert f"~/.a5c/runs/{shop.stored.id}/run.json" in evtui("trace", shop.stored.id).out
    for out in ("bug.zip", "bug.html", "runs.duckdb", "tables"):
        assert evtui("export", "--out", out).code == 0
    assert runs_found("bug.zip") == runs_found() == {shop.local.id: "pass", shop.stored.id: "pass"}
    with zipfile.ZipFile("bug.zip") as exported:
        assert {name.partition("/")[0] for name in exported.namelist() if "evtui" not in name} == {
            ".a5c",
            "home",
        }
        assert not any(shop.other.id.encode() in exported.read(name) for name in exported.namelist())


@pytest.mark.parametrize("out", [".a5c/runs/bug.zip", "~/.a5c/runs/{run}/bug.zip"])
def test_an_export_is_not_written_among_the_runs(shop, enter, evtui, out):
    enter(shop, shop.project("shop"))
    ran = evtui("export", "--out", out.format(run=shop.stored.id).replace("~", str(shop.home)))
    assert (ran.code, "never writes into the evidence" in ran.err) == (2, True)


def test_a_path_stays_away_from_home_unless_asked(shop, enter, evtui, runs_found):
    enter(shop, shop.project("shop"))
    assert list(runs_found(".")) == [shop.local.id]
    assert evtui("check", ".").err == ""
    for path in (".", ".a5c"):
        assert list(runs_found(path, "--home")) == [shop.local.id, shop.stored.id]
    assert list(runs_found("../blog", "--home")) == [shop.other.id]


def test_the_python_api_stays_away_from_home_unless_asked(shop, enter):
    enter(shop, shop.project("shop"))
    counts = [
        len(report.scenarios[0].runs) for report in (api.check(), api.check("."), api.check(".", home=True))
    ]
    assert counts == [1, 1, 2]
    enter(shop, shop.project("shop") / "src")
    assert len(api.check(home=True).scenarios[0].runs) == 2


def test_home_adds_the_sessions_of_the_runs_in_an_archive(shop, enter, rows, tmp_path):
    enter(shop, tmp_path)
    archive = shutil.make_archive("run", "zip", shop.home / ".a5c/runs", shop.stored.id)
    found = rows("SELECT path FROM artifacts WHERE format = 'session-file'", archive, "--home")
    assert found == [(f"~/.a5c/state/{shop.stored.session.session}.md",)]


@pytest.mark.parametrize("path", [".a5c", ".a5c/runs/{run}", "."])
def test_nothing_is_read_twice(shop, enter, rows, path):
    enter(shop, shop.home)
    sql = f"SELECT count(*) FROM journal WHERE sdk_run = '{shop.stored.id}'"
    assert rows(sql, path.format(run=shop.stored.id), "--home") == [(len(shop.stored.journal.events),)]


def test_outside_a_project_the_explorer_opens_the_current_folder(shop, enter, evtui):
    folder = shop.home / "Downloads"
    stack("run_failed").keep("*.ndjson").write(folder)
    enter(shop, folder)
    assert "Downloads" in evtui().out.splitlines()[0]
    ran = evtui("check")
    assert (ran.code, "There is no project here" in ran.err) == (2, True)


def test_a_checkout_that_the_sdk_never_worked_in_is_no_project(shop, enter, evtui):
    (shop.home / "src/plain/.git").mkdir(parents=True)
    enter(shop, shop.home / "src/plain")
    assert evtui("check").code == 2


@pytest.mark.parametrize("version", ["may", "aug"])
@pytest.mark.parametrize("has_git", [True, False])
def test_a_project_that_only_its_runs_at_home_point_to(tmp_path, enter, runs_found, version, has_git):
    laptop = Laptop(tmp_path, version=version)
    project = laptop.project("shop")
    run = done(laptop.run("shop", entry=f"{project}/flow.mjs"))
    failed(laptop.run("blog"))
    (project / ".git" if has_git else project).mkdir(parents=True)
    enter(laptop, project / "src")
    assert list(runs_found()) == [run.id]


def test_a_run_of_version_5_goes_by_its_process_or_its_session(tmp_path, enter, evtui, runs_found):
    laptop = Laptop(tmp_path, version="may")
    laptop.checkout("shop"), laptop.checkout("blog"), laptop.process_library()
    shared = f"{laptop.home}/.a5c/process-library/babysitter-repo/library/tdd.js"
    own, by_session, other, unknown = (
        done(laptop.run("shop")),
        done(laptop.run("shop", entry=shared)),
        done(laptop.run("blog", entry=shared)),
        done(laptop.run("shop", entry=shared)),
    )
    laptop.hooks(by_session.session.session, "shop")
    laptop.hooks(other.session.session, "blog")
    enter(laptop, laptop.project("shop"))
    assert list(runs_found()) == [own.id, by_session.id]
    assert unknown.id not in runs_found()
    ran = evtui("check")
    assert ran.err.endswith("took 2 of 4 runs in the global store.\n")
    assert "1 run in ~/.a5c/runs of no known project" in " ".join(ran.out.split())


def test_a_child_run_goes_with_its_parent(shop, enter, runs_found):
    child = done(shop.run("elsewhere"))
    shop.world.disk.edit_json(
        f"{child.id}/run.json", lambda run: run.update(nested={"parentRunId": shop.stored.id})
    )
    enter(shop, shop.project("shop"))
    assert child.id in runs_found()


@pytest.mark.parametrize("name", ["shop-v2", "shop/vendor/lib"])
def test_a_project_with_a_similar_path_is_another(shop, enter, runs_found, name):
    shop.checkout(name)
    theirs = failed(shop.run(name))
    enter(shop, shop.project("shop"))
    assert theirs.id not in runs_found()


def test_a_hook_that_ran_in_a_subfolder_does_not_make_it_the_project(shop, enter, rows):
    stray = "src/web/.a5c/logs/babysitter-stop-hook.log"
    shop.world.disk.put(f"home/src/shop/{stray}", "[INFO] 2026-09-01T10:00:00.000Z Hook input received\n")
    enter(shop, shop.project("shop") / "src/web")
    assert rows(f"SELECT scenario, records FROM artifacts WHERE path = '{stray}'") == [("shop", 1)]


@pytest.mark.large
@pytest.mark.parametrize(
    ("variables", "moves"),
    [
        ({"BABYSITTER_GLOBAL_STATE_DIR": "{tmp}/store"}, {".a5c": "{tmp}/store"}),
        ({"BABYSITTER_RUNS_DIR": "{tmp}/jobs"}, {".a5c/runs": "{tmp}/jobs"}),
        ({"BABYSITTER_RUNS_DIR": "jobs"}, {".a5c/runs": "{tmp}/home/.a5c/jobs"}),
        (
            {"BABYSITTER_RUNS_DIR": "../jobs", "BABYSITTER_RUNS_SCOPE": "repo"},
            {".a5c/runs": "{tmp}/home/src/jobs"},
        ),
        ({"BABYSITTER_STATE_DIR": "{tmp}/sessions"}, {".a5c/state": "{tmp}/sessions"}),
        ({"BABYSITTER_LOG_DIR": "{tmp}/said"}, {".a5c/logs": "{tmp}/said"}),
    ],
)
def test_variables_move_the_folders(shop, enter, evtui, rows, monkeypatch, tmp_path, variables, moves):
    enter(shop, shop.project("shop"))
    sql = "SELECT format, count(*) FROM records GROUP BY 1 ORDER BY 1"
    before = rows(sql)
    for folder, target in moves.items():
        (shop.home / folder).rename(target.format(tmp=tmp_path))
    assert rows(sql) != before
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(tmp=tmp_path))
    assert rows(sql) == before
    assert evtui("export", "--out", "bug.zip").code == 0
    with zipfile.ZipFile("bug.zip") as exported:
        assert [name for name in exported.namelist() if name.startswith(("/", "~"))] == []
    assert rows(sql.replace("GROUP", "WHERE format <> 'evtui.export' GROUP"), "bug.zip") == before


@pytest.mark.parametrize(("elsewhere", "rule"), [(False, "session.wrong-binding"), (True, "sdk.pending")])
def test_a_strange_session_counts_unless_it_is_another_projects(laptop, enter, evtui, elsewhere, rule):
    laptop.checkout("shop"), laptop.checkout("blog")
    laptop.run("shop").request("draft")
    stranger = SessionFile(laptop.world, laptop.world.uuid())
    if elsewhere:
        laptop.hooks(stranger.session, "blog")
    stranger.stop_without_run()
    enter(laptop, laptop.project("shop"))
    assert evtui("check", "--format", "json").json["scenarios"][0]["findings"][0]["rule"] == rule


def test_a_project_without_runs_says_so(laptop, enter, evtui):
    laptop.checkout("blog")
    failed(laptop.run("blog"))
    enter(laptop, laptop.checkout("shop"))
    ran = evtui("check")
    assert (ran.code, "took 0 of 1 run" in ran.err) == (1, True)
    assert "No run was found" in ran.out


@pytest.mark.large
async def test_the_explorer_says_where_it_looked_until_a_key_is_pressed(shop, enter):
    enter(shop, shop.project("shop"))
    async with explore(home=True, size=(80, 24)) as screen:
        assert "Looked in ~/src/shop and ~/.a5c" in screen.text
        assert "? help" in screen.text
        await screen.press("6")
        assert "Looked in" not in screen.text


@pytest.mark.large
async def test_following_takes_in_a_new_run_at_home_and_no_other_projects(shop, enter):
    enter(shop, shop.project("shop"))
    async with explore(home=True, follow=True) as screen:
        written = set(shop.world.files())
        failed(shop.run("blog"))
        new = done(shop.run("shop"))
        files = shop.world.files()
        files.keep(*(path for path in files if path not in written or "/logs/" in path)).write(shop.folder)

        def scenario():
            return screen.explorer.evidence.diagnosis("shop").scenario

        await screen.until(lambda: any(line.run == new.id for line in scenario().stop_lines))
        await screen.until(lambda: [run.state for run in scenario().sdk_runs] == ["completed"] * 3)
        await screen.until(lambda: new.session.session in scenario().sessions.files)
        assert {line.run for line in scenario().stop_lines} == {"", shop.local.id, shop.stored.id, new.id}


@pytest.mark.parametrize("linked", [".a5c", ".a5c/runs", ".a5c/state", ".a5c/logs", "src/shop/.a5c"])
def test_a_folder_of_the_sdk_may_be_a_link(shop, enter, rows, tmp_path, linked):
    enter(shop, shop.project("shop"))
    sql = "SELECT path, line, problem FROM records ORDER BY ALL"
    before = rows(sql)
    (shop.home / linked).rename(tmp_path / "big-disk")
    (shop.home / linked).symlink_to(tmp_path / "big-disk")
    assert rows(sql) == before


def test_a_single_run_that_is_a_link_is_reported(shop, enter, evtui, tmp_path):
    enter(shop, shop.project("shop"))
    (shop.folder / shop.stored.folder).rename(tmp_path / "moved")
    (shop.folder / shop.stored.folder).symlink_to(tmp_path / "moved")
    assert "a symbolic link that leads outside" in evtui("check").out


def test_a_strange_session_after_another_projects_run_is_not_ours(laptop, enter, evtui):
    laptop.checkout("shop"), laptop.checkout("blog")
    laptop.run("shop").request("draft")
    laptop.world.now -= 3_590_000
    laptop.run("blog", is_bound=False)
    SessionFile(laptop.world, laptop.world.uuid()).stop_without_run()
    enter(laptop, laptop.project("shop"))
    assert evtui("check", "--format", "json").json["scenarios"][0]["findings"][0]["rule"] == "sdk.pending"


def test_a_stop_log_without_a_line_of_the_run_shows_that_the_hook_was_silent(laptop, enter, evtui):
    laptop.checkout("blog")
    done(laptop.run("blog"))
    laptop.run("shop").task("draft")
    enter(laptop, laptop.checkout("shop"))
    assert evtui("check", "--format", "json").json["scenarios"][0]["findings"][0]["rule"] == "stop.silent"


def test_a_submodule_and_a_worktree_are_part_of_their_project(shop, enter, runs_found):
    for folder in ("libs/ui", ".claude/worktrees/fix"):
        shop.world.disk.put(f"home/src/shop/{folder}/.git", "gitdir: ../../.git/elsewhere\n")
    in_worktree = done(shop.run("shop/.claude/worktrees/fix"))
    enter(shop, shop.project("shop") / "libs/ui")
    assert list(runs_found()) == [shop.local.id, shop.stored.id, in_worktree.id]
    enter(shop, shop.project("shop") / ".claude/worktrees/fix")
    assert list(runs_found()) == [in_worktree.id]


def test_the_top_of_a_checkout_whose_runs_are_in_a_package(laptop, enter, runs_found):
    run = done(laptop.run("mono/packages/web", is_global=False))
    laptop.world.disk.put("home/src/mono/.git/HEAD", "")
    enter(laptop, laptop.project("mono"))
    assert list(runs_found()) == [run.id]


@pytest.mark.large
async def test_following_sees_the_first_run_on_a_machine(laptop, enter):
    enter(laptop, laptop.checkout("shop"))
    async with explore(home=True, follow=True) as screen:
        done(laptop.run("shop"))
        laptop.write()
        await screen.until(lambda: "took 1 of 1 run" in screen.text and "PASS" in screen.text)


def test_a_run_at_home_whose_metadata_is_damaged_is_still_found(shop, enter, evtui):
    shop.world.disk.put(f"{shop.stored.folder}/run.json", '{"runId": ')
    enter(shop, shop.project("shop"))
    (finding,) = evtui("check", "--format", "json").json["scenarios"][0]["findings"]
    assert (finding["rule"], finding["evidence"][0]["path"]) == (
        "file.damaged",
        f"~/.a5c/runs/{shop.stored.id}/run.json",
    )


def test_lines_that_name_nothing_go_by_their_time(shop, enter, rows):
    def at(run, millis):
        return iso(values.millis(run.journal.events[0]["recordedAt"]) + millis)

    times = [
        at(shop.local, -DAY_MS),
        at(shop.local, 5),
        at(shop.other, 5),
        at(shop.stored, 5),
        at(shop.stored, DAY_MS),
    ]
    lines = [{"ts": ts, "level": "info", "type": "hook", "msg": "Hook invoked"} for ts in times]
    shop.world.disk.put("home/.a5c/logs/hooks.log", ndjson(lines))
    enter(shop, shop.project("shop"))
    assert rows("SELECT line FROM records WHERE path = '~/.a5c/logs/hooks.log' ORDER BY 1") == [(2,), (4,)]
