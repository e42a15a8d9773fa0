"""The real `gh`, with all its connections sent to a local socket."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from builder import GatewayLog, World, live_stack
from tests.remote.servers import SIGNATURE, GitHub, serving, zipped

pytestmark = pytest.mark.services

RUN = "https://github.com/acme/stack/actions/runs/77"
LATER = "2026-05-01T12:00:00Z"


@pytest.fixture
def github(tmp_path, monkeypatch):
    service = GitHub()
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, serving(service, Path(folder, "socket")):
        Path(folder, "config.yml").write_text(f"version: '1'\nhttp_unix_socket: {folder}/socket\n")
        monkeypatch.setenv("GH_CONFIG_DIR", folder)
        monkeypatch.setenv("GH_TOKEN", service.TOKEN)
        service.upload("build-all-dist", {"index.js": "built"})
        service.upload("live-stack-77-vanilla-claude", live_stack(), job=1)
        service.upload("live-stack-77-vanilla-codex", live_stack("provider_auth", adapter="codex"), job=2)
        yield service


def verdicts(ran):
    return {scenario["name"]: scenario["verdict"] for scenario in ran.json["scenarios"]}


@pytest.mark.parametrize("ending", ["", "/", "?pr=12", "/attempts/1"])
def test_each_lane_is_a_scenario_and_the_build_is_left(evtui, github, temporary, ending):
    ran = evtui("check", RUN + ending, "--format", "json")
    assert verdicts(ran) == {"vanilla-claude": "pass", "vanilla-codex": "fail"}
    assert "left build-all-dist" in ran.err and "/blobs/1" not in github.asked
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    "arguments", [[f"{RUN}/job/2#step:7:1"], [f"{RUN}/artifacts/3"], [RUN, "--artifact", "*codex"]]
)
def test_a_job_an_artifact_or_a_glob_gives_one_lane(evtui, github, arguments):
    assert verdicts(evtui("check", *arguments, "--format", "json")) == {"vanilla-codex": "fail"}


def test_a_job_without_a_log_gets_what_was_uploaded_while_it_ran(evtui, github):
    github.upload("live-stack-77-later", live_stack(), at=LATER)
    assert set(verdicts(evtui("check", f"{RUN}/job/9", "--format", "json"))) == {
        "vanilla-claude",
        "vanilla-codex",
    }


def test_the_newest_attempt_counts_unless_the_url_names_another(evtui, github):
    github.attempts.append("2026-05-01T11:00:00Z")
    github.upload("live-stack-77-vanilla-codex", live_stack(adapter="codex"), at=LATER)
    for ending, verdict in {"": "pass", "/attempts/2": "pass", "/attempts/1": "fail"}.items():
        found = verdicts(evtui("check", RUN + ending, "--format", "json"))
        assert found == {"vanilla-claude": "pass", "vanilla-codex": verdict}


def test_every_page_is_read_and_what_expired_is_named(evtui, github):
    for number in range(120):
        github.upload(f"live-stack-77-old-{number}", {}, expired=True)
    ran = evtui("check", RUN, "--format", "json")
    assert len(verdicts(ran)) == 2 and "expired: live-stack-77-old-0" in ran.err
    assert "artifacts that were not downloaded (live-stack-77-old-" in ran.json["summary"]["notJudged"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [("cut", "connection"), ("hang up", "connection"), ("changed", "did not arrive whole")],
)
def test_a_broken_download_is_no_damaged_evidence(refused, github, fault, words):
    github.fault = fault
    said = refused("check", RUN)
    assert words in said and SIGNATURE not in said


def test_what_github_refuses_gets_one_sentence(refused, github, monkeypatch):
    assert "cannot see" in refused("check", RUN.replace("77", "78"))
    assert "it has build-all-dist" in refused("check", RUN, "--artifact", "nothing*")
    for artifact in github.artifacts:
        artifact["expired"] = True
    assert "have expired" in refused("check", RUN)
    monkeypatch.setenv("GH_TOKEN", "stale")
    assert "gh auth login" in refused("check", RUN)
    monkeypatch.delenv("GH_TOKEN")
    assert "gh auth login" in refused("check", RUN)


@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_stops_gh_too(github, temporary):
    github.fault = "stall"
    command = [Path(sys.executable).with_name("evtui"), "check", RUN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert github.stalled.wait(300)
        listed = Path(f"/proc/{process.pid}/task").glob("*/children")
        children = [pid for each in listed for pid in each.read_text().split()]
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=300)[0].strip(), process.returncode) == (b"", 130)
    assert children and not any(Path(f"/proc/{pid}").exists() for pid in children)
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("page", "lanes"),
    [("pull/12/checks", 2), ("pull/12", 2), ("pull/12/checks?sha=abc&check_run_id=2", 1), ("runs/2", 1)],
)
def test_a_pull_request_or_a_check_leads_to_its_run(evtui, github, page, lanes):
    found = verdicts(evtui("check", f"https://github.com/acme/stack/{page}", "--format", "json"))
    assert (len(found), found["vanilla-codex"]) == (lanes, "fail")


def test_a_pull_request_with_several_failed_runs_lists_them(refused, github):
    github.runs_of_pull[0]["conclusion"] = "failure"
    assert "lint (…/actions/runs/76) and live" in refused(
        "check", "https://github.com/acme/stack/pull/12/checks"
    )


def test_what_a_rerun_deleted_and_an_old_job_link_say_why(refused, github):
    assert "is not the job's ID" in refused("check", f"{RUN}/jobs/5970837174")
    github.artifacts.clear()
    github.attempts.append("2026-05-01T11:00:00Z")
    github.upload("live-stack-77-vanilla-codex", live_stack(adapter="codex"), at=LATER)
    for ending in ("/attempts/1", "/job/2"):
        assert "when all jobs are run again" in refused("check", RUN + ending)


@pytest.mark.parametrize("only", [[], ["--artifact", "*.ndjson"]])
def test_an_artifact_that_was_not_zipped_is_no_damaged_zip(evtui, github, only):
    log = GatewayLog(World()).start().finish().files()
    github.upload("events.ndjson", log.text("*.ndjson").encode())
    assert "gateway-log" in evtui("query", "SELECT format FROM artifacts", RUN, *only).out
    assert "file.damaged" not in evtui("check", RUN, *only, "--format", "json").out


def test_a_lane_from_a_url_is_the_lane_that_was_downloaded_by_hand(evtui, github):
    by_hand = {
        f"live-stack-76-vanilla-{name}.zip": zipped(live_stack(adapter=name)) for name in ("claude", "codex")
    }
    lanes = evtui("history", by_hand, RUN, "--format", "json").json["lanes"]
    assert {lane["name"]: set(lane["verdicts"]) for lane in lanes} == {
        "vanilla-claude": {"pass"},
        "vanilla-codex": {"pass", "fail"},
    }
