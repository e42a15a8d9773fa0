"""What the tables make of each harness's transcript."""

import pytest

from builder import ClaudeSession, CodexThread, GatewayLog, GeminiChat, PiSession, SdkRun, World
from builder.files import ndjson
from builder.transcripts.conversation import CACHED, INPUT, OUTPUT
from builder.transcripts.pi import COST
from evtui.model.agent.events import events_in

HARNESSES = {
    "claude": ClaudeSession,
    "old claude": lambda world=None: ClaudeSession(world, version="2.1.50"),
    "codex": CodexThread,
    "old codex": lambda world=None: CodexThread(world, old=True),
    "gemini": GeminiChat,
    "pi": PiSession,
    "old pi": lambda world=None: PiSession(world, version=1),
}
each_harness = pytest.mark.parametrize("harness", HARNESSES.values(), ids=HARNESSES)
TOKENS = "input_tokens, cache_read_tokens, output_tokens"


@pytest.fixture
def rows(opened):
    return lambda files, sql: list(opened(files).query(sql).rows)


def ordinary(session):
    session.prompt("Mend the test.").shell("make test", "1 failed", 1).shell("make fix").shell("make test")
    return session.say("It passes.")


def spent(responses):
    return responses * INPUT, responses * CACHED, responses * OUTPUT


@each_harness
def test_ordinary_work_passes_without_a_finding(diagnosed, harness):
    diagnosis = diagnosed(ordinary(harness()).files())
    assert (diagnosis.verdict, diagnosis.findings) == ("pass", ())


@each_harness
def test_a_whole_run_passes_without_a_finding(diagnosed, harness):
    run = SdkRun(session=True)
    session = harness(run.world).prompt("Go.").creates(run).requests(run, "draft").posts(run).completes(run)
    diagnosis = diagnosed(run.stop_hook().files())
    assert (diagnosis.verdict, diagnosis.findings) == ("pass", ())
    assert diagnosis.scenario.run_links.last(diagnosis.scenario.sdk_runs[0]).transcript.id == session.id


@each_harness
def test_each_call_has_one_row_with_its_command_and_outcome(rows, harness):
    session = ordinary(harness())
    session.start("make serve")
    assert rows(session.files(), "SELECT session, input, status FROM tool_calls") == [
        (session.id, "make test", "error"),
        (session.id, "make fix", "ok"),
        (session.id, "make test", "ok"),
        (session.id, "make serve", "pending"),
    ]


@each_harness
def test_a_response_counts_once_however_often_it_is_written(rows, harness):
    session = ordinary(harness())
    cost = 4 * COST if isinstance(session, PiSession) else None
    assert rows(session.files(), f"SELECT {TOKENS}, cost_usd FROM sessions") == [(*spent(4), cost)]


@each_harness
def test_tokens_go_to_the_task_that_was_open(rows, harness):
    run = SdkRun(session=True)
    session = (
        harness(run.world).prompt("Go.").creates(run).requests(run, "draft").shell("make draft").posts(run)
    )
    session.requests(run, "verify").posts(run).completes(run)
    by_task = rows(run.files(), "SELECT task, sum(output_tokens) FROM responses GROUP BY 1 ORDER BY 1")
    assert by_task == [("draft", 2 * OUTPUT), ("verify", OUTPUT), (None, 5 * OUTPUT)]


def test_a_fork_counts_only_its_own_calls_and_tokens(rows):
    first = ordinary(ClaudeSession()).cost(0.25)
    fork = first.fork().prompt("And the docs?").shell("make docs").say("Built.")
    again = fork.fork().prompt("Thanks.").say("Glad to.")
    assert rows(first.files(), f"SELECT session, parent, relation, {TOKENS} FROM sessions") == [
        (first.id, None, None, *spent(4)),
        (fork.id, first.id, "fork", *spent(2)),
        (again.id, fork.id, "fork", *spent(1)),
    ]
    assert rows(first.files(), f"SELECT input FROM tool_calls WHERE session <> '{first.id}'") == [
        ("make docs",)
    ]
    assert rows(first.files(), f"SELECT cost_usd FROM sessions WHERE session = '{first.id}'") == [(0.25,)]


