import sqlite3
from contextlib import closing

import pytest

from builder import OUTCOMES, GatewayLog, Hooks, SdkRun, Transport, World, launch_plan, live_stack, progress


@pytest.mark.parametrize(
    ("end", "state"),
    [
        (lambda run: run, "created"),
        (lambda run: run.request("next"), "waiting"),
        (lambda run: run.cancel(run.request("next")).complete().stop_hook(), "completed"),
        (lambda run: run.fail("no"), "failed"),
        (lambda run: run.halt("no"), "halted"),
        (lambda run: run.runtime_error("no"), "failed"),
    ],
)
def test_the_summary_states_what_the_journal_implies(end, state):
    run = SdkRun(summaries=True).create().log("hello").task("first", error="broke")
    end(run)
    assert run.files().json("babysitter-run-*")["status"]["state"] == state


def test_saved_commands_follow_the_history():
    files = SdkRun(save_cli=True).create().task("a", error="broke").fail("no").files()
    assert [(line["argv"][1], line["exitCode"]) for line in files.lines("commands.jsonl")] == [
        ("run:create", 0),
        ("run:iterate", 0),
        ("task:list", 0),
        ("task:post", 1),
        ("run:iterate", 0),
    ]


def test_a_sequence_number_can_repeat():
    files = SdkRun(legacy=True).create().log("a").event("PROCESS_LOG", seq=2).complete().files()
    assert [path.rpartition("/")[2][:6] for path in files.glob("journal/*")] == [
        "000001",
        "000002",
        "000002",
        "000003",
    ]
    assert "sdkVersion" not in files.json("run.json")


def test_a_retention_notice_and_the_shared_index_agree_with_the_logs():
    world = World()
    GatewayLog(world, index=True, run_id="A").start().say("Hello").finish().cut(5)
    GatewayLog(world, index=True, run_id="B").start().stall()
    files = world.files()
    entries = files.lines("A.ndjson")
    assert entries[0]["seq"] == entries[-1]["event"]["headSeq"] == 6
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(files["index.db"])
        rows = db.execute("SELECT run_id, status, head_seq, tail_seq FROM runs ORDER BY 1").fetchall()
    assert rows == [
        ("A", "completed", 6, entries[-1]["seq"]),
        ("B", "failed", 1, len(files.lines("B.ndjson"))),
    ]


def test_an_unmapped_hook_has_no_phase_and_no_session_gives_null():
    event = Hooks(resolved="").invoke("Sneeze").files().json("hooks-mux-claude-Sneeze-null.json")
    assert (event["phase"], event["supportLevel"], event["execution"]["sessionId"]) == (
        "unknown",
        "unsupported",
        None,
    )


def test_metrics_count_as_the_proxy_does():
    files = Transport(sidecars=True).stream().cut().reject().files()
    metrics = files.json("metrics.json")
    assert (metrics["total_requests"], metrics["total_errors"]) == (1, 1)
    assert ["message_stop" in files[path] for path in files.glob("*.sse")] == [True, False]


def test_launch_plans():
    assert [launch_plan(mode).get("proxyNeeded") for mode in ("native", "forced", "needed", "forbidden")] == [
        False,
        True,
        True,
        None,
    ]


def test_both_forms_of_progress_tell_the_failure():
    run = SdkRun(session=True).create().task("a", "shell", error="broke").fail("gave up")
    assert progress(run).endswith('"runStatus": "failed",\n  "error": "gave up"\n}\n')
    events = run.files().put("p.jsonl", progress(run, "events")).lines("p.jsonl")
    assert [event["type"] for event in events[:2] + events[-2:]] == ["session_start"] * 2 + [
        "error",
        "session_end",
    ]


@pytest.mark.parametrize("plugin", [True, False])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_live_result_has_the_keys_and_files_of_its_shape(outcome, plugin):
    files = live_stack(outcome, plugin=plugin, version="aug")
    result = files.json(f"{files.ids.scenario}.json")
    checked = outcome in ("passed", "failed_verification")
    assert result["status"] == (outcome if outcome in ("passed", "skipped") else "failed")
    assert (
        ("evidence" in result)
        == ("verification-report.md" in files)
        == ("adapters-events.json" in files)
        == checked
    )
    assert ("failure" in result) == (len(files) == 1) == (outcome == "no_credentials")
    assert ("command" in result) == (not checked and outcome != "no_credentials")
