"""What is no evidence is listed as one row, and neither read nor judged nor exported."""

import gzip
import os
import zipfile

import pytest

from builder import Files, GatewayLog, SdkRun, World, bundle, live_stack, stack
from builder.projects import build_output, clone, tarball
from tests.driver import explore

LEFT = "SELECT path, note FROM artifacts WHERE note IS NOT NULL ORDER BY 1"


def healthy(**options):
    return SdkRun(**options).create().task("lint").complete()


@pytest.fixture(params=["folder", "zip", "tar"])
def packed(request, on_disk):
    """The same files as a folder or as an archive."""

    def pack(files):
        if request.param == "folder":
            return on_disk(files)
        if request.param == "zip":
            return files.zip(on_disk({}) / "evidence.zip")
        return on_disk({"evidence.tar": tarball(files)}) / "evidence.tar"

    return pack


@pytest.fixture
def checkout(laptop):
    laptop.checkout("shop")
    laptop.own = laptop.run("shop", is_global=False, is_bound=False).task("lint").complete()
    prefix = "home/src/shop/"
    return Files({path.removeprefix(prefix): content for path, content in laptop.world.files().items()})


def test_a_checkout_gives_only_its_runs(laptop, checkout, packed, evtui, rows):
    path = packed(checkout)
    (scenario,) = evtui("check", path, "--format", "json").json["scenarios"]
    assert (scenario["findings"], [run["id"] for run in scenario["runs"]]) == ([], [laptop.own.id])
    assert rows(LEFT, path) == [
        (".a5c/processes/changelog.cjs", "process file"),
        (".env", "credentials"),
        (".git", "version control"),
        ("README.md", "source or docs"),
        ("config", "source or docs"),
        ("docs/events/failed.json", "fixtures or examples"),
        ("package.json", "source or docs"),
        ("src", "source or docs"),
        (f"tests/fixtures/runs/{SdkRun(World(92)).id}", "fixtures or examples"),
        ("tsconfig.json", "source or docs"),
    ]
    assert rows("SELECT path FROM records WHERE NOT starts_with(path, '.a5c/runs/')", path) == []


def test_credentials_are_not_even_opened(checkout, on_disk, opened, monkeypatch):
    folder, names, real_open = on_disk(checkout), [], os.open
    monkeypatch.setattr(
        os, "open", lambda path, *rest, **more: names.append(path) or real_open(path, *rest, **more)
    )
    opened(folder)
    assert any(str(name).endswith("run.json") for name in names)
    assert [name for name in names if str(name).endswith((".env", "credentials.json", ".ts", ".md"))] == []


def test_an_export_of_a_checkout_has_none_of_it(laptop, checkout, on_disk, evtui, tmp_path):
    assert evtui("export", on_disk(checkout), "--out", tmp_path / "bug.zip").code == 0
    with zipfile.ZipFile(tmp_path / "bug.zip") as exported:
        names = [name for name in exported.namelist() if not name.startswith("evtui-")]
    assert sorted(names) == sorted(checkout.glob(f"{laptop.own.id}/*"))


@pytest.mark.large
def test_all_reads_everything(laptop, checkout, on_disk, evtui, rows, runs_found, tmp_path):
    folder = on_disk(checkout)
    assert rows(LEFT, folder, "--all") == [(".git", "version control")]
    assert len(runs_found(folder, "--all")) > 1
    evtui("export", folder, "--all", "--out", tmp_path / "all.zip")
    assert runs_found(tmp_path / "all.zip") == runs_found(folder, "--all")


@pytest.mark.parametrize("folder", ["artifacts", "tests/e2e/artifacts", "packages/web/out"])
@pytest.mark.parametrize(
    "artifacts",
    [
        stack("run_failed"),
        bundle("task_error"),
        live_stack("failed_launch"),
        GatewayLog().start().crash("boom").files(),
    ],
    ids=["scenario", "bundle", "lane", "log"],
)
def test_the_artifacts_in_a_checkout_still_load(checkout, rows, folder, artifacts):
    sql = "SELECT format, sum(records) FROM artifacts WHERE format <> 'unknown' GROUP BY 1 ORDER BY 1"
    assert rows(sql, checkout.remove(".a5c/runs/*").merge(artifacts, folder)) == rows(sql, artifacts)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("server/errors.json", [{"name": "NotFound", "message": "No such page", "category": "http"}]),
        ("api/reply.json", {"ok": False, "error": {"code": "E_AUTH"}}),
        ("policy/default.json", {"allow": True}),
        ("plans/basic.json", {"price": 5}),
        ("config/example-output.json", {"runId": "x", "runDir": "/x", "entry": "p.js#process"}),
        ("game/scenario.json", {"level": 1}),
        ("data/broken.json", '{"cut": '),
        ("release.zip", "not a zip"),
    ],
)
def test_what_only_resembles_an_artifact_is_left(checkout, rows, path, content):
    assert rows(f"SELECT id FROM records WHERE path = '{path}'", checkout.put(path, content)) == []


