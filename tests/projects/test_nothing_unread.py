"""Evidence is judged wherever it lies, and what is not judged is named."""

import errno
import gzip
import hashlib
import os

import pytest

from builder import Files, GatewayLog, SdkRun, World, bundle, live_stack, stack
from builder.projects import clone, tarball


def failed_run():
    return SdkRun(World(7)).create().fail("the deploy failed").files()


def crash_log():
    return Files({"run.ndjson": GatewayLog(World(7)).start().crash("boom").files().text("*.ndjson")})


@pytest.fixture
def checkout():
    """With one healthy run."""
    files = SdkRun().create().task("lint").complete().files()
    return files.put(".git/HEAD", "").put("package.json", {}).put("src/a.ts", "let a")


@pytest.fixture
def check(evtui):
    """The verdicts, and the line on what was not judged."""

    def run(*arguments):
        ran = evtui("check", *arguments, "--format", "json")
        verdicts = sorted(scenario["verdict"] for scenario in ran.json["scenarios"])
        assert ran.code == (set(verdicts) != {"pass"})
        return verdicts, ran.json["summary"]["notJudged"]

    return run


EVIDENCE = {
    "test": stack("run_failed", seed=7),
    "bundle": bundle("task_error"),
    "run": failed_run(),
    "log": crash_log(),
}
FOLDERS = [
    "target/e2e",
    "coverage/e2e",
    "tests/e2e/out",
    ".cache/lane",
    "dist",
    "apps/docs",
    "src/lane",
    "results/mock",
]


@pytest.mark.large
@pytest.mark.parametrize("folder", FOLDERS)
@pytest.mark.parametrize("kind", EVIDENCE)
def test_a_failure_is_found_wherever_it_lies(checkout, check, kind, folder):
    checkout.put("target/CACHEDIR.TAG", "").merge(EVIDENCE[kind], folder)
    assert check(checkout) == (["fail"], None)


@pytest.mark.large
@pytest.mark.parametrize(
    "folder",
    [
        "tests/fixtures/a",
        "examples/a",
        "src/__fixtures__",
        "tests/data/a",
        "out/fixtures",
        "vendor/a",
        "docs/samples",
    ],
)
@pytest.mark.parametrize("kind", EVIDENCE)
def test_fixtures_and_dependencies_stay_out_and_are_named(checkout, on_disk, check, kind, folder):
    path = on_disk(checkout.merge(EVIDENCE[kind], folder))
    verdicts, not_judged = check(path)
    assert verdicts == ["pass"]
    assert folder in not_judged
    assert check(path, path / folder)[0] == ["fail"]


def test_a_log_beside_the_test_that_reads_it_is_a_fixture(checkout, check):
    verdicts, not_judged = check(
        checkout.merge(crash_log(), "tests/parser").put("tests/parser/a.test.ts", "")
    )
    assert (verdicts, "tests/parser/run.ndjson" in not_judged) == (["pass"], True)


def test_fixtures_with_no_evidence_in_them_are_not_mentioned(checkout, check):
    assert check(checkout.put("tests/fixtures/user.json", {"name": "a"}).put("vendor/a.go", "")) == (
        ["pass"],
        None,
    )


@pytest.mark.parametrize("name", ["artifacts/lane.zip", "lane.zip", "build/lane.zip"])
def test_a_packed_lane_is_read(checkout, on_disk, check, name):
    folder = on_disk(checkout)
    live_stack("failed_launch").zip(folder / name)
    assert check(folder) == (["fail"], None)


def test_an_archive_that_cannot_be_opened_is_damage_only_among_output(checkout, check):
    assert check(checkout.copy().put("artifacts/lane.zip", b"PK\x03\x04 cut"))[0] == ["incomplete"]
    verdicts, not_judged = check(checkout.put("release.zip", b"PK\x03\x04 cut"))
    assert (verdicts, "release.zip" in not_judged) == (["pass"], True)


