"""From a stack to the line of the process file."""

import contextlib
import os
import shutil
import subprocess

import pytest

from builder import SdkRun, World
from builder.month import PROCESS, THROWN, throwing_run
from tests.driver import explore

LINE = "const regions = plan.rollout.regions;"
SCRIPT = ".a5c/processes/rollout.cjs"


@pytest.fixture
def project(on_disk):
    return on_disk(throwing_run(World()).files())


def excerpt_of(diagnosis):
    return diagnosis.cause.excerpt


@pytest.mark.parametrize("format", ["text", "markdown", "junit", "json"])
def test_every_report_has_the_line_and_its_neighbours(evtui, project, format):
    out = evtui("check", project, "--format", format).out
    assert LINE in out and "for (const region of regions)" in out and "changed since" not in out


def test_the_page_has_it(evtui, project, tmp_path):
    evtui("export", project, "--out", tmp_path / "page.html")
    assert LINE in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_it_is_found_in_an_archive(diagnosed, project, tmp_path, format):
    archive = shutil.make_archive(str(tmp_path / "project"), format, project)
    excerpt = excerpt_of(diagnosed(archive))
    assert dict(excerpt.lines)[excerpt.line].strip() == LINE


def test_a_file_that_has_changed_is_said_to(diagnosed, project):
    (project / SCRIPT).write_text(f"// Reviewed.\n{PROCESS}")
    assert excerpt_of(diagnosed(project)).caveat == "The file has changed since."


@pytest.mark.parametrize(("modified", "caveat"), [(1, ""), (4e9, "The file may have changed since.")])
def test_without_a_hash_the_time_of_the_file_decides(diagnosed, on_disk, modified, caveat):
    run = SdkRun(process="rollout", legacy=True).create().fail(THROWN, at="5:32")
    folder = on_disk({**run.files(), SCRIPT: PROCESS})
    os.utime(folder / SCRIPT, (modified, modified))
    assert excerpt_of(diagnosed(folder)).caveat == caveat


def test_a_line_that_the_file_does_not_have_shows_nothing(diagnosed, project):
    (project / SCRIPT).write_text("// Moved away.\n")
    assert excerpt_of(diagnosed(project)) is None


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_nothing_outside_what_was_opened_is_read(diagnosed, on_disk, tmp_path, way):
    outside = tmp_path / "rollout.cjs"
    outside.write_text(PROCESS)
    named = {"relative": "../../../../../rollout.cjs", "absolute": str(outside), "link": ""}[way]
    folder = on_disk(SdkRun(process="rollout").create(import_path=named).fail(THROWN, at="5:32").files())
    if way == "link":
        (folder / SCRIPT).parent.mkdir()
        (folder / SCRIPT).symlink_to(outside)
    assert excerpt_of(diagnosed(folder)) is None


def test_a_secret_beside_the_line_is_masked(evtui, project):
    secret = World().fake_secret()
    (project / SCRIPT).write_text(PROCESS.replace("planTask, inputs", f'planTask, "{secret}"'))
    out = evtui("check", project).out
    assert LINE in out and secret not in out


@pytest.mark.large
async def test_the_explorer_shows_it_and_v_opens_it(project, monkeypatch):
    launched = []
    monkeypatch.setenv("VISUAL", "vi")
    async with explore(project, size=(80, 24)) as screen:
        assert LINE in screen.text
        monkeypatch.setattr(screen.app, "suspend", contextlib.nullcontext)
        monkeypatch.setattr(subprocess, "run", lambda command, **_: launched.append(command))
        await screen.press("v")
    assert launched[0][-2:] == ["+5", str(project / SCRIPT)]