def test_an_old_codex_fork_that_copied_its_origin_counts_it_once(rows):
    first = ordinary(CodexThread(old=True))
    fork = CodexThread(first.world, first.world.uuid(), old=True, forked_from=first)
    for row in first.rows:
        fork.row(row["type"], **row["payload"])
    fork.prompt("And the docs?").shell("make docs").say("Built.")
    assert rows(first.files(), f"SELECT {TOKENS} FROM sessions") == [spent(4), spent(2)]
    assert rows(first.files(), "SELECT count(*) FROM tool_calls") == [(4,)]


def test_sessions_that_merely_look_alike_each_count(rows):
    first = ordinary(CodexThread(old=True))
    ordinary(CodexThread(first.world, first.world.uuid(), old=True))
    assert rows(first.files(), f"SELECT {TOKENS} FROM sessions") == [spent(4), spent(4)]


def test_subagents_stand_under_their_parents(rows):
    claude = ClaudeSession().prompt("Delegate.")
    ordinary(claude.subagent())
    codex = CodexThread(claude.world, claude.world.uuid()).prompt("Delegate.")
    ordinary(CodexThread(claude.world, claude.world.uuid(), parent=codex.id))
    sql = "SELECT harness, parent, relation, output_tokens FROM sessions WHERE parent IS NOT NULL"
    assert rows(claude.files(), sql) == [
        ("claude", claude.id, "subagent", 4 * OUTPUT),
        ("codex", codex.id, "subagent", 4 * OUTPUT),
    ]
    sql = "SELECT count(*) FROM spans AS s JOIN spans AS p ON s.parent = p.span WHERE s.kind = 'session'"
    assert rows(claude.files(), sql) == [(2,)]


def test_a_session_that_was_also_printed_counts_once(rows):
    session = ordinary(ClaudeSession())
    files = session.files().merge(session.printed())
    assert rows(files, f"SELECT {TOKENS} FROM sessions") == [spent(4)]
    assert rows(files, "SELECT count(*) FROM tool_calls") == [(3,)]


def test_a_call_in_both_a_gateway_log_and_a_transcript_counts_once(rows):
    world = World()
    files = GatewayLog(world).start("Hi").shell("ls", "a.txt").say("Done").finish().files()
    (call,) = rows(files, "SELECT tool_call FROM tool_calls")[0]
    session = ClaudeSession(world).prompt("Hi")
    files = (
        session.respond({"type": "tool_use", "id": call, "name": "Bash", "input": {}})
        .answer(call, "")
        .files()
    )
    assert (
        rows(files, "SELECT count(*) FROM tool_calls")
        == rows(files, "SELECT count(*) FROM sessions")
        == [(1,)]
    )


def test_several_calls_in_one_record_are_each_paired(rows):
    chat = GeminiChat().prompt("Check it.")
    lint, test, _ = chat.start_together("make lint", "make test", "make docs")
    chat.answer(test, "1 failed", 1).answer(lint, "ok")
    assert rows(chat.files(), "SELECT input, status FROM tool_calls ORDER BY 1") == [
        ("make docs", "pending"),
        ("make lint", "ok"),
        ("make test", "error"),
    ]


def test_codexs_printed_output_is_read(diagnosed, rows):
    command = {"id": "item_1", "type": "command_execution", "command": "/bin/bash -lc ls"}
    lines = [
        {"type": "thread.started", "thread_id": World().session},
        {"type": "item.completed", "item": {"id": "item_0", "type": "error", "message": "A mere warning."}},
        {"type": "turn.started"},
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": command | {"status": "completed", "aggregated_output": "a.txt"}},
        {"type": "error", "message": "Reconnecting: 429 Too Many Requests"},
    ]
    reply = {"type": "item.completed", "item": {"id": "item_2", "type": "agent_message", "text": "One file."}}
    usage = {"input_tokens": 50, "cached_input_tokens": 40, "output_tokens": 7}
    healthy = {"out.jsonl": ndjson([*lines, reply, {"type": "turn.completed", "usage": usage}])}
    failed = {
        "out.jsonl": ndjson([*lines, {"type": "turn.failed", "error": {"message": "429 Too Many Requests"}}])
    }
    assert [(each.rule, each.severity) for each in diagnosed(healthy).findings] == [("agent.warning", "info")]
    assert diagnosed(failed).cause.rule == "provider.rate-limit"
    assert rows(healthy, "SELECT input, status FROM tool_calls") == [("ls", "ok")]
    assert rows(healthy, f"SELECT {TOKENS} FROM sessions") == [(10, 40, 7)]


