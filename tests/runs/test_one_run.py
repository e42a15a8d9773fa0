"""`--run` and `run=`: one run with its sessions, hooks and children, and nothing of the others."""

import zipfile

import duckdb
import pytest

import evtui as api
from builder import ClaudeSession, SdkRun, World, month_of_runs


@pytest.fixture
def month(on_disk):
    files = month_of_runs(runs=6)
    return on_disk(files), files.ids


@pytest.fixture
def two_sessions(on_disk):
    """Each session drove a run of its own, and both wrote to one stop log."""
    world, runs = World(), {}
    for name in ("apples", "pears"):
        session = ClaudeSession(world, world.uuid())
        runs[name] = run = SdkRun(world, process=f"pick-{name}", session=session.id, prompt=f"Pick {name}")
        session.prompt(f"Pick {name}").creates(run).requests(run, name).stop(run).posts(run).completes(run)
        world.now += 3_600_000
    return on_disk(world.files()), runs["apples"], runs["pears"]


def test_check_judges_only_that_run(evtui, month):
    folder, ids = month
    assert evtui("check", folder).code == 1
    assert evtui("check", folder, "--run", ids["retried"]).code == 0
    failed = evtui("check", folder, "--run", ids["failed"], "--format", "json")
    assert failed.code == 1 and ids["asking"] not in failed.out


def test_a_run_is_named_by_a_prefix_by_its_shown_end_or_as_the_last(evtui, month):
    folder, ids = month
    every = sorted(path.name for path in (folder / ".a5c/runs").iterdir())
    for given, meant in {
        ids["failed"][:12]: ids["failed"],
        every[0][-8:]: every[0],
        "last": every[-1],
    }.items():
        ran = evtui(
            "query", "select distinct sdk_run from journal", folder, "--run", given, "--format", "csv"
        )
        assert ran.out.split() == ["sdk_run", meant]


@pytest.mark.parametrize(("given", "words"), [("01", "give more of it"), ("nothing", "no run is or starts")])
def test_an_unclear_choice_is_refused(evtui, month, given, words):
    ran = evtui("check", month[0], "--run", given)
    assert ran.code == 2 and words in ran.err


@pytest.mark.large
def test_no_table_has_a_row_of_another_run(two_sessions):
    folder, apples, pears = two_sessions
    with api.load(folder, run=apples.id) as evidence:
        names = [row["name"] for row in evidence.query("show tables")]
        text = "\n".join(str(evidence.query(f"select * from {name}")) for name in names)
    assert {"records", "spans", "tool_calls", "sessions", "effects"} <= set(names)
    assert apples.id in text and apples.session.session in text
    assert pears.id not in text and pears.session.session not in text


@pytest.mark.large
def test_trace_stays_inside_the_run(evtui, two_sessions):
    folder, apples, pears = two_sessions
    assert evtui("trace", apples.session.session, folder, "--run", apples.id).code == 0
    assert evtui("trace", pears.id, folder).code == 0
    assert evtui("trace", pears.id, folder, "--run", apples.id).code != 0


@pytest.mark.large
def test_an_export_holds_one_run_and_opens_again(evtui, two_sessions, tmp_path):
    folder, apples, pears = two_sessions
    for name in ("one.zip", "one.html", "one.duckdb"):
        assert evtui("export", folder, "--run", apples.id, "--out", tmp_path / name).code == 0
    with zipfile.ZipFile(tmp_path / "one.zip") as archive:
        zipped = "".join(name + archive.read(name).decode() for name in archive.namelist())
    with duckdb.connect(str(tmp_path / "one.duckdb"), read_only=True) as tables:
        stored = str(tables.sql("select * from records").fetchall())
    for text in (zipped, stored, (tmp_path / "one.html").read_text(encoding="utf-8")):
        assert "apples" in text and "pears" not in text and pears.id not in text
    assert evtui("check", tmp_path / "one.zip").code == 0


def test_a_child_comes_with_its_parent(opened):
    parent = SdkRun(process="publish").create()
    effect = parent.request("__sdk.subprocess", "subprocess")
    child = SdkRun(parent.world, process="spellcheck").create().complete()
    parent.resolve(effect).complete()
    SdkRun(parent.world, process="other").create().complete()
    files, nested = parent.world.files(), {"parentRunId": parent.id, "parentEffectId": effect}
    files.edit_json(f"{child.id}/run.json", lambda metadata: metadata.update(nested=nested))
    (diagnosis,) = opened(files, run=parent.id).diagnoses()
    assert {run.id for run in diagnosis.runs} == {parent.id, child.id}