def test_a_link_or_a_pipe_in_a_checkout_is_no_damage(checkout, on_disk, evtui):
    folder = on_disk(checkout)
    (folder / "outside").symlink_to("/")
    (folder / "src/dangling.json").symlink_to("nowhere")
    os.mkfifo(folder / "config/pipe.json")
    assert evtui("check", folder, "--format", "json").json["scenarios"][0]["findings"] == []


def test_a_path_that_the_user_names_is_read_although_its_checkout_is_open(
    laptop, checkout, on_disk, runs_found
):
    folder, other = on_disk(checkout), healthy(world=World(5))
    other.files().zip(folder / "examples/ci.zip")
    assert list(runs_found(folder)) == [laptop.own.id]
    assert set(runs_found(folder, folder / "examples/ci.zip", folder / ".a5c")) == {laptop.own.id, other.id}


def test_a_folder_that_is_no_project_is_read_whole(rows):
    assert rows(LEFT, healthy().files().put("notes.md", "a note").put("logs/build.txt", "done")) == []


PASSWORD = "q7Zk29xLm4Pw8Rt5Vb"
CREDENTIALS = {
    ".env": f"DB_HOST=ledger.internal\nDB_PASSWORD={PASSWORD}\n",
    ".env.production.bak": "DB_HOST=ledger.internal\n",
    "deploy/.pgpass": "ledger.internal:5432:shop:admin:plain words\n",
    "deploy/.git-credentials": "https://ledger.internal\n",
    "deploy/.kube/config": "server: https://ledger.internal\n",
}


def shown_and_exported(evtui, rows, path):
    out = path.parent.parent / "bug.zip"
    assert evtui("export", path, "--out", out).code == 0
    with zipfile.ZipFile(out) as archive:
        exported = b"".join(map(archive.read, archive.namelist())).decode()
    return str(rows("SELECT text FROM records", path)) + exported


@pytest.mark.large
@pytest.mark.parametrize("above", ["", "shop/"])
@pytest.mark.parametrize(
    "source", ["package.json", "src/notes.txt", "main.py", "shop/orders.rb", "web/package.json"]
)
def test_a_project_without_its_git_gives_only_its_evidence(evtui, rows, packed, above, source):
    run = healthy()
    files = Files({**run.files(), **CREDENTIALS, source: "our source", "data/people.csv": "our data"})
    path = packed(Files({above + name: content for name, content in files.items()}))
    text = shown_and_exported(evtui, rows, path)
    assert run.id in text
    assert [private for private in ("ledger.internal", "our source", "our data") if private in text] == []
    assert evtui("check", path, "--format", "json").json["scenarios"][0]["findings"] == []


def test_a_credentials_file_in_any_folder_is_not_shown_and_its_values_are_masked_elsewhere(
    evtui, rows, packed
):
    path = packed(Files({**healthy().files(), **CREDENTIALS, "build.log": f"connecting with {PASSWORD}\n"}))
    text = shown_and_exported(evtui, rows, path)
    assert "connecting with [MASKED]" in text
    assert "ledger.internal" not in text
    assert "ledger.internal" in str(rows("SELECT text FROM records", path, "--all"))


@pytest.mark.large
@pytest.mark.parametrize("folder", ["", "workspace/", "home/.codex/"])
def test_a_credentials_file_among_a_tests_artifacts_is_a_finding(evtui, rows, packed, folder):
    files = stack().put(f"{folder}.env", CREDENTIALS[".env"]).put("workspace/package.json", "{}")
    files.put("workspace/.a5c/hooks.json", "{}").put("home/.codex/config.toml", "").put("app.js", "")
    path = packed(files)
    findings = evtui("check", path, "--format", "json").json["scenarios"][0]["findings"]
    # In a harness's own folder, nothing but evidence is ever opened.
    expected = "redaction.credentials-file" if "codex" in folder else "redaction.secret"
    assert [each["rule"] for each in findings if ".env" in each["message"]][:1] == [expected]
    assert "ledger.internal" not in shown_and_exported(evtui, rows, path)