@each_harness
def test_an_unknown_record_is_kept_and_is_no_damage(diagnosed, harness):
    session = ordinary(harness())
    session.rows.insert(2, {"type": "next-months-idea", "message": {"content": [{"type": "tool_use"}]}})
    diagnosis = diagnosed(session.files())
    assert diagnosis.findings == ()
    assert sum(artifact.count for artifact in diagnosis.scenario.artifacts) == len(session.rows)


def test_a_broken_line_is_a_note_that_names_it(diagnosed):
    session = ordinary(ClaudeSession())
    files = session.files()
    diagnosis = diagnosed(
        files.put(session.path, files.text(session.path).replace("\n", '\n{"type":"mess\n', 1))
    )
    (finding,) = diagnosis.findings
    assert (diagnosis.verdict, finding.severity) == ("pass", "info")
    assert "line 2" in finding.message


def test_a_run_that_was_tidied_away_is_not_missed(diagnosed):
    old = SdkRun(session=True)
    ClaudeSession(old.world).prompt("Go.").creates(old).requests(old, "draft").say("Later.").stop(old)
    new = SdkRun(old.world, session=old.world.uuid()).create().task("draft").complete()
    diagnosis = diagnosed(new.files().remove(f"{old.folder}/*", old.session.path))
    assert ([run.id for run in diagnosis.runs], diagnosis.verdict) == ([new.id], "pass")


def test_a_transcript_alone_still_tells_why_its_run_stopped(diagnosed):
    run = SdkRun(session=True)
    session = ClaudeSession(run.world).prompt("Go.").creates(run).requests(run, "draft").posts(run)
    files = session.say("Posted.").stop_fails(127, "babysitter: not found").files().keep(session.path)
    assert diagnosed(files).cause.rule == "stop.exited"


def test_the_gateway_shows_the_command_of_a_codex_call(rows):
    files = GatewayLog().start("Hi").shell("ls", "a.txt").finish().files()
    files.remove_line("*.ndjson", "tool_call_ready")
    files.edit_line(
        "*.ndjson", "tool_call_start", lambda line: line["event"].update(inputAccumulated='{"cmd":"ls -l"}')
    )
    assert rows(files, "SELECT input FROM tool_calls") == [("ls -l",)]
    assert rows(files, "SELECT summary FROM records WHERE type = 'tool_call_start'") == [
        ("Call Bash: ls -l",)
    ]


def _rich(world):
    run = SdkRun(world, session=True)
    claude = (
        ordinary(ClaudeSession(world)).creates(run).requests(run, "draft").edit("a", "b", "c").deny("rm a")
    )
    claude.retry(529).compact().say("Hm.").stop(run).say("Hm.").stop_fails(1, "no").interrupt("ls").give_up(
        "No", 400
    )
    codex = ordinary(CodexThread(world, world.uuid())).patch("a", "b", "c").deny("rm a").give_up("No")
    return claude, codex, ordinary(GeminiChat(world, world.uuid()))


def _spoil(value, random):
    if isinstance(value, dict) and value and random.random() < 0.8:
        key = random.choice(sorted(value))
        return value | {key: _spoil(value[key], random)}
    if isinstance(value, list) and value and random.random() < 0.7:
        return [_spoil(value[0], random), *value[: random.randrange(2)]]
    return random.choice([None, "", "true", "x\ny", -1, 10**12, True, [], {}, [None], {"type": "text"}])


@pytest.mark.large
@pytest.mark.parametrize("seed", range(8))
def test_sql_and_python_read_spoiled_records_alike_and_no_rule_trips(diagnosed, opened, seed):
    world = World(seed)
    for session in _rich(world):
        for number in world.random.sample(range(1, len(session.rows)), len(session.rows) // 2 if seed else 0):
            if isinstance(spoiled := _spoil(session.rows[number], world.random), dict):
                session.rows[number] = spoiled
    diagnosed(world.files())
    workspace = opened(world.files())
    store = workspace.store
    summaries = dict(workspace.query("SELECT id, summary FROM records WHERE layer = 'agent'").rows)
    records = store.get_many(summaries).values()
    assert {record.id: record.summary for record in records} == summaries
    in_sql = store.database.rows(
        "SELECT id, kind, coalesce(fault, '') FROM internal.events WHERE kind IS NOT NULL"
    )
    in_python = [(event.id, event.kind, event.fault) for record in records for event in events_in(record)]
    assert sorted(in_sql) == sorted(in_python)
    for table in ("sessions", "responses", "tool_calls", "spans"):
        assert list(workspace.query(f"FROM {table}").rows)
