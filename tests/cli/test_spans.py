"""The `tool_calls` and `spans` tables."""

from collections import Counter

from builder import GatewayLog, SdkRun, bundle, stack


def rows(workspace, sql):
    result = workspace.query(sql)
    return [dict(zip(result.columns, row, strict=True)) for row in result.rows]


def test_tool_calls_have_their_session_input_status_and_time(opened):
    log = GatewayLog().start("Hi").shell("ls", "a.txt").shell("make", "Exit code 2\nno rule")
    log.call("sleep 999")
    workspace = opened(log.files())
    (run,) = workspace.scenarios()[0].agent_runs
    calls = rows(workspace, "SELECT t.*, r.ts FROM tool_calls t JOIN records r USING (id) ORDER BY id")
    assert [(call["input"], call["status"]) for call in calls] == [
        ("ls", "ok"),
        ("make", "error"),
        ("sleep 999", "pending"),
    ]
    assert {(call["session"], call["tool"]) for call in calls} == {(run.session, "Bash")}
    assert [call["duration_ms"] is None for call in calls] == [False, False, True]
    assert all(call["started_at"] <= call["ts"] for call in calls)


def test_spans_are_one_tree_under_the_session(opened):
    files = stack(complete=True)
    spans = rows(opened(files), "FROM spans")
    kinds = {span["span"]: span["kind"] for span in spans}
    assert len(kinds) == len(spans)
    assert {(span["kind"], kinds.get(span["parent"])) for span in spans} == {
        ("session", None),
        ("tool_call", "session"),
        ("run", "session"),
        ("task", "run"),
        ("hook", "session"),
        ("hook", "tool_call"),
        ("request", "session"),
    }
    counts = Counter(kinds.values())
    assert (counts["task"], counts["tool_call"]) == (len(files.ids.effects), len(files.ids.tool_calls))


def test_a_tasks_span_lasts_as_long_as_its_effect(opened):
    run = SdkRun().create().task("draft")
    run.request("verify")
    workspace = opened(run.files())
    spans = rows(workspace, "SELECT id, status, started_at, duration_ms FROM spans WHERE kind = 'task'")
    assert spans == rows(workspace, "SELECT id, status, requested_at AS started_at, duration_ms FROM effects")
    assert [span["duration_ms"] is None for span in spans] == [False, True]
    assert rows(workspace, "SELECT status, duration_ms FROM spans WHERE kind = 'run'") == [
        {"status": "waiting", "duration_ms": None}
    ]


def test_a_bundles_tasks_are_spans_of_its_run(opened):
    files = bundle()
    spans = rows(opened(files), "FROM spans WHERE kind = 'task'")
    # The last one is skipped by its guard.
    assert [span["span"].rpartition("/")[2] for span in spans] == files.ids.tasks[:-1]
    assert {(span["parent"], span["status"]) for span in spans} == {
        (f"run:{files.ids.replay_run}", "completed")
    }
    assert all(span["duration_ms"] >= 0 for span in spans)