def test_an_archive_of_other_things_is_no_scenario(checkout, check):
    packed = tarball(Files({"a.csv": "1,2"}))
    assert check(checkout.put("data/a.tar", packed).put("data/b.tar", packed)) == (["pass"], None)


@pytest.mark.parametrize(
    ("git", "verdict"),
    [("gitdir: /shop/.git/worktrees/x\n", "fail"), ("gitdir: ../../.git/modules/x\n", "pass")],
    ids=["worktree", "submodule"],
)
def test_a_worktree_is_the_projects_own_and_a_submodule_is_not(checkout, check, git, verdict):
    verdicts, not_judged = check(checkout.merge(failed_run().put(".git", git), ".claude/worktrees/x"))
    assert (verdicts, not_judged is None) == ([verdict], verdict == "fail")


def test_another_clone_is_named(checkout, check):
    assert check(checkout.merge(clone(), "upstream")) == (
        ["pass"],
        "Not judged: other clones (upstream). To include one, give its path to evtui.",
    )


def test_a_log_is_found_after_any_number_of_other_files(checkout, check):
    checkout.update({f"reports/a{number}.json": "{}" for number in range(300)})
    assert check(checkout) == (["pass"], None)
    assert check(checkout.merge(crash_log(), "reports"))[0] == ["fail"]


def test_a_linked_folder_is_named(checkout, on_disk, check):
    folder = on_disk(checkout)
    (folder / "artifacts").symlink_to(on_disk(failed_run()))
    assert "links (artifacts)" in check(folder)[1]


@pytest.mark.parametrize("proof", ["own run", "process file", None])
def test_runs_at_home_follow_a_renamed_project(laptop, enter, check, monkeypatch, proof):
    old = laptop.checkout("shop")
    laptop.run("shop", is_bound=False).fail("the deploy failed")
    if proof == "own run":
        laptop.run("shop", is_global=False, is_bound=False).complete()
    else:
        laptop.run("store", is_bound=False).complete()
    code = laptop.world.disk.text("changelog.cjs")
    digest = hashlib.sha256(code.encode() if proof == "process file" else b"other").hexdigest()
    laptop.world.disk.edit_json(".a5c/runs/*/run.json", lambda run: run.update(processCodeHash=digest))
    enter(laptop, old)
    monkeypatch.chdir(old.rename(laptop.project("store")))
    verdicts, not_judged = check()
    assert verdicts == ["fail" if proof else "pass"]
    assert ("1 run in ~/.a5c/runs whose project's folder is gone (~/src/shop)" in not_judged) == (
        proof is None
    )


UNREADABLE = {
    "lane.7z": (b"7z\xbc\xaf\x27\x1c\0\4", "cannot open this kind"),
    "lane.zip": (b"PK\x03\x04 cut", "its end is missing"),
    "empty.zip": (b"PK\x05\x06" + bytes(18), "no files"),
    "lane/core": (b"\x7fELF\2\1\1" + bytes(range(32)) * 9, "core (binary)"),
    "lane/out.txt": (b"", "out.txt (empty)"),
    "lane/": (None, "no files"),
}


@pytest.mark.parametrize("name", UNREADABLE)
@pytest.mark.parametrize("way", ["each", "paths", "alone"])
def test_a_lane_or_a_path_with_nothing_to_read_is_incomplete(on_disk, evtui, name, way):
    content, cause = UNREADABLE[name]
    night = on_disk(Files({} if content is None else {name: content}).merge(live_stack(), "green"))
    lane = night / name.partition("/")[0]
    if content is None:
        lane.mkdir()
    arguments = {"each": [night, "--each"], "paths": [night / "green", lane], "alone": [lane]}[way]
    ran = evtui("check", *arguments, "--format", "json")
    (unread,) = [scenario for scenario in ran.json["scenarios"] if scenario["name"] != "green"]
    assert (ran.code, unread["verdict"], len(ran.json["scenarios"])) == (
        1,
        "incomplete",
        1 + (way != "alone"),
    )
    assert cause in unread["findings"][0]["message"]