def test_evidence_that_is_named_like_credentials_is_read(rows):
    files = stack()
    files["missing-credentials.json"] = files.pop("scenario.json")
    files.put("session.env", "export AGENT_SESSION_ID=9c5c9037\n")
    named = (
        "SELECT format FROM artifacts WHERE path IN ('missing-credentials.json', 'session.env') ORDER BY 1"
    )
    assert rows(named, files) == [("hook-env-file",), ("scenario",)]


def test_an_example_in_a_manual_is_never_a_record_of_a_run(checkout, evtui):
    files = healthy().files().put("README.md", checkout.text("README.md"))
    assert evtui("check", files, "--format", "json").json["scenarios"][0]["findings"] == []


@pytest.mark.large
@pytest.mark.parametrize(
    ("place", "clutter", "note"),
    [
        ("home/.a5c/process-library", Files().merge(clone(), "babysitter-repo"), "process library"),
        ("home/.a5c/blueprints", clone().remove(".git/*"), "SDK settings"),
        (".a5c/runs/{run}/work/upstream", clone(), "a clone"),
        (".a5c/runs/{run}/work/copy", clone().remove(".git/*"), "a clone"),
        ("vendor/upstream", clone(), "a clone"),
        ("build-all-dist", Files({"dist.tar": tarball(build_output())}), "build output"),
        ("build-all-dist.zip", b"never opened", "build output"),
        (
            ".a5c/runs/{run}/artifacts/app-1.2.0.tgz",
            gzip.compress(tarball(build_output().remove("runs/*"))),
            "build output",
        ),
        (".a5c/runs/{run}/my-flow.mjs", "export const process = () => 1;", "process file"),
        (".a5c/runs/{run}/artifacts/2026-credentials.json", "{}", "credentials"),
        (".a5c/runs/{run}/artifacts/.env", "A=1", "credentials"),
        (".a5c/runs/{run}/process/flow.js", "export const process = () => 1;", "process file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_clutter_in_the_evidence_is_one_row(packed, rows, runs_found, place, clutter, note):
    run = healthy()
    place = place.format(run=run.id)
    files = (
        run.files().merge(clutter, place) if isinstance(clutter, Files) else run.files().put(place, clutter)
    )
    path = packed(files)
    assert rows(LEFT, path) == [(place, note)]
    assert runs_found(path) == {run.id: "pass"}


@pytest.mark.parametrize("options", [[], ["--each"]])
def test_lanes_are_the_only_scenarios_beside_a_build_and_a_clone(rows, options):
    files = Files({"build-all-dist/dist.tar": tarball(build_output())}).merge(clone(), "babysitter")
    files.merge(live_stack(seed=1), "live-stack-a").merge(live_stack(seed=2), "live-stack-b")
    assert rows("SELECT scenario FROM scenarios", files, *options) == [("live-stack-a",), ("live-stack-b",)]


def test_a_checkout_beside_a_copy_of_the_home_folder_is_the_evidence(laptop, checkout, runs_found):
    stored = healthy(world=World(5), root="home/.a5c/runs")
    assert set(runs_found(stored.files().merge(checkout, "shop"))) == {laptop.own.id, stored.id}


def test_a_packed_workspace_gives_its_runs_although_most_of_it_is_code(laptop, checkout, runs_found):
    assert list(runs_found({"workspace.tar": tarball(checkout.remove(".git/*"))})) == [laptop.own.id]


@pytest.mark.large
async def test_a_process_file_opens_in_the_editor(checkout, on_disk, monkeypatch):
    folder, commands = on_disk(checkout), []
    monkeypatch.setenv("EDITOR", "vi")
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setattr(
        "evtui.tui.commands.sharing.Sharing._run", lambda _, command: commands.append(command)
    )
    async with explore(folder, view="files") as screen:
        await screen.down_to("changelog.cjs")
        assert "process file" in screen.row
        await screen.press("v")
    assert commands == [["vi", "+1", str(folder / ".a5c/processes/changelog.cjs")]]
