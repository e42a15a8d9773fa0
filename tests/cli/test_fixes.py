"""Every report has the fix, and a project's runs are told apart."""

import html
import re

import pytest

from builder import Files, SdkRun, World
from evtui import Report
from evtui.reports import markdown
from tests.driver import explore
from tests.rules.cases.in_the_field import REFUSAL, family


def project(*builds):
    world, files = World(), Files()
    for build in builds:
        files.merge(build(SdkRun(world, process=build.__name__).create()).files())
    return files


def stalled(run):
    return run.task("plan").task("run-unit-tests")


def failed(run):
    return run.task("draft", error="no template").fail("no template")


def refused(run):
    return run.task("ship", "breakpoint", REFUSAL).complete()


@pytest.mark.parametrize("format", ["text", "markdown", "junit"])
@pytest.mark.parametrize("builds", [(failed,), (failed, stalled, stalled, refused)])
def test_each_command_has_a_line_of_its_own(evtui, format, builds):
    files = project(*builds)
    findings = evtui("check", files, "--format", "json").json["scenarios"][0]["findings"]
    commands = [command for finding in findings for command in finding["fix"]]
    lines = [
        line.strip() for line in html.unescape(evtui("check", files, "--format", format).out).splitlines()
    ]
    assert len(commands) >= 4
    assert all(any(line.removesuffix("</failure>") == command for line in lines) for command in commands)


def test_the_page_has_it(evtui, tmp_path):
    files = project(stalled)
    evtui("export", files, "--out", tmp_path / "page.html")
    assert '<pre class="fix">babysitter run:iterate .a5c/runs/' in (tmp_path / "page.html").read_text()


def test_unrelated_failures_have_no_root_cause(evtui):
    report = evtui("check", project(failed, stalled)).out
    assert "Root cause" not in report
    assert "Problem 1 of 2" in report
    assert "Problem 2 of 2" in report
    assert "Root cause" in evtui("check", project(failed)).out


def test_a_store_says_where_a_run_stalled_and_warns_of_one_that_passed(evtui):
    report = " ".join(evtui("check", project(stalled, refused, failed)).out.split())
    assert "stalled after run-unit-tests" in report
    assert "created" not in report
    assert "completed although a person refused" in report


def test_a_child_that_was_caught_fails_nothing(evtui):
    (scenario,) = evtui("check", family(caught=True), "--strict", "--format", "json").json["scenarios"]
    assert [run["verdict"] for run in scenario["runs"]] == ["pass", "pass"]


@pytest.mark.large
def test_markdown_fits_a_job_summary_and_says_what_it_left_out(evtui):
    run = SdkRun().create()
    for number in range(1500):
        run.task(f"gate-{number}-{'é' * 200}", "shell", {"exitCode": 1, "stderr": "error " * 60})
    report = evtui("check", run.complete().files(), "--format", "markdown").out
    assert markdown.LARGEST / 4 < len(report.encode()) < markdown.LARGEST
    assert "Left out to stay under 1 MiB" in report
    assert report.count("<details>") == report.count("</details>")


def test_a_report_from_before_there_were_fixes_still_validates(evtui):
    report = evtui("check", project(failed), "--format", "json").json
    del report["scenarios"][0]["findings"][0]["fix"]
    assert Report.model_validate(report).scenarios[0].findings[0].fix == []


def asking(run):
    run.request("drop", "breakpoint")
    return run


@pytest.mark.parametrize("format", ["text", "markdown", "junit"])
def test_a_breakpoint_has_no_fix_and_each_answer_has_its_command(evtui, format):
    files = project(asking)
    (finding,) = evtui("check", files, "--format", "json").json["scenarios"][0]["findings"]
    assert finding["fix"] == []
    report = html.unescape(evtui("check", files, "--format", format).out)
    for label, answer in (("To approve", "true"), ("To refuse", "false")):
        command = rf"{label}.*\s*(?:```sh\s+)?babysitter task:post .* '{{\"approved\":{answer}}}'"
        assert re.search(command, report) and re.search(command, finding["advice"])


async def test_the_explorer_copies_an_answer_only_from_its_own_row(on_disk):
    async with explore(on_disk(project(asking)), view="findings", size=(80, 24)) as screen:
        await screen.press("Y")
        assert (screen.app.clipboard, "needs your decision" in screen.text) == ("", True)
        await screen.down_to("To refuse")
        await screen.press("Y")
        assert '"approved":false' in screen.app.clipboard
        assert '"approved":true' not in screen.app.clipboard
