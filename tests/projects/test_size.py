"""Every command and view works on evidence of the size that people have."""

import subprocess
import sys
from pathlib import Path

import pytest

from builder import Hooks, SdkRun, World, bundle, large_project
from builder.projects import review
from evtui.tui.registry import TABS
from tests.driver import explore

EVTUI = Path(sys.executable).with_name("evtui")
MEASURED = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(*words):
    """Of a command that must run to its end. A child of this process would start with this process's peak."""
    ran = subprocess.run([sys.executable, "-c", MEASURED, EVTUI, *words], capture_output=True, text=True)
    code, kilobytes = map(int, ran.stdout.split())
    assert (ran.stderr, code in ((0, 1) if words[0] == "check" else (0,))) == ("", True), words
    return kilobytes * 1024 / 1e6


def many_tasks():
    files = bundle()
    tasks = [
        {"id": f"step-{number}", "capability": "fetch_invoice", "input": {"n": number}}
        for number in range(500)
    ]
    for task in tasks:
        files.put(f"task-specs/{task['id']}.json", task)
    return files.edit_json("plans/planA.json", lambda plan: plan["tasks"].extend(tasks)), files.ids.goal


def mismatched_hooks():
    world = World()
    hooks = Hooks(world, resolved=world.uuid(), invocations=True).bootstrap()
    for number in range(1200):
        hooks.invoke("before", call_id=f"call_{number:024}")
    return hooks.files(), world.session


def one_large_document():
    run = SdkRun().create()
    files = run.task("review", value=review(run.world, 85_000)).complete().files()
    assert len(files.text("result.json")) > 20_000_000
    return files, run.id


def project():
    files = large_project()
    assert sum(map(len, files.values())) > 13_000_000
    return files, files.ids.sdk_run


@pytest.fixture(scope="module", params=[project, many_tasks, mismatched_hooks, one_large_document])
def large(request, tmp_path_factory):
    files, identifier = request.param()
    return files.write(tmp_path_factory.mktemp("large") / request.param.__name__), identifier


@pytest.mark.large
def test_every_command(large, tmp_path):
    folder, identifier = large
    commands = [
        *(["check", folder, "--format", format] for format in ("text", "json", "markdown", "junit")),
        ["query", "SELECT count(*), max(summary) FROM mentions JOIN records ON id = record", folder],
        ["trace", identifier, folder],
        *(["export", folder, "--out", tmp_path / out] for out in ("a.zip", "a.html", "a.duckdb", "tables")),
    ]
    peaks = [peak_megabytes(*words) for words in [*commands, ["diff", folder, folder]]]
    if folder.name == "project":
        assert max(peaks[:-1]) < 300


@pytest.mark.large
async def test_every_view(large):
    folder, identifier = large
    async with explore(folder, identifier=identifier, patience=120) as screen:
        assert screen.explorer.evidence.failure == ""
        for number, view in enumerate(TABS[:-1], 1):
            await screen.press(str(number), "G", "k", "g", "j", "enter", "[", "s", "[", "o")
            assert "limit of" not in screen.text, view
        await screen.press("3")
        await screen.submit("/", "review")
        await screen.press("7")
        assert screen.place.view == "sql"


def test_a_result_of_many_small_objects_is_joined(rows):
    run = SdkRun().create()
    files = run.task("review", value=review(run.world, 2000)).complete().files()
    assert rows("SELECT count(*) FROM mentions WHERE field LIKE 'result.remarks.%.taskId'", files) == [
        (2000,)
    ]


def test_a_project_full_of_source_code_is_healthy(diagnosed):
    diagnosis = diagnosed(large_project(runs=4, size=40_000))
    assert (diagnosis.verdict, [finding.rule for finding in diagnosis.findings]) == (
        "pass",
        ["redaction.possible-secret"],
    )