def test_another_programs_log_joins_the_scenario_and_is_named(on_disk, check):
    log = on_disk({"server.log": "listening\n"}) / "server.log"
    verdicts, not_judged = check(on_disk(live_stack()), log)
    assert (verdicts, "files in no known format (server.log)" in not_judged) == (["pass"], True)


@pytest.mark.parametrize("format", ["text", "markdown", "junit", "html"])
def test_every_report_has_the_line(checkout, evtui, tmp_path, format):
    checkout.merge(clone(), "upstream")
    if format == "html":
        evtui("export", checkout, "--out", tmp_path / "page.html")
    report = (
        (tmp_path / "page.html").read_text()
        if format == "html"
        else evtui("check", checkout, "--format", format).out
    )
    assert "Not judged: other clones (upstream)." in report


def test_an_empty_folder_among_lanes_is_named(on_disk, check):
    night = on_disk(Files().merge(live_stack(seed=1), "a").merge(live_stack(seed=2), "b"))
    (night / "c").mkdir()
    assert "empty folders (c)" in check(night)[1]
    (night / "a/blobs").mkdir()
    assert check(night / "a")[1] is None


@pytest.mark.parametrize("name", ["gateway.stdout", "events", "run.ndjson.bak"])
def test_a_log_among_output_may_have_any_name(checkout, check, name):
    assert check(checkout.put(f"artifacts/{name}", crash_log().text("run.ndjson")))[0] == ["fail"]


def test_a_result_that_is_too_long_to_recognise_by_its_start_is_read(checkout, check):
    lane = live_stack("failed_launch").keep("live.*.json")
    lane.edit_json("live.*.json", lambda result: result.update(padding="x " * 200_000))
    assert check(checkout.put("artifacts/result.json", lane.text("live.*.json")))[0] == ["fail"]


def test_a_lane_with_a_package_of_its_own_is_read(checkout, check):
    checkout.merge(live_stack(), "artifacts").merge(failed_run().put("package.json", {}), "artifacts/retry")
    assert check(checkout)[0] == ["fail"]


def test_an_applications_own_data_is_no_evidence(checkout, check):
    checkout.put("data/tree.jsonl", '{"uuid":"a","parentUuid":null}\n').put(
        "results/eval.json", {"total_cost_usd": 1}
    )
    assert check(checkout) == (["pass"], None)


def test_web_assets_are_no_lanes(checkout, check):
    assert check(
        checkout.put("out/app.js.br", b"\x1b\0\1").put("out/app.js.gz", gzip.compress(b"let a"))
    ) == (["pass"], None)


@pytest.mark.parametrize(("folder", "verdict"), [("artifacts", "incomplete"), ("notes", "pass")])
def test_a_log_that_cannot_be_opened_is_not_passed_over(checkout, check, monkeypatch, folder, verdict):
    def refusing(path, *rest, real=os.open, **more):
        if str(path).endswith("run.ndjson"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *rest, **more)

    path = checkout.merge(crash_log(), folder)
    monkeypatch.setattr(os, "open", refusing)
    verdicts, not_judged = check(path)
    assert (verdicts, not_judged is None) == ([verdict], verdict == "incomplete")


def test_a_worktrees_earlier_copy_of_a_run_is_no_second_run(check):
    run = SdkRun().create().task("draft")
    earlier = run.files().copy().put(".git", "gitdir: /shop/.git/worktrees/x\n")
    assert check(run.complete().files().put(".git/HEAD", "").merge(earlier, ".worktrees/x")) == (
        ["pass"],
        None,
    )


def test_each_takes_the_lanes_in_an_archives_one_folder(on_disk, check):
    night = Files({"night/c/log.txt": "The runner was lost.\n"}).merge(live_stack(), "night/a")
    assert check(on_disk({"night.tar": tarball(night)}) / "night.tar", "--each")[0] == ["incomplete", "pass"]


def test_a_second_tar_behind_the_first_is_not_dropped_in_silence(check):
    assert check({"both.tar": tarball(live_stack()) + tarball(failed_run())})[0] == ["incomplete"]
